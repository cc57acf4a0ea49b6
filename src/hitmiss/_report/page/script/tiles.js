// The tiles under the slider: each metric, and how it has changed from the start.

import { decision, precisionAtPrevalence, START } from "./decision.js";
import { all, byId } from "./dom.js";
import { amount, percent, typedPercent } from "./format.js";

/**
 * @param {HTMLElement} place
 * @param {Metric} metric
 * @param {number | null} before
 * @param {number | null} now
 */
function showChange(place, metric, before, now) {
  const change = before === null || now === null ? 0 : now - before;
  const size = metric.isPercent ? `${(100 * Math.abs(change)).toFixed(1)} points` : amount(Math.abs(change));
  place.textContent = change ? `${change > 0 ? "+" : "−"}${size}` : "";
  place.className = `change ${change > 0 === metric.higherIsBetter ? "better" : "worse"}`;
}

/** @param {SummaryData} summary */
export function startTiles({ metrics }) {
  const meaning = byId("meaning-precision");
  const usualMeaning = meaning.textContent;

  decision.onChange(update);
  update();

  function update() {
    const { stop, prevalence } = decision.value;
    for (const tile of all(".tiles [data-metric]")) {
      const name = tile.dataset.metric ?? "";
      const metric = metrics[name];
      let [before, now, text] = [metric.values[START.stop], metric.values[stop], metric.texts[stop]];
      if (name === "precision" && prevalence !== null) {
        [before, now] = [START.stop, stop].map((each) => precisionAtPrevalence(each, prevalence));
        text = percent(now);
      }
      tile.textContent = text;
      showChange(byId(`change-${name}`), metric, before, now);
    }
    meaning.textContent =
      prevalence === null
        ? usualMeaning
        : `at ${typedPercent(prevalence)}% prevalence; ${metrics.precision.texts[stop]} in this data`;
  }
}
