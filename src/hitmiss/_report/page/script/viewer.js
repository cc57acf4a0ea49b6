// The dialog that shows one row in full, steps through a list of them, and takes verdicts.

import { data, NO_CLASS } from "./data.js";
import { classesOf, kindTagOf, overlapsOf, wordsOf } from "./describe.js";
import { byId, element, fill, isTyping, setAvailable, typedById } from "./dom.js";
import { amount } from "./format.js";
import { hasImages, pickedFolder } from "./images.js";
import { Judging, onHistoryKey } from "./judging.js";
import { itemColumns, itemName } from "./rows.js";
import { Store } from "./store.js";
import { canBeJudged, verdicts } from "./verdicts.js";
import { Stage } from "./viewer-stage.js";

/** @type {Record<string, string>} */
const BUTTON_OF_KEY = { ArrowLeft: "previous", ArrowRight: "next", z: "zoom-error" };

/** @typedef {{title?: string, onFinish?: () => void, onClose?: (row: Row) => void}} VisitOptions */

/** The row that is open. */
export const viewed = new Store({ row: /** @type {Row | null} */ (null) });

/**
 * The rows stay as they were on opening, so that a verdict does not shift them under the reader.
 * @type {{rows: Row[], place: number} & VisitOptions}
 */
let visit = { rows: [], place: 0 };
/** @type {Stage} */
let stage;
/** @type {Judging | null} */
let judging = null;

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
    ...overlapsOf(row).map(({ name, text }) => [name, text]),
    ["weight", String(data.list?.items.weight?.[row.item] ?? "")],
    ...itemColumns(row.item),
    ["item", itemName(row.item)],
    ["error id", row.id],
  ];
  return facts.flatMap(([name, value]) => (value ? [element("dt", {}, name), element("dd", {}, value)] : []));
}

function showVerdict() {
  if (!judging) return;
  const row = currentRow();
  const hadFocus = judging.root.contains(document.activeElement);
  judging.root.hidden = !canBeJudged(row);
  judging.fillFields(row);
  judging.show(canBeJudged(row) ? [row] : []);
  if (hadFocus && judging.root.hidden) byId("next").focus();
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
  fill(byId("viewer-text"), wordsOf(row));
  fill(byId("viewer-facts"), ...factsOf(row));
  setAvailable(byId("previous"), place > 0);
  setAvailable(byId("next"), place < visit.rows.length - 1);
  showVerdict();
  stage.show(row);
  viewed.update({ row });
}

function advance() {
  if (visit.place < visit.rows.length - 1) {
    goTo(visit.place + 1);
  } else if (visit.onFinish) {
    closeViewer();
    visit.onFinish();
  }
}

/** An undone verdict brings its error back on the screen. */
function followVerdicts() {
  if (!dialog().open) return;
  const { undone, wasUndone } = verdicts.value;
  const [row, ...more] = (wasUndone && undone.at(-1)?.before.keys()) || [];
  if (row && !more.length) goTo(visit.rows.findIndex(({ id }) => id === row.id));
  showVerdict();
}

/**
 * Returns whether the key was one of the viewer's.
 * @param {KeyboardEvent} event
 */
function onKey(event) {
  if (isTyping(event)) return false;
  if (judging && onHistoryKey(event)) return true;
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  if (judging?.onKey(event) || stage.zoom.onKey(event)) return true;
  if (event.key in BUTTON_OF_KEY) byId(BUTTON_OF_KEY[event.key]).click();
  return event.key in BUTTON_OF_KEY;
}

/**
 * @param {Row[]} rows
 * @param {number} place
 * @param {VisitOptions} options `onFinish` follows a verdict on the last row
 */
export function view(rows, place, options = {}) {
  visit = { rows, place, ...options };
  dialog().classList.toggle("without-stage", !hasImages() && !data.list?.layers.length);
  if (!dialog().open) dialog().showModal();
  goTo(place);
}

export function closeViewer() {
  const { row } = viewed.value;
  if (!row) return;
  dialog().close();
  visit.onClose?.(row);
  viewed.update({ row: null });
}

export function startViewer() {
  stage = new Stage();
  // On the document, since the focus leaves the dialog when the button that has it is hidden.
  document.addEventListener("keydown", (event) => dialog().open && onKey(event) && event.preventDefault());
  pickedFolder.onChange(() => dialog().open && goTo(visit.place));
  byId("previous").onclick = () => goTo(visit.place - 1);
  byId("next").onclick = () => goTo(visit.place + 1);
  byId("close-viewer").onclick = closeViewer;
  dialog().oncancel = closeViewer;
  dialog().onclose = () => dialog().open || closeViewer();
  if (!data.review) return;
  judging = new Judging("judging", {
    onJudged: advance,
    isReady: () => stage.isShown,
    onChoice: () => judging?.record("label_wrong"),
  });
  verdicts.onChange(followVerdicts);
}
