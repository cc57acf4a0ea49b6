// Zooming and panning a scene, by the wheel, by dragging and pinching, or by buttons and keys.

import { typedIn } from "./dom.js";
import { setView } from "./scene.js";

const MOST_ZOOM = 60;
const WHEEL_RATE = 0.002;
const ZOOM_STEP = 1.5;
const PAN_STEP = 60; // pixels of the screen
/** @type {Record<string, number>} */
const FACTOR_OF_KEY = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };
/** @type {Record<string, [across: number, down: number]>} */
const PAN_OF_KEY = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Zoom {
  /** @type {Corners} */
  #whole = [0, 0, 1, 1];
  /** @type {Corners} */
  #view = [0, 0, 1, 1];
  /** @type {Map<number, PointerEvent>} the latest event of each pointer that is down */
  #pointers = new Map();

  /**
   * @param {SVGSVGElement} svg
   * @param {HTMLElement} dialog holds the buttons
   */
  constructor(svg, dialog) {
    this.svg = svg;
    typedIn(dialog, ".zoom-in", HTMLButtonElement).onclick = () => this.by(ZOOM_STEP);
    typedIn(dialog, ".zoom-out", HTMLButtonElement).onclick = () => this.by(1 / ZOOM_STEP);
    svg.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    svg.onpointerdown = (event) => {
      svg.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    };
    svg.onpointermove = (event) => this.#onMove(event);
    svg.onlostpointercapture = (event) => this.#pointers.delete(event.pointerId);
    new ResizeObserver(() => this.show(this.#view)).observe(svg);
  }

  get isWhole() {
    return this.#view === this.#whole;
  }

  /** @param {Size} size */
  reset([width, height]) {
    this.#whole = [0, 0, width, height];
    this.showWhole();
  }

  showWhole() {
    this.show(this.#whole);
  }

  /** @param {Corners} view */
  show(view) {
    this.#view = view;
    setView(this.svg, view);
    this.svg.style.setProperty("--pixel", String(this.#pixel)); // keeps the captions one size on the screen
  }

  /**
   * @param {number} factor above 1 zooms in
   * @param {{x: number, y: number}} [fixed] the point that stays where it is; the middle by default
   */
  by(factor, fixed) {
    const [x1, y1, x2, y2] = this.#view;
    const { x, y } = fixed ?? { x: (x1 + x2) / 2, y: (y1 + y2) / 2 };
    const zoom = factor * Math.min(this.#whole[2] / (x2 - x1), this.#whole[3] / (y2 - y1));
    if (zoom <= 1 && factor < 1) this.showWhole();
    else if (zoom <= MOST_ZOOM) {
      this.show([x + (x1 - x) / factor, y + (y1 - y) / factor, x + (x2 - x) / factor, y + (y2 - y) / factor]);
    }
  }

  /** The length of a pixel of the screen, in the units of the scene. */
  get #pixel() {
    const [x1, y1, x2, y2] = this.#view;
    return Math.max((x2 - x1) / (this.svg.clientWidth || 1), (y2 - y1) / (this.svg.clientHeight || 1));
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    event.preventDefault();
    this.by(Math.exp(-WHEEL_RATE * event.deltaY), this.#pointOf(event));
  }

  /** @param {MouseEvent} event */
  #pointOf({ clientX, clientY }) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM()?.inverse());
  }

  /**
   * One pointer drags. With two, the one that moves stretches the scene from the other.
   * @param {PointerEvent} event
   */
  #onMove(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((each) => each !== event);
    if (!other) return this.#pan(event.clientX - last.clientX, event.clientY - last.clientY);
    const [before, now] = [last, event].map((x) => Math.hypot(x.clientX - other.clientX, x.clientY - other.clientY));
    if (before && now) this.by(now / before, this.#pointOf(other));
  }

  /**
   * Returns whether the key zoomed or panned. The arrows to the sides need Shift, since by themselves they turn pages.
   * @param {KeyboardEvent} event
   */
  onKey({ key, shiftKey, ctrlKey, metaKey, altKey }) {
    if (ctrlKey || metaKey || altKey) return false;
    if (key in FACTOR_OF_KEY) {
      this.by(FACTOR_OF_KEY[key]);
      return true;
    }
    const [across, down] = PAN_OF_KEY[key] ?? [0, 0];
    const pans = across ? shiftKey : down !== 0 && !this.isWhole;
    if (pans) this.#pan(PAN_STEP * across, PAN_STEP * down);
    return pans;
  }

  /** @param {number} across @param {number} down */
  #pan(across, down) {
    if (this.isWhole) return;
    const [x1, y1, x2, y2] = this.#view;
    /** The middle of the view stays on the image. @param {number} step @param {number} middle @param {number} length */
    const limited = (step, middle, length) => Math.min(Math.max(step * this.#pixel, middle - length), middle);
    const [dx, dy] = [limited(across, (x1 + x2) / 2, this.#whole[2]), limited(down, (y1 + y2) / 2, this.#whole[3])];
    this.show([x1 - dx, y1 - dy, x2 - dx, y2 - dy]);
  }
}
