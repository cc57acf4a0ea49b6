// The dialog that shows one row in full, steps through a list of them, and takes verdicts.

import { data, NO_CLASS } from "./data.js";
import { classesOf, kindTagOf } from "./describe.js";
import { all, byId, element, fill, setAvailable, typedById } from "./dom.js";
import { amount } from "./format.js";
import { hasImages, pickedFolder } from "./images.js";
import { itemColumns, itemName, itemText } from "./rows.js";
import { canBeJudged, isVerdictName, judge, verdictForKey, verdictOf, verdicts } from "./verdicts.js";
import { Stage } from "./viewer-stage.js";

/** @type {Record<string, string>} */
const BUTTON_OF_KEY = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  "+": "zoom-in",
  "=": "zoom-in",
  "-": "zoom-out",
  z: "zoom-error",
};

/**
 * The rows stay as they were on opening, so that a verdict does not shift them under the reader.
 * @type {{rows: Row[], place: number, title?: string, onFinish?: () => void}}
 */
let visit = { rows: [], place: 0 };
/** @type {Stage} */
let stage;

const dialog = () => typedById("viewer", HTMLDialogElement);
const currentRow = () => visit.rows[visit.place];

/** @param {Row} row */
function factsOf(row) {
  /** @param {number} label */
  const nameOf = (label) => (label === NO_CLASS ? "none" : data.classes[label]);
  const [oldModel, newModel] = data.models ?? ["", ""];
  const facts = [
    ["label", nameOf(row.truth)],
    [oldModel, row.oldPred === null ? "" : nameOf(row.oldPred)],
    [row.oldPred === null ? "predicted" : newModel, nameOf(row.pred)],
    [row.oldPred !== null && row.kind.isGood ? `score of ${oldModel}` : "score", String(row.score ?? "")],
    ["weight", String(data.list?.items.weight?.[row.item] ?? "")],
    ...itemColumns(row.item),
    ["item", itemName(row.item)],
    ["error id", row.id],
  ];
  return facts.flatMap(([name, value]) => (value ? [element("dt", {}, name), element("dd", {}, value)] : []));
}

function showVerdict() {
  const row = currentRow();
  if (!row || !data.review) return;
  const given = verdictOf(row);
  byId("judging").hidden = !canBeJudged(row);
  for (const button of all("[data-verdict]")) {
    button.setAttribute("aria-pressed", String(button.dataset.verdict === given?.verdict));
  }
  const select = typedById("right-class", HTMLSelectElement);
  select.value = given?.label ?? "";
  const present = row.kind.key === "FP" ? undefined : data.classes[row.truth]; // naming it would correct nothing
  for (const option of select.options) option.disabled = option.value === present;
}

/** @param {number} place */
function goTo(place) {
  if (place < 0 || place >= visit.rows.length) return;
  visit.place = place;
  const row = currentRow();
  const position = `${amount(place + 1)} of ${amount(visit.rows.length)}`;
  fill(byId("viewer-place"), visit.title ? `${visit.title}: ${position}` : position);
  fill(byId("viewer-title"), kindTagOf(row), " ", classesOf(row));
  fill(byId("viewer-cause"), row.cause && element("strong", {}, `${row.cause.title}: `), row.cause?.meaning);
  fill(byId("viewer-text"), itemText(row.item));
  fill(byId("viewer-facts"), ...factsOf(row));
  setAvailable(byId("previous"), place > 0);
  setAvailable(byId("next"), place < visit.rows.length - 1);
  showVerdict();
  stage.show(row);
}

/** @param {VerdictName} verdict */
function judgeAndAdvance(verdict) {
  const row = currentRow();
  if (!canBeJudged(row)) return;
  judge(row, { verdict, label: verdict === "label_wrong" ? (verdictOf(row)?.label ?? "") : "" });
  if (visit.place < visit.rows.length - 1) {
    goTo(visit.place + 1);
  } else if (visit.onFinish) {
    dialog().close();
    visit.onFinish();
  }
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.target instanceof HTMLSelectElement || event.ctrlKey || event.metaKey || event.altKey) return;
  const verdict = verdictForKey(event);
  if (verdict) {
    if (!event.repeat) judgeAndAdvance(verdict);
  } else if (event.key === "Backspace" && data.review) {
    judge(currentRow(), null);
  } else if (event.key in BUTTON_OF_KEY) {
    byId(BUTTON_OF_KEY[event.key]).click();
  } else {
    return;
  }
  event.preventDefault();
}

function startJudging() {
  for (const button of all("[data-verdict]")) {
    const name = button.dataset.verdict ?? "";
    button.onclick = () => {
      if (verdictOf(currentRow())?.verdict === name) judge(currentRow(), null);
      else if (isVerdictName(name)) judgeAndAdvance(name);
    };
  }
  const select = typedById("right-class", HTMLSelectElement);
  for (const name of data.classes) select.append(element("option", { value: name }, name));
  select.onchange = () => judge(currentRow(), { verdict: "label_wrong", label: select.value });
  verdicts.onChange(showVerdict);
}

/**
 * @param {Row[]} rows
 * @param {number} place
 * @param {{title?: string, onFinish?: () => void}} options `onFinish` follows a verdict on the last row
 */
export function view(rows, place, options = {}) {
  visit = { rows, place, ...options };
  dialog().classList.toggle("without-stage", !hasImages() && !data.list?.layers.length);
  dialog().showModal();
  goTo(place);
}

export function startViewer() {
  stage = new Stage();
  // On the document, since the focus leaves the dialog when the button that has it is hidden.
  document.addEventListener("keydown", (event) => dialog().open && onKey(event));
  pickedFolder.onChange(() => dialog().open && goTo(visit.place));
  byId("previous").onclick = () => goTo(visit.place - 1);
  byId("next").onclick = () => goTo(visit.place + 1);
  byId("close-viewer").onclick = () => dialog().close();
  if (data.review) startJudging();
}
