// The cards at the top, which follow the decision.

import { classPrecisionAtPrevalence } from "./class-metrics.js";
import { data } from "./data.js";
import { currentPlace, decision, hasMoved, hasNewCosts, isAtStart, precisionAtPrevalence, START } from "./decision.js";
import { all, byId, element, fill } from "./dom.js";
import { amount, percent, typedPercent } from "./format.js";
import { cheapest, totalCosts } from "./statistics.js";

/** @param {SummaryData["bars"][number][number]} bar */
function barOf({ share, right, wrong }) {
  const filled = element("span", {});
  filled.style.width = `${100 * share}%`;
  const ends = [element("span", { className: "better" }, right), element("span", { className: "worse" }, wrong)];
  return element("div", {}, element("div", { className: "bar" }, filled), element("p", {}, ...ends));
}

/**
 * @param {SummaryData} summary
 * @param {SliderData} slider
 */
function showHeadline({ headlines, bars }, { prevalenceSubject }) {
  const { stop, prevalence } = decision.value;
  const lines = [...headlines[stop]];
  if (prevalence !== null) {
    const precision = percent(precisionAtPrevalence(stop, prevalence));
    const positive = data.classTable?.evenOdds?.positive ?? null;
    const interval = positive === null ? "" : classPrecisionAtPrevalence(positive).interval;
    const estimate = interval ? `${precision} (${interval})` : precision;
    lines.push(`At a prevalence of ${typedPercent(prevalence)}%, ${prevalenceSubject} would be ${estimate}.`);
  }
  byId("place").textContent = `At ${currentPlace()}`;
  fill(byId("headline"), ...lines.map((line) => element("p", { className: "lead" }, line)));
  fill(byId("bars"), ...bars[stop].map(barOf));
  byId("about-intervals").hidden = stop !== data.standing;
  byId("no-intervals").hidden = !hasMoved();
}

/** @param {SliderData} slider */
function showChoice(slider) {
  const { costs, prevalence } = decision.value;
  const isOwn = hasNewCosts();
  byId("given-choice").hidden = isOwn;
  byId("own-choice").hidden = !isOwn;
  for (const advice of all('[data-action="change_threshold"]')) advice.hidden = isOwn;
  if (!costs || !isOwn) return;

  const best = cheapest(slider, costs, prevalence);
  const totals = totalCosts(slider, costs, prevalence);
  const atPrevalence = prevalence === null ? "" : `, at a prevalence of ${typedPercent(prevalence)}%`;
  const against = slider.standingText ? `, against ${amount(totals[START.stop])} at ${slider.standingText}` : "";
  byId("own-threshold").textContent = `Use threshold ${slider.texts[best]}: ${slider.outcomes[best]}.`;
  byId("own-reason").textContent =
    `It is the cheapest when a false negative costs ${amount(costs.fn)} and a false positive ${amount(costs.fp)}` +
    `${atPrevalence}. The errors then cost ${amount(totals[best])}${against}.`;
}

/**
 * @param {SummaryData} summary
 * @param {SliderData} slider
 */
export function startSummary(summary, slider) {
  decision.follow(() => {
    showHeadline(summary, slider);
    showChoice(slider);
    for (const remark of all(".once-changed")) remark.hidden = isAtStart();
  });
}
