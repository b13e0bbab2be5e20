// Finds items by their names, operators, types and origins.

import { titleOf } from "./labels.js";

/** @import { Box, Item, Step } from "./types.js" */

/** @type {Map<Box, string>} */
const searchTexts = new Map();

/** @param {Box} box */
function searchText(box) {
  let text = searchTexts.get(box);
  if (text === undefined) {
    const constants = box.operands.filter(({ source }) => source === null);
    const values = [...box.results, ...constants].flatMap(({ name, type }) => [name, type]);
    text = [box.op, box.name, ...values, ...box.origin].join("\n").toLowerCase();
    searchTexts.set(box, text);
  }
  return text;
}

/**
 * The items that contain every word of the query; those that are called exactly so come first.
 * @param {Step} step
 * @param {string} query
 */
export function search(step, query) {
  const whole = query.trim().toLowerCase();
  if (!whole) return [];
  const words = whole.split(/\s+/);
  const found = step.items.filter(({ box }) =>
    words.every((word) => searchText(box).includes(word)),
  );
  const isExact = (/** @type {Item} */ item) =>
    [item.box.name, titleOf(item), ...item.box.origin].some((name) => name.toLowerCase() === whole);
  return [...found.filter(isExact), ...found.filter((item) => !isExact(item))];
}
