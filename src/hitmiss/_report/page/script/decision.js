// The one state that the page follows: the threshold, the costs and the prevalence.

import { data, required } from "./data.js";
import { cheapest, precisionAt } from "./statistics.js";
import { Store } from "./store.js";

/** @type {Decision} */
export const START = {
  stop: data.slider && !data.slider.standingText ? data.slider.home : data.standing,
  typed: null,
  costs: data.slider?.costs ?? null,
  prevalence: data.slider?.prevalence ?? null,
};

export const decision = new Store(START);

/**
 * The slider's thresholds are negated where a low score is positive. This leads to the reader's, and back.
 * @param {number} threshold
 */
export function stated(threshold) {
  return required(data.slider).direction * threshold || 0;
}

/**
 * The evaluation as it was given has confidence intervals, so it takes the place of the stop that equals it.
 * @param {number} stop
 */
export function atStop(stop) {
  const { home, homeIsExact, standingText } = required(data.slider);
  return { stop: stop === home && homeIsExact && standingText ? data.standing : stop, typed: null };
}

/**
 * The stop that has a threshold's counts; or else the nearest, with `typed` left null.
 * @param {number} typed
 */
export function atThreshold(typed) {
  const { thresholds, sameCounts } = required(data.slider);
  const threshold = stated(typed);
  const distances = thresholds.map((each) => Math.abs(each - threshold));
  const nearestFirst = [...thresholds.keys()].sort((a, b) => distances[a] - distances[b]);
  const same = nearestFirst.find((stop) => {
    if (!sameCounts || distances[stop] === 0) return distances[stop] === 0;
    return (sameCounts.above[stop] ?? -Infinity) < threshold && threshold <= (sameCounts.upTo[stop] ?? Infinity);
  });
  return same === undefined ? atStop(nearestFirst[0]) : { ...atStop(same), typed };
}

/**
 * New costs move the threshold to the cheapest, as they do on the command line.
 * @param {Costs | null} costs
 * @param {number | null} prevalence
 */
export function setCosts(costs, prevalence) {
  const moved = costs ? atStop(cheapest(required(data.slider), costs, prevalence)) : {};
  decision.update({ costs, prevalence, ...moved });
}

/** Null for the model's own predictions, and for a threshold by class. */
export function currentThreshold() {
  const { stop, typed } = decision.value;
  if (typed !== null || !data.slider) return typed;
  if (stop !== data.standing) return stated(data.slider.thresholds[stop]);
  return data.slider.homeIsExact ? stated(data.slider.thresholds[data.slider.home]) : null;
}

/** What the metrics are taken at, to follow the word "at". */
export function currentPlace() {
  const threshold = currentThreshold();
  return threshold === null ? (data.slider?.standingText ?? "") : `threshold ${threshold}`;
}

export function hasMoved() {
  return decision.value.stop !== START.stop;
}

export function hasNewPrevalence() {
  return decision.value.prevalence !== START.prevalence;
}

/** Whether the costs or the prevalence are the reader's, so that Python's choice of threshold no longer applies. */
export function hasNewCosts() {
  const { costs } = decision.value;
  return costs !== null && (costs.fp !== START.costs?.fp || costs.fn !== START.costs?.fn || hasNewPrevalence());
}

export function isAtStart() {
  return !hasMoved() && !hasNewCosts() && !hasNewPrevalence();
}

/**
 * @param {number} stop
 * @param {number} prevalence
 */
export function precisionAtPrevalence(stop, prevalence) {
  const { recall, fpr } = required(data.slider).rates;
  return precisionAt(recall[stop], fpr[stop], prevalence);
}

/** @param {Costs} costs */
export function areValidCosts({ fp, fn }) {
  return fp >= 0 && fn >= 0 && fp + fn > 0 && Number.isFinite(fp + fn);
}

/** @param {number} share */
export function isValidPrevalence(share) {
  return share > 0 && share < 1;
}

/**
 * The value that a series has at the current stop; undefined if the file does not hold it.
 * @param {(number | null)[]} series
 */
export function valueNow(series) {
  let place = series.length - 2;
  while (place >= 0 && Number(series[place]) > decision.value.stop) place -= 2;
  return place < 0 ? undefined : (series[place + 1] ?? undefined);
}
