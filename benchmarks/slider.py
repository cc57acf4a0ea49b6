"""How fast a report follows its slider: `slider.py FILE`. Prints the seconds from each move to the next paint."""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

SWEEP = """async () => {
  const slider = document.getElementById("slider"), times = [];
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  slider.scrollIntoView();
  for (let step = 0; step <= 50; step++) {
    await painted();
    const start = performance.now();
    slider.value = Math.round((step * slider.max) / 50);
    slider.dispatchEvent(new Event("input"));
    await painted();
    times.push((performance.now() - start) / 1000);
  }
  return times;
}"""

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.goto(Path(sys.argv[1]).resolve().as_uri())
    print(json.dumps(page.evaluate(SWEEP)))
