// Takes the calls that describe a graph, and makes those that the wanted outputs need.

import {
  ARRAY_TYPES,
  byteLengthOf,
  dequantize,
  elementsOf,
  product,
  typedArray,
} from "./arrays.js";

const BYTES_AHEAD = 2 ** 25;

/** @typedef {Step | undefined} Operand WebNN has no empty operands; here they are `undefined`. */

/** A call to make on an MLGraphBuilder. It stands for the operand that the call returns. */
export class Step {
  /** @type {any} */
  result;
  /** @type {"plain" | "transposed" | undefined} set if Chromium folds it into a constant */
  folded;

  /**
   * @param {Step[]} operands
   * @param {(builder: MLGraphBuilder) => any} make
   */
  constructor(operands, make) {
    this.operands = operands;
    this.make = make;
  }

  /** The results of an operator that has several. */
  *[Symbol.iterator]() {
    for (let i = 0; ; i++) yield new Step([this], () => this.result[i]);
  }
}

class Constant extends Step {
  /** @type {Step["folded"]} */
  folded = "plain";

  /**
   * @param {DataType} dataType
   * @param {readonly number[]} shape
   * @param {() => ArrayBufferView | Promise<ArrayBufferView>} read
   */
  constructor(dataType, shape, read) {
    super([], async (builder) => builder.constant({ dataType, shape }, await read()));
    this.dataType = dataType;
    this.shape = shape;
    this.read = read;
  }

  async elements() {
    const { buffer, byteOffset, byteLength } = await this.read();
    return elementsOf(this.dataType, new Uint8Array(buffer, byteOffset, byteLength));
  }
}

/** Each read from the browser's storage is a round trip, so one starts those that follow it. */
class ReadAhead {
  /** @type {{read: () => Promise<Uint8Array>, length: number, isStarted?: true, early?: Promise<Uint8Array>}[]} */
  #reads = [];

  /** @type {(read: () => Promise<Uint8Array>, length: number) => () => Promise<Uint8Array>} */
  add(read, length) {
    const index = this.#reads.push({ read, length }) - 1;
    return () => {
      const own = this.#reads[index];
      const result = own.early ?? read();
      [own.isStarted, own.early] = [true, undefined];
      for (let i = index + 1, room = BYTES_AHEAD, next; (next = this.#reads[i]); i++) {
        if ((room -= next.length) < 0) break;
        if (!next.isStarted) (next.early = next.read()).catch(() => {}); // its taker reports it
        next.isStarted = true;
      }
      return result;
    };
  }
}

/** @param {any} argument */
const isDictionary = (argument) => argument?.constructor === Object;

/**
 * An argument of a call, with the operands that its steps have made.
 * @param {any} argument
 * @returns {any}
 */
function resolved(argument) {
  if (argument instanceof Step) return argument.result;
  if (Array.isArray(argument)) return argument.map(resolved);
  if (!isDictionary(argument)) return argument;
  return Object.fromEntries(Object.entries(argument).map(([key, x]) => [key, resolved(x)]));
}

/** Stands in for an MLGraphBuilder. What is computed from an empty operand is `undefined` too. */
export class Recorder {
  buffer = new ArrayBuffer(0);
  /** @type {Set<Port>} the inputs that the replayed calls read */
  used = new Set();
  /** @type {{fault: Step, failure: string}[]} */
  checks = [];
  constantBytes = 0;
  reads = new ReadAhead();

  /**
   * @param {Port[]} inputs
   * @param {import("./weights.js").WeightsFile | null | undefined} weights
   * @param {{compactWeights?: boolean}} options
   * @param {import("./limits.js").Limits} limits
   */
  constructor(inputs, weights, options, limits) {
    this.limits = limits;
    this.inputs = inputs;
    this.weights = weights;
    this.options = options;
    return new Proxy(this, {
      get: (self, name) =>
        name in self ? Reflect.get(self, name) : self.call.bind(self, String(name)),
    });
  }

  /**
   * @param {string} method
   * @param {any[]} args
   * @returns {Operand}
   */
  call(method, ...args) {
    const flat = args.flatMap((x) => (isDictionary(x) ? Object.values(x) : x));
    if (flat.includes(undefined)) return undefined;
    const operands = flat.filter((x) => x instanceof Step);
    return new Step(operands, (builder) => builder[method](...resolved(args)));
  }

  /**
   * A WebNN graph cannot fail, so `fault` becomes an output, and the run fails if that is not 0.
   * @type {(fault: Operand, failure: string) => Operand}
   */
  check(fault, failure) {
    if (fault) this.checks.push({ fault, failure });
    return fault;
  }

  /** @param {string} name */
  input(name) {
    const port = this.inputs.find((x) => x.name === name);
    if (!port || port.shape.includes(0)) return undefined;
    return new Step([], (builder) => {
      this.used.add(port);
      return builder.input(name, { dataType: port.dataType, shape: port.shape });
    });
  }

  /**
   * @param {DataType} dataType
   * @param {number[]} shape
   * @param {string} key
   * @param {number} skip where a piece of a split tensor starts, in bytes
   */
  weight(dataType, shape, key, skip = 0) {
    const { weights } = this;
    if (!weights) throw new Error("This graph needs its weights: see WeightsFile.load().");
    const end = skip + byteLengthOf({ dataType, shape });
    const stored = weights.getSlice(key);
    if (stored.dataType !== dataType || stored.byteLength < end) {
      throw new Error(`The weight "${key}" does not fit. Is it from another conversion?`);
    }
    const read = () => weights.read(stored.byteOffset + skip, stored.byteOffset + end);
    return new Constant(dataType, shape, this.reads.add(read, end - skip));
  }

  /** @type {(dataType: DataType, shape: number[], values: ArrayLike<unknown>) => Operand} */
  values(dataType, shape, values) {
    if (shape.includes(0)) return undefined;
    return new Constant(dataType, shape, () => typedArray(dataType, values));
  }

  /** @type {(dataType: DataType, shape: number[], text: string) => Operand} */
  base64(dataType, shape, text) {
    return new Constant(dataType, shape, () => Uint8Array.from(atob(text), (c) => c.charCodeAt(0)));
  }

  /** @type {(length: number, options?: {dataType?: DataType}) => Operand} */
  iota(length, { dataType = "int64" } = {}) {
    if (!length) return undefined;
    return new Constant(dataType, [length], () => typedArray(dataType, [...Array(length).keys()]));
  }

  /** @type {(dataType: DataType, shape: number[], value: number) => Operand} */
  full(dataType, shape, value) {
    return this.values(dataType, shape, Array(product(shape)).fill(value));
  }

  /**
   * The result of an operator that has no meaning for an empty operand, unless it is empty too.
   * @type {(shape: number[], method: string) => undefined}
   */
  empty(shape, method) {
    if (!shape.includes(0)) throw new RangeError(`At these sizes ${method} has an empty operand.`);
  }

  /**
   * `dequantizeLinear` of constants, done once while building and not in every run.
   * @type {(input: Constant, scale: Constant, zeroPoint: Constant) => Operand}
   */
  dequantized(input, scale, zeroPoint) {
    if (this.options.compactWeights && this.limits.canDequantize(input, scale)) {
      return this.call("dequantizeLinear", input, scale, zeroPoint);
    }
    return new Constant(scale.dataType, input.shape, async () => {
      const [values, scales, zeros] = await Promise.all(
        [input, scale, zeroPoint].map((x) => x.elements()),
      );
      const result = this.scratch({ dataType: scale.dataType, shape: input.shape });
      return dequantize(result, input.shape, values, scale.shape, scales, zeros);
    });
  }

  /**
   * `cast` of float16 weights, likewise.
   * @type {(input: Constant, dataType: DataType) => Operand}
   */
  widened(input, dataType) {
    if (this.options.compactWeights || !ARRAY_TYPES.float16)
      return this.call("cast", input, dataType);
    return new Constant(dataType, input.shape, async () => {
      const halves = await input.elements();
      const result = this.scratch({ dataType, shape: input.shape });
      result.set(halves);
      return result;
    });
  }

  /**
   * An array that the next call reuses: the builder copies it, and fresh memory is slow.
   * @param {Descriptor} descriptor
   */
  scratch(descriptor) {
    const length = byteLengthOf(descriptor);
    if (this.buffer.byteLength < length) this.buffer = new ArrayBuffer(length);
    return new ARRAY_TYPES[descriptor.dataType](this.buffer, 0, product(descriptor.shape));
  }

  /** @type {(input: Operand, ...options: object[]) => Operand} */
  transpose(input, ...options) {
    const step = this.call("transpose", input, ...options);
    if (step && input?.folded) step.folded = "transposed";
    return step;
  }

  /**
   * When Chromium folds a reshape into a constant, it forgets the transposes before it. Which
   * operands are constants shows only at the final sizes.
   * @type {(input: Operand, newShape: readonly number[]) => Operand}
   */
  reshape(input, newShape) {
    const source = input?.folded === "transposed" ? this.call("identity", input) : input;
    const step = this.call("reshape", source, newShape);
    if (step) step.folded = source?.folded;
    return step;
  }

  /** @type {(input: Operand, newShape: number[]) => Operand} */
  expand(input, newShape) {
    return newShape.includes(0) ? undefined : this.call("expand", input, newShape);
  }

  /** @type {(input: Operand, repetitions: number[]) => Operand} */
  tile(input, repetitions) {
    return repetitions.includes(0) ? undefined : this.call("tile", input, repetitions);
  }

  /** @type {(input: Operand, starts: number[], sizes: number[], options?: {strides?: number[]}) => Operand} */
  slice(input, starts, sizes, { strides } = {}) {
    if (sizes.includes(0)) return undefined;
    // A stride beyond the size picks the same one element, but Chromium 158 refuses it.
    const options = strides ? { strides: strides.map((x, i) => Math.min(x, sizes[i])) } : {};
    return this.call("slice", input, starts, sizes, options);
  }

  /** @type {(inputs: Operand[], axis: number) => Operand} */
  concat(inputs, axis) {
    const parts = inputs.filter(Boolean);
    return parts.length > 1 ? this.call("concat", parts, axis) : parts[0];
  }

  /** @type {(input: Operand, splits: number | number[], ...options: object[]) => Iterable<Operand> | undefined} */
  split(input, splits, ...options) {
    if (!input || !Array.isArray(splits)) return this.call("split", input, splits, ...options);
    const sizes = splits.filter(Boolean);
    const results = sizes.length > 1 && this.call("split", input, sizes, ...options);
    const parts = (results || [input])[Symbol.iterator]();
    return splits.map((size) => (size ? parts.next().value : undefined) ?? undefined);
  }

  /**
   * Makes the calls that `outputs` need, operands first.
   * @param {MLGraphBuilder} builder
   * @param {Step[]} outputs
   */
  async replay(builder, outputs) {
    const needed = new Set(outputs);
    for (const step of needed) {
      for (const operand of step.operands) needed.add(operand);
      if (step instanceof Constant) this.constantBytes += byteLengthOf(step);
    }
    this.limits.checkWeightsFit(this.constantBytes);
    const pending = outputs.toReversed();
    for (let step; (step = pending.at(-1));) {
      const missing = step.operands.find((x) => !x.result);
      if (missing) {
        pending.push(missing);
        continue;
      }
      pending.pop();
      if (step.result) continue;
      step.result = await step.make(builder);
    }
  }
}
