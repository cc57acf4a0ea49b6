// Draws an image and its boxes as SVG, in the units of the boxes. A thumbnail is the same image under a smaller view.

import { data } from "./data.js";
import { svgElement } from "./dom.js";
import { imageOf } from "./images.js";
import { boxesOfItem, boxesOfRow, isBelowThreshold } from "./rows.js";

const CONTEXT = 1.4; // the scene that a thumbnail adds, in lengths of the boxes that it shows
const MOST_CONTEXT = 0.2; // in lengths of the image
const LEAST_SHARE = 0.05; // a thumbnail's side, in lengths of the image

let clipCount = 0;

/**
 * @param {Box[]} boxes
 * @returns {Corners}
 */
export function boundsOf(boxes) {
  /** @param {number} place */
  const edges = (place) => boxes.map(({ corners }) => corners[place]);
  return [Math.min(...edges(0)), Math.min(...edges(1)), Math.max(...edges(2)), Math.max(...edges(3))];
}

/**
 * A square around some boxes, moved to lie within the image where it can.
 * @param {Box[]} boxes
 * @param {Size} size
 * @returns {Corners}
 */
export function windowAround(boxes, [width, height]) {
  if (!boxes.length) return [0, 0, width, height];
  const [x1, y1, x2, y2] = boundsOf(boxes);
  const [longest, needed] = [Math.max(width, height), Math.max(x2 - x1, y2 - y1)];
  const context = Math.min(CONTEXT * needed, MOST_CONTEXT * longest);
  const side = Math.max(Math.min(needed + context, longest), 1.04 * needed, LEAST_SHARE * longest);
  /** @param {number} low @param {number} high @param {number} length */
  const start = (low, high, length) => {
    const [least, most] = [Math.min(low, 0), Math.max(high, length) - side]; // a box may reach past the image
    return least > most ? (least + most) / 2 : Math.min(Math.max((low + high - side) / 2, least), most);
  };
  const [left, top] = [start(x1, x2, width), start(y1, y2, height)];
  return [left, top, left + side, top + side];
}

/**
 * @param {SVGSVGElement} svg
 * @param {Corners} corners
 */
export function setView(svg, [x1, y1, x2, y2]) {
  svg.setAttribute("viewBox", `${x1} ${y1} ${x2 - x1} ${y2 - y1}`);
}

/**
 * The image, or a blank of its size. Where no size is known, the boxes give one.
 * @param {number} item
 */
export async function backdropOf(item) {
  const image = await imageOf(item);
  const [width, height] = image?.size ?? data.list?.items.size?.[item] ?? extentOf(boxesOfItem(item));
  const shape = image
    ? svgElement("image", { href: image.address, width, height, preserveAspectRatio: "none" })
    : svgElement("rect", { class: "blank", width, height });
  return { shape, hasImage: image !== null, size: /** @type {Size} */ ([width, height]) };
}

/** @param {Box[]} boxes */
function extentOf(boxes) {
  const [, , right, bottom] = boundsOf(boxes);
  return [right, bottom].map((edge) => (edge > 0 ? 1.05 * edge : 1));
}

/**
 * Draws only the half of a line that lies outside its box, so that it hides nothing of a tiny object.
 * @param {SVGGElement} group
 * @param {string} path
 * @param {Size} size
 */
function keepOutside(group, path, [width, height]) {
  const id = `outside-${clipCount++}`;
  const d = `M${-width},${-height}H${2 * width}V${2 * height}H${-width}Z${path}`;
  group.append(svgElement("clipPath", { id }, svgElement("path", { d, "clip-rule": "evenodd" })));
  group.setAttribute("clip-path", `url(#${id})`);
  group.classList.add("outside");
}

/**
 * A dark line under the coloured one keeps it visible on any image.
 * @param {Box} box
 * @param {boolean} isMarked
 * @param {Size} size
 */
export function outlineOf(box, isMarked, size) {
  const [x, y, right, bottom] = box.corners;
  const group = svgElement("g", { class: `box ${box.layer.role}` });
  group.classList.toggle("marked", isMarked);
  group.classList.toggle("uncounted", box.isIgnored || isBelowThreshold(box));
  // A path, since a rectangle of no width would not be drawn.
  const outline = box.layer.outlines?.[box.index];
  const path = outline || `M${x},${y}H${right}V${bottom}H${x}Z`;
  if (isMarked && !outline) keepOutside(group, path, size);
  group.append(svgElement("path", { d: path, class: "rim" }), svgElement("path", { d: path, class: "line" }));
  const dots = path.match(/M[^M]*h0/g)?.join("");
  if (dots) group.append(svgElement("path", { d: dots, class: "dots" }));
  return group;
}

/**
 * For poses: a line from each labelled keypoint to its prediction.
 * @param {Row} row
 */
export function offsetsOf({ index }) {
  const paths = data.list?.layers.flatMap(({ offsets }) => offsets?.[index] ?? []) ?? [];
  return paths.map((d) => svgElement("path", { class: "offsets", d }));
}

/** @param {Row} row */
export function thumbnailOf(row) {
  const svg = svgElement("svg", { class: "scene", "aria-hidden": "true" });
  const boxes = boxesOfRow(row);
  backdropOf(row.item).then(({ shape, size }) => {
    setView(svg, windowAround(boxes, size));
    svg.append(shape, ...boxes.map((box) => outlineOf(box, true, size)), ...offsetsOf(row));
  });
  return svg;
}
