// What the panels say about a step, an item and a search.

import { disclosure, element, list, row, rows } from "./elements.js";
import { counted, sizeText, titleOf } from "./labels.js";
import { search } from "./search.js";
import { groupsAround, isNode, steps } from "./steps.js";

/** @import { Item, Sighting, Step, Visit } from "./types.js" */

const BLOCKED_ROWS = 3; // so that the remedies stay in view
const CHANGE_SIGNS = /** @type {const} */ ([
  ["added", "+"],
  ["removed", "−"],
  ["changed", "~"],
]);

/** @param {Step} step @param {Visit} visit */
const itemRow = (step, visit) => (/** @type {Item} */ item) => {
  const { op, name, origin } = item.box;
  return row(op, name || origin[0], () => visit(item, step));
};

/** The commonest operator first. @param {string} heading @param {Item[]} items @param {Step} step @param {Visit} visit */
function byOperator(heading, items, step, visit) {
  const groups = [...Map.groupBy(items, ({ box }) => box.op)].sort(
    ([, a], [, b]) => b.length - a.length,
  );
  return list(`${heading} (${items.length})`, groups, ([op, own]) =>
    disclosure(`${own.length} × ${op}`, () => rows(own, itemRow(step, visit))),
  );
}

/** @param {Step} step */
export const weightBytes = (step) =>
  step.constants.reduce((sum, { operand }) => sum + operand.bytes, 0);

/** Why the step was refused, then the inputs and outputs, the changes and the operators. @param {Step} step @param {Visit} visit */
export function overviewPanel(step, visit) {
  const refusal = step.blockers.map(({ cause, remedies, items }) =>
    element(
      "div",
      { className: "blocker" },
      ...rows(items, itemRow(step, visit), BLOCKED_ROWS),
      element("p", {}, cause),
      ...remedies.map((remedy) => element("p", { className: "remedy" }, remedy)),
    ),
  );
  const ports = (/** @type {string} */ op) => {
    const items = step.items.filter(({ box }) => box.op === op);
    return list(counted(items.length, op), items, (item) =>
      row(item.box.name, item.box.results[0].type, () => visit(item, step)),
    );
  };
  const { added, removed, changed } = step.changes;
  return [
    ...(refusal.length
      ? [element("h2", { className: "blocked" }, `Refused by ${step.label}`), ...refusal]
      : []),
    ...ports("input"),
    ...ports("output"),
    ...byOperator("Added", added, step, visit),
    ...byOperator("Removed", removed, steps[step.index - 1], visit),
    ...byOperator("Changed", changed, step, visit),
    ...byOperator("Nodes", step.items.filter(isNode), step, visit),
  ];
}

/** @param {Step} step @param {Visit} visit */
export function weightsPanel(step, visit) {
  const largestFirst = step.constants.toSorted((a, b) => b.operand.bytes - a.operand.bytes);
  const total = `${sizeText(weightBytes(step))} in ${counted(largestFirst.length, "constant")}`;
  return [
    element("h2", {}, total),
    ...list("The largest first", largestFirst, ({ item, operand: { bytes, name, type } }) =>
      row(`${sizeText(bytes)} · ${name}`, `${type}, read by ${titleOf(item)}`, () =>
        visit(item, step),
      ),
    ),
  ];
}

/** @param {Item} item @param {Step} step @param {Visit} visit */
function facts({ box }, step, visit) {
  return [
    ...list("Results", box.results, ({ name, type }) => row(name, type)),
    ...list("Operands", box.operands, ({ role, name, type, source, elements, bytes }) => {
      const maker = step.byId.get(source ?? -1);
      const title = `${role}: ${name || (maker ? titleOf(maker) : "")}`;
      if (maker) return row(title, type, () => visit(maker, step));
      return row(title, `constant ${type}${elements ? ` = ${elements}` : `, ${sizeText(bytes)}`}`);
    }),
    ...list("Options", box.options, ([key, value]) => row(`${key} = ${value}`)),
    ...list("ONNX origin", box.origin, (name) => row(name)),
  ];
}

/** "removed by fold-constants". @param {Sighting[]} lineage @param {number} index of the step */
function eventText(lineage, index) {
  const { item, event } = lineage[index];
  const { label } = steps[index];
  if (event === "replaced")
    return `added by ${label}, in place of ${lineage[index - 1].item?.box.op}`;
  return event ? `${event} by ${label}` : `${item?.box.op} at ${label}`;
}

/**
 * The selected item. In a step that lacks it, this tells where it went or comes from.
 * @param {Sighting[]} lineage @param {Step} step @param {Visit} visit
 * @param {(step: Step) => void} turnTo
 */
export function nodePanel(lineage, step, visit, turnTo) {
  const indices = steps.map(({ index }) => index);
  const present = indices.filter((index) => lineage[index].item);
  if (!present.length) return [element("p", {}, "Click a box to see its details.")];
  const [first, last] = [present[0], present[present.length - 1]];
  const nearest = steps[Math.min(Math.max(step.index, first), last)];
  const item = /** @type {Item} */ (lineage[nearest.index].item);
  const { event } = lineage[step.index];
  let status = event ? eventText(lineage, step.index) : "";
  if (step.index > last) status = eventText(lineage, last + 1);
  if (step.index < first) status = `not here yet: ${eventText(lineage, first)}`;
  const blockers = step.blockers.filter(({ items }) => items.includes(item));
  const events = indices.filter((index) => index === first || lineage[index].event);
  const before = event === "changed" && lineage[step.index - 1].item;
  return [
    element("h2", {}, item.box.op),
    element("p", {}, item.box.name),
    element("p", { className: nearest === step ? event : "removed" }, status),
    ...blockers.map(({ cause, remedies }) =>
      element("p", { className: "blocker" }, [cause, ...remedies].join(" ")),
    ),
    ...facts(item, nearest, visit),
    ...list("Read by", item.readers, itemRow(nearest, visit)),
    ...list("Inside", groupsAround(item), itemRow(nearest, visit)),
    ...byOperator("Holds", item.members, nearest, visit),
    ...list("History", steps.length > 1 ? events : [], (index) =>
      row(eventText(lineage, index), "", () => turnTo(steps[index])),
    ),
    ...(before
      ? [disclosure(`Before ${step.label}`, () => facts(before, steps[step.index - 1], visit))]
      : []),
  ];
}

/**
 * The matches of a search. If this step has none, the steps that do.
 * @param {string} query @param {Item[]} matches @param {Step} step @param {Visit} visit
 */
export function matchesPanel(query, matches, step, visit) {
  if (!query.trim()) return [];
  if (matches.length) return list("Matches", matches, itemRow(step, visit));
  const elsewhere = steps
    .map((other) => ({ other, found: search(other, query) }))
    .filter(({ found }) => found.length);
  if (!elsewhere.length) return [element("h3", {}, "No matches")];
  return list("None in this step, but after", elsewhere, ({ other, found }) =>
    row(other.label, counted(found.length, "result"), () => visit(found[0], other)),
  );
}

/** @param {Step} step @param {() => void} onclick */
export function stepRow(step, onclick) {
  const notes = CHANGE_SIGNS.filter(([change]) => step.changes[change].length).map(
    ([change, sign]) =>
      element("span", { className: change }, `${sign}${step.changes[change].length} `),
  );
  if (step.blockers.length) notes.push(element("span", { className: "blocked" }, "refused"));
  const made = row(step.label, "", onclick);
  made.classList.toggle("idle", step.index > 0 && !notes.length);
  made.lastElementChild?.append(...notes);
  return made;
}
