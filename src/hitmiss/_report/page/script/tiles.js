// The tiles under the slider: each metric, and how it has changed from the start.

import { decision, precisionAtPrevalence, START } from "./decision.js";
import { all, byId } from "./dom.js";
import { amount, percent, typedPercent } from "./format.js";

/**
 * @param {HTMLElement} place
 * @param {Figure} figure
 * @param {number | null} before
 * @param {number | null} now
 */
function showChange(place, figure, before, now) {
  const change = before === null || now === null ? 0 : now - before;
  const size = figure.isPercent ? `${(100 * Math.abs(change)).toFixed(1)} points` : amount(Math.abs(change));
  place.textContent = change ? `${change > 0 ? "+" : "−"}${size}` : "";
  place.className = `change ${change > 0 === figure.higherIsBetter ? "better" : "worse"}`;
}

/** @param {SummaryData} summary */
export function startTiles({ figures }) {
  const meaning = byId("meaning-precision");
  const usualMeaning = meaning.textContent;

  decision.onChange(update);
  update();

  function update() {
    const { stop, prevalence } = decision.value;
    for (const tile of all(".tiles [data-figure]")) {
      const name = tile.dataset.figure ?? "";
      const figure = figures[name];
      let [before, now, text] = [figure.values[START.stop], figure.values[stop], figure.texts[stop]];
      if (name === "precision" && prevalence !== null) {
        [before, now] = [START.stop, stop].map((each) => precisionAtPrevalence(each, prevalence));
        text = percent(now);
      }
      tile.textContent = text;
      showChange(byId(`change-${name}`), figure, before, now);
    }
    meaning.textContent =
      prevalence === null
        ? usualMeaning
        : `at ${typedPercent(prevalence)}% prevalence; ${figures.precision.texts[stop]} in this data`;
  }
}
