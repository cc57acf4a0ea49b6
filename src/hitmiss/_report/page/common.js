// The scripts of a page are joined into one module, this one first. Users' text only ever becomes text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const UNKNOWN = "–";

const byId = (id) => document.getElementById(id);
const whole = (number) => number.toLocaleString("en-US");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}

// The state is a stop of the slider, or data.last for the evaluation as it stands.
let state = data.last;
const followers = [];

function follow(update) {
  followers.push(update);
}

function setState(next) {
  state = next;
  for (const update of followers) update();
}

// A series is [state, value, state, value, ...], and holds nothing for the states before its first.
function valueOf(series) {
  let place = series.length - 2;
  while (place >= 0 && series[place] > state) place -= 2;
  return series[place + 1];
}

function classFigure(label, name) {
  return data.classes.rows[name][valueOf(data.classes.series[label])] ?? UNKNOWN;
}

// Classes whose name holds the query: an exact match first, then those with the most errors.
function classesMatching(query) {
  const { names, worstFirst } = data.classes;
  const wanted = query.trim().toLowerCase();
  const found = worstFirst.filter((label) => names[label].toLowerCase().includes(wanted));
  const isExact = (label) => names[label].toLowerCase() === wanted;
  return found.sort((a, b) => isExact(b) - isExact(a));
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
