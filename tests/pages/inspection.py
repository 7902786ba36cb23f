"""Finds what a reader could not read in a page: on screens, by keyboard and on A4.

Set SWAYCHECK_PICTURES to a folder to keep each page, its screenshots and its PDFs.
"""

import os
import shutil
from contextlib import closing
from itertools import product
from pathlib import Path

import pypdfium2

from tests.browser import tab

FIND_FAULTS = Path(__file__).with_name("faults.js").read_text(encoding="utf-8")
A4_WIDTH = 680  # in pixels, between the margins
SET_FOLDS = "open => document.querySelectorAll('details').forEach(fold => fold.open = open)"
# Pressing Tab through a page would repaint it hundreds of times, so this visits the stops and sends the key.
VISIT_STOPS = """() => [...document.all].filter((one) => one.tabIndex >= 0).flatMap((stop) => {
    stop.focus({ preventScroll: true });
    if (document.activeElement !== stop) return [];
    const { outlineStyle, clipPath } = getComputedStyle(stop);
    const key = new KeyboardEvent("keydown", { key: "Tab", code: "Tab", bubbles: true, cancelable: true });
    const faults = { focus: outlineStyle === "none" || clipPath !== "none", trap: !stop.dispatchEvent(key) };
    stop.blur();
    return Object.keys(faults).filter((kind) => faults[kind]).map((kind) => `${kind}: ${stop.localName}`);
})"""
VIEWS = [
    ("closed", 1280, "light"),
    ("closed", 390, "dark"),
    *product(["open"], (390, 1280), ("light", "dark")),
]


def faults_of(browser, file, endings=()):
    """Return each fault with the first view that had it. `endings` are texts that must be readable."""
    found = {}
    pictures = os.environ.get("SWAYCHECK_PICTURES")
    if pictures:
        Path(pictures).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, pictures)

    def note(view, faults):
        for fault in faults:
            found.setdefault(fault, view)

    for scripts in ("script", "no-script"):
        with tab(browser, file, java_script_enabled=scripts == "script") as page:
            if scripts == "script":
                page.keyboard.press("Tab")
                note("keyboard", page.evaluate(VISIT_STOPS))
            for folds, width, theme in VIEWS:
                view = f"{scripts}-{folds}-{width}-{theme}"
                page.set_viewport_size({"width": width, "height": 800})
                page.emulate_media(color_scheme=theme)
                page.evaluate(SET_FOLDS, folds == "open")
                note(view, page.evaluate(FIND_FAULTS))
                if folds == "open":
                    note(view, _missing(endings, page.inner_text("body")))
                elif pictures and scripts == "script":
                    page.screenshot(path=f"{pictures}/{file.stem}-{width}-{theme}.png", full_page=True)

            page.evaluate(SET_FOLDS, False)
            page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
            page.emulate_media(media="print")  # from the dark theme
            note(f"{scripts}-print", page.evaluate(FIND_FAULTS))
            if page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark":
                note(f"{scripts}-print", ["dark: the paper is not white"])
            pdf = page.pdf(format="A4", path=pictures and f"{pictures}/{file.stem}-{scripts}.pdf")
            note(f"{scripts}-pdf", (f"{fault} in print" for fault in _missing(endings, _text_of(pdf))))
    return found


def _missing(endings, text):
    text = "".join(text.lower().split())
    return [f"unreachable: {ending}" for ending in endings if ending not in text]


def _text_of(pdf):
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        return "".join(sheet.get_textpage().get_text_bounded() for sheet in document)
