// The fields above the list. Only those that the data gives a choice for are shown.

import { data } from "./data.js";
import { all, byId, element, fill, typedById } from "./dom.js";
import { filters, NO_FILTERS } from "./filters.js";
import { cellFilter } from "./matrix-cells.js";
import { rows } from "./rows.js";
import { VERDICTS } from "./verdicts.js";

/** @typedef {"label" | "cause" | "slice" | "group" | "advice" | "verdict"} Choice */

/**
 * @param {string | number} value
 * @param {string} text
 */
const option = (value, text) => element("option", { value: String(value) }, text);

/**
 * @param {ListData} list
 * @returns {Record<Choice, HTMLElement[]>}
 */
function optionsOf({ causes, slicings, sets }) {
  const causesFound = new Set(rows.map((row) => row.cause));
  /** @param {string} wanted */
  const setsOf = (wanted) =>
    sets.flatMap(({ family, title, rows: members }, place) =>
      family === wanted && members.length ? option(place, title) : [],
    );
  const verdicts = Object.entries(VERDICTS).map(([name, { title }]) => option(name, title));
  return {
    label: data.classes.length > 1 ? data.classes.map((name, label) => option(label, name)) : [],
    cause: causes.filter((cause) => causesFound.has(cause)).map(({ key, title }) => option(key, title)),
    slice: slicings.map(({ title, bins }, slicing) => {
      const values = bins.flatMap((name, bin) => (name === null ? [] : option(`${slicing}:${bin}`, name)));
      return element("optgroup", { label: title }, ...values);
    }),
    group: setsOf("group"),
    advice: setsOf("advice"),
    verdict: data.review ? [option("none", "not reviewed"), ...verdicts] : [],
  };
}

/**
 * Whether the page offers this value for a filter, or for the order. An address may hold anything.
 * @param {string} name
 * @param {string} value
 */
export function isOffered(name, value) {
  if (name === "search") return true;
  if (name === "cells") return cellFilter(value) !== null;
  if (name === "kind" || name === "change") return all(`[data-${name}]`).some((each) => each.dataset[name] === value);
  const { options } = typedById(name === "order" ? name : `filter-${name}`, HTMLSelectElement);
  return [...options].some((each) => each.value === value);
}

/** @param {ListData} list */
export function startFilterFields(list) {
  for (const [name, options] of /** @type {[Choice, HTMLElement[]][]} */ (Object.entries(optionsOf(list)))) {
    const select = typedById(`filter-${name}`, HTMLSelectElement);
    for (const each of options) select.append(each);
    select.onchange = () => filters.update({ [name]: select.value });
    if (select.parentElement) select.parentElement.hidden = !options.length;
    filters.onChange(() => {
      select.value = filters.value[name];
      select.classList.toggle("active", select.value !== "");
    });
  }

  const search = typedById("filter-search", HTMLInputElement);
  search.oninput = () => filters.update({ search: search.value });
  byId("clear-filters").onclick = () => {
    filters.update(NO_FILTERS);
    byId("list-count").focus();
  };
  filters.follow(() => {
    const { cells, search: query } = filters.value;
    if (search.value !== query) search.value = query;
    fill(byId("cell-filter"), cellFilter(cells)?.title);
    byId("clear-filters").hidden = !Object.values(filters.value).some(Boolean);
  });
}
