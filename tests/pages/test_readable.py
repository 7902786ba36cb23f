"""Every kind of page can be read whole in Chromium, and each check of that can fail."""

import pytest

from swaycheck_analyzers._report.page import _environment, in_frame
from tests.browser import chromium, tab
from tests.pages.inspection import faults_of
from tests.pages.planted import HTML, PAGES, Texts

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as one:
        yield one


def saved(folder, html, name="page"):
    (file := folder / f"{name}.html").write_text(html, encoding="utf-8")
    return file


def page_with(main, **context):
    template = '{% extends "base.html" %}{% import "parts.html" as parts %}{% block main %}'
    return _environment().from_string(template + main + "{% endblock %}").render(**context)


@pytest.mark.parametrize("make", PAGES)
def test_long_foreign_and_html_laden_text_can_be_read_whole(browser, tmp_path, make):
    texts = Texts()
    file = saved(tmp_path, make(tmp_path, texts), make.__name__)
    faults = faults_of(browser, file, texts.endings)
    assert not faults, "\n".join(f"{view}  {fault}" for fault, view in faults.items())


BROKEN = """<!doctype html><link rel="icon" href="data:,">
<style>
  @media (prefers-color-scheme: dark) {
    :root { color-scheme: dark; background: #fff; color: #000; } #dim { color: #999; }
  }
  @media print { #screen { display: none; } }
</style>
<svg id="labels"><text y="20">查询上市公司年度</text><text x="60" y="22">Выручка</text></svg>
<p id="dim">Dim in the dark theme</p>
<p id="wide" style="width: 600px; text-align: right">Too wide for a phone</p>
<p id="cut" style="width: 50px; overflow: hidden; white-space: nowrap">Cut by its own box</p>
<div id="scrolls" style="overflow: auto"><p style="width: 900px; text-align: right">Lost on paper</p></div>
<details><summary>Fold</summary><p id="folded" style="width: 20px">Unbreakable</p></details>
<p id="screen">zqscreen</p> <p id="late" hidden>zqlate</p> <p hidden>zqnever</p>
<planted></planted> <a href="#nowhere" style="outline: none; color: #000">Link</a>
<button onkeydown="event.preventDefault()">Trap</button>
<script>late.hidden = false</script>
"""


def test_each_check_finds_its_fault_in_the_view_that_has_it(browser, tmp_path):
    faults = faults_of(browser, saved(tmp_path, BROKEN, "broken"), ["zqscreen", "zqlate", "zqnever"])
    assert {(*fault.split()[:2], view) for fault, view in faults.items()} == {
        ("focus:", "a", "keyboard"),
        ("trap:", "button", "keyboard"),
        ("overlap:", "#labels", "script-closed-1280-light"),
        ("clipped:", "#cut", "script-closed-1280-light"),
        ("injected:", "a", "script-closed-1280-light"),
        ("dead", "link:", "script-closed-1280-light"),
        ("contrast:", "#dim", "script-closed-390-dark"),
        ("overflow:", "#wide", "script-closed-390-dark"),
        ("overflow:", "the", "script-closed-390-dark"),
        ("overflow:", "#folded", "script-open-390-light"),
        ("unreachable:", "zqnever", "script-open-390-light"),
        ("clipped:", "#scrolls", "script-print"),
        ("overflow:", "#scrolls", "script-print"),
        ("dark:", "the", "script-print"),
        ("unreachable:", "zqnever", "script-pdf"),
        ("unreachable:", "zqscreen", "script-pdf"),
        ("unreachable:", "zqlate", "no-script-open-390-light"),
        ("unreachable:", "zqlate", "no-script-pdf"),
    }


def test_a_request_is_noticed(browser, tmp_path):
    (tmp_path / "more.css").touch()
    file = saved(tmp_path, '<link rel="stylesheet" href="more.css">')
    with pytest.raises(AssertionError, match="requested"), tab(browser, file):
        pass


def test_only_our_own_scripts_run(browser, tmp_path):
    file = saved(tmp_path, page_with("<script>document.title = 'ran'</script>"))
    with pytest.raises(AssertionError, match="logged"), tab(browser, file) as page:
        title, classes = page.title(), page.get_attribute("html", "class")
    assert (title, classes) == ("· swaycheck", "scripts-run")


def test_a_link_opens_its_fold_each_time_in_a_notebook_that_it_cannot_reach(browser, tmp_path):
    inner = page_with('<a href="#run">Go</a><details id="run"><summary>Run</summary>Evidence</details>')
    with tab(browser, saved(tmp_path, in_frame(inner))) as notebook:
        frame = notebook.frames[1]
        for _ in range(2):
            frame.get_by_text("Go").press("Enter")
            assert "Evidence" in frame.inner_text("main")
            frame.press("summary", "Enter")
            assert "Evidence" not in frame.inner_text("main")
        assert frame.evaluate("origin") == "null"


def test_a_long_text_opens_whole_and_a_secret_across_its_fold_stays_hidden(browser, tmp_path):
    text = f"{'word ' * 6}sk-proj-{'a1B2' * 10} {HTML * 3} end"
    html = page_with("{{ parts.long_text(text, 45) }}{{ said|with_code }}", text=text, said="Run `a <i>`.")
    assert "a1B2" not in html
    with tab(browser, saved(tmp_path, html), java_script_enabled=False) as page:
        assert "end" not in page.inner_text("details")
        page.press("summary", "Enter")
        assert page.inner_text("details").endswith(f"{HTML} end")
        assert page.inner_text("main code") == "a <i>"
