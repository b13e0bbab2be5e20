// Picks a token from logits.

import { COUNTER_STEP, mixedBits } from "./mixing.js";

/** @typedef {{temperature?: number, topK?: number, topP?: number, seed?: number}} Sampling */

const NEGLIGIBLE = 1e-12; // of the likeliest token's probability

/**
 * Numbers from 0 up to 1, the same for the same seed.
 * @param {number} seed
 */
function seededRandom(seed) {
  let counter = mixedBits(seed);
  return () => mixedBits((counter = (counter + COUNTER_STEP) >>> 0)) / 2 ** 32;
}

/** @param {ArrayLike<number>} logits */
function likeliest(logits) {
  let best = 0;
  for (let token = 1; token < logits.length; token++)
    if (logits[token] > logits[best]) best = token;
  return best;
}

/**
 * With no option it picks the likeliest token.
 * @param {Sampling} options
 * @returns {(logits: ArrayLike<number>) => number}
 */
export function samplerFor({ temperature, topK, topP, seed }) {
  const heat = temperature ?? (topK === undefined && topP === undefined ? 0 : 1);
  if (!(heat >= 0)) throw new RangeError(`temperature must be at least 0, but is ${heat}.`);
  if (!((topK ?? 1) >= 1)) throw new RangeError(`topK must be at least 1, but is ${topK}.`);
  if (topP !== undefined && !(topP > 0 && topP <= 1)) {
    throw new RangeError(`topP must be above 0 and at most 1, but is ${topP}.`);
  }
  if (!heat) return likeliest;
  const random = seed === undefined ? Math.random : seededRandom(seed);
  return (logits) => {
    const peak = logits[likeliest(logits)];
    const least = peak + heat * Math.log(NEGLIGIBLE);
    const tokens = [];
    for (let token = 0; token < logits.length; token++) {
      if (logits[token] >= least) tokens.push(token);
    }
    if (topK || topP) tokens.sort((a, b) => logits[b] - logits[a]);
    let total = 0;
    const totals = tokens.slice(0, topK).map((x) => (total += Math.exp((logits[x] - peak) / heat)));
    const drawn = random() * (totals.find((sum) => sum >= total * (topP ?? 1)) ?? total);
    return tokens[totals.findIndex((sum) => sum >= drawn)];
  };
}
