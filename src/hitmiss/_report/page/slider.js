// The slider, and the figures and markers that follow it. Stops fall, and the slider rises to the right.

const DOTS = { pr: ["recall", "precision"], roc: ["fpr", "recall"] };

const mirrored = (place) => data.last - 1 - place;

function goToStop(stop) {
  const { home, exact, standing } = data.slider;
  setState(stop === home && exact && standing ? data.last : stop);
}

function startSlider({ texts, dots, home, exact, standing }) {
  const [slider, reset] = [byId("slider"), byId("reset")];
  const first = standing ? data.last : home;

  follow(() => {
    const stop = state === data.last ? home : state;
    const isStop = state !== data.last || exact;
    const text = isStop ? texts[stop] : standing.replace(/^threshold /, "");
    slider.value = mirrored(stop);
    slider.setAttribute("aria-valuetext", text);
    byId("threshold").textContent = text;
    byId("threshold").className = isStop ? "" : "wordy";
    reset.disabled = state === first;
    for (const tile of document.querySelectorAll("[data-figure]:not(button)")) {
      tile.textContent = data.figures[tile.dataset.figure][state];
    }
    for (const [chart, axes] of Object.entries(DOTS)) {
      const shares = axes.map((name) => dots[name][state]);
      moveMark(markIn(chart, "dot0"), shares.includes(null) ? null : pixelsAt(...shares));
    }
    for (const chart of ["thresholds", "cost"]) moveMark(markIn(chart, "cursor"), isStop && pixelsAt(acrossAt(stop), 1));
  });

  slider.oninput = () => goToStop(mirrored(slider.valueAsNumber));
  reset.onclick = () => setState(first);
  const updateCosts = startCosts(data.slider);
  setState(first);
  updateCosts();
}

if (data.slider) startSlider(data.slider);
