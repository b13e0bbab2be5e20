// The coordinates of the elements that are not 0, a row for each.

import { product } from "../arrays.js";
import { indexTensor } from "./indices.js";

/** @type {HostStep} */
export async function hostNonZero([input], _, scope) {
  const { data, shape } = await scope.read(input);
  const strides = shape.map((_, axis) => product(shape.slice(axis + 1)));
  /** @type {number[]} */
  const rows = [];
  for (let i = 0; i < data.length; i++) {
    if (data[i] == 0) continue;
    shape.forEach((size, axis) => rows.push(Math.floor(i / strides[axis]) % size));
  }
  return [indexTensor(rows, [rows.length / shape.length, shape.length])];
}
