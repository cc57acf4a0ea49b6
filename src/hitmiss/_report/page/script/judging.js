// The controls for a verdict on some rows, which say what each verdict will do; and those that undo one.

import { data } from "./data.js";
import { all, byId, element, fill, setAvailable, typedIn } from "./dom.js";
import { effectsOf, isMissedObject, labelFor, modelsClass, NO_LABEL } from "./effects.js";
import { counted } from "./format.js";
import { changeVerdicts, redo, undo, VERDICT_NAMES, VERDICTS, verdictForKey, verdictOf, verdicts } from "./verdicts.js";

/** @param {Row} row */
const canBeNamed = (row) => row.kind.key.startsWith("FP");

/**
 * Null unless it can be given to all of them.
 * @param {Row[]} rows
 * @param {VerdictName} verdict
 * @param {{choice?: string, what?: string}} details
 */
function verdictsFor(rows, verdict, { choice = "", what = "" } = {}) {
  /** @type {Map<Row, Verdict>} */
  const given = new Map();
  for (const row of rows) {
    const label = verdict === "label_wrong" ? labelFor(row, choice) : "";
    if (label === null) return null;
    given.set(row, { verdict, label, what: verdict === "model_wrong" && canBeNamed(row) ? what : "" });
  }
  return given;
}

/**
 * @param {VerdictName} name
 * @param {Map<Row, Verdict> | null} planned
 */
function carryOut(name, planned) {
  if (planned) changeVerdicts(`“${VERDICTS[name].title}” on ${counted(planned.size, "error")}`, planned);
  return planned !== null;
}

/**
 * For a key on a card, which has no room to say what a verdict does. So it leaves to the viewer any that would remove
 * a label or needs a class. Returns whether the row now has this verdict.
 * @param {Row} row
 * @param {VerdictName} name
 */
export function judgeAsUsual(row, name) {
  if (verdictOf(row)?.verdict === name) return true;
  if (name === "label_wrong" && !modelsClass(row)) return false;
  return carryOut(name, verdictsFor([row], name));
}

/** @param {Row[]} rows */
function usualChoice(rows) {
  if (rows.every(modelsClass)) return "the predicted class";
  if (!rows.some(isMissedObject)) return "(choose a class)";
  return rows.some(modelsClass) ? "the predicted class, or else removed" : "removed";
}

export class Judging {
  /** @type {Row[]} */
  #rows = [];
  #usual = element("option", { value: "" });
  #none = element("option", { value: NO_LABEL }, "removed");

  /**
   * @param {string} id
   * @param {{onJudged: () => void, isReady?: () => boolean, onChoice?: () => void}} hooks
   */
  constructor(id, { onJudged, isReady = () => true, onChoice = () => {} }) {
    const root = byId(id);
    this.root = root;
    this.onJudged = onJudged;
    this.isReady = isReady;
    this.choice = typedIn(root, ".right-class", HTMLSelectElement);
    this.what = typedIn(root, ".what", HTMLInputElement);
    fill(this.choice, this.#usual, this.#none, ...data.classes.map((name) => element("option", { value: name }, name)));

    for (const name of VERDICT_NAMES) {
      // The second click of a double click would fall on an error that has not been seen.
      this.#button(name).onclick = ({ detail }) => detail > 1 || this.#give(name);
      this.#button(name).onkeydown = (event) => !event.repeat || event.key === "Tab";
    }
    typedIn(root, ".clear", HTMLButtonElement).onclick = () => this.#clear();
    this.what.oninput = () => this.#describe();
    this.what.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      this.#button("model_wrong").focus();
      this.#give("model_wrong");
    };
    // The class changes only in the open list, and the keys then go back to the verdicts.
    this.choice.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !/^(\S|Arrow.*|Home|End|Page.*)$/.test(event.key)) return;
      if (!("showPicker" in HTMLSelectElement.prototype)) return;
      event.preventDefault();
      this.choice.showPicker();
    };
    this.choice.onchange = () => {
      this.#button("label_wrong").focus();
      onChoice();
      this.#describe();
    };
    verdicts.onChange(() => this.#describe());
  }

  /** @param {VerdictName} name */
  #button(name) {
    return typedIn(this.root, `[data-verdict="${name}"]`, HTMLButtonElement);
  }

  /** @param {VerdictName} name */
  #planned(name) {
    return verdictsFor(this.#rows, name, { choice: this.choice.value, what: this.what.value.trim() });
  }

  #describe() {
    const rows = this.#rows;
    for (const name of VERDICT_NAMES) {
      const [button, planned] = [this.#button(name), this.#planned(name)];
      const obstacle = this.choice.value
        ? "That choice does not fit: it would correct nothing."
        : "First choose its class.";
      button.lastElementChild?.replaceChildren(planned ? effectsOf(planned) : obstacle);
      button.setAttribute("aria-pressed", String(rows.every((row) => verdictOf(row)?.verdict === name)));
      setAvailable(button, planned !== null);
    }
    setAvailable(typedIn(this.root, ".clear", HTMLButtonElement), rows.some(verdictOf));
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.#rows = rows;
    this.#usual.textContent = usualChoice(rows);
    this.#none.hidden = !(rows.every(isMissedObject) && rows.some(modelsClass));
    for (const option of this.choice.options) {
      option.disabled = option.value !== "" && rows.some((row) => labelFor(row, option.value) === null);
    }
    if (this.what.parentElement) this.what.parentElement.hidden = !rows.some(canBeNamed);
    this.#describe();
  }

  /**
   * Sets the fields to what a row's verdict says, or empties them.
   * @param {Row} [row]
   */
  fillFields(row) {
    const given = row && verdictOf(row);
    const isRemoved = row && given?.verdict === "label_wrong" && isMissedObject(row) && modelsClass(row);
    this.choice.value = given?.label || (isRemoved ? NO_LABEL : "");
    this.what.value = given?.what ?? "";
  }

  /**
   * Returns whether it could be given.
   * @param {VerdictName} name
   */
  record(name) {
    return this.#rows.length > 0 && this.isReady() && carryOut(name, this.#planned(name));
  }

  /** @param {VerdictName} name */
  #give(name) {
    if (this.record(name)) this.onJudged();
  }

  #clear() {
    const judged = this.#rows.filter(verdictOf);
    changeVerdicts(`clearing ${counted(judged.length, "verdict")}`, new Map(judged.map((row) => [row, undefined])));
  }

  /**
   * Returns whether the key was one of these controls'.
   * @param {KeyboardEvent} event
   */
  onKey(event) {
    const name = verdictForKey(event);
    if (name && !event.repeat) this.#give(name);
    if (event.key === "Delete") this.#clear();
    return name !== undefined || event.key === "Delete";
  }
}

/**
 * Returns whether the key was one that undoes or redoes. Holding it down does so only once.
 * @param {KeyboardEvent} event
 */
export function onHistoryKey({ key, ctrlKey, metaKey, shiftKey, repeat }) {
  const isZ = (ctrlKey || metaKey) && key.toLowerCase() === "z";
  if (!isZ && key !== "Backspace") return false;
  if (!repeat) (isZ && shiftKey ? redo : undo)();
  return true;
}

export function startHistory() {
  for (const button of all(".undo")) button.onclick = undo;
  for (const button of all(".redo")) button.onclick = redo;
  verdicts.follow(() => {
    const { done, undone, wasUndone } = verdicts.value;
    const latest = (wasUndone ? undone : done).at(-1);
    for (const button of all(".undo")) setAvailable(button, done.length > 0);
    for (const button of all(".redo")) setAvailable(button, undone.length > 0);
    for (const place of all(".last-action"))
      fill(place, latest && `${wasUndone ? "Undone" : "Last"}: ${latest.title}.`);
    for (const bar of all(".history")) bar.classList.toggle("unused", !latest);
  });
}
