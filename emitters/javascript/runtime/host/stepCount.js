// How many steps it takes to cover a distance, in float64.

import { indexTensor } from "./indices.js";

/** @type {HostStep} */
export async function hostStepCount(inputs, _, scope) {
  const tensors = await Promise.all(inputs.map((x) => scope.read(x)));
  const [distance, step] = tensors.map((x) => Number(x.data[0]));
  const count = step ? distance / step : Infinity;
  if (!(count < 2 ** 31))
    throw new RangeError(`A Range cannot cover ${distance} in steps of ${step}.`);
  return [indexTensor([Math.ceil(Math.max(count, 0))], [])];
}
