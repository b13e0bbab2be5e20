// Checks what a caller gives to `run`, and copies it.

import { byteLengthOf, isSameShape, typedArray } from "./arrays.js";
import { checkedDims } from "./sizes.js";

/**
 * @typedef {{data?: ArrayLike<any>, shape?: readonly number[], kept?: Kept}} Given
 * @typedef {Record<string, any>} Inputs
 * @typedef {(port: Port, values: ArrayLike<any>) => TypedArray} Copy
 */

/** @type {Copy} */
const freshCopy = (port, values) => typedArray(port.dataType, values);

/** @type {(inputs: Inputs, port: Port) => Given | undefined} */
export function inputFor(inputs, { name, onnxName }) {
  const key = [onnxName, name].find((x) => Object.hasOwn(inputs, x));
  const input = key === undefined ? undefined : inputs[key];
  if (input === undefined || input === null) return undefined;
  if (input.destroy) return { kept: input, shape: input.shape };
  const shape = input.shape ?? input.dims; // as ONNX Runtime and transformers.js name it
  return shape ? { data: input.data, shape } : { data: input };
}

/**
 * The sizes that the inputs' shapes give.
 * @type {(spec: GraphSpec, inputs: Inputs) => Dims}
 */
export function dimsOf(spec, inputs) {
  const given = spec.ports({}).inputs.map((port) => inputFor(inputs, port)); // only names are needed
  const found = spec.dimensions.flatMap(({ name, axes }) => {
    const sizes = axes.map(([input, axis]) => given[input]?.shape?.[axis]);
    return sizes.filter((size) => size !== undefined).map((size) => [name, size]);
  });
  return Object.fromEntries(found.reverse());
}

/** @type {(port: Port, input: Given | undefined, copy?: Copy) => HostTensor | Kept} */
export function checkedInput(port, input, copy = freshCopy) {
  const { dataType, shape } = port;
  /** @param {string} problem */
  const refusal = (problem) => new TypeError(`The input "${port.onnxName}" ${problem}.`);
  if (!input) throw refusal("is missing");
  if (input.shape && !isSameShape(input.shape, shape)) {
    throw refusal(`must have the shape [${shape}], but has [${input.shape}]`);
  }
  if (input.kept) {
    if (input.kept.dataType === dataType) return input.kept;
    throw refusal(`must be ${dataType}, not ${input.kept.dataType}`);
  }
  const given = input.data;
  if (given?.length === undefined) throw refusal("must be {data, shape}, an array or an MLTensor");
  // ONNX Runtime holds float16 as its bits.
  const isBits = dataType === "float16" && given instanceof Uint16Array;
  const data = isBits ? new Float16Array(given.slice().buffer) : copy(port, given);
  if (data.byteLength !== byteLengthOf(port)) {
    throw refusal(`has ${data.length} elements, which do not fill the shape [${shape}]`);
  }
  if (data.constructor !== given.constructor && dataType.includes("int")) {
    const index = data.findIndex((x, i) => x != given[i]);
    if (index >= 0) throw refusal(`holds ${given[index]}, which is no ${dataType}`);
  }
  return { dataType, shape, data };
}

/**
 * The inputs by the model's names, and the sizes and outputs that a run asks for.
 * @param {GraphSpec} spec
 * @param {Inputs} inputs
 * @param {Partial<RunRequest>} options
 * @param {Copy} [copy]
 */
export function checkedRun(spec, inputs, { dims: given, keep = [], seed, noise }, copy) {
  const dims = checkedDims(spec, { ...dimsOf(spec, inputs), ...given });
  const ports = spec.ports(dims);
  const kept = keep.map((name) => {
    const port =
      ports.outputs.find((x) => x.onnxName === name) ?? ports.outputs.find((x) => x.name === name);
    if (!port) throw new TypeError(`There is no output "${name}" to keep.`);
    return port.onnxName;
  });
  /** @type {Map<string, HostTensor | Kept>} */
  const feeds = new Map();
  for (const port of ports.inputs) {
    const input = inputFor(inputs, port);
    const isOptional = port.isUnread || port.shape.includes(0);
    if (input || !isOptional) feeds.set(port.onnxName, checkedInput(port, input, copy));
  }
  return { feeds, request: { dims, keep: kept, seed, noise } };
}
