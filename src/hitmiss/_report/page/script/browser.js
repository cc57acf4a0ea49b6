// The list of errors, a page at a time. It follows the decision, the filters and the verdicts.

import { cardOf, showVerdictOn } from "./card.js";
import { data } from "./data.js";
import { currentPlace, decision } from "./decision.js";
import { all, byId, element, fill, setAvailable, typedById } from "./dom.js";
import { filteredRows, filters } from "./filters.js";
import { amount, counted } from "./format.js";
import { hasImages, pickedFolder, useFolder } from "./images.js";
import { rows } from "./rows.js";
import { downloadRows } from "./table-file.js";
import { canBeJudged, judge, verdictForKey, verdicts } from "./verdicts.js";
import { view } from "./viewer.js";

const PAGE_SIZE = 24;

/** @param {ListData} list */
function startKindButtons({ kinds }) {
  const found = new Set(rows.map((row) => row.kind));
  const choices = [{ key: "", plural: byId("kinds").dataset.all ?? "" }, ...kinds.filter((kind) => found.has(kind))];
  for (const { key, plural } of choices) {
    const onclick = () => filters.update({ kind: key });
    const button = element("button", { type: "button", onclick }, plural, " ", element("b", {}));
    button.dataset.kind = key;
    byId("kinds").append(button);
  }
}

/** @param {Map<string, number>} counts */
function showKindCounts(counts) {
  for (const button of all("#kinds button")) {
    const kind = button.dataset.kind ?? "";
    button.setAttribute("aria-pressed", String(kind === filters.value.kind));
    button.lastElementChild?.replaceChildren(amount(counts.get(kind) ?? 0));
  }
}

function startFolderPicker() {
  const picker = typedById("folder", HTMLInputElement);
  for (const button of all(".pick-folder")) button.onclick = () => picker.click();
  picker.onchange = () => {
    const found = useFolder([...(picker.files ?? [])]);
    byId("folder-result").textContent = `That folder has the image of ${counted(found, "item")}.`;
  };
}

/** @param {ListData} list */
export function startBrowser(list) {
  const order = typedById("order", HTMLSelectElement);
  const grid = byId("list");
  /** @type {Row[]} */
  let shown = [];
  /** @type {Map<Row, HTMLButtonElement>} */
  let cards = new Map();
  let page = 0;

  const lastPage = () => Math.max(Math.ceil(shown.length / PAGE_SIZE) - 1, 0);

  /** @param {Row} row */
  function newCard(row) {
    const card = cardOf(row);
    card.onclick = () => view(shown, shown.indexOf(row));
    card.onkeydown = (event) => {
      const verdict = verdictForKey(event);
      if (!verdict || event.repeat || !canBeJudged(row)) return;
      const next = card.nextElementSibling;
      judge(row, { verdict, label: "" });
      if (next instanceof HTMLElement) next.focus();
    };
    return card;
  }

  function showPage() {
    page = Math.min(Math.max(page, 0), lastPage());
    const first = page * PAGE_SIZE;
    const onPage = shown.slice(first, first + PAGE_SIZE);
    const before = [...cards.keys()];
    // A card that stays is kept, so that its image is not decoded again at each move of the slider.
    cards = new Map(onPage.map((row) => [row, cards.get(row) ?? newCard(row)]));
    const isSame = before.length === onPage.length && before.every((row, place) => row === onPage[place]);
    if (!isSame) fill(grid, ...cards.values());
    for (const [row, card] of cards) showVerdictOn(card, row);
    grid.className = hasImages() ? "thumbnails" : "lines";

    const range = `${amount(first + 1)}–${amount(first + onPage.length)} of ${amount(shown.length)}`;
    const place = data.slider ? `, at ${currentPlace()}` : "";
    byId("list-count").textContent = `${shown.length ? range : "No rows"}${place}`;
    byId("page-number").textContent = `Page ${amount(page + 1)} of ${amount(lastPage() + 1)}`;
    byId("pages").hidden = lastPage() === 0;
    setAvailable(byId("previous-page"), page > 0);
    setAvailable(byId("next-page"), page < lastPage());
    setAvailable(byId("download-list"), shown.length > 0);
  }

  function refresh() {
    const found = filteredRows(order.value);
    shown = found.shown;
    showKindCounts(found.counts);
    const leftOut = list.leftOut[decision.value.stop];
    byId("left-out").hidden = !leftOut;
    byId("left-out-count").textContent = amount(leftOut);
    showPage();
  }

  function startOver() {
    page = 0;
    refresh();
  }

  /** @param {number} step */
  function turnPage(step) {
    page += step;
    showPage();
    if (grid.getBoundingClientRect().top < 0) byId("list-count").scrollIntoView();
  }

  byId("previous-page").onclick = () => turnPage(-1);
  byId("next-page").onclick = () => turnPage(1);
  byId("download-list").onclick = () => {
    if (shown.length) downloadRows("errors.csv", shown);
  };
  order.onchange = startOver;
  filters.onChange(startOver);
  decision.onChange(startOver);
  verdicts.onChange(refresh);
  pickedFolder.onChange(() => {
    cards = new Map();
    showPage();
  });
  startKindButtons(list);
  startFolderPicker();
  refresh();
}
