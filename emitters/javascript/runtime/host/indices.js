// What the steps share that give indices.

import { typedArray } from "../arrays.js";

/** @type {(numbers: ArrayLike<number>, shape?: number[]) => HostTensor} */
export const indexTensor = (numbers, shape = [numbers.length]) => ({
  dataType: "int64",
  shape,
  data: typedArray("int64", numbers),
});

/**
 * A comparison for `sort`, of numbers or of BigInts.
 * @type {(a: number | bigint, b: number | bigint) => number}
 */
export const ascending = (a, b) => Number(a > b) - Number(a < b);
