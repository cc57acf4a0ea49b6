// Each class's metrics at the current stop, and finding a class by name.

import { data, required } from "./data.js";
import { decision, valueNow } from "./decision.js";
import { percent, percentSpan, UNKNOWN } from "./format.js";
import { precisionAt } from "./statistics.js";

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
 * A class's precision at the reader's prevalence, and its confidence interval where the file has one.
 * @param {number} label
 */
export function classPrecisionAtPrevalence(label) {
  const odds = data.classTable?.evenOdds;
  const { stop, prevalence } = decision.value;
  if (!odds || prevalence === null) return { text: "", interval: "" };
  const share = odds.positive === null || label === odds.positive ? prevalence : 1 - prevalence;
  const tp = classTotal(label, "tp");
  const rates = [
    tp / classTotal(label, "support"),
    (classTotal(label, "predicted") - tp) / Number(odds.negatives[label]),
  ];
  const ends = odds.intervals[label].map((end) => (end === null ? null : precisionAt(end, 1 - end, share)));
  return {
    text: Number.isNaN(tp) ? UNKNOWN : percent(precisionAt(rates[0], rates[1], share)),
    interval: stop === data.standing ? percentSpan(ends) : "",
  };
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
