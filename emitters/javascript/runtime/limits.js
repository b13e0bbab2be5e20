// Adapts a graph to what a browser's opSupportLimits() lacks: on macOS, int64 above all.
// What cannot be adapted goes to the builder as it is, whose error names the operator.

import { elementsOf, product, typedArray } from "./arrays.js";

const WIDE_TYPES = ["int64", "uint64", "uint32"];
/** @type {Partial<Record<DataType, DataType>>} a type that holds every value of the other */
const CARRIERS = { int8: "int32", uint8: "int32", uint32: "int64" };
// These only pick elements, so they give the same in a carrier.
const PICKING =
  /^(argM..|concat|expand|gather.*|identity|max|min|reverse|scatter.*|slice|split|tile|transpose|where)$/;

/** What one context can do. */
export class Limits {
  /** @param {MLContext} context */
  constructor(context) {
    this.table = context.opSupportLimits();
    this.lacksInt64 = !this.table.input.dataTypes.includes("int64");
    this.isTflite = this.table.preferredInputLayout === "nhwc"; // no other back end prefers it
  }

  /**
   * The type that the browser computes `dataType` in.
   * @param {DataType} dataType
   */
  computed(dataType) {
    return this.lacksInt64 && WIDE_TYPES.includes(dataType) ? "int32" : dataType;
  }

  /**
   * The type that an input or an output of `dataType` has on the device.
   * @param {DataType} dataType
   */
  stored(dataType) {
    const computed = this.computed(dataType);
    return this.table.input.dataTypes.includes(computed)
      ? computed
      : (CARRIERS[computed] ?? computed);
  }

  /**
   * `shape`, or a flat one if its rank is too high.
   * @param {readonly number[]} shape
   */
  storedShape(shape) {
    return shape.length > this.table.input.rankRange.max ? [product(shape)] : shape;
  }

  /**
   * Whether the input must keep to a bound, for nothing that is computed from it to overflow.
   * @param {Partial<Port>} port
   */
  isBounded(port) {
    return this.lacksInt64 && port.int32Bound !== undefined;
  }

  /**
   * An input's elements as the device takes them.
   * @param {TypedArray} data
   * @param {Descriptor & Partial<Port>} port
   */
  toDevice(data, port) {
    const stored = this.stored(port.dataType);
    if (stored === port.dataType && !this.isBounded(port)) return data;
    const result = typedArray(stored, data);
    const bound = (this.lacksInt64 && port.int32Bound) || Infinity;
    const index = data.findIndex((x, i) => x != result[i] || x > bound || x < -bound);
    if (index < 0) return result;
    throw new RangeError(
      `The input "${port.onnxName}" holds ${data[index]}. This browser has no int64, so it takes ` +
        `magnitudes up to ${Math.min(bound, 2 ** 31 - 1)} there.`,
    );
  }

  /**
   * On much more than 1.5 GB of constants, TFLite fails to build or loses the context.
   * @param {number} bytes
   */
  checkWeightsFit(bytes) {
    if (!this.isTflite || bytes <= 1.5e9) return;
    throw new Error(
      `The weights take ${(bytes / 1e9).toFixed(2)} GB once built, and this browser holds ` +
        "1.5 GB. Convert with --compress int8 --calibration DIR, which keeps them 8-bit.",
    );
  }

  /**
   * Whether `dequantizeLinear` can run on these weights. TFLite needs four times the room of
   * floats for weights with a scale per block, and so crashes.
   * @type {(weights: Descriptor, scale: Descriptor) => boolean}
   */
  canDequantize(weights, scale) {
    const count = product(scale.shape);
    const isPerChannel = scale.shape.some((size, i) => size === count && size === weights.shape[i]);
    if (count > 1 && !isPerChannel && this.isTflite) return false;
    return this.table.dequantizeLinear.input.dataTypes.includes(weights.dataType);
  }
}

/**
 * An MLGraphBuilder that also takes types and ranks which the browser lacks.
 * @type {(builder: MLGraphBuilder, limits: Limits) => MLGraphBuilder}
 */
export function adaptingBuilder(builder, limits) {
  /** @type {any} */
  const adapter = new Adapter(builder, limits);
  return new Proxy(adapter, { get: (self, name) => self[name] ?? self.call.bind(self, name) });
}

class Adapter {
  /** @type {Set<MLOperand>} the operands of too high a rank, which are kept flat */
  flattened = new Set();

  /**
   * @param {MLGraphBuilder} builder
   * @param {Limits} limits
   */
  constructor(builder, limits) {
    this.builder = builder;
    this.limits = limits;
  }

  /** @type {(name: string, descriptor: Descriptor) => MLOperand} */
  input(name, { dataType, shape }) {
    const { builder, limits } = this;
    return this.shaped(shape, (fit) => {
      const stored = builder.input(name, { dataType: limits.stored(dataType), shape: fit });
      return this.converted(stored, limits.computed(dataType));
    });
  }

  /** @type {(descriptor: Descriptor, data: ArrayBufferView) => MLOperand} */
  constant({ dataType, shape }, data) {
    const computed = this.limits.computed(dataType);
    if (computed !== dataType) {
      const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
      data = typedArray(computed, elementsOf(dataType, bytes));
    }
    return this.shaped(shape, (fit) =>
      this.builder.constant({ dataType: computed, shape: fit }, data),
    );
  }

  /** @type {(x: MLOperand, shape: number[]) => MLOperand} */
  reshape(x, shape) {
    return this.shaped(shape, (fit) => this.builder.reshape(x, fit));
  }

  /** @type {(x: MLOperand, dataType: DataType) => MLOperand} */
  cast(x, dataType) {
    return this.call("cast", x, this.limits.computed(dataType));
  }

  /** @param {Record<string, MLOperand>} outputs */
  build(outputs) {
    const stored = Object.entries(outputs).map(([name, x]) => [
      name,
      this.converted(x, this.limits.stored(x.dataType)),
    ]);
    return this.builder.build(Object.fromEntries(stored));
  }

  /**
   * Makes any other call, in a carrier type if the operator lacks that of its data.
   * @type {(method: string, ...args: any[]) => any}
   */
  call(method, ...args) {
    if (args.flat().some((x) => this.flattened.has(x))) {
      throw new TypeError(`This browser has no ${method} of so high a rank.`);
    }
    if (args[2]?.outputDataType) {
      args[2] = { ...args[2], outputDataType: this.limits.computed(args[2].outputDataType) };
    }
    if (!PICKING.test(method)) return this.builder[method](...args);

    const { input, inputs, a, trueValue, indices, condition } = this.limits.table[method];
    const data = input ?? inputs ?? a ?? trueValue;
    const selectors = [condition, indices]; // by their places among the arguments
    /** @type {DataType | undefined} */
    let original;
    /** @type {(x: any, limit: {dataTypes: DataType[]}) => any} */
    const carried = (x, limit) => {
      if (Array.isArray(x)) return x.map((each) => carried(each, limit));
      if (!x.dataType || limit.dataTypes.includes(x.dataType)) return x;
      if (limit === data && !method.startsWith("arg")) original = x.dataType;
      return this.converted(x, CARRIERS[/** @type {DataType} */ (x.dataType)]);
    };
    const result = this.builder[method](...args.map((x, i) => carried(x, selectors[i] ?? data)));
    if (Array.isArray(result)) return result.map((x) => this.converted(x, original));
    return this.converted(result, original);
  }

  /** @type {(x: MLOperand, dataType?: DataType) => MLOperand} */
  converted(x, dataType) {
    return !dataType || x.dataType === dataType ? x : this.builder.cast(x, dataType);
  }

  /**
   * The compiler merges axes around each operator, so only reshapes meet a rank above 5.
   * @type {(shape: readonly number[], make: (shape: readonly number[]) => MLOperand) => MLOperand}
   */
  shaped(shape, make) {
    const fit = this.limits.storedShape(shape);
    const operand = make(fit);
    if (fit !== shape) this.flattened.add(operand);
    return operand;
  }
}
