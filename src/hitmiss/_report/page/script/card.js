// A row as a button in the list: a thumbnail or the item's text, and a few words on it.

import { data } from "./data.js";
import { classesOf, kindTagOf } from "./describe.js";
import { element } from "./dom.js";
import { scoreText, shortFileName } from "./format.js";
import { hasImages } from "./images.js";
import { itemColumns, itemName, itemText } from "./rows.js";
import { thumbnailOf } from "./scene.js";
import { VERDICTS, verdictOf } from "./verdicts.js";

/**
 * @param {string} className
 * @param {...import("./dom.js").Child} children
 */
const part = (className, ...children) => element("span", { className }, ...children);

/** @param {Row} row */
export function cardOf(row) {
  const name = itemName(row.item);
  const isFile = hasImages() || data.list?.layers.length;
  const text = itemText(row.item);
  const details = [row.cause?.title, row.score !== null && `score ${scoreText(row.score)}`];
  const columns = itemColumns(row.item).map(([column, value]) => `${column}: ${value}`);
  const card = element(
    "button",
    { type: "button", className: "row", title: name },
    hasImages() && thumbnailOf(row),
    part("kind", kindTagOf(row)),
    part("classes", classesOf(row)),
    part("details", details.filter(Boolean).join(" · ")),
    part("item", isFile ? shortFileName(name) : name),
    part("verdict"),
    text && part("words", text),
    columns.length > 0 && part("named", columns.join(" · ")),
  );
  card.dataset.id = row.id;
  return card;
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
  badge.textContent = given ? VERDICTS[given.verdict].title : "";
}
