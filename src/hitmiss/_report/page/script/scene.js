// Draws an image and its boxes as SVG, in the units of the boxes. A thumbnail is the same image under a smaller view.

import { data } from "./data.js";
import { svgElement } from "./dom.js";
import { imageOf } from "./images.js";
import { boxesOfItem, boxesOfRow, isBelowThreshold } from "./rows.js";

const CONTEXT = 1.8; // a thumbnail's side, in lengths of the boxes that it shows
const LEAST_SHARE = 0.08; // and in lengths of the image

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
  const side = Math.max(Math.min(CONTEXT * needed, longest), 1.04 * needed, LEAST_SHARE * longest);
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
 * A dark line under the coloured one keeps it visible on any image.
 * @param {Box} box
 * @param {boolean} isMarked
 */
export function outlineOf(box, isMarked) {
  const [x, y, right, bottom] = box.corners;
  const group = svgElement("g", { class: `box ${box.layer.role}` });
  group.classList.toggle("marked", isMarked);
  group.classList.toggle("uncounted", box.isIgnored || isBelowThreshold(box));
  // A path, since a rectangle of no width would not be drawn.
  const path = box.layer.outlines?.[box.index] || `M${x},${y}H${right}V${bottom}H${x}Z`;
  group.append(svgElement("path", { d: path, class: "rim" }), svgElement("path", { d: path, class: "line" }));
  const dots = path.match(/M[^M]*h0/g)?.join("");
  if (dots) group.append(svgElement("path", { d: dots, class: "dots" }));
  return group;
}

/** @param {Row} row */
export function thumbnailOf(row) {
  const svg = svgElement("svg", { class: "scene", "aria-hidden": "true" });
  const boxes = boxesOfRow(row);
  backdropOf(row.item).then(({ shape, size }) => {
    setView(svg, windowAround(boxes, size));
    svg.append(shape, ...boxes.map((box) => outlineOf(box, true)));
  });
  return svg;
}
