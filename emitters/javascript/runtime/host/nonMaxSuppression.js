// ONNX's NonMaxSuppression, rounded at each step as float32 is.

import { ascending, indexTensor } from "./indices.js";

const { fround } = Math;

/** @typedef {{top: number, left: number, bottom: number, right: number, area: number}} Box */

/** @type {(numbers: Float32Array, centered: boolean) => Box} */
function boxOf([a, b, c, d], centered) {
  const [top, left, bottom, right] = centered
    ? [a - c / 2, b - d / 2, a + c / 2, b + d / 2].map(fround)
    : [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
  const area = fround(centered ? c * d : fround(bottom - top) * fround(right - left));
  return { top, left, bottom, right, area };
}

/** @type {(a: Box, b: Box) => number} the intersection over the union */
function overlapOf(a, b) {
  const height = fround(Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top));
  const width = fround(Math.min(a.right, b.right) - Math.max(a.left, b.left));
  if (height <= 0 || width <= 0) return 0;
  const shared = fround(height * width);
  return fround(shared / fround(fround(a.area + b.area) - shared));
}

/**
 * The boxes kept so far, in bands as high as the tallest box, so that each meets only its neighbours.
 * Detectors shift each class to a place of its own, and pass tens of thousands of boxes at once.
 */
class Bands {
  /** @type {Map<number, Box[]>} */
  #bands = new Map();
  size = 0;

  /** @param {number} height */
  constructor(height) {
    this.height = height;
  }

  /**
   * Keeps the box, unless a kept one overlaps it by more than `overlap`.
   * @type {(box: Box, overlap: number) => boolean}
   */
  admit(box, overlap) {
    const band = Math.floor(box.top / this.height);
    for (const near of [band, band - 1, band + 1]) {
      if (this.#bands.get(near)?.some((kept) => overlapOf(kept, box) > overlap)) return false;
    }
    if (!this.#bands.has(band)) this.#bands.set(band, []);
    this.#bands.get(band)?.push(box);
    this.size++;
    return true;
  }
}

/** @type {HostStep} */
export async function hostNonMaxSuppression(inputs, { centered }, scope) {
  const tensors = await Promise.all(inputs.map((x) => scope.read(x)));
  const [corners, scores] = tensors.map((x) => /** @type {Float32Array} */ (x.data));
  const [most, overlap, least] = tensors.slice(2).map((x) => Number(x.data[0]));
  const [batches, classes, count] = tensors[1].shape;
  const rows = [];
  for (let batch = 0; batch < batches; batch++) {
    const boxes = Array.from({ length: count }, (_, i) => {
      const start = 4 * (batch * count + i);
      return boxOf(corners.subarray(start, start + 4), centered);
    });
    const tallest = boxes.reduce((height, x) => Math.max(height, x.bottom - x.top), 0);
    for (let kind = 0; kind < classes; kind++) {
      const own = scores.subarray((batch * classes + kind) * count);
      const candidates = [...boxes.keys()].filter((i) => least === undefined || own[i] > least);
      const kept = new Bands(tallest);
      for (const i of candidates.sort((a, b) => ascending(own[b], own[a]))) {
        if (kept.size >= most) break;
        if (kept.admit(boxes[i], overlap)) rows.push(batch, kind, i);
      }
    }
  }
  return [indexTensor(rows, [rows.length / 3, 3])];
}
