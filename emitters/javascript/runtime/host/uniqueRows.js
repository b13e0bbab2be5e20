// Of a matrix: where each distinct row first is, which one each row is, and their counts.

import { ascending, indexTensor } from "./indices.js";

/** @type {HostStep} */
export async function hostUniqueRows([input], { sorted }, scope) {
  const { data, shape } = await scope.read(input);
  const [count, width] = shape;
  /** @type {(a: number, b: number) => number} */
  const compare = (a, b) => {
    for (let i = 0; i < width; i++) {
      const [x, y] = [data[a * width + i], data[b * width + i]];
      // NaN comes last, and differs from itself.
      const order =
        x !== x || y !== y ? ascending(+(x !== x), +(y !== y)) || a - b : ascending(x, y);
      if (order) return order;
    }
    return 0;
  };
  /** @type {number[][]} */
  const groups = [];
  for (const row of [...Array(count).keys()].sort(compare)) {
    const last = groups.at(-1);
    if (last && !compare(last[0], row)) last.push(row);
    else groups.push([row]);
  }
  if (!sorted) groups.sort((a, b) => a[0] - b[0]);
  const inverse = new Int32Array(count);
  groups.forEach((rows, i) => rows.forEach((row) => (inverse[row] = i)));
  return [groups.map((x) => x[0]), inverse, groups.map((x) => x.length)].map((x) => indexTensor(x));
}
