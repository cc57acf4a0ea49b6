// The list's rows, items and boxes, read from their columns.

import { data, NO_CLASS, required } from "./data.js";
import { currentThreshold } from "./decision.js";

const list = () => required(data.list);

/** @param {ListData} list @returns {Row[]} */
function rowsOf({ rows: columns, kinds, causes }) {
  const renames = new Set(columns.renames);
  return columns.id.map((id, index) => ({
    index,
    id,
    item: columns.item[index],
    kind: kinds[columns.kind[index]],
    cause: causes[columns.cause[index]] ?? null,
    truth: columns.truth[index],
    pred: columns.pred[index],
    oldPred: columns.oldPred?.[index] ?? null,
    score: columns.score[index],
    suspicion: columns.suspicion[index],
    renames: renames.has(index),
    first: columns.first[index],
    last: columns.last[index],
    isStanding: columns.standing[index] === 1,
  }));
}

export const rows = data.list ? rowsOf(data.list) : [];

/** @type {Row[][]} */
const rowsByItem = data.list?.items.id.map(() => []) ?? [];
for (const row of rows) rowsByItem[row.item].push(row);

/** @param {number} item */
export function rowsOfItem(item) {
  return rowsByItem[item];
}

/**
 * The place of the row's label among the true boxes, or -1.
 * @param {Row} row
 */
export function truthBoxOf({ index }) {
  return list().rows.boxes[0]?.[index] ?? -1;
}

/**
 * @param {Row} row
 * @param {number} stop
 */
export function holdsAt(row, stop) {
  return stop === data.standing ? row.isStanding : row.first <= stop && stop <= row.last;
}

/**
 * The cell of the confusion matrix that counts a row. A box of the wrong class is a false positive and a false
 * negative in one cell, so only the first of the two has it.
 * @param {Row} row
 * @returns {[truth: number, pred: number] | null}
 */
export function cellOf({ kind, cause, truth, pred }) {
  if (!cause) return [truth, pred];
  if (cause.key === "wrong_class") return kind.key === "FP" ? [truth, pred] : null;
  return kind.key === "FP" ? [NO_CLASS, pred] : [truth, NO_CLASS];
}

/**
 * Whether a row is about a predicted box, rather than about a label's.
 * @param {Row} row
 */
export function isFalsePositive({ kind }) {
  return ["FP", "new_fp", "removed_fp"].includes(kind.key);
}

/**
 * In a comparison, a false positive that is gone has only the old model's class.
 * @param {Row} row
 */
export function predictedLabel({ kind, pred, oldPred }) {
  return kind.key === "removed_fp" ? required(oldPred) : pred;
}

/** @param {number} item */
export function itemName(item) {
  const { id, hasIds, fileName } = list().items;
  return fileName?.[item] || (hasIds ? id[item] : `#${id[item]}`);
}

/** @param {number} item */
export function itemText(item) {
  const { textColumn, columns } = list().items;
  return columns.find(([name]) => name === textColumn)?.[1][item] ?? "";
}

/**
 * The columns that the user named, besides the text.
 * @param {number} item
 * @returns {[name: string, value: string][]}
 */
export function itemColumns(item) {
  const { textColumn, columns } = list().items;
  return columns.filter(([name]) => name !== textColumn).map(([name, values]) => [name, values[item]]);
}

/**
 * @param {LayerColumns} layer
 * @param {number} index
 * @returns {Box}
 */
function boxAt(layer, index) {
  const corners = /** @type {Corners} */ (layer.corners.slice(4 * index, 4 * index + 4));
  const score = layer.score?.[index] ?? null;
  return { layer, index, corners, score, label: layer.label[index], isIgnored: layer.ignored[index] === 1 };
}

/**
 * The boxes that a row is about.
 * @param {Row} row
 */
export function boxesOfRow({ index }) {
  const { layers, rows: columns } = list();
  return layers.flatMap((layer, place) => {
    const box = columns.boxes[place][index];
    return box < 0 ? [] : [boxAt(layer, box)];
  });
}

/**
 * Every label of an image, and every prediction that the file holds. A layer is in the order of its items.
 * @param {number} item
 */
export function boxesOfItem(item) {
  return list().layers.flatMap((layer) => {
    const boxes = [];
    for (let index = layer.item.indexOf(item); layer.item[index] === item; index++) boxes.push(boxAt(layer, index));
    return boxes;
  });
}

/** @param {Box} box */
export function isBelowThreshold({ layer, label, score }) {
  const threshold = currentThreshold() ?? layer.thresholds?.[label];
  return score !== null && threshold !== undefined && score < threshold;
}
