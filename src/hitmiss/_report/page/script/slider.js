// The slider and the field for typing a threshold. Stops fall, and the slider rises to the right.

import { data } from "./data.js";
import { atStop, atThreshold, currentPlace, currentThreshold, decision, isAtStart, START } from "./decision.js";
import { byId, setAvailable, typedById } from "./dom.js";
import { typedNumber } from "./format.js";

/** @param {number} place */
const mirrored = (place) => data.standing - 1 - place;

/** @param {SliderData} slider */
export function startSlider({ home }) {
  const slider = typedById("slider", HTMLInputElement);
  const field = typedById("threshold", HTMLInputElement);
  const remark = byId("threshold-remark");

  function show() {
    const { stop } = decision.value;
    const threshold = currentThreshold();
    slider.valueAsNumber = mirrored(stop === data.standing ? home : stop);
    slider.setAttribute("aria-valuetext", currentPlace());
    field.value = threshold === null ? "" : String(threshold);
    remark.textContent = threshold === null ? `The metrics are at ${currentPlace()}.` : "";
    setAvailable(byId("reset"), !isAtStart());
  }

  field.onchange = () => {
    const text = field.value.trim();
    const threshold = typedNumber(text);
    if (!Number.isFinite(threshold)) {
      show();
      if (text) remark.textContent = "A threshold is a number, such as 0.5.";
      return;
    }
    decision.update(atThreshold(threshold));
    if (decision.value.typed === null) {
      remark.textContent = `This file has no metrics at ${text}, so these are at the nearest threshold that it has.`;
    }
  };
  slider.oninput = () => decision.update(atStop(mirrored(slider.valueAsNumber)));
  byId("reset").onclick = () => decision.update(START);
  decision.follow(show);
}
