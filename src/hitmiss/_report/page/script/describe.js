// A row in words.

import { data, NO_CLASS, required } from "./data.js";
import { element } from "./dom.js";
import { boxesOfRow, itemText, predictedLabel } from "./rows.js";

/**
 * The classes that a row is about, as "truth → prediction" where they differ.
 * @param {Row} row
 */
export function classesOf(row) {
  const { truth, oldPred } = row;
  const pred = predictedLabel(row);
  if (oldPred !== null && !row.cause && Math.max(truth, oldPred, pred) < NO_CLASS) {
    return `${data.classes[truth]}: was ${data.classes[oldPred]}, now ${data.classes[pred]}`;
  }
  const labels = new Set([truth, pred].filter((label) => label !== NO_CLASS));
  return [...labels].map((label) => data.classes[label]).join(" → ") || data.classes[required(oldPred)];
}

/** @param {Row} row */
export function kindTagOf({ kind }) {
  return element("span", { className: `tag ${kind.isGood ? "better" : "worse"}` }, kind.title);
}

/**
 * The IoU or OKS of each model's box. Where the row has no pair of boxes, it is that of the closest of the class.
 * @param {Row} row
 */
export function overlapsOf(row) {
  const { layers, hasPoses } = required(data.list);
  const drawn = boxesOfRow(row).map((box) => box.layer);
  return layers.flatMap((layer) => {
    const isPair = drawn.includes(layer) && drawn.includes(layers[0]);
    const value = layer.overlaps?.[row.index] ?? null;
    if (value === null || !(drawn.includes(layer) || drawn.includes(layers[0]))) return [];
    const name = `${isPair ? "" : "best "}${hasPoses ? "OKS" : "IoU"}${data.models ? ` of ${layer.title}` : ""}`;
    return [{ name, text: value.toFixed(2), isPair }];
  });
}

/**
 * The text of a row's item; or for a span its sentence, in which the label and the predictions are marked.
 * @param {Row} row
 */
export function wordsOf({ index, item }) {
  const pieces = required(data.list).rows.passages?.[index];
  if (!pieces) return itemText(item);
  const [oldModel, newModel] = data.models ?? ["", "prediction"];
  /** @type {Record<string, string>} */
  const titles = { truth: "label", old: oldModel, pred: newModel };
  const marked = pieces.map(([text, roles]) => {
    const names = roles.split(" ");
    const className = names.map((role) => `in-${role}`).join(" ");
    return roles ? element("mark", { className, title: names.map((role) => titles[role]).join(", ") }, text) : text;
  });
  return element("span", {}, ...marked);
}
