// Random numbers, from the same generator as in Python.

import { product } from "../arrays.js";
import { COUNTER_STEP, mixedBits } from "../mixing.js";

/** @param {number} x */
const mixed = (x) => mixedBits(x + COUNTER_STEP);

/** @type {HostStep} */
export async function hostRandom(_, { name, distribution, shape, seed }, { request }) {
  const { noise } = request;
  const draw = request.draws.get(name) ?? 0;
  request.draws.set(name, draw + 1);
  const count = product(shape);
  const given = await (typeof noise === "function"
    ? noise(name, distribution, shape)
    : new Map(Object.entries(noise ?? {})).get(name));
  if (given) {
    if (given.length === count)
      return [{ dataType: "float32", shape, data: Float32Array.from(given) }];
    throw new RangeError(`The noise "${name}" has ${given.length} numbers, not ${count}.`);
  }
  const start = request.seed ?? seed ?? Math.floor(Math.random() * 2 ** 32);
  const parts = [...new TextEncoder().encode(name), draw];
  const key = mixed(parts.reduce((hash, part) => mixed(hash) + part, start));
  const uniform = (/** @type {number} */ i) => (mixed(mixed(i) ^ key) >>> 8) / 2 ** 24;
  const normal = (/** @type {number} */ i) =>
    Math.sqrt(-2 * Math.log(1 - uniform(2 * i))) * Math.cos(2 * Math.PI * uniform(2 * i + 1));
  const generate = distribution === "normal" ? normal : uniform;
  return [{ dataType: "float32", shape, data: new Float32Array(count).map((_, i) => generate(i)) }];
}
