// Which part of a scene is in view, and how the mouse and fingers change that.

import { BOX_HEIGHT, BOX_WIDTH, headOf } from "./scene.js";

/** @import { Point, Scene, Shape } from "./types.js" */

const COMFORTABLE_ZOOM = 0.8;
const LEGIBLE_ZOOM = 0.6;
const MAX_ZOOM = 4;
const CLICK_SLACK = 6; // pixels that a pointer may move in a click

/** Looks at (x, y) of the scene from the middle of a canvas. */
export class Camera {
  x = 0;
  y = 0;
  zoom = COMFORTABLE_ZOOM;
  /** @type {Scene} */
  scene = { shapes: [], lines: [], width: 0, height: 0 };

  /** @param {HTMLCanvasElement} canvas @param {() => void} onMove */
  constructor(canvas, onMove) {
    this.canvas = canvas;
    this.onMove = onMove;
  }

  /** Half of the height in view, in the scene's units. */
  get reach() {
    return this.canvas.clientHeight / 2 / this.zoom;
  }

  get #fittingZoom() {
    const across = this.canvas.clientWidth / (this.scene.width + BOX_WIDTH / 4);
    return Math.min(1, across, this.canvas.clientHeight / (this.scene.height + BOX_HEIGHT));
  }

  /** @param {Point} point */
  moveTo({ x, y }, zoom = this.zoom) {
    Object.assign(this, { x, y, zoom });
    this.onMove();
  }

  /** By pixels of the screen. @param {number} right @param {number} down */
  pan(right, down) {
    this.moveTo({ x: this.x + right / this.zoom, y: this.y + down / this.zoom });
  }

  /** @param {number} factor @param {Point} fixed the point that stays where it is */
  zoomBy(factor, fixed = this) {
    const zoom = Math.min(MAX_ZOOM, Math.max(this.#fittingZoom / 2, this.zoom * factor));
    const kept = this.zoom / zoom;
    const [x, y] = [fixed.x + (this.x - fixed.x) * kept, fixed.y + (this.y - fixed.y) * kept];
    this.moveTo({ x, y }, zoom);
  }

  fit() {
    this.moveTo({ x: this.scene.width / 2, y: this.scene.height / 2 }, this.#fittingZoom);
  }

  /** @param {Shape} shape */
  centre(shape) {
    this.moveTo(headOf(shape), this.zoom < LEGIBLE_ZOOM ? COMFORTABLE_ZOOM : this.zoom);
  }

  /** Goes a share of the way along the scene, to the middle of the boxes there. @param {number} share */
  scrollTo(share) {
    const margin = Math.min(this.reach - BOX_HEIGHT / 2, this.scene.height / 2);
    const y = Math.min(Math.max(share * this.scene.height, margin), this.scene.height - margin);
    const near = this.scene.shapes.filter((shape) => Math.abs(shape.y - y) < this.reach);
    const xs = near.map(({ x }) => x).sort((a, b) => a - b);
    const fitsAcross = this.scene.width * this.zoom < this.canvas.clientWidth;
    this.moveTo({ x: fitsAcross ? this.scene.width / 2 : (xs[xs.length >> 1] ?? this.x), y });
  }

  /** Shows another scene: whole if it can be read so, else as far along as this one. @param {Scene} scene */
  turnTo(scene) {
    const share = this.y > this.reach ? this.y / this.scene.height : 0;
    this.scene = scene;
    if (this.#fittingZoom >= LEGIBLE_ZOOM) this.fit();
    else this.scrollTo(share);
  }

  /** The point of the scene under a pointer. @param {MouseEvent} event */
  pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const [right, down] = [clientX - left - width / 2, clientY - top - height / 2];
    return { x: this.x + right / this.zoom, y: this.y + down / this.zoom };
  }
}

/**
 * Dragging pans; the wheel and two fingers zoom.
 * @param {Camera} camera
 * @param {(point: Point, clicks: number) => void} onClick
 */
export function followGestures(camera, onClick) {
  const { canvas } = camera;
  /** @type {Map<number, PointerEvent>} */
  const pressed = new Map();
  let travelled = 0;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, event);
    travelled = 0;
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pressed.delete(event.pointerId);
  canvas.onpointermove = (event) => {
    const last = pressed.get(event.pointerId);
    if (!last) return;
    pressed.set(event.pointerId, event);
    travelled += distance(last, event);
    const other = [...pressed.values()].find((pointer) => pointer !== event);
    if (other)
      camera.zoomBy(distance(other, event) / distance(other, last) || 1, camera.pointAt(other));
    else camera.pan(last.clientX - event.clientX, last.clientY - event.clientY);
  };
  canvas.onclick = (event) => {
    if (travelled < CLICK_SLACK) onClick(camera.pointAt(event), event.detail);
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    // A pinch on a touchpad arrives as small turns of the wheel with Ctrl held.
    const speed = event.ctrlKey ? 100 : 500;
    if (event.shiftKey) camera.pan(0, event.deltaY || event.deltaX);
    else camera.zoomBy(Math.exp(-event.deltaY / speed), camera.pointAt(event));
  };
}

/** @param {MouseEvent} a @param {MouseEvent} b */
const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
