"""Remakes the README's image: the advice and the error browser of the demo's report. Needs chromium on the PATH."""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

IMAGE = Path(__file__).parent.parent / "docs" / "report.webp"

# Hides what lies between and around the two parts, and all but the first row of errors.
TWO_PARTS = """
header, main :is(section, .card):not(:has(#advice, #list), #advice), #list > :nth-child(n + 7), #pages, #list-remarks {
  display: none !important;
}
main :has(> #errors) > :not(#summary, #errors) { display: none !important; }
body { padding-block: 1rem !important; }
#errors, #errors h2 { margin-top: 1rem !important; }
"""

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder, "demo.html")
    subprocess.run([sys.executable, "-m", "hitmiss", "demo", "--report", report], check=True, capture_output=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1200, "height": 1200}, device_scale_factor=1.4)
    page.goto(report.as_uri())
    page.wait_for_selector("#advice image")
    page.select_option("#order", "item")  # mixes false positives and false negatives
    page.add_style_tag(content=TWO_PARTS)
    page.evaluate("scrollTo(0, 0)")
    first, last = page.locator("#advice").bounding_box(), page.locator("#errors").bounding_box()
    top, bottom = first["y"] - 12, last["y"] + last["height"] + 12
    shot = page.screenshot(clip={"x": 12, "y": top, "width": 1176, "height": bottom - top})
Image.open(io.BytesIO(shot)).save(IMAGE, quality=85, method=6)
print(f"Wrote {IMAGE}")
