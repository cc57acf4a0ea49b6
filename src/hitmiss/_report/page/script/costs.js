// The form for the costs and the prevalence.

import { areValidCosts, atStop, currentPlace, decision, isValidPrevalence, START, setCosts } from "./decision.js";
import { byId, element, fill, setAvailable, typedById } from "./dom.js";
import { amount, quoted, typedNumber, typedPercent } from "./format.js";
import { cheapest, totalCosts } from "./statistics.js";

export const EQUAL_COSTS = { fp: 1, fn: 1 };

/** @param {SliderData} slider */
export function startCosts(slider) {
  const form = typedById("costs", HTMLFormElement);
  const [fpField, fnField] = ["cost-fp", "cost-fn"].map((id) => typedById(id, HTMLInputElement));
  const prevalenceField = slider.extremes ? typedById("prevalence", HTMLInputElement) : null;
  let isTyping = false;
  /** What was in force before the typing began. On the way to 150, the field has held 1 and 15. */
  let before = decision.value;

  /** The costs and the prevalence in the fields, or else why they are refused. */
  function read() {
    const texts = [fpField, fnField, prevalenceField].map((field) => field?.value.trim() ?? "");
    const unread = texts.find((text) => text && Number.isNaN(typedNumber(text)));
    if (unread) return `${quoted(unread)} is not clear as a number: write it as 0.5 or 1000.`;
    const [fp, fn, share] = texts.map((text) => (text ? typedNumber(text) : null));
    const costs = fp === null && fn === null ? START.costs : { fp: fp ?? EQUAL_COSTS.fp, fn: fn ?? EQUAL_COSTS.fn };
    const prevalence = share === null ? null : Number((share / 100).toPrecision(12));
    if (costs && !areValidCosts(costs)) return "Give two costs of 0 or more, not both 0.";
    if (prevalence !== null && !isValidPrevalence(prevalence)) return "Give a prevalence above 0 and below 100.";
    return { costs, prevalence };
  }

  /** @param {string} reason */
  function refuse(reason) {
    decision.update(before);
    const { costs, prevalence } = before;
    const kept = [
      costs ? `costs of ${amount(costs.fn)} and ${amount(costs.fp)}` : "no costs",
      prevalenceField &&
        (prevalence === null ? "this data's prevalence" : `a prevalence of ${typedPercent(prevalence)}%`),
    ];
    fill(byId("refusal"), `${reason} The page still uses ${kept.filter(Boolean).join(" and ")}.`);
    setAvailable(byId("go"), false);
  }

  function show() {
    const { stop, costs, prevalence } = decision.value;
    fill(byId("refusal"));
    if (!isTyping) {
      before = decision.value;
      fpField.value = String(costs?.fp ?? "");
      fnField.value = String(costs?.fn ?? "");
      if (prevalenceField) prevalenceField.value = prevalence === null ? "" : typedPercent(prevalence);
    }
    const totals = totalCosts(slider, costs ?? EQUAL_COSTS, prevalence);
    const best = cheapest(slider, costs ?? EQUAL_COSTS, prevalence);
    const [threshold, cost] = [slider.texts[best], amount(totals[best])].map((text) => element("strong", {}, text));
    const lead = costs ? "The cheapest threshold is " : "If both errors cost 1, the cheapest threshold is ";
    fill(byId("cheapest"), lead, threshold, ", at a cost of ", cost, ".");
    fill(byId("cost-here"), `At ${currentPlace()}, the errors cost ${amount(totals[stop])}.`);
    setAvailable(byId("go"), atStop(best).stop !== stop);
  }

  form.addEventListener("focusin", () => {
    before = decision.value;
  });
  form.oninput = () => {
    const given = read();
    isTyping = true;
    if (typeof given === "string") refuse(given);
    else setCosts(given.costs, given.prevalence);
    isTyping = false;
  };
  // The fields act as they are typed in, so Enter has nothing left to do.
  form.onsubmit = (event) => event.preventDefault();
  byId("go").onclick = () => {
    const given = read();
    if (typeof given !== "string") setCosts(given.costs ?? EQUAL_COSTS, given.prevalence);
  };
  decision.follow(show);
}
