// What leads into the list from elsewhere in the page: advice, groups and slices, and their thumbnails.

import { decision, START } from "./decision.js";
import { classesOf, wordsOf } from "./describe.js";
import { all, element, fill } from "./dom.js";
import { browse, layout } from "./filters.js";
import { hasImages, pickedFolder } from "./images.js";
import { itemName, rows } from "./rows.js";
import { thumbnailOf } from "./scene.js";
import { view } from "./viewer.js";

const THUMBNAILS = 6;
const QUOTES = 2;

/** The links were worked out at the report's own threshold, so that is where they lead. */
function goToStart() {
  if (decision.value.stop !== START.stop) decision.update({ stop: START.stop, typed: null });
}

/**
 * @param {HTMLElement} place
 * @param {Row[]} members
 */
function showExamples(place, members) {
  const examples = members.slice(0, hasImages() ? THUMBNAILS : QUOTES).map((row, index) => {
    const content = hasImages() ? thumbnailOf(row) : wordsOf(row);
    const onclick = () => {
      goToStart();
      view(members, index);
    };
    const title = `${classesOf(row)}, in ${itemName(row.item)}`;
    return content && element("button", { type: "button", title, onclick }, content);
  });
  place.className = `examples ${hasImages() ? "with-images" : "quoted"}`;
  fill(place, ...examples);
}

/** @param {ListData} list */
export function startLinks({ sets }) {
  for (const button of all("[data-filter]")) {
    const { filter = "", value = "" } = button.dataset;
    button.onclick = () => {
      goToStart();
      layout.update({ isGrid: hasImages() });
      browse({ [filter]: value });
    };
  }
  pickedFolder.follow(() => {
    for (const place of all("[data-examples]")) {
      const members = sets[Number(place.dataset.examples)].rows.map((index) => rows[index]);
      showExamples(place, members);
    }
  });
}
