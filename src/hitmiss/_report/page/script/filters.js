// Which rows the list shows, and in which order.

import { data, required } from "./data.js";
import { decision, START } from "./decision.js";
import { byId, typedById } from "./dom.js";
import { cellFilter } from "./matrix-cells.js";
import { cellOf, holdsAt, isFalsePositive, itemName, itemText, predictedLabel, rows } from "./rows.js";
import { Store } from "./store.js";
import { verdictOf } from "./verdicts.js";

/** @typedef {(row: Row) => boolean} Test */

/** @type {Filters} */
export const NO_FILTERS = {
  kind: "",
  label: "",
  cause: "",
  slice: "",
  group: "",
  advice: "",
  verdict: "",
  search: "",
  cells: "",
  change: "",
};

export const filters = new Store(NO_FILTERS);

/** An empty order is the first that the page offers. */
export const layout = new Store({ order: "", isGrid: false, page: 0 });

/**
 * Rows without a score come last.
 * @type {Record<string, (a: Row, b: Row) => number>}
 */
const ORDERS = {
  highest: (a, b) => (b.score ?? -Infinity) - (a.score ?? -Infinity) || 0,
  lowest: (a, b) => (a.score ?? Infinity) - (b.score ?? Infinity) || 0,
  suspicion: (a, b) => b.suspicion - a.suspicion,
  item: (a, b) => a.item - b.item,
};

/** @type {Map<string, Row[]>} */
const sorted = new Map();

/** @param {string} order */
function rowsInOrder(order) {
  if (!sorted.has(order)) sorted.set(order, rows.toSorted(ORDERS[order]));
  return sorted.get(order) ?? [];
}

/**
 * Opens the list on some of the errors, dropping any other filters.
 * @param {Partial<Filters>} wanted
 */
export function browse(wanted) {
  filters.update({ ...NO_FILTERS, ...wanted });
  byId("errors").scrollIntoView();
  byId("list-count").focus({ preventScroll: true });
}

/**
 * A detector's error counts against the class of its own box. A binary task's goes by its truth.
 * @param {number} label
 * @returns {Test}
 */
function isOfClass(label) {
  const { isBinary } = required(data.list);
  return (row) => {
    if (isBinary) return row.truth === label;
    if (row.cause) return (isFalsePositive(row) ? predictedLabel(row) : row.truth) === label;
    return row.truth === label || row.pred === label || row.oldPred === label;
  };
}

/**
 * @param {string} slice the places of a slicing and of its bin, as "2:0"
 * @returns {Test}
 */
function isInSlice(slice) {
  const [slicing, bin] = slice.split(":").map(Number);
  const { byRow, places } = required(data.list).slicings[slicing];
  return (row) => places[byRow ? row.index : row.item] === bin;
}

/**
 * By id, since an error's cause, and so its row, can change with the threshold.
 * @param {string} place
 * @returns {Test}
 */
function isInSet(place) {
  const ids = new Set(required(data.list).sets[Number(place)].rows.map((index) => rows[index].id));
  return (row) => ids.has(row.id);
}

/**
 * @param {string} query
 * @returns {Test}
 */
function mentions(query) {
  const wanted = query.trim().toLowerCase();
  const fits = required(data.list).items.id.map((id, item) =>
    [id, itemName(item), itemText(item)].some((text) => text.toLowerCase().includes(wanted)),
  );
  return (row) => fits[row.item] || row.id === wanted;
}

/**
 * The tests of every filter but the kind.
 * @param {Filters} wanted
 */
function testsOf({ label, cause, slice, group, advice, verdict, search, cells }) {
  /** @type {Test[]} */
  const tests = [];
  if (label) tests.push(isOfClass(Number(label)));
  if (cause) tests.push((row) => row.cause?.key === cause);
  if (slice) tests.push(isInSlice(slice));
  if (group) tests.push(isInSet(group));
  if (advice) tests.push(isInSet(advice));
  if (verdict) tests.push((row) => row.kind.isError && (verdictOf(row)?.verdict ?? "none") === verdict);
  if (search.trim()) tests.push(mentions(search));
  const wantedCells = cellFilter(cells);
  if (wantedCells) {
    tests.push((row) => {
      const cell = cellOf(row);
      return cell !== null && wantedCells.includes(...cell);
    });
  }
  return tests;
}

/** For each row: the index of the row that its error has at the start, or -1. Ids are slow to look up at each move. */
const startingRow = (() => {
  const byId = new Map(rows.filter((row) => row.id && holdsAt(row, START.stop)).map((row) => [row.id, row.index]));
  return Int32Array.from(rows, (row) => byId.get(row.id) ?? -1);
})();

/**
 * The rows that hold at the current stop; the errors that the move there has brought, and those that it has removed.
 * @param {Row[]} ordered
 */
function changesAmong(ordered) {
  const { stop } = decision.value;
  const now = ordered.filter((row) => holdsAt(row, stop));
  if (stop === START.stop) return [now, [], []];
  const stayed = new Uint8Array(rows.length);
  const came = [];
  for (const row of now) {
    if (startingRow[row.index] >= 0) stayed[startingRow[row.index]] = 1;
    else if (row.id) came.push(row);
  }
  return [now, came, ordered.filter(({ index }) => startingRow[index] === index && !stayed[index])];
}

/** The rows to show at the current stop, how many each choice of kind would show, and what came and went. */
export function filteredRows() {
  const { kind, cells, change } = filters.value;
  const ordered = rowsInOrder(layout.value.order || typedById("order", HTMLSelectElement).options[0].value);
  const tests = testsOf(filters.value);
  /** @param {Row[]} some */
  const filtered = (some) => tests.reduce((left, test) => left.filter(test), some);
  const [now, came, went] = changesAmong(ordered).map(filtered);
  /** @type {Record<string, Row[]>} */
  const changes = { came, went };
  const passing = change ? changes[change] : now;

  // A cell says by itself whether it holds errors or hits.
  const usual = cells ? passing : passing.filter((row) => row.kind.isError);
  const tallies = new Map(required(data.list).kinds.map((each) => [each, { key: each.key, count: 0 }]));
  for (const row of passing) required(tallies.get(row.kind) ?? null).count++;
  const counts = new Map([...tallies.values()].map(({ key, count }) => [key, count])).set("", usual.length);
  return { shown: kind ? passing.filter((row) => row.kind.key === kind) : usual, counts, changes };
}
