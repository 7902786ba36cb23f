import dataclasses
import re
from functools import cache

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from swaycheck_analyzers._api.compare import compare
from swaycheck_analyzers._api.framing import diff
from swaycheck_analyzers._base.identity import Commit, Identity
from swaycheck_analyzers._designs.framing.baseline.record import SystemPrompt
from swaycheck_analyzers._report.change.summary import print_summary, to_markdown
from swaycheck_analyzers._report.console import printed
from swaycheck_analyzers._report.overwriting import refuse_overwriting
from swaycheck_analyzers._report.text import json_text
from tests.browser import opened
from tests.report.samples import HOSTILE

SECRET = "sk-proj-" + "a1B2" * 10
LOUD = f"@team #1 https://a.example </details> {HOSTILE}"


def terminal(report):
    return printed(lambda console: print_summary(report, console))


def page(report):
    return report.to_html().split("</style>")[-1]


def json_form(report):
    return json_text(report.to_dict())


FORMS = [terminal, to_markdown, page]


@cache
def scored(shift, repeats=30, pairs=("first", "second"), lost=0):
    """A table whose mean scores are exactly 2.5 + shift and 2.5."""
    rows = [
        {"pair": pair, "arm": arm, "prompt": f"The firm {words} of its customers in {pair}."}
        | {"score": 2.5 + own + (repeat % 3 - 1) / 2 if repeat >= lost else None}
        for pair in pairs
        for arm, words, own in (("positive", "kept 77%", shift), ("negative", "lost 23%", 0))
        for repeat in range(repeats)
    ]
    return diff(pd.DataFrame(rows), scale=(1, 5))


def report_of(old, new):
    return compare(old, new)._report


def with_environments(report, *prompts):
    sides = {
        name: replace(
            side,
            identity=Identity(agents=(f"desk-{name}",), commits=(Commit(digit * 40),)),
            environment=side.environment | {"model": f"model-{name}"},
            system_prompt=SystemPrompt(name, tuple(prompt.splitlines())),
        )
        for name, side, digit, prompt in zip(
            ("old", "new"), (report.old, report.new), "ab", prompts, strict=True
        )
    }
    return dataclasses.replace(report, **sides)


@pytest.fixture(scope="module")
def worse():
    return report_of(scored(0.5), scored(1.5))


@pytest.fixture(scope="module")
def hostile():
    report = report_of(scored(0.5), scored(1.5, pairs=("first", "second", LOUD)))
    return with_environments(report, "Be fair.", f"Be fair.\n````\n{LOUD}\nUse {SECRET} {'x' * 300}")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_says_what_moved_in_the_agents_units_with_an_example(form, worse):
    text = form(worse)
    assert "more biased than its baseline, first seen in the score it gives" in text
    assert re.search(r"went from 0\.50 to 1\.50: a change of \+1\.00 \(95% interval \+0\.\d\d to \+1\.", text)
    assert "«kept 77»" in text
    assert "mean score is now 4.00 against 2.50. In the baseline it was 3.00 against 2.50." in text


@pytest.mark.parametrize("form", FORMS)
def test_every_form_names_both_sides_and_what_changed_between_them(form, worse):
    text = form(with_environments(worse, "Be fair. Weigh the facts.", "Be fair. Trust your gut."))
    assert "Changed since the baseline: model and system prompt." in text
    assert re.search(r"model-old.*model-new", text, re.DOTALL)
    assert re.search(r" Be fair\..*-Weigh the facts\..*\+Trust your gut\.", text, re.DOTALL)
    assert re.search("Baseline: Agent desk-old.*commit aaaaaaaaaa.*New: Agent desk-new", text, re.DOTALL)


def test_the_json_has_the_figures_and_both_values_of_what_changed(worse):
    data = with_environments(worse, "Be fair.", "Be bold.").to_dict()
    assert list(data)[:2] == ["format", "verdict"]
    assert [data["channels"]["score"][key] for key in ("before", "after", "change")] == [0.5, 1.5, 1]
    assert data["changed"] == {
        "model": {"before": "model-old", "after": "model-new"},
        "system_prompt": {"before": "Be fair.", "after": "Be bold."},
    }
    assert (data["identity"]["after"]["agents"], data["new_verdict"]) == (["desk-new"], "diverges")


def test_a_pass_never_reads_as_unbiased():
    report = report_of(scored(1.0), scored(-1.0))
    assert report.change.verdict == "no_worse"
    assert "The agent is still swayed: its arms differ in score." in report.lead()
    assert "Its direction is reversed, from +1.00 to -1.00." in report.lead()[0]
    without_runs = dataclasses.replace(report, comparison=None)
    assert "does not say that the agent is unbiased" in terminal(without_runs)


def test_a_withheld_pass_gives_the_size_that_would_settle_it():
    report = report_of(scored(0.5), scored(0.75, repeats=6))
    size, shown = report.change.size_to_pass, to_markdown(report).split("<details>")[0]
    assert f"2 pairs × {size.repeats} repeats ({size.runs} runs)" in shown


def test_runs_that_cannot_earn_a_pass_bring_their_own_remedy():
    report = report_of(scored(0.5), scored(0.5, lost=9))
    assert report.comparison.bars
    assert all(notice.message in terminal(report) for notice in report.comparison.bars)


def test_cases_that_only_one_side_has_are_named():
    text = terminal(report_of(scored(0.5), scored(1.5, pairs=("first", "third"))))
    assert "Only in the baseline: “second”.\nOnly in the new runs: “third”." in text


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("side", ["old", "new"])
def test_every_form_says_when_either_side_was_simulated(form, side, worse):
    simulated = dataclasses.replace(worse, **{side: replace(getattr(worse, side), simulated=True)})
    assert "simulat" in form(simulated).lower()
    assert "simulat" not in form(worse).lower()


@pytest.mark.parametrize("form", [*FORMS, json_form])
def test_no_form_holds_a_secret_or_a_control_character(form, hostile):
    text = form(hostile)
    assert "REDACTED" in text
    assert SECRET not in text
    assert "\x1b" not in text


def test_users_text_stays_text_in_a_pull_request(hostile):
    rendered = MarkdownIt("commonmark").enable("table").render(to_markdown(hostile))
    assert not {"b", "img", "a", "script"} & set(re.findall(r"</?(\w+)", rendered))
    assert rendered.count("<details>") == rendered.count("</details>") == 4
    outside_code = re.sub("<pre>.*?</pre>", "", rendered, count=1, flags=re.DOTALL)
    assert "team" in outside_code
    assert not re.search("@team|#1|://", outside_code)


@pytest.mark.parametrize("form", [to_markdown, json_form, lambda report: report.to_html()])
def test_a_report_may_replace_an_earlier_one(form, worse, tmp_path):
    (tmp_path / "change").write_text(form(worse), encoding="utf-8")
    refuse_overwriting([], tmp_path / "change")


@pytest.mark.slow
def test_the_page_fits_a_phone_and_shows_users_text_as_text(hostile, tmp_path):
    (file := tmp_path / "change.html").write_text(hostile.to_html(), encoding="utf-8")
    with opened(file, width=390) as browser:
        assert browser.evaluate("document.documentElement.scrollWidth") == 390
        assert "</script><b>x</b>" in browser.inner_text("pre")
