// The reader's verdicts, by error id. They are kept in the browser's storage, and so survive a reload.

import { data } from "./data.js";
import { Store } from "./store.js";

/** @type {Record<VerdictName, {title: string, key: string}>} */
export const VERDICTS = {
  model_wrong: { title: "model is wrong", key: "m" },
  label_wrong: { title: "label is wrong", key: "l" },
  unsure: { title: "unsure", key: "u" },
};

export const VERDICT_NAMES = Object.keys(VERDICTS).filter(isVerdictName);

const storageKey = `hitmiss verdicts ${data.review?.storageKey}`;

/** @returns {Map<string, Verdict>} */
function stored() {
  try {
    return new Map(JSON.parse(localStorage.getItem(storageKey) ?? "[]"));
  } catch {
    return new Map(); // the browser forbids storage here
  }
}

/** `done` and `undone` are the actions since the page was opened, the latest last. */
export const verdicts = new Store({
  byId: stored(),
  areSaved: true,
  done: /** @type {Action[]} */ ([]),
  undone: /** @type {Action[]} */ ([]),
  wasUndone: false,
});

// The same report in another tab must not write over these with older ones.
addEventListener("storage", ({ key }) => {
  if (key === storageKey) verdicts.update({ byId: stored(), wasUndone: false });
});

/**
 * @param {Changes} changes
 * @param {Partial<typeof verdicts.value>} history
 */
function save(changes, history) {
  const byId = new Map(verdicts.value.byId);
  for (const [{ id }, verdict] of changes) {
    if (verdict) byId.set(id, verdict);
    else byId.delete(id);
  }
  let areSaved = true;
  try {
    localStorage.setItem(storageKey, JSON.stringify([...byId]));
  } catch {
    areSaved = false;
  }
  verdicts.update({ byId, areSaved, wasUndone: false, ...history });
}

/**
 * The one way in which verdicts change, so that each change can be undone.
 * @param {string} title
 * @param {Changes} after
 */
export function changeVerdicts(title, after) {
  const before = new Map([...after.keys()].map((row) => [row, verdictOf(row)]));
  if (JSON.stringify([...before.values()]) === JSON.stringify([...after.values()])) return;
  save(after, { done: [...verdicts.value.done, { title, before, after }], undone: [] });
}

export function undo() {
  const { done, undone } = verdicts.value;
  const action = done.at(-1);
  if (action) save(action.before, { done: done.slice(0, -1), undone: [...undone, action], wasUndone: true });
}

export function redo() {
  const { done, undone } = verdicts.value;
  const action = undone.at(-1);
  if (action) save(action.after, { done: [...done, action], undone: undone.slice(0, -1) });
}

/** @param {Row} row */
export function canBeJudged(row) {
  return data.review !== null && row.kind.isError;
}

/** @param {Row} row */
export function verdictOf(row) {
  return verdicts.value.byId.get(row.id);
}

/**
 * @param {string} text
 * @returns {text is VerdictName}
 */
export function isVerdictName(text) {
  return Object.hasOwn(VERDICTS, text);
}

/** @param {KeyboardEvent} event */
export function verdictForKey({ key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey) return undefined;
  return VERDICT_NAMES.find((name) => VERDICTS[name].key === key.toLowerCase());
}
