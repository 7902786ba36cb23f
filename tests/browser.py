import shutil
from contextlib import contextmanager

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@contextmanager
def tab(browser, file, width=1280, **options):
    """A report in a new tab. On leaving, it must have logged nothing and requested only itself."""
    with browser.new_page(viewport={"width": width, "height": 800}, **options) as page:
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.goto(file.as_uri())
        yield page
    assert requests == [file.as_uri()], "requested"
    assert complaints == [], "logged"


@contextmanager
def opened(file, width=1280, **options):
    with chromium() as browser, tab(browser, file, width, **options) as page:
        yield page
