// What a verdict will do to the labels, in words. This follows `box_fixes` and `label_fixes` in Python, and the
// browser tests hold these sentences to the fixed labels.

import { data, NO_CLASS, required } from "./data.js";
import { decision } from "./decision.js";
import { amount, quoted } from "./format.js";
import { holdsAt, rowsOfItem, truthBoxOf } from "./rows.js";
import { verdictOf } from "./verdicts.js";

/** The choice of no label at all. No class has this name. */
export const NO_LABEL = "\n";

const MOST_EFFECTS = 6;

/** @param {Row} row */
export const isMissedObject = ({ kind, cause }) => cause !== null && kind.key === "FN";

/**
 * The class that the model gave to what the row is about, if it gave one.
 * @param {Row} row
 */
export function modelsClass(row) {
  return isMissedObject(row) && row.cause?.key !== "wrong_class" ? undefined : data.classes[row.pred];
}

/**
 * The command takes an error as it is at the report's own threshold, if it is one there.
 * @param {Row} row
 * @returns {[row: Row, stop: number]}
 */
function asFixed(row) {
  const standing = rowsOfItem(row.item).find((other) => other.id === row.id && other.isStanding);
  return standing ? [standing, data.standing] : [row, decision.value.stop];
}

/**
 * The `label` of a verdict that the label is wrong. Null where that choice would correct nothing.
 * @param {Row} row
 * @param {string} choice a class, NO_LABEL, or "" for what the model says
 */
export function labelFor(row, choice) {
  if (choice === NO_LABEL) return isMissedObject(row) ? "" : null;
  if (choice) {
    const isAnotherBox = row.kind.key === "FP" && row.cause?.key !== "wrong_class" && !row.renames;
    return choice === data.classes[row.truth] && !isAnotherBox ? null : choice;
  }
  // A class is written out wherever an empty label would mean something else than the screen shows.
  if (isMissedObject(row)) return modelsClass(row) ?? "";
  if (!required(data.list).picksAClass) return "";
  if (row.pred === NO_CLASS) return null;
  return asFixed(row)[0].pred === row.pred ? "" : data.classes[row.pred];
}

/**
 * The false positive that takes the place of the row's label, if one does; and the miss of that label.
 * @param {Row} row
 * @param {number} stop
 * @param {(row: Row) => Verdict | undefined} planned
 */
function contestOver(row, stop, planned) {
  const box = truthBoxOf(row);
  const onLabel = box < 0 ? [] : rowsOfItem(row.item).filter((x) => holdsAt(x, stop) && truthBoxOf(x) === box);
  const miss = onLabel.find(isMissedObject);
  const claims = onLabel.filter(
    (x) => x.kind.key === "FP" && planned(x)?.verdict === "label_wrong" && (miss || x.renames),
  );
  const byScore = claims.toSorted((a, b) => (b.score ?? 0) - (a.score ?? 0));
  return { miss, winner: claims.find((x) => x.cause?.key === "wrong_class") ?? byScore.at(0) };
}

/**
 * @param {Row} shown
 * @param {Verdict} given
 * @param {(row: Row) => Verdict | undefined} planned every row's verdict, once this one is given
 */
function effectOf(shown, { verdict, label, what }, planned) {
  const [row, stop] = asFixed(shown);
  const { miss, winner } = contestOver(row, stop, planned);
  const present = quoted(data.classes[row.truth]);
  if (verdict !== "label_wrong") {
    if (verdict === "model_wrong" && row === miss && winner) return `Keeps ${present}, and adds the prediction on it`;
    return what ? `Changes no label, and names it ${quoted(what)}` : "Changes no label";
  }
  if (row === miss && winner) {
    return `Leaves ${present} to the verdict on the prediction over it${label ? `, as ${quoted(label)}` : ""}`;
  }
  if (!label && (row === miss || row.pred === NO_CLASS)) return `Removes the label ${present}`;
  const onMiss = miss && row === winner ? planned(miss) : undefined;
  const right = quoted(onMiss?.label || label || data.classes[row.pred]);
  const labelStays = onMiss?.verdict === "model_wrong";
  if (row.truth === NO_CLASS) return `Adds a label ${right}`;
  if (row.cause && row !== miss && (row !== winner || labelStays)) return `Adds a label ${right} beside ${present}`;
  if (row !== miss && ["loose_box", "wrong_boundary"].includes(row.cause?.key ?? "")) {
    return `Moves the label ${present} to the prediction${right === present ? "" : `, as ${right}`}`;
  }
  return `Changes the label ${present} to ${right}`;
}

/**
 * What these verdicts do together. Removals come first, so that they are never among those left unsaid.
 * @param {Map<Row, Verdict>} given
 */
export function effectsOf(given) {
  const byId = new Map([...given].map(([row, verdict]) => [row.id, verdict]));
  /** @param {Row} row */
  const planned = (row) => byId.get(row.id) ?? verdictOf(row);
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const [row, verdict] of given) {
    const effect = effectOf(row, verdict, planned);
    counts.set(effect, (counts.get(effect) ?? 0) + 1);
  }
  /** @param {string} effect */
  const removes = (effect) => Number(effect.startsWith("Removes"));
  const ranked = [...counts].sort(([a, aCount], [b, bCount]) => removes(b) - removes(a) || bCount - aCount);
  const said = ranked
    .slice(0, MOST_EFFECTS)
    .map(([x, count]) => (given.size > 1 ? `${x} (${amount(count)}).` : `${x}.`));
  const unsaid = ranked.slice(MOST_EFFECTS).reduce((sum, [, count]) => sum + count, 0);
  return [...said, ...(unsaid ? [`And ${amount(unsaid)} more.`] : [])].join(" ");
}
