// The list of errors, a page at a time. It follows the decision, the filters and the verdicts.

import { cardOf, showVerdictOn } from "./card.js";
import { data } from "./data.js";
import { currentPlace, decision, hasMoved } from "./decision.js";
import { all, byId, element, fill, isTyping, setAvailable, typedById } from "./dom.js";
import { filteredRows, filters, layout } from "./filters.js";
import { amount, counted } from "./format.js";
import { hasImages, pickedFolder, useFolder } from "./images.js";
import { judgeAsUsual, onHistoryKey } from "./judging.js";
import { cellFilter } from "./matrix-cells.js";
import { rows } from "./rows.js";
import { selection, startSelection, toggle } from "./selection.js";
import { downloadRows } from "./table-file.js";
import { canBeJudged, verdictForKey, verdicts } from "./verdicts.js";
import { view } from "./viewer.js";

const PAGE_SIZE = 24;
const GRID_SIZE = 100;

const isGrid = () => layout.value.isGrid && hasImages();
const pageSize = () => (isGrid() ? GRID_SIZE : PAGE_SIZE);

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

/** @param {Record<string, Row[]>} changes */
function showChanges(changes) {
  byId("since-start").hidden = !hasMoved() && !filters.value.change;
  byId("since-start-place").textContent = `Against ${data.slider?.standingText ?? "the start"}:`;
  for (const button of all("[data-change]")) {
    const change = button.dataset.change ?? "";
    const isChosen = change === filters.value.change;
    button.textContent = `${counted(changes[change].length, "error")} ${change}`;
    button.setAttribute("aria-pressed", String(isChosen));
    button.onclick = () => filters.update({ change: isChosen ? "" : change });
  }
}

/**
 * What a file that is too small for every row lacks of those that were asked for.
 * @param {ListData} list
 * @param {Row[]} shown
 */
function notListed({ isWhole, items, kinds }, shown) {
  if (isWhole) return "";
  const { cells, kind, ...others } = filters.value;
  const count = cellFilter(cells)?.count ?? 0;
  if (cells && !kind && !Object.values(others).some(Boolean) && !items.weight) {
    return count > shown.length
      ? `This file lists only ${amount(shown.length)} of the ${amount(count)} in this cell.`
      : "";
  }
  const wantsHits = kinds.some((each) => each.key === kind && !each.isError);
  return cells || wantsHits ? "To stay small, this file may list only some of these." : "";
}

/** @param {ListData} list */
export function startBrowser(list) {
  const order = typedById("order", HTMLSelectElement);
  const grid = byId("list");
  const judging = data.review && startSelection();
  /** @type {Row[]} */
  let shown = [];
  /** @type {Map<Row, ReturnType<typeof cardOf>>} */
  let cards = new Map();

  const lastPage = () => Math.max(Math.ceil(shown.length / pageSize()) - 1, 0);
  const currentPage = () => Math.min(layout.value.page, lastPage());

  /** @param {Row} row */
  function returnTo(row) {
    if (shown.includes(row)) layout.updateIfNew({ page: Math.floor(shown.indexOf(row) / pageSize()) });
    (cards.get(row)?.button ?? byId("list-count")).focus();
  }

  /** @param {Row} row */
  function newCard(row) {
    const card = cardOf(row);
    const open = () => view(shown, shown.indexOf(row), { onClose: returnTo });
    card.opener.onclick = open;
    card.tick.onclick = (event) => toggle(row, event.shiftKey);
    card.button.onclick = (event) => (isGrid() && canBeJudged(row) ? toggle(row, event.shiftKey) : open());
    card.button.onkeydown = (event) => {
      const verdict = verdictForKey(event);
      if (!verdict || event.repeat || !canBeJudged(row) || isGrid() || selection.value.ticked.length) return;
      const next = shown[shown.indexOf(row) + 1];
      if (judgeAsUsual(row, verdict)) cards.get(next)?.button.focus();
      else open();
    };
    return card;
  }

  /** @param {Row[]} onPage */
  function showCards(onPage) {
    const before = [...cards.keys()];
    const focused = [...cards.values()].findIndex(({ whole }) => whole.contains(document.activeElement));
    // A card that stays is kept, so that its image is not decoded again at each move of the slider.
    cards = new Map(onPage.map((row) => [row, cards.get(row) ?? newCard(row)]));
    if (before.length !== onPage.length || before.some((row, place) => row !== onPage[place])) {
      fill(grid, ...[...cards.values()].map(({ whole }) => whole));
      const heir = cards.get(before[focused]) ?? cards.get(onPage[Math.min(focused, onPage.length - 1)]);
      if (focused >= 0) (heir?.button ?? byId("list-count")).focus({ preventScroll: true });
    }
    for (const [row, { whole }] of cards) showVerdictOn(whole, row);
    grid.className = hasImages() ? `thumbnails${isGrid() ? " dense" : ""}` : "lines";
    selection.update({ onPage, ticked: selection.value.ticked.filter((row) => cards.has(row)) });
  }

  function refresh() {
    const found = filteredRows();
    shown = found.shown;
    const [page, leftOut] = [currentPage(), list.leftOut[decision.value.stop]];
    const first = page * pageSize();
    showCards(shown.slice(first, first + pageSize()));
    showKindCounts(found.counts);
    showChanges(found.changes);

    const range = `${amount(first + 1)}–${amount(first + cards.size)} of ${amount(shown.length)}`;
    const place = filters.value.change === "went" ? ", now gone" : `, at ${currentPlace()}`;
    byId("list-count").textContent = `${shown.length ? range : "No rows"}${data.slider ? place : ""}`;
    byId("left-out").hidden = !leftOut;
    byId("left-out-count").textContent = amount(leftOut);
    byId("not-listed").textContent = notListed(list, shown);
    byId("page-number").textContent = `Page ${amount(page + 1)} of ${amount(lastPage() + 1)}`;
    byId("pages").hidden = lastPage() === 0;
    byId("as-grid").hidden = !hasImages();
    byId("as-grid").setAttribute("aria-pressed", String(isGrid()));
    order.value = layout.value.order || order.options[0].value;
    setAvailable(byId("previous-page"), page > 0);
    setAvailable(byId("next-page"), page < lastPage());
    setAvailable(byId("download-list"), shown.length > 0);
  }

  /** @param {number} step */
  function turnPage(step) {
    layout.update({ page: Math.min(Math.max(currentPage() + step, 0), lastPage()) });
    if (grid.getBoundingClientRect().top < 0) byId("list-count").scrollIntoView();
  }

  byId("previous-page").onclick = () => turnPage(-1);
  byId("next-page").onclick = () => turnPage(1);
  byId("as-grid").onclick = () => layout.update({ isGrid: !isGrid(), page: 0 });
  byId("download-list").onclick = () => {
    if (shown.length) downloadRows("errors.csv", shown);
  };
  byId("errors").onkeydown = (event) => {
    if (judging && !isTyping(event) && (onHistoryKey(event) || judging.onKey(event))) event.preventDefault();
  };
  order.onchange = () => layout.update({ order: order.value, page: 0 });
  for (const store of [filters, decision]) store.onChange(() => layout.update({ page: 0 }));
  layout.onChange(refresh);
  verdicts.onChange(refresh);
  selection.onChange(() => {
    for (const [row, { tick }] of cards) tick.checked = selection.value.ticked.includes(row);
  });
  pickedFolder.onChange(() => {
    cards = new Map();
    refresh();
  });
  startKindButtons(list);
  startFolderPicker();
  refresh();
}
