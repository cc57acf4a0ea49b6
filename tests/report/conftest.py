import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    if not (program := next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)):
        pytest.skip("the report's browser tests need chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a file, or the report of a result. The test fails if the page logs anything or asks for anything."""
    complaints, pages = [], []

    def open_page(result, context=None, **options):
        path = result
        if hasattr(result, "report"):
            result.report(path := tmp_path / f"report-{len(pages)}.html", **options)
        address = path.resolve().as_uri()
        pages.append(page := browser.new_page(offline=True, **context or {}))
        page.set_default_timeout(10_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happened: complaints.append(happened))
        page.on("request", lambda x: x.url.startswith((address, "data:")) or complaints.append(x.url))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not complaints
