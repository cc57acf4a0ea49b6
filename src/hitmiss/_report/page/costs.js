// The one thing that the page works out by itself: the cost at each stop, and the least of them.

const TIE = 1e-12;
const OFF_THE_CHART = 2;

const markIn = (chart, name) => document.querySelector(`#chart-${chart} .${name}_marks > :is(path, line)`);

// From shares of a chart's axes to its pixels.
const pixelsAt = (across, up) => [data.plot.width * across, data.plot.height * (1 - up)];

function acrossAt(stop) {
  const { thresholds, span } = data.slider;
  return Math.min(Math.max((thresholds[stop] - span[0]) / (span[1] - span[0]), 0), 1);
}

function moveMark(mark, pixels) {
  mark?.setAttribute("visibility", pixels ? "visible" : "hidden");
  if (pixels) mark?.setAttribute("transform", `translate(${pixels})`);
}

function amount(value) {
  return value.toLocaleString("en-US", value >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

// By state; or null while the fields make no sense.
function costsNow({ errors, rates }) {
  const [alarm, miss, percent] = ["cost-fp", "cost-fn", "prevalence"].map((id) => byId(id)?.valueAsNumber ?? NaN);
  if (!byId("costs").checkValidity() || alarm + miss === 0 || percent === 0 || percent === 100) return null;
  const [[fp, fn], fpShare, fnShare] = Number.isNaN(percent) ? [errors, 1, 1] : [rates, 1 - percent / 100, percent / 100];
  return fp.map((_, place) => alarm * fpShare * fp[place] + miss * fnShare * fn[place]);
}

function drawCosts(costs, best) {
  const labels = document.querySelectorAll("#chart-cost .role-axis-label");
  const ticks = [...labels[labels.length - 1].children];
  const steps = ticks.length - 1;
  const highest = Math.max(...costs);
  const top = Math.min(steps * costs[best] || Infinity, highest) || steps;
  const pointAt = (stop) => pixelsAt(acrossAt(stop), Math.min(costs[stop] / top, OFF_THE_CHART));
  const stairs = costs.map((_, stop) => pointAt(stop)).map(([x, y], stop) => (stop ? `H${x}V${y}` : `M${x},${y}`));
  markIn("cost", "cost").setAttribute("d", stairs.join(""));
  moveMark(markIn("cost", "cheapest"), pointAt(best));
  ticks.forEach((tick, place) => (tick.textContent = amount((top * place) / steps)));
  document.querySelector("#chart-cost .aside").textContent = "At the costs entered below. The dot is the cheapest.";
}

function startCosts(slider) {
  let costs = null;
  let best = null;

  function sayCostHere() {
    const where = state === data.last ? slider.standing : `threshold ${slider.texts[state]}`;
    byId("cost-here").textContent = costs ? `At ${where}, the errors cost ${amount(costs[state])}.` : "";
  }

  function update() {
    costs = costsNow(slider);
    byId("go").disabled = !costs;
    sayCostHere();
    if (!costs) {
      const rule = `Give two costs of 0 or more, not both 0${slider.rates ? ", and any share between 0 and 100" : ""}.`;
      return byId("cheapest").replaceChildren(rule);
    }
    const atStops = costs.slice(0, data.last);
    const least = Math.min(...atStops);
    best = atStops.findIndex((cost) => cost <= least * (1 + TIE)); // thresholds fall, so a tie goes to the highest
    const [threshold, cost] = [slider.texts[best], amount(costs[best])].map((text) => element("strong", {}, text));
    byId("cheapest").replaceChildren("The cheapest threshold is ", threshold, ", at a cost of ", cost, ".");
    drawCosts(atStops, best);
  }

  byId("costs").oninput = update;
  byId("costs").onsubmit = (event) => {
    event.preventDefault();
    goToStop(best);
  };
  follow(sayCostHere);
  return update;
}
