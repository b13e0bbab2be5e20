// Tensors on the device. A padded one has its true shape as `shape`, and one that is stored in
// another type, for want of its own, has its true type as `dataType`.

import { ARRAY_TYPES, byteLengthOf, isSameShape, resized, typedArray } from "./arrays.js";
import { adaptingBuilder, Limits } from "./limits.js";

const MOST_RESIZERS = 32;
const MOST_SPARE_SHAPES = 64;

/**
 * The shape that the tensor has room for. One of too high a rank is stored flat.
 * @param {MLTensor} tensor
 * @returns {readonly number[]}
 */
const capacityOf = (tensor) => tensor.capacity ?? Reflect.get(MLTensor.prototype, "shape", tensor);

/** @type {(tensor: MLTensor, shape: readonly number[]) => MLTensor} */
export const withShape = (tensor, shape) =>
  Object.defineProperty(tensor, "shape", { value: shape, configurable: true });

/** @type {(dataType: DataType, shape: readonly number[], readable: boolean) => string} */
const kindOf = (dataType, shape, readable) => `${dataType} ${shape} ${readable}`;

/** Makes, fills, reads and resizes the tensors of one context, and reuses those handed back. */
export class Tensors {
  /** @type {Map<string, MLTensor[]>} the most recently used kind last */
  #spare = new Map();
  /** @type {Map<string, MLGraph>} */
  #resizers = new Map();

  /** @param {MLContext} context */
  constructor(context) {
    this.context = context;
    this.limits = new Limits(context);
  }

  /**
   * A tensor that holds anything.
   * @param {Descriptor} descriptor
   */
  async take({ dataType, shape }, readable = true) {
    const spare = this.#spare.get(kindOf(dataType, shape, readable))?.pop();
    if (spare) return withShape(spare, shape);
    const stored = {
      dataType: this.limits.stored(dataType),
      shape: this.limits.storedShape(shape),
    };
    const tensor = await this.context.createTensor({ ...stored, readable, writable: true });
    Object.defineProperties(tensor, { dataType: { value: dataType }, capacity: { value: shape } });
    return withShape(tensor, shape);
  }

  /** @param {MLTensor} tensor */
  giveBack(tensor) {
    const kind = kindOf(tensor.dataType, capacityOf(tensor), tensor.readable);
    const alike = this.#spare.get(kind) ?? [];
    alike.push(tensor);
    this.#spare.delete(kind);
    this.#spare.set(kind, alike);
    if (this.#spare.size > MOST_SPARE_SHAPES) {
      const [[oldest, unused]] = this.#spare;
      this.#spare.delete(oldest);
      for (const x of unused) x.destroy();
    }
  }

  /**
   * `source` at the given capacity: itself where it has that, or else a tensor to give back.
   * @param {HostTensor | MLTensor} source
   * @param {Descriptor & Partial<Port>} wanted
   */
  async fitted(source, wanted) {
    if (!("data" in source) && this.limits.isBounded(wanted)) source = await this.read(source);
    if (!("data" in source)) {
      return isSameShape(capacityOf(source), wanted.shape) ? source : this.copied(source, wanted);
    }
    const data =
      source.data.length && this.limits.toDevice(resized(source, wanted.shape).data, wanted);
    const tensor = await this.take(wanted);
    if (data) this.context.writeTensor(tensor, data);
    return tensor;
  }

  /**
   * A copy that is cut or extended at the end of each axis, made on the device.
   * @param {MLTensor} source
   * @param {Descriptor} wanted
   */
  async copied(source, { dataType, shape }) {
    const old = capacityOf(source);
    const key = `${dataType} ${old} ${shape}`;
    const graph = this.#resizers.get(key) ?? (await this.#resizer(dataType, old, shape));
    this.#resizers.set(key, graph);
    const result = await this.take({ dataType, shape });
    this.context.dispatch(graph, { source }, { result });
    return result;
  }

  /** @type {(dataType: DataType, old: readonly number[], shape: readonly number[]) => Promise<MLGraph>} */
  #resizer(dataType, old, shape) {
    if (this.#resizers.size >= MOST_RESIZERS) this.#dropResizers();
    const builder = adaptingBuilder(new MLGraphBuilder(this.context), this.limits);
    const origin = shape.map(() => 0);
    const common = shape.map((size, axis) => Math.min(size, old[axis]));
    const added = shape.map((size, axis) => size - common[axis]);
    const cut = builder.slice(builder.input("source", { dataType, shape: old }), origin, common);
    if (dataType.startsWith("float") && added.some(Boolean)) {
      return builder.build({ result: builder.pad(cut, origin, added) });
    }
    // macOS cannot pad integers.
    const result = added.reduce((x, count, axis) => {
      if (!count) return x;
      const margin = { dataType, shape: x.shape.with(axis, count) };
      return builder.concat(
        [x, builder.constant(margin, new Uint8Array(byteLengthOf(margin)))],
        axis,
      );
    }, cut);
    return builder.build({ result });
  }

  /**
   * The elements within a tensor's true shape. The read is under way when this returns.
   * @param {MLTensor} tensor
   * @returns {Promise<HostTensor>}
   */
  async read(tensor) {
    const { dataType, shape } = tensor;
    const stored = this.limits.stored(dataType);
    const elements = new ARRAY_TYPES[stored](await this.context.readTensor(tensor));
    const data = stored === dataType ? elements : typedArray(dataType, elements);
    return resized({ dataType, shape: capacityOf(tensor), data }, shape);
  }

  #dropResizers() {
    for (const graph of this.#resizers.values()) graph.destroy();
    this.#resizers.clear();
  }

  /** Frees what is not in use. */
  clear() {
    this.#dropResizers();
    for (const tensor of [...this.#spare.values()].flat()) tensor.destroy();
    this.#spare.clear();
  }
}
