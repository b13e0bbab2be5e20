// Follows an item through the steps, also where a pass replaces it.

import { titleOf } from "./labels.js";
import { steps } from "./steps.js";

/** @import { Item, Sighting, Step } from "./types.js" */

/** Whether a pass made `later` out of `earlier`. @param {Item} earlier @param {Item} later */
function descends({ box: earlier }, { box: later }) {
  if (!earlier.origin.length) return earlier.name !== "" && earlier.name === later.name;
  return earlier.origin.every((name) => later.origin.includes(name));
}

/**
 * Of those with the same operator, if any, the one with the same first origin or result, or the last.
 * @param {Item} item @param {Item[]} kin
 */
function closest(item, kin) {
  const title = titleOf(item).toLowerCase();
  const alike = kin.filter((other) => titleOf(other).toLowerCase() === title);
  const led = alike.filter(({ box }) => box.origin[0] === item.box.origin[0]);
  const best = [led, alike].find(({ length }) => length) ?? kin;
  return best.find(({ box }) => box.name === item.box.name) ?? best.at(-1);
}

/** @param {Item} item @param {Step} next */
function successor(item, next) {
  const kin = next.changes.added.filter((other) => descends(item, other));
  return next.byId.get(item.box.id) ?? closest(item, kin);
}

/** @param {Item} item @param {Step} step */
function predecessor(item, step) {
  const kin = step.changes.removed.filter((other) => descends(other, item));
  return steps[step.index - 1].byId.get(item.box.id) ?? closest(item, kin);
}

/**
 * What an item of one step is in each of the steps.
 * @param {Item} item
 * @param {Step} step
 * @returns {Sighting[]}
 */
export function lineageOf(item, step) {
  /** @type {(Item | undefined)[]} */
  const items = steps.map(() => undefined);
  items[step.index] = item;
  for (let i = step.index, known; i > 0 && (known = items[i]); i--) {
    items[i - 1] = predecessor(known, steps[i]);
  }
  for (let i = step.index, known; i + 1 < steps.length && (known = items[i]); i++) {
    items[i + 1] = successor(known, steps[i + 1]);
  }
  return items.map((now, i) => ({
    item: now,
    event: i ? eventBetween(items[i - 1], now) : undefined,
  }));
}

/** @param {Item | undefined} before @param {Item | undefined} now @returns {Sighting["event"]} */
function eventBetween(before, now) {
  if (!before) return now && "added";
  if (!now) return "removed";
  return now.box.id === before.box.id ? now.change : "replaced";
}
