// The page's data: steps, their boxes and groups, and what each step changed.

/** @import { Box, Data, Drawing, Item, Step } from "./types.js" */

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

export const abbreviations = new Map(data.abbreviations);

/** @type {Box[]} */
const boxes = data.boxes.map(([id, op, name, operands, results, options, origin]) => ({
  id,
  op,
  name,
  operands: operands.map(([role, name, type, source, elements, bytes]) => ({
    role,
    name,
    type,
    source,
    elements,
    bytes,
  })),
  results: results.map(([name, type]) => ({ name, type })),
  options,
  origin,
}));

/** Only operators have a dialect before their name. @param {Item} item */
export const isNode = (item) => item.box.op.includes(".");

/** The groups around an item, from the innermost. @param {Item} item @returns {Item[]} */
export const groupsAround = ({ group }) => (group ? [group, ...groupsAround(group)] : []);

/** The items that make an item's operands. @param {Item} item @param {Step} step */
export const sourcesOf = (item, step) =>
  item.box.operands.flatMap(({ source }) => step.byId.get(source ?? -1) ?? []);

/**
 * @param {Data["steps"][number]} stored
 * @param {Drawing} drawing
 * @param {Step | undefined} previous
 * @returns {Step}
 */
function readStep({ label, blockers }, drawing, previous) {
  /** @type {Item[]} */
  const items = drawing.boxes.map(([index, , x, y]) => {
    const box = boxes[index];
    const bytes = box.operands.reduce((sum, operand) => sum + operand.bytes, 0);
    return { box, x, y, bytes, nodes: 0, members: [], edges: [], readers: [] };
  });
  const byId = new Map(items.map((item) => [item.box.id, item]));
  const itemOf = (/** @type {number} */ id) => /** @type {Item} */ (byId.get(id));
  /** @type {Step} */
  const step = {
    label,
    index: previous ? previous.index + 1 : 0,
    items,
    byId,
    members: [],
    edges: [],
    changes: changesSince(previous, byId),
    constants: drawing.constants.map(([id, index]) => ({
      item: itemOf(id),
      operand: itemOf(id).box.operands[index],
    })),
    blockers: blockers.map(({ boxes, ...words }) => ({
      ...words,
      items: boxes.flatMap((id) => byId.get(id) ?? []),
    })),
  };
  items.forEach((item, index) => {
    item.group = byId.get(drawing.boxes[index][1] ?? -1);
    (item.group ?? step).members.push(item);
    for (const source of new Set(sourcesOf(item, step))) source.readers.push(item);
  });
  for (const [start, end, bends] of drawing.edges) {
    const [from, to] = [itemOf(start), itemOf(end)];
    const group = to.group === from ? from : from.group;
    (group ?? step).edges.push({ from, to, bends: bends.map(([x, y]) => ({ x, y })) });
  }
  for (const group of items.filter(isNode).flatMap(groupsAround)) group.nodes += 1;
  for (const { item, operand } of step.constants) {
    for (const group of groupsAround(item)) group.bytes += operand.bytes;
  }
  return step;
}

/**
 * Marks the items that differ from the step before. Layers are ours, and no work of a pass.
 * @param {Step | undefined} previous
 * @param {Map<number, Item>} byId
 */
function changesSince(previous, byId) {
  /** @type {Step["changes"]} */
  const changes = { added: [], removed: [], changed: [] };
  if (!previous) return changes;
  for (const item of byId.values()) {
    const before = previous.byId.get(item.box.id)?.box;
    if (before === item.box || item.box.op === "layer") continue;
    item.change = before ? "changed" : "added";
    changes[item.change].push(item);
  }
  changes.removed = previous.items.filter(({ box }) => !byId.has(box.id) && box.op !== "layer");
  return changes;
}

function readSteps() {
  /** @type {Step[]} */
  const read = [];
  let drawing = /** @type {Drawing} */ (data.steps[0].drawing);
  for (const stored of data.steps) {
    drawing = stored.drawing ?? drawing;
    read.push(readStep(stored, drawing, read.at(-1)));
  }
  return read;
}

export const steps = readSteps();
