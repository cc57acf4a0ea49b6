// The viewer's image: every label and prediction drawn, and the row's own boxes marked.

import { data } from "./data.js";
import { byId, fill, svgElement, typedById } from "./dom.js";
import { scoreText } from "./format.js";
import { boxesOfItem, boxesOfRow, isBelowThreshold } from "./rows.js";
import { backdropOf, boundsOf, offsetsOf, outlineOf, windowAround } from "./scene.js";
import { Zoom } from "./zoom.js";

const SPOT_MARGIN = 0.03; // in lengths of the image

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

/**
 * Dims the rest of the image, so that the error stands out in a crowd.
 * @param {Box[]} boxes
 * @param {Size} size
 */
function shadeAround(boxes, [width, height]) {
  const [x1, y1, x2, y2] = boundsOf(boxes);
  const margin = SPOT_MARGIN * Math.max(width, height);
  const [left, top] = [x1, y1].map((edge) => Math.max(edge - margin, 0));
  const [right, bottom] = [Math.min(x2 + margin, width), Math.min(y2 + margin, height)];
  return svgElement("path", {
    class: "shade",
    d: `M0,0H${width}V${height}H0ZM${left},${top}H${right}V${bottom}H${left}Z`,
  });
}

export class Stage {
  #svg = typedById("stage", SVGSVGElement);
  zoom = new Zoom(this.#svg, byId("viewer"));
  /** False while an image is on its way. */
  isShown = false;
  /** @type {Row | null} */
  #row = null;
  /** @type {Corners} */
  #closeUp = [0, 0, 1, 1];

  constructor() {
    byId("zoom-error").onclick = () => (this.zoom.isWhole ? this.zoom.show(this.#closeUp) : this.zoom.showWhole());
    for (const name of ["others", "low"]) {
      const box = typedById(`show-${name}`, HTMLInputElement);
      box.onchange = () => this.#svg.classList.toggle(`with-${name}`, box.checked);
    }
  }

  /** @param {Row} row */
  async show(row) {
    this.#row = row;
    this.isShown = false;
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
      const shapes = [
        ...boxes.map((box) => outlineOf(box, isMarked, size)),
        ...boxes.map((box) => captionOf(box, isMarked)),
      ];
      return svgElement("g", { class: name }, ...shapes);
    };
    const counted = others.filter((box) => !isBelowThreshold(box));
    fill(
      this.#svg,
      shape,
      own.length > 0 && shadeAround(own, size),
      groupOf(others.filter(isBelowThreshold), "low"),
      groupOf(counted, "others"),
      groupOf(own, "own"),
      ...offsetsOf(row),
    );

    byId("no-image").hidden = hasImage;
    this.#closeUp = windowAround(own, size);
    this.zoom.reset(size);
    this.isShown = true;
  }
}
