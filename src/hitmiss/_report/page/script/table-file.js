// Rows as a CSV file with the columns of --errors, and verdicts from such a file.

import { fromCsv, toCsv } from "./csv.js";
import { data, required } from "./data.js";
import { download } from "./dom.js";
import { boxesOfRow, isFalsePositive, rows } from "./rows.js";
import { isSampleJudged, sampleRows } from "./sample.js";
import { isVerdictName, VERDICTS, verdictOf } from "./verdicts.js";

/** @typedef {[name: string, valueOf: (row: Row) => string | number | null | undefined]} Column */

const CORNERS = ["x1", "y1", "x2", "y2"];

/**
 * A false positive's own box is the predicted one; any other row's is the label's.
 * @param {Row} row
 */
function ownAndOtherBox(row) {
  const boxes = boxesOfRow(row);
  const truth = boxes.find(({ layer }) => layer.role === "truth");
  const pred = boxes.find(({ layer }) => layer.role !== "truth");
  return isFalsePositive(row) ? [pred, truth] : [truth, pred];
}

/** @returns {Column[]} */
function boxColumns() {
  return ["", "other_"].flatMap((prefix, side) =>
    CORNERS.map((name, place) => {
      /** @type {Column} */
      const column = [prefix + name, (row) => ownAndOtherBox(row)[side]?.corners[place]];
      return column;
    }),
  );
}

/** @returns {Column[]} */
function verdictColumns() {
  const sampled = new Set(isSampleJudged() ? sampleRows.map((row) => row.id) : []);
  return [
    ["verdict", (row) => verdictOf(row)?.verdict],
    ["label", (row) => verdictOf(row)?.label],
    ["what", (row) => verdictOf(row)?.what],
    ["sampled", (row) => String(sampled.has(row.id))],
    ["threshold", (row) => (sampled.has(row.id) ? data.review?.sample?.threshold : null)],
  ];
}

/** @param {ListData} list */
function columnsOf({ items, layers, rows: { oldPred, passages } }) {
  const { fileName, weight } = items;
  /** @type {Column[]} */
  const columns = [["item", (row) => items.id[row.item]]];
  if (fileName) columns.push(["file_name", (row) => fileName[row.item]]);
  columns.push(["kind", (row) => row.kind.key], ["truth", (row) => data.classes[row.truth]]);
  if (oldPred) columns.push(["old_pred", (row) => data.classes[oldPred[row.index]]]);
  columns.push(["pred", (row) => data.classes[row.pred]], ["score", (row) => row.score]);
  if (layers.length) columns.push(["cause", (row) => row.cause?.key], ...boxColumns());
  if (passages) columns.push(["cause", (row) => row.cause?.key]);
  if (weight) columns.push(["weight", (row) => weight[row.item]]);
  for (const [name, values] of items.columns) columns.push([`item_${name}`, (row) => values[row.item]]);
  columns.push(["error_id", (row) => row.id]);
  return data.review ? [...columns, ...verdictColumns()] : columns;
}

/**
 * @param {string} name
 * @param {Row[]} chosen
 */
export function downloadRows(name, chosen) {
  const columns = columnsOf(required(data.list));
  const records = chosen.map((row) => columns.map(([, valueIn]) => valueIn(row)));
  download(name, "text/csv", toCsv([columns.map(([heading]) => heading), ...records]));
}

/**
 * The verdicts in a file that are about this report's errors, and the number of the others.
 * @param {string} text
 * @throws {RangeError} with a message for the reader
 */
export function readVerdicts(text) {
  const [header = [], ...records] = fromCsv(text);
  const names = header.map((name) => name.trim().toLowerCase());
  const [idAt, verdictAt, labelAt, whatAt] = ["error_id", "verdict", "label", "what"].map((name) =>
    names.indexOf(name),
  );
  if (idAt < 0 || verdictAt < 0) throw new RangeError("The file needs the columns error_id and verdict.");

  const known = new Map(rows.filter((row) => row.id).map((row) => [row.id, row]));
  /** @type {Changes} */
  const found = new Map();
  let strangers = 0;
  for (const [place, record] of records.entries()) {
    const [id, verdict] = [idAt, verdictAt].map((at) => record[at]?.trim().toLowerCase() ?? "");
    if (!verdict) continue;
    if (!isVerdictName(verdict)) {
      const allowed = Object.keys(VERDICTS).join(", ");
      throw new RangeError(`Row ${place + 2} has the verdict “${verdict}”, which is none of ${allowed}.`);
    }
    const [label, what] = [labelAt, whatAt].map((at) => record[at]?.trim() ?? "");
    const row = known.get(id);
    if (row) found.set(row, { verdict, label, what });
    else strangers++;
  }
  return { found, strangers };
}

/** @param {Copy[]} copies */
export function downloadCopies(copies) {
  const records = copies.map(({ item, train, by }) => [item, train, by]);
  download("leakage.csv", "text/csv", toCsv([["item", "train", "by"], ...records]));
}
