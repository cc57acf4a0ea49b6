// The viewer's image: every label and prediction drawn, and the row's own boxes marked.

import { data } from "./data.js";
import { byId, fill, svgElement, typedById } from "./dom.js";
import { scoreText } from "./format.js";
import { boxesOfItem, boxesOfRow, isBelowThreshold } from "./rows.js";
import { backdropOf, outlineOf, windowAround } from "./scene.js";
import { Zoom } from "./zoom.js";

const ZOOM_STEP = 1.5;

/**
 * A label's caption stands above its box and a prediction's below, so that a matching pair can both be read.
 * @param {Box} box
 * @param {boolean} isMarked
 */
function captionOf({ layer, label, score, corners: [x, top, , bottom], isIgnored }, isMarked) {
  const words = [data.classes[label], score !== null && scoreText(score, 2), isIgnored && "(ignored)"];
  const text = svgElement(
    "text",
    { dy: { truth: -5, pred: 14, old: 28 }[layer.role] },
    words.filter(Boolean).join(" "),
  );
  const place = `translate(${x} ${layer.role === "truth" ? top : bottom})`;
  const caption = svgElement("g", { class: `caption ${layer.role}`, transform: place }, text);
  caption.classList.toggle("marked", isMarked);
  return caption;
}

export class Stage {
  #svg = typedById("stage", SVGSVGElement);
  #zoom = new Zoom(this.#svg);
  /** @type {Row | null} */
  #row = null;
  /** @type {Corners} */
  #closeUp = [0, 0, 1, 1];

  constructor() {
    byId("zoom-in").onclick = () => this.#zoom.by(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.#zoom.by(1 / ZOOM_STEP);
    byId("zoom-error").onclick = () => (this.#zoom.isWhole ? this.#zoom.show(this.#closeUp) : this.#zoom.showWhole());
    for (const name of ["others", "low"]) {
      const box = typedById(`show-${name}`, HTMLInputElement);
      box.onchange = () => this.#svg.classList.toggle(`with-${name}`, box.checked);
    }
  }

  /** @param {Row} row */
  async show(row) {
    this.#row = row;
    fill(this.#svg); // a verdict must never be given on the previous image
    const { shape, size, hasImage } = await backdropOf(row.item);
    if (row !== this.#row) return;

    const own = boxesOfRow(row);
    const others = boxesOfItem(row.item).filter(
      (box) => !own.some((x) => x.layer === box.layer && x.index === box.index),
    );
    /** @param {Box[]} boxes @param {string} name */
    const groupOf = (boxes, name) => {
      const isMarked = boxes === own;
      const shapes = [...boxes.map((box) => outlineOf(box, isMarked)), ...boxes.map((box) => captionOf(box, isMarked))];
      return svgElement("g", { class: name }, ...shapes);
    };
    const counted = others.filter((box) => !isBelowThreshold(box));
    fill(
      this.#svg,
      shape,
      groupOf(others.filter(isBelowThreshold), "low"),
      groupOf(counted, "others"),
      groupOf(own, "own"),
    );

    byId("no-image").hidden = hasImage;
    this.#closeUp = windowAround(own, size);
    this.#zoom.reset(size);
  }
}
