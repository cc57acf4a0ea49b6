// The table of classes. With many, it shows those with the most errors, and has a search.

import { classesMatching, classMetric, classPrecisionAtPrevalence } from "./class-metrics.js";
import { classThresholdText } from "./class-thresholds.js";
import { data } from "./data.js";
import { decision } from "./decision.js";
import { all, byId, element, fill, setText, typedById } from "./dom.js";
import { browse } from "./filters.js";
import { amount, typedPercent, UNKNOWN } from "./format.js";
import { CLASS_COUNTS } from "./matrix-cells.js";

const CLASSES_AT_FIRST = 15;
const CLASSES_ADDED = 60;

/** @param {ClassTableData} table */
export function startClassTable({ fixed, intervals, scarce, shown: listed }) {
  const columns = all("#classes [data-name]").map((heading) => heading.dataset.name ?? "");
  const field = typedById("class-search", HTMLInputElement);
  const body = typedById("class-rows", HTMLTableSectionElement);
  const isScarce = new Set(scarce);
  const isListed = new Set(listed);
  const isMany = listed.length > CLASSES_AT_FIRST;
  /** @type {{label: number, name: string, value: HTMLElement, interval: HTMLElement}[]} */
  let cells = [];
  let most = CLASSES_AT_FIRST;

  /**
   * @param {number} label
   * @param {string} name
   */
  function cellOf(label, name) {
    const [value, interval] = [element("span", {}), element("small", {})];
    cells.push({ label, name, value, interval });
    if (!data.list || !(name in CLASS_COUNTS)) return element("td", { className: `of-${name}` }, value, interval);
    const onclick = () => browse({ cells: `${name}_${label}` });
    return element("td", {}, element("button", { type: "button", className: "link", onclick }, value));
  }

  /** @param {number} label */
  function rowOf(label) {
    const onclick = () => browse({ label: String(label) });
    const name = data.classes[label];
    const link = data.list ? element("button", { type: "button", className: "link", onclick }, name) : name;
    const heading = element("th", { scope: "row", className: "text", tabIndex: -1 }, link, isScarce.has(label) && " *");
    return element("tr", {}, heading, ...columns.map((column) => cellOf(label, column)));
  }

  /**
   * @param {number} label
   * @param {string} name
   */
  function textOf(label, name) {
    if (name === "best_threshold" && data.classThresholds) return classThresholdText(data.classThresholds, label);
    return name in fixed ? fixed[name][label] : classMetric(label, name);
  }

  function update() {
    const { prevalence } = decision.value;
    byId("classes").classList.toggle("without-prevalence", prevalence === null);
    for (const heading of all("#at-prevalence"))
      setText(heading, `precision at ${typedPercent(prevalence ?? 0)}% prevalence`);
    for (const { label, name, value, interval } of cells) {
      if (name === "at_prevalence") {
        const expected = classPrecisionAtPrevalence(label);
        setText(value, expected.text);
        setText(interval, expected.interval);
        continue;
      }
      const hasInterval = name in fixed || decision.value.stop === data.standing;
      setText(value, textOf(label, name));
      setText(interval, hasInterval ? (intervals[name]?.[label] ?? "") : "");
    }
    byId("class-gaps").hidden = cells.every(({ value }) => value.textContent !== UNKNOWN);
  }

  function build() {
    const chosen = isMany ? classesMatching(field.value).filter((label) => isListed.has(label)) : listed;
    const shown = chosen.slice(0, most);
    cells = [];
    fill(body, ...shown.map(rowOf));
    const total = amount(listed.length);
    byId("class-scope").textContent = `${amount(shown.length)} of ${total} classes, the most errors first.`;
    byId("more-classes").hidden = chosen.length <= most;
    update();
  }

  byId("class-finder").hidden = !isMany;
  field.oninput = () => {
    most = CLASSES_AT_FIRST;
    build();
  };
  byId("more-classes").onclick = () => {
    const firstNew = most;
    most += CLASSES_ADDED;
    build();
    body.rows[firstNew].cells[0].focus();
  };
  build();
  decision.onChange(update);
}
