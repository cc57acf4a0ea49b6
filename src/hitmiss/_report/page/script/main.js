// Starts the parts that the page has data for.

import { startAddress } from "./address.js";
import { startBrowser } from "./browser.js";
import { startCharts } from "./charts.js";
import { startClassTable } from "./class-table.js";
import { startClassThresholds } from "./class-thresholds.js";
import { startCommand } from "./command.js";
import { startCosts } from "./costs.js";
import { data } from "./data.js";
import { all, byId, ignoreStrayClicks } from "./dom.js";
import { startFilterFields } from "./filter-fields.js";
import { startHistory } from "./judging.js";
import { startLinks } from "./links.js";
import { startMapViewer } from "./map-viewer.js";
import { startMatrix } from "./matrix.js";
import { startReview } from "./review.js";
import { startSlider } from "./slider.js";
import { startSummary } from "./summary.js";
import { downloadCopies } from "./table-file.js";
import { startTiles } from "./tiles.js";
import { startViewer } from "./viewer.js";

if (data.slider && data.summary) {
  startSlider(data.slider);
  startSummary(data.summary, data.slider);
  startTiles(data.summary);
  startCharts(data.slider);
  startCosts(data.slider);
}
if (data.command) startCommand(data.command);
if (data.matrix) startMatrix(data.matrix);
if (data.classTable && document.getElementById("classes")) startClassTable(data.classTable);
if (data.classThresholds) startClassThresholds(data.classThresholds);
if (data.list) {
  startViewer();
  startFilterFields(data.list);
  startBrowser(data.list);
  startLinks(data.list);
}
if (data.review) {
  startReview(data.review);
  startHistory();
}
if (data.copies) byId("download-copies").onclick = () => downloadCopies(data.copies ?? []);
if (document.getElementById("map-viewer")) startMapViewer();
startAddress();
ignoreStrayClicks();

addEventListener("beforeprint", () => {
  for (const details of all("details")) details.setAttribute("open", "");
});
document.body.classList.add("ready");
