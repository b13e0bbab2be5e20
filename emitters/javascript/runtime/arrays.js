// Typed arrays.

/** @type {Record<DataType, any>} */
export const ARRAY_TYPES = {
  float32: Float32Array,
  float16: globalThis.Float16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int4: Uint8Array, // two elements in each byte, the low nibble first
  uint4: Uint8Array,
};

/** @param {readonly number[]} sizes */
export const product = (sizes) => sizes.reduce((a, b) => a * b, 1);
/** @type {(a: readonly number[], b: readonly number[]) => boolean} */
export const isSameShape = (a, b) => a.length === b.length && a.every((size, i) => size === b[i]);
/** @param {DataType} dataType */
const isPacked = (dataType) => dataType.endsWith("int4");
/** @param {Descriptor} descriptor */
export const byteLengthOf = ({ dataType, shape }) =>
  Math.ceil(product(shape) * (isPacked(dataType) ? 0.5 : ARRAY_TYPES[dataType].BYTES_PER_ELEMENT));

/**
 * A copy of `values`.
 * @param {DataType} dataType
 * @param {ArrayLike<unknown>} values
 * @returns {TypedArray}
 */
export function typedArray(dataType, values) {
  const Type = ARRAY_TYPES[dataType];
  if (values instanceof Type) return new Type(values);
  return Type.from(values, dataType.endsWith("int64") ? BigInt : Number);
}

/**
 * `tensor` in another shape: each axis is cut at its end, or extended with zeros.
 * @param {HostTensor} tensor
 * @param {readonly number[]} shape
 * @returns {HostTensor}
 */
export function resized(tensor, shape) {
  const { dataType, data, shape: old } = tensor;
  if (isSameShape(old, shape)) return tensor;
  const result = new ARRAY_TYPES[dataType](product(shape));
  const last = shape.findLastIndex((size, axis) => size !== old[axis]);
  const row = product(shape.slice(last + 1));
  /** @type {(axis: number, from: number, to: number) => void} */
  const copy = (axis, from, to) => {
    const count = Math.min(old[axis], shape[axis]);
    from *= old[axis];
    to *= shape[axis];
    if (axis === last) result.set(data.subarray(from * row, (from + count) * row), to * row);
    else for (let i = 0; i < count; i++) copy(axis + 1, from + i, to + i);
  };
  copy(0, 0, 0);
  return { dataType, shape, data: result };
}

/**
 * The elements that `bytes` holds, without a copy where that is possible.
 * @param {DataType} dataType
 * @param {Uint8Array} bytes
 * @returns {ArrayLike<number>}
 */
export function elementsOf(dataType, bytes) {
  if (isPacked(dataType)) return unpackNibbles(bytes, dataType === "int4");
  const Type = ARRAY_TYPES[dataType];
  const aligned = bytes.byteOffset % Type.BYTES_PER_ELEMENT ? bytes.slice() : bytes;
  return new Type(aligned.buffer, aligned.byteOffset, aligned.length / Type.BYTES_PER_ELEMENT);
}

/** @type {(bytes: Uint8Array, isSigned: boolean) => Int8Array} */
function unpackNibbles(bytes, isSigned) {
  const elements = new Int8Array(bytes.length * 2);
  const sign = isSigned ? 8 : 0;
  for (let i = 0; i < bytes.length; i++) {
    elements[2 * i] = ((bytes[i] & 15) ^ sign) - sign;
    elements[2 * i + 1] = ((bytes[i] >> 4) ^ sign) - sign;
  }
  return elements;
}

/**
 * `dequantizeLinear` of arrays.
 * @param {Float32Array} result
 * @param {readonly number[]} shape
 * @param {ArrayLike<number>} values
 * @param {readonly number[]} blocks the shape of `scales` and `zeros`
 * @param {ArrayLike<number>} scales
 * @param {ArrayLike<number>} zeros
 */
export function dequantize(result, shape, values, blocks, scales, zeros) {
  const columns = shape.at(-1) ?? 1;
  const blocksInRow = blocks.at(-1) ?? 1;
  for (let row = 0; row * columns < result.length; row++) {
    let first = 0;
    for (let axis = shape.length - 2, rest = row, stride = blocksInRow; axis >= 0; axis--) {
      first += stride * Math.floor(((rest % shape[axis]) * blocks[axis]) / shape[axis]);
      rest = Math.floor(rest / shape[axis]);
      stride *= blocks[axis];
    }
    for (let block = first, at = row * columns; block < first + blocksInRow; block++) {
      const scale = scales[block];
      const zero = zeros[block];
      for (const end = at + columns / blocksInRow; at < end; at++) {
        result[at] = (values[at] - zero) * scale;
      }
    }
  }
  return result;
}
