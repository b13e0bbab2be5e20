// What the page shows: a step, a selection, a search and the open groups.

import { readAddress, writeAddress } from "./address.js";
import { Camera } from "./camera.js";
import { drawScene, drawStrip } from "./drawing.js";
import { part } from "./elements.js";
import { counted, sizeText } from "./labels.js";
import { lineageOf } from "./lineage.js";
import { matchesPanel, nodePanel, overviewPanel, weightBytes, weightsPanel } from "./panels.js";
import { arrange, headOf } from "./scene.js";
import { search } from "./search.js";
import { groupsAround, isNode, steps } from "./steps.js";

/** @import { Place } from "./address.js" */
/** @import { Item, Mark, Shape, Sighting, Step, Visit } from "./types.js" */

const FEW_BOXES = 80; // in a step with no more, groups start open

export const searchField = /** @type {HTMLInputElement} */ (part("search"));
export const strip = /** @type {HTMLCanvasElement} */ (part("strip"));
export const camera = new Camera(/** @type {HTMLCanvasElement} */ (part("graph")), redraw);

export const view = {
  ...readAddress(),
  /** @type {Item | undefined} what the chosen item is in this step */
  selected: undefined,
  /** @type {Item[]} */
  matches: [],
};
/** @type {Map<number, boolean>} the groups that the user opened or folded, by id */
const opened = new Map();
/** @type {Map<Item, Mark>} */
let marks = new Map();
let frame = 0;

export const isOpen = (/** @type {Item} */ group) =>
  opened.get(group.box.id) ?? view.step.items.length <= FEW_BOXES;
export const shapeOf = (/** @type {Item | undefined} */ item) =>
  camera.scene.shapes.find((shape) => shape.item === item);

/** An open group leaves the marks to its members. @param {Shape} shape */
function markOf({ item, isOpen }) {
  if (item === view.selected) return "selected";
  return isOpen && !isNode(item) ? undefined : marks.get(item);
}

export function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    drawScene(camera, markOf, view.selected);
    drawStrip(strip, camera, markOf);
  });
}

/** A group gets the weightiest mark of the items inside it. @param {Step} step @param {Item[]} matches */
function marksOf({ changes, blockers }, matches) {
  /** @type {[Mark, Item[]][]} */
  const marked = [
    ["changed", changes.changed],
    ["added", changes.added],
    ["match", matches],
    ["blocked", blockers.flatMap(({ items }) => items)],
  ];
  /** @type {Map<Item, Mark>} */
  const all = new Map();
  for (const [mark, items] of marked) {
    for (const item of items) {
      for (const group of groupsAround(item)) all.set(group, mark === "added" ? "changed" : mark);
      all.set(item, mark);
    }
  }
  return all;
}

/** Brings everything but the camera's position up to date. @param {Partial<Place>} changes */
function update(changes) {
  const isNewStep = !camera.scene.shapes.length || (changes.step ?? view.step) !== view.step;
  const { step, query, chosen } = Object.assign(view, changes);
  /** @type {Sighting[]} */
  const lineage = chosen ? lineageOf(chosen.item, chosen.step) : steps.map(() => ({}));
  view.selected = lineage[step.index].item;
  view.matches = search(step, query);
  marks = marksOf(step, view.matches);
  if (isNewStep) showStep(step);
  part("node").replaceChildren(...nodePanel(lineage, step, visit, turnTo));
  showSearch();
  redraw();
}

/** @param {Step} step */
function showStep(step) {
  const nodes = counted(step.items.filter(isNode).length, "node");
  part("counts").textContent = `${nodes}, ${sizeText(weightBytes(step))} of weights`;
  part("current-step").textContent = step.label;
  part("steps")
    .querySelectorAll("button")
    .forEach((button, index) => {
      button.ariaCurrent = `${index === step.index}`;
      button.tabIndex = index === step.index ? 0 : -1;
      if (index === step.index) button.scrollIntoView({ block: "nearest" });
    });
  part("overview").replaceChildren(...overviewPanel(step, visit));
  part("weights").replaceChildren(...weightsPanel(step, visit));
  camera.turnTo(arrange(step, isOpen));
}

/** The list stays while the user goes through it, and with it the focus. */
function showSearch() {
  const { step, query, matches, selected } = view;
  const place = selected ? matches.indexOf(selected) + 1 : 0;
  const tally = place ? `${place} of ${matches.length}` : `${matches.length} found`;
  part("tally").textContent = query.trim() ? tally : "";
  if (searchField.value !== query) searchField.value = query;
  const panel = part("matches");
  if (panel.dataset.key === `${step.index} ${query}`) return;
  panel.dataset.key = `${step.index} ${query}`;
  panel.replaceChildren(...matchesPanel(query, matches, step, visit));
}

/** Opens the groups around the selection, and looks at it. */
function reveal() {
  const folded = view.selected ? groupsAround(view.selected).filter((group) => !isOpen(group)) : [];
  for (const group of folded) opened.set(group.box.id, true);
  if (folded.length) camera.scene = arrange(view.step, isOpen);
  const shape = shapeOf(view.selected);
  if (shape) camera.centre(shape);
}

/** @param {string} id of a panel */
export function showTab(id) {
  for (const tab of part("tabs").querySelectorAll("[aria-controls]")) {
    const panel = part(tab.getAttribute("aria-controls") ?? "");
    panel.hidden = panel.id !== id;
    tab.ariaSelected = `${!panel.hidden}`;
  }
}

/** On a narrow screen the panel is folded until it is wanted. @param {string} id of a panel */
export function openTab(id) {
  showTab(id);
  part("fold-panel").ariaExpanded = "true";
}

/** Selects an item where it is, or nothing. @param {Item | undefined} item */
export function select(item, step = view.step) {
  update({ step, chosen: item && { item, step } });
  if (item) openTab("node");
  else showTab("overview");
  part("node").scrollTop = 0;
  writeAddress(view, true);
}

/** @type {Visit} */
export function visit(item, step) {
  select(item, step);
  reveal();
}

/** @param {Step | undefined} step */
export function turnTo(step) {
  if (!step) return;
  update({ step });
  reveal();
  writeAddress(view, true);
}

/** @param {string} query */
export function searchFor(query) {
  update({ query });
  writeAddress(view, false);
}

/** Shows what the address names. */
export function followAddress() {
  update(readAddress());
  if (view.chosen) openTab("node");
  else showTab("overview");
  reveal();
}

/**
 * Opens the groups, or folds them if all are open. A single one's heading stays where it is.
 * @param {Item[]} groups
 */
export function toggle(groups) {
  const opens = !groups.every(isOpen);
  const before = groups.length === 1 && shapeOf(groups[0]);
  for (const group of groups) opened.set(group.box.id, opens);
  const scene = arrange(view.step, isOpen);
  if (!before) return camera.turnTo(scene);
  camera.scene = scene;
  const [from, to] = [headOf(before), headOf(shapeOf(groups[0]) ?? before)];
  camera.moveTo({ x: camera.x + to.x - from.x, y: camera.y + to.y - from.y });
}
