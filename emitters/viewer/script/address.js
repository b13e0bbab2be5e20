// Keeps the step, the selection and the search in the page's address.

import { steps } from "./steps.js";

/** @import { Item, Step } from "./types.js" */

/**
 * The selection is the item that the user chose, in the step in which they chose it.
 * @typedef {{ step: Step, query: string, chosen?: { item: Item, step: Step } }} Place
 */

/** With no address, the step that was refused or else the first. @returns {Place} */
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const stepAt = (/** @type {string} */ key) => steps[parseInt(fields.get(key) ?? "")];
  const step = stepAt("step") ?? steps.find(({ blockers }) => blockers.length) ?? steps[0];
  const from = stepAt("from") ?? step;
  const item = from.byId.get(parseInt(fields.get("node") ?? ""));
  return { step, query: fields.get("search") ?? "", chosen: item && { item, step: from } };
}

/** @param {Place} place @param {boolean} isNew whether Back returns to the address before it */
export function writeAddress({ step, query, chosen }, isNew) {
  const fields = new URLSearchParams({ step: `${step.index}` });
  if (chosen) fields.set("node", `${chosen.item.box.id}`);
  if (chosen && chosen.step !== step) fields.set("from", `${chosen.step.index}`);
  if (query) fields.set("search", query);
  const hash = `#${fields}`;
  if (hash !== location.hash) history[isNew ? "pushState" : "replaceState"](null, "", hash);
}
