// The ticked rows of the list's page, and one verdict for all of them. Only what is on the page can be ticked.

import { byId, setAvailable } from "./dom.js";
import { filters } from "./filters.js";
import { amount, counted } from "./format.js";
import { Judging } from "./judging.js";
import { Store } from "./store.js";
import { canBeJudged, verdictOf } from "./verdicts.js";

export const selection = new Store({ onPage: /** @type {Row[]} */ ([]), ticked: /** @type {Row[]} */ ([]) });

/** @type {Row | null} */
let lastTicked = null;

/**
 * @param {Row} row
 * @param {boolean} isRange whether the rows back to the one ticked last go with it
 */
export function toggle(row, isRange) {
  const { onPage, ticked } = selection.value;
  const ends = [row, isRange && lastTicked && onPage.includes(lastTicked) ? lastTicked : row].map((x) =>
    onPage.indexOf(x),
  );
  const range = onPage.slice(Math.min(...ends), Math.max(...ends) + 1);
  const isTicked = !ticked.includes(row);
  lastTicked = row;
  selection.update({
    ticked: onPage.filter((x) => canBeJudged(x) && (range.includes(x) ? isTicked : ticked.includes(x))),
  });
}

/** Returns the controls, for the list to hand them its keys. */
export function startSelection() {
  const selectAll = byId("select-all");
  const unjudged = () => selection.value.onPage.filter((row) => canBeJudged(row) && !verdictOf(row));

  function finish() {
    selection.update({ ticked: [] });
    judging.fillFields();
    selectAll.focus({ preventScroll: true });
  }

  const judging = new Judging("group-judging", { onJudged: finish });
  selectAll.onclick = () => selection.update({ ticked: unjudged() });
  byId("select-none").onclick = finish;
  filters.onChange(() => {
    judging.fillFields();
    selection.update({ ticked: [] });
  });
  selection.follow(() => {
    const { ticked } = selection.value;
    const earlier = ticked.filter(verdictOf).length;
    selectAll.textContent = `Select the ${amount(unjudged().length)} unjudged`;
    setAvailable(selectAll, unjudged().length > 0);
    byId("selected").hidden = !ticked.length;
    byId("selected-count").textContent =
      `${amount(ticked.length)} selected${earlier ? `, whose ${counted(earlier, "verdict")} a new one replaces` : ""}`;
    judging.show(ticked);
  });
  return judging;
}
