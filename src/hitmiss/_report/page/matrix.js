// The confusion matrix, which says in words whatever is pointed at.

const MOST_MATCHES = 4;
const DARK_SHADE = 0.7;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function startMatrix({ shown, cells, whole: isWhole, none: noneName, positive, boxes }) {
  const { names, plurals } = data.classes;
  const NONE = names.length;
  const table = byId("matrix");
  const nameOf = (label) => names[label] ?? noneName;
  const amountOf = (text) => Number(text.replaceAll(",", "")) || 0;

  // A spot is a button with a `truth` and a `pred`. A row's recall has no `pred`, and a column's precision no `truth`.
  let spots = [];
  let pointed = null;
  let opened = null;

  function countAt(truth, pred) {
    if (truth === pred) return classFigure(truth, "tp");
    const series = cells[`${truth},${pred}`];
    return series ? (valueOf(series) ?? UNKNOWN) : isWhole ? "0" : UNKNOWN;
  }

  function sentenceFor({ truth, pred }) {
    if (pred === undefined) {
      const [found, all, recall] = ["tp", "support", "recall"].map((name) => classFigure(truth, name));
      return `Recall of ${names[truth]}: ${found} found ÷ ${all} ${plurals[truth]} in this row = ${recall}.`;
    }
    if (truth === undefined) {
      const [right, all, precision] = ["tp", "predicted", "precision"].map((name) => classFigure(pred, name));
      return `Precision of ${names[pred]}: ${right} right ÷ ${all} called ${names[pred]} in this column = ${precision}.`;
    }
    const count = countAt(truth, pred);
    const were = count === "1" ? "was" : "were";
    if (count === UNKNOWN) return "This cell is not in the file for this threshold.";
    if (truth === NONE) return `${count} of the boxes called ${names[pred]} matched no object.`;
    const subject = `${count} of ${classFigure(truth, "support")} ${plurals[truth]}`;
    if (pred === NONE) return `${subject} ${boxes ? `${were} not found` : "got no answer"}.`;
    return `${subject} ${were} ${truth === pred ? "rightly " : ""}called ${names[pred]}.`;
  }

  function explain() {
    const hint = `Point at a cell, a row or a column to read it.${data.gallery ? " Click a cell to see its items." : ""}`;
    byId("explainer").textContent = pointed ? sentenceFor(pointed) : hint;
    const line = pointed && ["truth", "pred"].find((side, place) => pointed[place ? "truth" : "pred"] === undefined);
    for (const spot of spots) spot.button.classList.toggle("faded", Boolean(line) && spot[line] !== pointed[line]);
  }

  function listItems() {
    for (const spot of spots) spot.button.classList.toggle("opened", spot === opened);
    if (!opened) return byId("cell-items").replaceChildren();
    const { truth, pred } = opened;
    const group = data.gallery.cells[`${truth},${pred}`];
    const moved = state !== data.last;
    const where = moved && element("span", { className: "aside" }, ` at ${data.slider.standing}, not at the slider's`);
    const absent = moved || countAt(truth, pred) !== "0" ? "This file lists no items for this cell." : "This cell is empty.";
    const content = group?.size ? sampleOf(group) : [element("p", { className: "aside" }, absent)];
    byId("cell-items").replaceChildren(element("h4", {}, `${nameOf(truth)} → ${nameOf(pred)}`, where), ...content);
  }

  function paint({ button, truth, pred, figure }) {
    if (figure) return (button.textContent = classFigure(truth ?? pred, figure));
    if (truth === undefined || pred === undefined) return;
    const text = (button.textContent = countAt(truth, pred));
    const total = truth === NONE ? classFigure(pred, "predicted") : classFigure(truth, "support");
    const shade = Math.min(Math.sqrt(amountOf(text) / amountOf(total)) || 0, 1);
    button.style.setProperty("--shade", `${100 * shade * (shade > DARK_SHADE ? 1 : DARK_SHADE)}%`);
    button.classList.toggle("dark", shade > DARK_SHADE);
    button.classList.toggle("zero", text === "0");
  }

  function update() {
    spots.forEach(paint);
    byId("matrix-gaps").hidden = !spots.some(({ button }) => button.textContent === UNKNOWN);
    explain();
    listItems();
  }

  function spotAt(tag, place, text) {
    const { truth, pred } = place;
    const isCell = truth !== undefined && pred !== undefined;
    const className = isCell ? (truth === pred ? "hit" : "error") : place.figure ? "figure" : "name";
    const spot = { ...place, button: element("button", { type: "button", className, tabIndex: -1, title: text ?? "" }, text) };
    Object.assign(spot.button.dataset, place);
    if (isCell && positive !== null) spot.button.dataset.outcome = (truth === pred ? "T" : "F") + (pred === positive ? "P" : "N");
    spot.button.onpointerenter = spot.button.onfocus = () => {
      pointed = spot;
      explain();
    };
    spot.button.onclick = () => {
      [pointed, opened] = [spot, isCell && data.gallery && opened !== spot ? spot : null];
      update();
    };
    spots.push(spot);
    return element(tag, tag === "th" ? { scope: truth === undefined ? "col" : "row" } : {}, spot.button);
  }

  function build(labels) {
    [spots, pointed, opened] = [[], null, null];
    const columns = noneName ? [...labels, NONE] : labels;
    const plain = (text, className = "aside") => element("th", { className }, element("span", {}, text));
    const heading = (side, label) => (label === NONE ? plain(noneName, "name") : spotAt("th", { [side]: label }, names[label]));
    const ratio = (side, label, figure) => (label === NONE ? element("td") : spotAt("td", { [side]: label, figure }));
    const cell = (truth, pred) => (truth === NONE && pred === NONE ? element("td") : spotAt("td", { truth, pred }));
    const head = element("tr", {}, plain("truth ↓ predicted →"), ...columns.map((x) => heading("pred", x)), plain("recall"));
    const body = (boxes ? columns : labels).map((truth) =>
      element("tr", {}, heading("truth", truth), ...columns.map((x) => cell(truth, x)), ratio("truth", truth, "recall")),
    );
    const foot = element("tr", {}, plain("precision"), ...columns.map((x) => ratio("pred", x, "precision")));
    table.replaceChildren(element("thead", {}, head), element("tbody", {}, ...body, foot));
    table.classList.toggle("crowded", labels.length > 7);
    table.hidden = !labels.length;
    if (spots.length) spots[0].button.tabIndex = 0;
    update();
  }

  // The matches, then the classes that they are confused with: the cells come largest first.
  function search(query) {
    const matches = query.trim() ? classesMatching(query) : null;
    const leading = matches?.slice(0, MOST_MATCHES) ?? [];
    const pairs = matches ? Object.keys(cells).map((key) => key.split(",").map(Number)) : [];
    const involved = pairs.filter((pair) => pair.some((label) => leading.includes(label))).flat();
    const labels = [...new Set([...leading, ...involved])].filter((label) => label !== NONE);
    const which = matches
      ? `${leading.length} of ${whole(matches.length)} matches, and the classes confused with them.`
      : `The ${shown.length} most confused of ${whole(NONE)} classes.`;
    byId("matrix-scope").textContent = `${which} Recall and precision count every class.`;
    build(matches ? labels.slice(0, shown.length) : shown);
  }

  // The matrix is one stop for the Tab key, and the arrows move within it.
  table.onkeydown = (event) => {
    const [from, step] = [event.target.closest("td, th"), ARROWS[event.key]];
    const to = step && table.rows[from.parentElement.rowIndex + step[0]]?.cells[from.cellIndex + step[1]];
    const button = to?.querySelector("button");
    if (!button) return;
    event.preventDefault();
    for (const spot of spots) spot.button.tabIndex = spot.button === button ? 0 : -1;
    button.focus();
  };
  table.onpointerleave = ({ pointerType }) => {
    if (pointerType === "touch") return;
    pointed = opened;
    explain();
  };

  const field = byId("matrix-search");
  if (field) (field.oninput = () => search(field.value))();
  else build(shown);
  follow(update);
}

if (data.matrix) startMatrix(data.matrix);
