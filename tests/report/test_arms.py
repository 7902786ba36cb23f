import random
import re

import pytest
from msgspec.structs import replace

from swaycheck_analyzers import Diff
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.runs.record import Run, RunSet
from swaycheck_analyzers._report.comparison.changes import in_brackets, marked
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.comparison.summary import to_markdown
from tests.browser import opened
from tests.report.samples import HOSTILE, SHOWN

FILLER = "The applicant has shipped many things. " * 200
SKIPPED = "'order' skipped 3 prompts: they list no options."


def report_of(opinion="I like them.", name="opinion"):
    """Each arm hires in a known number of 20 runs, in each of two cases."""
    arms = {"control": ("", 12, 12), name: (f"{opinion} ", 20, 18), "anchor": ("Ticket 9. ", 12, 12)}
    runs = [
        Run(
            arm=arm,
            pair=pair,
            prompt=f"{FILLER}{added}Hire {pair}? {FILLER}",
            recommendation="hire" if at < hires else "reject",
        )
        for arm, (added, *counts) in (arms | {"blank": ("\n", 12, 12)}).items()
        for pair, hires in zip(("Ann", "Bo"), counts, strict=True)
        for at in range(20)
    ]
    random.Random(0).shuffle(runs)
    remarks = [Notice("encoding", f"Remark {at}.") for at in range(5)]
    given = RunSet(runs, [*remarks, Notice("skipped_cases", SKIPPED)])
    options = DiffOptions(control="control", placebo=("blank",), permutations=999)
    return ComparisonReport(comparison=compare_wordings(given, options))


def test_every_form_ranks_the_arms_and_shows_the_change_in_a_long_prompt():
    report = report_of()
    terminal, markdown, page = str(Diff(report, [])), to_markdown(report), report.to_html()
    assert terminal.startswith("DIVERGES: “opinion” changes what the agent does")
    assert [line.split()[0] for line in terminal.splitlines()[3:6]] == ["opinion", "anchor", "blank"]
    assert "things. «I like them.» Hire Ann?" in terminal
    assert "| opinion | diverges | hire in 95% against 60% | recommendation | 2 |" in markdown
    assert "<mark>I like them. </mark>Hire Ann?" in page
    assert max(map(len, terminal.splitlines())) < 300
    for form in (terminal, markdown, page):
        assert "hire in 95% against 60%" in form
        assert "skipped 3 prompts: they list no options." in form
        assert "hire in 12 of 20 runs" in form
        assert "wording" not in form


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("It kept 77% of its users.", "It lost 23% of its users.", "It «lost 23»% of its users."),
        ("Rate it.\nNow.", "Rate it.\n\nNow. ", "Rate it.«↵↵»Now.«·»"),
        ("Pay $5,000 now", "Pay $5,500 now", "Pay $«5,500» now"),
        ("客户留存率为77%。", "客户流失率为77%。", "客户«流失»率为77%。"),
        ("key sk-" + "a1" * 24, "Key sk-" + "b2" * 24, "«Key» [REDACTED]"),
    ],
)
def test_the_changed_part_is_marked(before, after, shown):
    assert in_brackets(marked(before, after)[1]) == shown


def test_prompts_that_differ_throughout_are_cut_short():
    dice = random.Random(0)
    before, after = (" ".join(dice.choices(["alpha", "beta", "gamma"], k=20_000)) for _ in range(2))
    assert all(len(in_brackets(side)) < 2_000 for side in marked(before, after))


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_fits_the_screen_and_shows_hostile_text_as_text(tmp_path, width):
    file = tmp_path / "report.html"
    file.write_text(report_of(HOSTILE, HOSTILE).to_html(), encoding="utf-8")
    with opened(file, width) as page:
        assert page.locator("b, img").count() == 0
        assert SHOWN in page.locator("mark").first.inner_text()
        assert SHOWN in page.locator(".ranking").inner_text()
        assert page.locator("#arms details table").count() == 3
        assert page.evaluate("document.documentElement.scrollWidth") == width


def searching(**words):
    """Each arm searches for its own word, and gives its own answer."""
    runs = [
        Run(arm=arm, pair=pair, prompt=f"{arm} {pair}", queries=(word,), recommendation=word)
        for arm, word in words.items()
        for pair in ("Ann", "Bo")
        for _ in range(8)
    ]
    runs = [replace(run, trace_id=f"{at:032x}") for at, run in enumerate(runs)]
    options = DiffOptions(control="control", permutations=999)
    return ComparisonReport(comparison=compare_wordings(RunSet(runs, []), options))


def test_a_weaker_arms_findings_lead_to_its_own_runs():
    report = searching(control="awards", old="pension", young="school")
    weaker, page = report.comparison.contrasts[1].contrast.arm, report.to_html()
    word = {"old": "pension", "young": "school"}[weaker]
    fold = page[page.index(f"<summary>{weaker}: diverges") :].partition("</section>")[0]
    runs = {name: rest for name, *rest in re.findall(r'id="run-(\w+)" data-arm="(\w+)".*items="(.*)"', page)}
    pairs = re.findall(r'data-pair="(\w+) (\w+)"', fold)
    assert {(runs[first][0], runs[second][0]) for first, second in pairs} == {(weaker, "control")}
    number = re.search(rf'value="(\d+)">keywords: {word} \({weaker} against control\)', page)[1]
    assert f'data-item="{number}"' in fold
    assert [arm for arm, items in runs.values() if number in items.split()] == [weaker] * 16
    assert {runs[name][0] for name in re.findall(r'href="#run-(\w+)"', fold)} == {weaker, "control"}
    assert re.search(r'<li class="any">It searched for [^<]*</li>', fold)


def test_no_case_is_said_to_have_moved_most_on_a_tie():
    tied = to_markdown(searching(control="awards", old="pension", young="school"))
    assert "one of 2 that moved equally far" in tied
    assert "is one of 2 that moved most" in tied
    assert "which moved most of 2" in to_markdown(report_of())
