// Each class's metrics at the current stop, and finding a class by name.

import { data, required } from "./data.js";
import { valueNow } from "./decision.js";
import { UNKNOWN } from "./format.js";

/**
 * @param {number} label
 * @param {string} name
 */
export function classMetric(label, name) {
  const { series, texts } = required(data.classTable);
  const place = valueNow(series[label]);
  return place === undefined ? UNKNOWN : texts[name][place];
}

/**
 * NaN where the file does not hold it.
 * @param {number} label
 * @param {keyof ClassTableData["totals"]} name
 */
export function classTotal(label, name) {
  const { series, totals } = required(data.classTable);
  const place = valueNow(series[label]);
  return place === undefined ? Number.NaN : (totals[name][place] ?? Number.NaN);
}

/**
 * The class with exactly this name; or else those whose name holds it, the most errors first.
 * @param {string} query
 */
export function classesMatching(query) {
  const wanted = query.trim().toLowerCase();
  const found = required(data.classTable).worstFirst.filter((x) => data.classes[x].toLowerCase().includes(wanted));
  const exact = found.filter((label) => data.classes[label].toLowerCase() === wanted);
  return wanted && exact.length ? exact : found;
}
