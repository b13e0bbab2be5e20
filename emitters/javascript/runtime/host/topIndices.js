// The places of the largest or least elements along the last axis, the best first.

import { ascending, indexTensor } from "./indices.js";

/** @type {HostStep} */
export async function hostTopIndices([input], { count, largest }, scope) {
  const { data, shape } = await scope.read(input);
  const length = shape[shape.length - 1];
  const sign = largest ? -1 : 1;
  const rows = [];
  for (let start = 0; count && start < data.length; start += length) {
    /** @type {any} */
    const keys = data.slice(start, start + length);
    for (let i = 0; i < length; i++) if (keys[i] !== keys[i]) keys[i] = Infinity;
    // Sorting numbers is far quicker than sorting indices, so it finds the worst that is wanted.
    const worst = keys.toSorted()[largest ? length - count : count - 1];
    const good = [];
    for (let i = 0; i < length; i++) if (sign * ascending(keys[i], worst) <= 0) good.push(i);
    rows.push(good.sort((a, b) => sign * ascending(keys[a], keys[b])).slice(0, count));
  }
  return [indexTensor(rows.flat(), [...shape.slice(0, -1), count])];
}
