// Makes room for the open groups in layouts that were made with all groups folded.

/** @import { Contents, Item, Point, Scene, Shape } from "./types.js" */

export const BOX_WIDTH = 176;
export const BOX_HEIGHT = 42;
const ROW_GAP = 34;
const MARGIN = 16; // between a group's frame and its contents

/**
 * The scene of a step, or of one group's contents. A row is as tall as its tallest member, and an
 * open group pushes aside what shares its row.
 * @param {Contents} contents
 * @param {(group: Item) => boolean} isOpen
 * @returns {Scene}
 */
export function arrange(contents, isOpen) {
  const open = contents.members.filter((item) => item.members.length && isOpen(item));
  const inner = new Map(open.map((group) => [group, arrange(group, isOpen)]));
  /** @type {Map<Item, Shape>} */
  const shapes = new Map();
  for (const item of contents.members) {
    const { x, y } = item;
    shapes.set(item, { item, x, y, ...sizeAround(inner.get(item)), isOpen: inner.has(item) });
  }
  const bends = new Map(
    contents.edges.map((edge) => [
      edge,
      edge.bends.map(({ x, y }) => ({ x, y, width: BOX_WIDTH, height: 0 })),
    ]),
  );
  const size = spread([...shapes.values(), ...[...bends.values()].flat()]);

  /** @type {Scene} */
  const scene = { shapes: [...shapes.values()], lines: [], ...size };
  for (const [edge, own] of bends) {
    const [from, to] = [shapes.get(edge.from), shapes.get(edge.to)];
    const points = [
      from ? { x: from.x, y: from.y + from.height / 2 } : { x: size.width / 2, y: -ROW_GAP },
      ...own.flatMap(({ x, y, height }) => [
        { x, y: y - height / 2 },
        { x, y: y + height / 2 },
      ]),
      to ? { x: to.x, y: to.y - to.height / 2 } : { x: size.width / 2, y: size.height + ROW_GAP },
    ];
    scene.lines.push({ edge, points });
  }
  for (const [group, part] of inner) {
    const { x, y, height } = /** @type {Shape} */ (shapes.get(group));
    include(scene, part, x - part.width / 2, y - height / 2 + BOX_HEIGHT + ROW_GAP);
  }
  return scene;
}

/** The size of a box, or of a frame with a heading around a scene. @param {Scene | undefined} scene */
function sizeAround(scene) {
  if (!scene) return { width: BOX_WIDTH, height: BOX_HEIGHT };
  return { width: scene.width + 2 * MARGIN, height: scene.height + BOX_HEIGHT + 2 * ROW_GAP };
}

/**
 * Moves boxes and bends to their final places, and returns the size of the whole. A bend, which
 * comes with no height, gets that of its row.
 * @param {(Point & { width: number, height: number })[]} cells
 */
function spread(cells) {
  let top = 0;
  for (const [, row] of [...Map.groupBy(cells, ({ y }) => y)].sort(([a], [b]) => a - b)) {
    const height = row.reduce((most, cell) => Math.max(most, cell.height), BOX_HEIGHT);
    let shift = -row.reduce((sum, cell) => sum + cell.width - BOX_WIDTH, 0) / 2;
    for (const cell of row.sort((a, b) => a.x - b.x)) {
      cell.x += shift + (cell.width - BOX_WIDTH) / 2;
      shift += cell.width - BOX_WIDTH;
      if (!cell.height) Object.assign(cell, { width: 0, height });
      cell.y = top + height / 2;
    }
    top += height + ROW_GAP;
  }
  const left = cells.reduce((least, { x, width }) => Math.min(least, x - width / 2), Infinity);
  for (const cell of cells) cell.x -= left;
  const width = cells.reduce((most, { x, width }) => Math.max(most, x + width / 2), 0);
  return { width, height: Math.max(top - ROW_GAP, 0) };
}

/** @param {Scene} scene @param {Scene} part @param {number} left @param {number} top */
function include(scene, part, left, top) {
  for (const point of [...part.shapes, ...part.lines.flatMap(({ points }) => points)]) {
    point.x += left;
    point.y += top;
  }
  scene.shapes = scene.shapes.concat(part.shapes);
  scene.lines = scene.lines.concat(part.lines);
}

/** The middle of a box, or of an open group's heading. @param {Shape} shape @returns {Point} */
export const headOf = ({ x, y, height }) => ({ x, y: y - (height - BOX_HEIGHT) / 2 });

/** The box or heading at a point. @param {Scene} scene @param {Point} point */
export const shapeAt = (scene, { x, y }) =>
  scene.shapes.find(
    (shape) =>
      Math.abs(shape.x - x) <= shape.width / 2 && Math.abs(headOf(shape).y - y) <= BOX_HEIGHT / 2,
  );
