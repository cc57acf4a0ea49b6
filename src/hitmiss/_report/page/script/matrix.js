// The confusion matrix, which says in words whatever is pointed at, and opens the list on a cell.

import { classesMatching, classMetric, classTotal } from "./class-metrics.js";
import { data, NO_CLASS, required } from "./data.js";
import { decision } from "./decision.js";
import { byId, element, fill, setText, typedById } from "./dom.js";
import { browse } from "./filters.js";
import { amount, UNKNOWN } from "./format.js";
import { MatrixCells, OTHERS } from "./matrix-cells.js";

const MOST_MATCHES = 4;
const MOST_UPRIGHT = 7; // columns whose names are not turned
const DARK_SHADE = 0.7;
/** @type {Record<string, [rows: number, columns: number]>} */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/**
 * A button of the matrix. A row's name and recall have no `pred`, and a column's name and precision no `truth`.
 * @typedef {{truth: number | null, pred: number | null, metric?: string, button: HTMLButtonElement}} Spot
 */

/** @param {MatrixData} matrix */
export function startMatrix(matrix) {
  const table = typedById("matrix", HTMLTableElement);
  const cells = new MatrixCells(matrix);
  /** @type {Spot[]} */
  let spots = [];
  /** @type {Spot | null} */
  let pointed = null;

  /** @param {Spot | null} spot */
  function pointAt(spot) {
    pointed = spot;
    const hint = `Point at a cell, a row or a column to read it.${data.list ? " Click to list what is in it." : ""}`;
    byId("explainer").textContent = spot ? cells.sentence(spot.truth, spot.pred) : hint;
    for (const other of spots) {
      const isOutsideRow = spot?.pred === null && other.truth !== spot.truth;
      const isOutsideColumn = spot?.truth === null && other.pred !== spot.pred;
      other.button.classList.toggle("faded", isOutsideRow || isOutsideColumn);
    }
  }

  /** @param {Spot} spot */
  function paint({ button, truth, pred, metric }) {
    if (metric) setText(button, classMetric(required(truth ?? pred), metric));
    if (truth === null || pred === null) return;
    const count = cells.count(truth, pred);
    const total = truth < NO_CLASS ? classTotal(truth, "support") : classTotal(pred, "predicted");
    const shade = Math.min(Math.sqrt(count / total) || 0, 1);
    setText(button, Number.isNaN(count) ? UNKNOWN : amount(count));
    button.style.setProperty("--shade", `${Math.round(100 * shade * (shade > DARK_SHADE ? 1 : DARK_SHADE))}%`);
    button.classList.toggle("dark", shade > DARK_SHADE);
    button.classList.toggle("zero", count === 0);
  }

  function update() {
    spots.forEach(paint);
    byId("matrix-gaps").hidden = !spots.some(({ button }) => button.textContent === UNKNOWN);
    pointAt(pointed);
  }

  /** @param {Omit<Spot, "button">} place @param {string} className */
  function buttonAt(place, className) {
    const { truth, pred } = place;
    const button = element("button", { type: "button", className, tabIndex: -1 });
    const spot = { ...place, button };
    if (truth !== null) button.dataset.truth = String(truth);
    if (pred !== null) button.dataset.pred = String(pred);
    button.onpointerenter = () => pointAt(spot);
    button.onfocus = () => pointAt(spot);
    button.onclick = () => {
      if (!data.list) return;
      browse(
        truth === null || pred === null ? { label: String(truth ?? pred) } : { cells: cells.filterValue(truth, pred) },
      );
    };
    spots.push(spot);
    return button;
  }

  /** @param {number | null} truth @param {number | null} pred */
  function headingAt(truth, pred) {
    const label = required(truth ?? pred);
    const scope = truth === null ? "col" : "row";
    if (label >= NO_CLASS) return element("th", { scope }, element("span", { className: "name" }, cells.nameOf(label)));
    const button = buttonAt({ truth, pred }, "name");
    button.textContent = required(data.classTable).shortNames[label];
    button.title = data.classes[label];
    return element("th", { scope }, button);
  }

  /** @param {number | null} truth @param {number | null} pred @param {string} metric */
  function metricAt(truth, pred, metric) {
    return element("td", {}, required(truth ?? pred) < NO_CLASS && buttonAt({ truth, pred, metric }, "metric"));
  }

  /** @param {number} truth @param {number} pred */
  function cellAt(truth, pred) {
    if (truth >= NO_CLASS && pred >= NO_CLASS) return element("td", {});
    const button = buttonAt({ truth, pred }, truth === pred ? "hit" : "error");
    if (matrix.positive !== null) {
      button.dataset.outcome = `${truth === pred ? "T" : "F"}${pred === matrix.positive ? "P" : "N"}`;
    }
    return element("td", {}, button);
  }

  /** @param {number[]} labels */
  function build(labels) {
    cells.labels = labels;
    spots = [];
    pointed = null;
    const classes = labels.length < NO_CLASS ? [...labels, OTHERS] : labels;
    const columns = matrix.noClassName ? [...classes, NO_CLASS] : classes;
    const rows = matrix.hasBackground ? columns : classes;
    /** @param {string} text */
    const caption = (text) => element("th", { className: "aside" }, element("span", {}, text));
    const names = columns.map((pred) => headingAt(null, pred));
    const head = element("tr", {}, caption("truth ↓ predicted →"), ...names, caption("recall"));
    const body = rows.map((truth) => {
      const counts = columns.map((pred) => cellAt(truth, pred));
      return element("tr", {}, headingAt(truth, null), ...counts, metricAt(truth, null, "recall"));
    });
    const foot = element("tr", {}, caption("precision"), ...columns.map((pred) => metricAt(null, pred, "precision")));
    fill(table, element("thead", {}, head), element("tbody", {}, ...body, foot));
    table.classList.toggle("crowded", columns.length > MOST_UPRIGHT);
    table.hidden = !labels.length;
    if (spots.length) spots[0].button.tabIndex = 0;
    update();
  }

  /** @param {string} query */
  function search(query) {
    let labels = matrix.shown;
    let scope = `The ${labels.length} most confused of ${amount(NO_CLASS)} classes.`;
    if (query.trim()) {
      const matches = classesMatching(query);
      const leading = matches.slice(0, MOST_MATCHES);
      const which = matches.length === 1 ? data.classes[leading[0]] : `${leading.length} of ${matches.length} matches`;
      labels = cells.withConfused(leading);
      scope = matches.length ? `${which}, and the classes most confused with it.` : "No class has such a name.";
    }
    byId("matrix-scope").textContent = scope;
    build(labels);
  }

  // The matrix is one stop for the Tab key, and the arrows move within it.
  table.onkeydown = (event) => {
    const from = spots.find(({ button }) => button === event.target)?.button.parentElement;
    const step = ARROWS[event.key];
    if (!step || !(from instanceof HTMLTableCellElement)) return;
    const row = required(from.closest("tr")).rowIndex + step[0];
    const button = table.rows[row]?.cells[from.cellIndex + step[1]]?.querySelector("button");
    if (!button) return;
    event.preventDefault();
    for (const spot of spots) spot.button.tabIndex = spot.button === button ? 0 : -1;
    button.focus();
  };
  table.addEventListener("focusout", () => pointAt(null));
  table.onpointerleave = ({ pointerType }) => {
    if (pointerType !== "touch") pointAt(null);
  };

  if (matrix.shown.length < NO_CLASS) {
    const field = typedById("matrix-search", HTMLInputElement);
    field.oninput = () => search(field.value);
    search("");
  } else {
    build(matrix.shown);
  }
  decision.onChange(update);
}
