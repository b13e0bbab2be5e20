// What seeded random numbers are made from: a counter, with its bits mixed.

export const COUNTER_STEP = 0x9e3779b9;

/**
 * Every bit of the result depends on every bit of the argument.
 * @param {number} bits
 */
export function mixedBits(bits) {
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}
