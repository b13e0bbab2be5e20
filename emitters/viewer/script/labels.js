// The words and numbers that stand for an item.

import { abbreviations, isNode } from "./steps.js";

/** @import { Item } from "./types.js" */

const FULL_TYPE_LENGTH = 24;
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB"];

/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function sizeText(bytes) {
  const rounded = Number(bytes.toPrecision(3));
  const power = Math.floor(Math.log10(Math.max(rounded, 1)) / 3);
  return `${rounded / 1000 ** power} ${BYTE_UNITS[power]}`;
}

/** The operator without a usual dialect, or the name of what is no node. @param {Item} item */
export function titleOf(item) {
  const { op, name } = item.box;
  return isNode(item) ? op.replace(/^(webnn|onnx|com\.microsoft)\./, "") : name || op;
}

/** A group's size, or the type in short: f32[bs, sl, 64]. If that is unknown, the name. @param {Item} item */
export function captionOf(item) {
  const { box, members, nodes } = item;
  if (members.length) return counted(nodes, "node");
  const type = box.results[0]?.type ?? "?";
  if (type === "?") return isNode(item) ? box.name : box.op;
  if (type.length <= FULL_TYPE_LENGTH) return type;
  const shape = type.slice(type.indexOf("["));
  const dataType = type.slice(0, -shape.length).replace(/^(bf|[fiu])[a-z]+/, "$1");
  return dataType + shape.replace(/[A-Za-z_]\w*/g, (name) => abbreviations.get(name) ?? name);
}
