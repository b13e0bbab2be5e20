// Connects the buttons, the keys and the pointer to the view.

import { followGestures } from "./camera.js";
import { HANDLE_OFFSET } from "./drawing.js";
import { element, focusNextRow, part } from "./elements.js";
import { stepRow } from "./panels.js";
import { shapeAt } from "./scene.js";
import { search } from "./search.js";
import { abbreviations, sourcesOf, steps } from "./steps.js";
import {
  camera,
  followAddress,
  isOpen,
  openTab,
  redraw,
  searchField,
  searchFor,
  select,
  shapeOf,
  strip,
  toggle,
  turnTo,
  view,
  visit,
} from "./view.js";

/** @import { Item } from "./types.js" */

const ZOOM_STEP = 1.4;
const PAN_STEP = 100;
const HANDLE_REACH = 20;

/** If this step has no match, goes to the first step that has one. @param {number} direction */
function visitMatch(direction) {
  const step = [view.step, ...steps].find((other) => search(other, view.query).length);
  if (!step) return;
  const matches = search(step, view.query);
  const current = matches.findIndex((item) => item === view.selected);
  const next = current < 0 && direction < 0 ? -1 : (current + direction) % matches.length;
  visit(/** @type {Item} */ (matches.at(next)), step);
}

/** Moves the selection. With none, it starts at the first input. @param {(item: Item) => Item | undefined} next */
function walk(next) {
  const item = view.selected ? next(view.selected) : view.step.members[0];
  if (item) visit(item, view.step);
}

/** The next box to the right (1) or the left (-1). @param {number} direction */
const beside = (direction) => (/** @type {Item} */ item) =>
  (item.group ?? view.step).members
    .filter(({ x, y }) => y === item.y && (x - item.x) * direction > 0)
    .sort((a, b) => (a.x - b.x) * direction)[0];

/** Along an edge as it is drawn, so that a folded group is one stop. @param {"from" | "to"} end */
const along = (end) => (/** @type {Item} */ item) => {
  const entersGroup = end === "to" && item.members.length && isOpen(item);
  const { edges } = entersGroup ? item : (item.group ?? view.step);
  const start = end === "to" ? "from" : "to";
  const neighbours = edges
    .filter((edge) => edge[start] === item && edge[end] !== item.group)
    .map((edge) => edge[end]);
  const nearestFirst = neighbours.sort((a, b) => (end === "to" ? a.y - b.y : b.y - a.y));
  return nearestFirst[0] ?? (end === "to" ? item.readers : sourcesOf(item, view.step))[0];
};

/** Opens or folds the selected group, or folds the one around the selection. */
function toggleSelected() {
  const group = view.selected?.members.length ? view.selected : view.selected?.group;
  if (!group) return;
  toggle([group]);
  if (group !== view.selected || !shapeOf(group)) visit(group, view.step);
}

/** What each key does. A button names its key in `data-key`. @type {Record<string, () => void>} */
const KEYS = {
  "/": () => searchField.select(),
  n: () => visitMatch(1),
  N: () => visitMatch(-1),
  "+": () => camera.zoomBy(ZOOM_STEP),
  "-": () => camera.zoomBy(1 / ZOOM_STEP),
  0: () => camera.fit(),
  "[": () => turnTo(steps[view.step.index - 1]),
  "]": () => turnTo(steps[view.step.index + 1]),
  h: () => walk(beside(-1)),
  j: () => walk(along("to")),
  k: () => walk(along("from")),
  l: () => walk(beside(1)),
  f: toggleSelected,
  a: () => toggle(view.step.items.filter(({ members }) => members.length)),
  o: () => openTab("overview"),
  d: () => openTab("node"),
  w: () => openTab("weights"),
  p: () =>
    /** @type {HTMLElement | null} */ (
      document.querySelector("section:not([hidden]) :is(button, summary)")
    )?.focus(),
  Escape: () => select(undefined),
  ArrowLeft: () => camera.pan(-PAN_STEP, 0),
  ArrowRight: () => camera.pan(PAN_STEP, 0),
  ArrowUp: () => camera.pan(0, -PAN_STEP),
  ArrowDown: () => camera.pan(0, PAN_STEP),
};

document.onkeydown = (event) => {
  const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
  const target = /** @type {HTMLElement} */ (event.target);
  // Many keyboards need Alt, or Ctrl and Alt, for a bracket.
  if ((ctrlKey || metaKey || altKey) && !(altKey && "[]".includes(key))) return;
  if (target === searchField) {
    if (key === "Enter") visitMatch(shiftKey ? -1 : 1);
    else if (key === "Escape") searchField.blur();
    else return;
  } else if (target.matches(".row") && (key === "ArrowUp" || key === "ArrowDown")) {
    focusNextRow(target, key === "ArrowUp" ? -1 : 1);
  } else if (key in KEYS) KEYS[key]();
  else return;
  event.preventDefault();
};

for (const button of document.querySelectorAll("button")) {
  const { key } = button.dataset;
  if (key) button.onclick = KEYS[key];
  else button.onclick = () => (button.ariaExpanded = `${button.ariaExpanded !== "true"}`);
}

followGestures(camera, (point, clicks) => {
  const shape = shapeAt(camera.scene, point);
  const isOnHandle = shape && Math.abs(shape.x - HANDLE_OFFSET - point.x) < HANDLE_REACH;
  if (shape?.item.members.length && (isOnHandle || clicks === 2)) toggle([shape.item]);
  else if (clicks < 2) select(shape?.item);
});

strip.onpointerdown = strip.onpointermove = ({ buttons, offsetY, pointerId }) => {
  if (!buttons) return;
  strip.setPointerCapture(pointerId);
  camera.scrollTo(offsetY / strip.clientHeight);
};
searchField.oninput = () => searchFor(searchField.value);
onpopstate = followAddress;
new ResizeObserver(redraw).observe(camera.canvas);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;

document.body.classList.toggle("one-step", steps.length === 1);
for (const step of steps) {
  const choose = () => {
    part("current-step").ariaExpanded = "false";
    turnTo(step);
  };
  part("steps").append(stepRow(step, choose));
}
for (const [name, short] of abbreviations) {
  part("abbreviations").append(element("span", {}, element("b", {}, short), ` ${name}`));
}
const refused = steps.find(({ blockers }) => blockers.length);
if (refused) {
  const [{ cause, items }, ...others] = refused.blockers;
  const subject = items.length ? `${items[0].box.op}: ` : "";
  const more = others.length ? ` (and ${others.length} more)` : "";
  part("refusal").textContent = `Refused by ${refused.label}: ${subject}${cause}${more}`;
  part("refusal").onclick = () => {
    turnTo(refused);
    openTab("overview");
  };
  openTab("overview"); // with the remedies, also on a narrow screen
}
followAddress();
