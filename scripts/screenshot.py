"""Remakes the README's image: the demo's advice, with a probe's images before and after. Needs chromium on the PATH."""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

IMAGE = Path(__file__).parent.parent / "docs" / "report.webp"

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder, "demo.html")
    subprocess.run([sys.executable, "-m", "hitmiss", "demo", "--report", report], check=True, capture_output=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1200, "height": 1200}, device_scale_factor=1.4)
    page.goto(report.as_uri())
    page.wait_for_selector("#advice image")
    page.add_style_tag(content="header, #advice li:nth-child(n + 3) { display: none !important; }")
    shot = page.locator("#advice").screenshot()
Image.open(io.BytesIO(shot)).save(IMAGE, quality=85, method=6)
print(f"Wrote {IMAGE}")
