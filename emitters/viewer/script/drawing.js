// Draws the part of a scene that is in view. A canvas stays quick where an element per box does not.

import { captionOf, sizeText, titleOf } from "./labels.js";
import { BOX_HEIGHT, BOX_WIDTH, headOf } from "./scene.js";
import { isNode } from "./steps.js";

/** @import { Camera } from "./camera.js" */
/** @import { Item, Line, Mark, Shape } from "./types.js" */
/** @typedef {CanvasRenderingContext2D} Pen */

export const HANDLE_OFFSET = BOX_WIDTH / 2 - 16; // from a group's title to the sign that folds it
const LONG_EDGE = 400; // an edge with no bends that is taller than this is drawn faintly
const READABLE = 0.35; // the least zoom at which text is drawn
const NOTABLE_BYTES = 1000;

const theme = getComputedStyle(document.documentElement);

/** One of viewer.css's colours, which the legend shares. @param {string} name */
const colour = (name) => theme.getPropertyValue(`--${name}`);

/** Sizes a canvas for the screen, which also clears it. @param {HTMLCanvasElement} canvas */
function freshPen(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/** @param {Camera} camera @param {(shape: Shape) => Mark | undefined} markOf @param {Item} [selected] */
export function drawScene({ canvas, scene, x, y, zoom, reach }, markOf, selected) {
  const pen = freshPen(canvas);
  pen.translate(canvas.clientWidth / 2, canvas.clientHeight / 2);
  pen.scale(zoom, zoom);
  pen.translate(-x, -y);
  const [top, bottom] = [y - reach, y + reach];
  const shapes = scene.shapes.filter((shape) => Math.abs(shape.y - y) < reach + shape.height);
  const lines = scene.lines.filter((line) => endOf(line) > top && startOf(line) < bottom);
  const isLong = (/** @type {Line} */ line) =>
    !line.edge.bends.length && endOf(line) - startOf(line) > LONG_EDGE;

  for (const shape of shapes) if (shape.isOpen) drawFrame(pen, shape, zoom);
  if (zoom > 0.02) {
    const faint = lines.filter(
      (line) => isLong(line) && (startOf(line) > top || endOf(line) < bottom),
    );
    const plain = lines.filter((line) => !isLong(line));
    drawLines(pen, faint, "rule", 1 / zoom);
    drawLines(pen, plain, "line", 1 / Math.min(zoom, 1));
  }
  const own = lines.filter(({ edge }) => edge.from === selected || edge.to === selected);
  drawLines(pen, own, "selected", 2 / zoom);
  for (const shape of shapes) {
    if (zoom >= READABLE) drawBox(pen, shape, markOf(shape));
    else drawDot(pen, shape, markOf(shape), zoom);
  }
}

const startOf = (/** @type {Line} */ { points }) => points[0].y;
const endOf = (/** @type {Line} */ { points }) => points[points.length - 1].y;

/** @param {Pen} pen @param {Line[]} lines @param {string} name of the colour @param {number} width */
function drawLines(pen, lines, name, width) {
  pen.strokeStyle = colour(name);
  pen.lineWidth = width;
  for (const { points } of lines) {
    pen.beginPath();
    for (let i = 0; i < points.length; i += 2) {
      const [from, to] = [points[i], points[i + 1]];
      const middle = (from.y + to.y) / 2;
      pen.lineTo(from.x, from.y);
      pen.bezierCurveTo(from.x, middle, to.x, middle, to.x, to.y);
    }
    pen.stroke();
  }
}

/** @param {Pen} pen @param {Shape} shape @param {number} zoom */
function drawFrame(pen, { x, y, width, height }, zoom) {
  pen.beginPath();
  pen.roundRect(x - width / 2, y - height / 2, width, height, 5);
  pen.fillStyle = colour("frame");
  pen.fill();
  pen.strokeStyle = colour("line");
  pen.lineWidth = 1 / Math.min(zoom, 1);
  pen.stroke();
}

/** @param {Item} item */
function fillOf(item) {
  const { op } = item.box;
  if (item.members.length) return "group";
  if (op.startsWith("host.")) return "host";
  if (isNode(item)) return /^(webnn|core)\./.test(op) ? "webnn" : "onnx";
  return op === "input" || op === "output" ? op : "parameter";
}

/** A box, or an open group's heading. @param {Pen} pen @param {Shape} shape @param {Mark} [mark] */
function drawBox(pen, shape, mark) {
  const { item, width, isOpen } = shape;
  const { x, y } = headOf(shape);
  const [left, top] = [x - width / 2, y - BOX_HEIGHT / 2];
  const isGroup = item.members.length > 0;
  pen.beginPath();
  pen.roundRect(left, top, width, BOX_HEIGHT, isGroup || isNode(item) ? 5 : 16);
  pen.fillStyle = colour(fillOf(item));
  pen.fill();
  pen.strokeStyle = colour(mark ?? "line");
  pen.lineWidth = mark ? 3 : 1;
  pen.stroke();
  pen.textAlign = "center";
  if (isGroup) drawText(pen, isOpen ? "−" : "+", x - HANDLE_OFFSET, y + 7, "20px", "text");
  drawText(pen, titleOf(item), x, y - 3, "600 13px", "text");
  drawText(pen, captionOf(item), x, y + 13, "11px", "muted");
  if (item.bytes < NOTABLE_BYTES) return;
  pen.textAlign = "right";
  drawText(pen, sizeText(item.bytes), left + width - 2, top - 4, "600 11px", "bytes");
}

/**
 * Text that is too long loses its middle.
 * @param {Pen} pen @param {string} text @param {number} x @param {number} y
 * @param {string} font @param {string} name of the colour
 */
function drawText(pen, text, x, y, font, name) {
  pen.font = `${font} system-ui, sans-serif`;
  pen.fillStyle = colour(name);
  const room = Math.floor((text.length * BOX_WIDTH) / pen.measureText(text).width);
  const half = (room >> 1) - 1;
  const shown = room < text.length ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
  pen.fillText(shown, x, y, BOX_WIDTH - 12);
}

/** @param {Pen} pen @param {Shape} shape @param {Mark | undefined} mark @param {number} zoom */
function drawDot(pen, shape, mark, zoom) {
  const { x, y } = headOf(shape);
  const least = (mark ? 3 : 1) / zoom;
  const [width, height] = [Math.max(shape.width, least), Math.max(BOX_HEIGHT, least)];
  pen.fillStyle = colour(mark ?? "line");
  pen.fillRect(x - width / 2, y - height / 2, width, height);
}

/**
 * A strip for the whole height of the scene, with the marked boxes and the part in view.
 * @param {HTMLCanvasElement} canvas @param {Camera} camera
 * @param {(shape: Shape) => Mark | undefined} markOf
 */
export function drawStrip(canvas, { scene, y, reach }, markOf) {
  const pen = freshPen(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const scale = height / scene.height;
  /** @type {Map<number, Mark>} */
  const rows = new Map();
  for (const shape of scene.shapes) {
    const [mark, row] = [markOf(shape), Math.round(headOf(shape).y * scale)];
    const isMinor = mark === "added" || mark === "changed";
    if (mark && !(isMinor && rows.has(row))) rows.set(row, mark);
  }
  for (const [row, mark] of rows) {
    pen.fillStyle = colour(mark);
    pen.fillRect(width / 4, row - 1, width / 2, 2);
  }
  const shown = Math.max(2 * reach * scale, 8);
  pen.fillStyle = colour("text");
  pen.globalAlpha = 0.15;
  pen.fillRect(0, y * scale - shown / 2, width, shown);
}
