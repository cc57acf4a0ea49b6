// A threshold for each class: Python's choice, or the cheapest at the reader's costs.

import { data } from "./data.js";
import { decision, hasNewCosts } from "./decision.js";
import { byId, download } from "./dom.js";
import { cheapest } from "./statistics.js";

const FEWEST_DIGITS = 4;
const MOST_DIGITS = 12;

/**
 * Null unless the reader's own costs decide.
 * @param {ClassThresholdData} thresholds
 * @param {number} label
 */
function cheapestOf({ candidates }, label) {
  const { costs, prevalence } = decision.value;
  if (!candidates || !costs || !hasNewCosts()) return null;
  const best = cheapest(candidates[label], costs, prevalence);
  return { threshold: candidates[label].thresholds[best], above: candidates[label].above[best] ?? -Infinity };
}

/**
 * @param {ClassThresholdData} thresholds
 * @param {number} label
 */
export function classThresholdText(thresholds, label) {
  const own = cheapestOf(thresholds, label);
  if (own === null) return thresholds.texts[label];
  // Rounded down, and never as far as the next score, so that it gives the same counts.
  for (let digits = FEWEST_DIGITS; digits <= MOST_DIGITS; digits++) {
    const nearest = Number(own.threshold.toFixed(digits));
    const rounded = nearest <= own.threshold ? nearest : Number((nearest - 10 ** -digits).toFixed(digits));
    if (own.above < rounded && rounded <= own.threshold) return String(rounded);
  }
  return String(own.threshold);
}

/** @param {ClassThresholdData} thresholds */
export function startClassThresholds(thresholds) {
  decision.follow(() => {
    const areOwn = thresholds.candidates && hasNewCosts();
    byId("class-goal").textContent = areOwn ? "the lowest cost, at the costs above" : thresholds.goal;
  });
  byId("download-thresholds").onclick = () => {
    const entries = data.classes.map((name, label) => [
      name,
      cheapestOf(thresholds, label)?.threshold ?? thresholds.chosen[label],
    ]);
    const known = Object.fromEntries(entries.filter(([, threshold]) => threshold !== null));
    download("thresholds.json", "application/json", `${JSON.stringify(known, null, 2)}\n`);
  };
}
