// Keeps the decision, the filters and the open error in the page's address, so that a reload, Back and a link work:
// #threshold=0.7&cost-fp=1&cost-fn=5&prevalence=0.01&kind=FP&error=e0123456789abcdef.

import { data } from "./data.js";
import {
  areValidCosts,
  atThreshold,
  currentThreshold,
  decision,
  isAtStart,
  isValidPrevalence,
  START,
} from "./decision.js";
import { all, byId } from "./dom.js";
import { isOffered } from "./filter-fields.js";
import { filteredRows, filters, layout, NO_FILTERS } from "./filters.js";
import { holdsAt, rows } from "./rows.js";
import { closeViewer, view, viewed } from "./viewer.js";

const PAUSE = 150; // ms; browsers limit how often an address may change

/**
 * A hit has no id.
 * @param {Row} row
 */
const nameOf = (row) => row.id || `row${row.index}`;

/** @param {URLSearchParams} parameters */
function readDecision(parameters) {
  /** @param {string} name */
  const number = (name) => Number(parameters.get(name) || Number.NaN);
  const [threshold, prevalence] = [number("threshold"), number("prevalence")];
  const costs = { fp: number("cost-fp"), fn: number("cost-fn") };
  const next = { ...START, ...(Number.isFinite(threshold) ? atThreshold(threshold) : {}) };
  if (areValidCosts(costs)) next.costs = costs;
  if (parameters.has("prevalence") && data.slider?.extremes) {
    next.prevalence = isValidPrevalence(prevalence) ? prevalence : null;
  }
  decision.updateIfNew(next);
}

/** @param {URLSearchParams} parameters */
function readList(parameters) {
  /** @param {string} name */
  const offered = (name) => (isOffered(name, parameters.get(name) ?? "") && parameters.get(name)) || "";
  filters.updateIfNew(Object.fromEntries(Object.keys(NO_FILTERS).map((name) => [name, offered(name)])));
  const page = Math.max(Number.parseInt(parameters.get("page") ?? "", 10) - 1 || 0, 0);
  layout.updateIfNew({ order: offered("order"), isGrid: parameters.has("grid"), page });

  const named = rows.filter((row) => nameOf(row) === parameters.get("error"));
  const row = named.find((each) => holdsAt(each, decision.value.stop)) ?? named.at(0);
  if (!row) return closeViewer();
  const { shown } = filteredRows();
  view(shown.includes(row) ? shown : [row], Math.max(shown.indexOf(row), 0));
}

function addressNow() {
  const { costs, prevalence } = decision.value;
  const { order, isGrid, page } = layout.value;
  const { row } = viewed.value;
  const ofDecision = { threshold: currentThreshold(), "cost-fp": costs?.fp, "cost-fn": costs?.fn };
  const ofList = { ...filters.value, order, grid: isGrid && 1, page: page && page + 1, error: row && nameOf(row) };
  const parameters = new URLSearchParams();
  if (!isAtStart()) {
    for (const [name, value] of Object.entries(ofDecision)) {
      if (typeof value === "number") parameters.set(name, String(value));
    }
    if (prevalence !== null || START.prevalence !== null) parameters.set("prevalence", String(prevalence ?? ""));
  }
  for (const [name, value] of Object.entries(ofList)) if (value) parameters.set(name, String(value));
  const address = new URL(location.href);
  address.hash = String(parameters);
  return address.href;
}

/** Back undoes a choice of filter, and closes the viewer. It skips each letter typed and each move of the slider. */
const stepNow = () => ({ chosen: JSON.stringify({ ...filters.value, search: "" }), isOpen: viewed.value.row !== null });

export function startAddress() {
  let step = stepNow();
  let timer = 0;
  let isReading = false;

  function read() {
    const parameters = new URLSearchParams(location.hash.slice(1));
    clearTimeout(timer);
    isReading = true;
    if (data.slider) readDecision(parameters);
    if (data.list) readList(parameters);
    isReading = false;
    step = stepNow();
  }

  function write() {
    if (isReading) return;
    const before = step;
    step = stepNow();
    clearTimeout(timer);
    if (step.chosen !== before.chosen || (step.isOpen && !before.isOpen)) {
      // The entry that a closed viewer left is used again, or Back would have to pass each error that was opened.
      history[history.state?.isSpare ? "replaceState" : "pushState"](null, "", addressNow());
    } else if (before.isOpen && !step.isOpen) {
      history.replaceState({ isSpare: true }, "", addressNow());
    } else if (addressNow() !== location.href) {
      timer = setTimeout(() => history.replaceState(null, "", addressNow()), PAUSE);
    }
  }

  if (location.hash.includes("=")) read();
  if (step.isOpen || Object.values(filters.value).some(Boolean)) byId("errors").scrollIntoView();
  addEventListener("hashchange", read);
  for (const store of [decision, filters, layout, viewed]) store.onChange(write);

  // Following a link to a section would put its name in the place of all this.
  for (const link of all('a[href^="#"]')) {
    link.onclick = (event) => {
      event.preventDefault();
      const section = byId(link.getAttribute("href")?.slice(1) ?? "");
      section.tabIndex = -1;
      section.focus({ preventScroll: true });
      section.scrollIntoView();
    };
  }
}
