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
FOCUS = """() => {
    const element = document.activeElement, { outlineStyle, clipPath } = getComputedStyle(element);
    const isShown = outlineStyle !== "none" && clipPath === "none";
    if (element !== document.body) return [[...document.all].indexOf(element), isShown, element.localName];
}"""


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
                note("keyboard", _keyboard_faults(page))
            for folds, width, theme in product(("closed", "open"), (1280, 390), ("light", "dark")):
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


def _keyboard_faults(page):
    """Press Tab until the focus leaves the page. It must show at each stop, and never come back to one."""
    stops = set()
    while True:
        page.keyboard.press("Tab")
        if not (focus := page.evaluate(FOCUS)):
            return
        stop, is_shown, tag = focus
        if stop in stops:
            yield "trap: Tab does not leave the page"
            return
        if not is_shown:
            yield f"focus: {tag} has no visible outline"
        stops.add(stop)
