// A row in the list: a button with a thumbnail or the item's text and a few words on it, and a box to tick.

import { data } from "./data.js";
import { classesOf, kindTagOf, overlapsOf, wordsOf } from "./describe.js";
import { element } from "./dom.js";
import { scoreText, shortFileName } from "./format.js";
import { hasImages } from "./images.js";
import { itemColumns, itemName } from "./rows.js";
import { thumbnailOf } from "./scene.js";
import { canBeJudged, VERDICTS, verdictOf } from "./verdicts.js";

/**
 * @param {string} className
 * @param {...import("./dom.js").Child} children
 */
const part = (className, ...children) => element("span", { className }, ...children);

/** @param {Row} row */
export function cardOf(row) {
  const name = itemName(row.item);
  const isFile = hasImages() || data.list?.layers.length;
  const text = wordsOf(row);
  const overlaps = data.models ? [] : overlapsOf(row).flatMap((x) => (x.isPair ? `${x.name} ${x.text}` : []));
  const details = [row.cause?.title, ...overlaps, row.score !== null && `score ${scoreText(row.score, 3)}`];
  const columns = itemColumns(row.item).map(([column, value]) => `${column}: ${value}`);
  const button = element(
    "button",
    { type: "button", className: "row", title: `${row.kind.title}: ${classesOf(row)}, in ${name}` },
    hasImages() && thumbnailOf(row),
    part("kind", kindTagOf(row)),
    part("classes", classesOf(row)),
    part("details", details.filter(Boolean).join(" · ")),
    part("item", isFile ? shortFileName(name) : name),
    part("verdict"),
    text && part("words", text),
    columns.length > 0 && part("named", columns.join(" · ")),
  );
  button.dataset.id = row.id;
  const ariaLabel = `Select ${classesOf(row)}, in ${name}`;
  const tick = element("input", { type: "checkbox", className: "tick", ariaLabel, hidden: !canBeJudged(row) });
  const opener = element(
    "button",
    { type: "button", className: "open", ariaLabel: `Open ${name}`, title: "Open" },
    "⤢",
  );
  return { whole: element("div", { className: "cell" }, button, tick, opener), button, tick, opener };
}

/**
 * @param {HTMLElement} card
 * @param {Row} row
 */
export function showVerdictOn(card, row) {
  const given = verdictOf(row);
  const badge = card.querySelector(".verdict");
  if (!badge) return;
  badge.className = `verdict ${given?.verdict ?? ""}`;
  badge.textContent = given
    ? given.what || [VERDICTS[given.verdict].title, given.label].filter(Boolean).join(": ")
    : "";
}
