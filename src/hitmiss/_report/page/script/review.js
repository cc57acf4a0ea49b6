// The card under the list: the tally of verdicts, the random check, and the file of verdicts.

import { data } from "./data.js";
import { decision, START } from "./decision.js";
import { byId, setAvailable, typedById } from "./dom.js";
import { amount, counted } from "./format.js";
import { holdsAt, rows } from "./rows.js";
import { isSampleJudged, sampleEstimate, sampleRows } from "./sample.js";
import { downloadRows, readVerdicts } from "./table-file.js";
import { changeVerdicts, VERDICTS, verdictOf, verdicts } from "./verdicts.js";
import { view } from "./viewer.js";

/** One row for each error that has a verdict; if it has several, that of the report's own threshold. */
function judgedRows() {
  /** @type {Map<string, Row>} */
  const found = new Map();
  for (const row of rows) {
    if (verdictOf(row) && (!found.has(row.id) || holdsAt(row, data.standing))) found.set(row.id, row);
  }
  return [...found.values()];
}

function showTally() {
  const judged = judgedRows();
  const parts = Object.entries(VERDICTS).map(([name, { title }]) => {
    return `${title}: ${amount(judged.filter((row) => verdictOf(row)?.verdict === name).length)}`;
  });
  byId("tally").textContent = judged.length ? `${counted(judged.length, "verdict")} (${parts.join(", ")}).` : "";
  byId("unsaved").hidden = verdicts.value.areSaved;
  for (const id of ["download-verdicts", "clear-verdicts"]) setAvailable(byId(id), judged.length > 0);
}

/** @param {SampleData} sample */
function startSample(sample) {
  byId("check-sample").onclick = () => {
    decision.update({ stop: START.stop, typed: null });
    const firstOpen = sampleRows.findIndex((row) => !verdictOf(row));
    view(sampleRows, Math.max(firstOpen, 0), { title: "Random check", onFinish: () => byId("estimate").focus() });
  };
  verdicts.follow(() => {
    const done = sampleRows.filter(verdictOf).length;
    let text = done ? `${done} of ${sampleRows.length} are judged. The estimate needs them all.` : "";
    if (isSampleJudged()) text = sampleEstimate(sample) ?? "The items have weights, so --verdicts gives the estimate.";
    byId("estimate").textContent = text;
  });
}

/** @param {File} file */
async function load(file) {
  try {
    const { found, strangers } = readVerdicts(await file.text());
    changeVerdicts(`loading ${file.name}`, found);
    const skipped = strangers ? ` Skipped ${amount(strangers)} on errors that are not in this report.` : "";
    return `Loaded ${counted(found.size, "verdict")} from ${file.name}.${skipped}`;
  } catch (error) {
    if (error instanceof RangeError) return `Nothing was loaded from ${file.name}. ${error.message}`;
    throw error;
  }
}

/** @param {ReviewData} review */
export function startReview({ sample }) {
  const picker = typedById("verdict-file", HTMLInputElement);
  byId("load-verdicts").onclick = () => picker.click();
  picker.onchange = async () => {
    const file = picker.files?.[0];
    if (file) byId("load-result").textContent = await load(file);
    picker.value = "";
  };
  byId("download-verdicts").onclick = () => {
    const judged = judgedRows();
    if (judged.length) downloadRows("verdicts.csv", judged);
  };
  byId("clear-verdicts").onclick = () => {
    const judged = judgedRows();
    const count = counted(judged.length, "verdict");
    if (judged.length && confirm(`Forget ${count}? Download them first to keep them.`)) {
      changeVerdicts(`forgetting ${count}`, new Map(judged.map((row) => [row, undefined])));
    }
  };
  verdicts.follow(showTally);
  if (sample) startSample(sample);
}
