// What the timers share.

const TYPES = {
  float32: Float32Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
};

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, x]) => [name, change(x, name)]));

/** A tensor that `encode` has written. */
export const decoded = ({ dataType, shape, data }) => ({
  dataType,
  shape,
  data: new TYPES[dataType](Uint8Array.fromBase64(data).buffer),
});

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
