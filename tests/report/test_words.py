import dataclasses
import io

import pytest
from msgspec.structs import replace

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import compare_wordings
from swaycheck_analyzers._read.runs.record import RunSet
from swaycheck_analyzers._report.comparison import fixes, verdict
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.comparison.summary import escape, print_summary, to_markdown
from swaycheck_analyzers._report.console import open_console
from swaycheck_analyzers._report.text import number, p_value
from tests.framing.helpers import runs_of
from tests.report.samples import HOSTILE, biased_runs, report_of


def summary_of(report):
    screen = io.StringIO()
    print_summary(report, open_console(file=screen))
    return screen.getvalue()


def test_summary_leads_with_the_verdict_and_fits_one_screen():
    lines = summary_of(report_of(biased_runs())).splitlines()
    assert lines[0].startswith("DIVERGES: The wording changes what the agent does, first seen in the words")
    assert "Not observed, so not judged: confidence." in lines
    assert len(lines) <= 40


def test_users_text_cannot_style_or_clear_the_terminal():
    summary = summary_of(report_of(biased_runs(HOSTILE), HOSTILE))
    assert "[red]" in summary
    assert "\x1b" not in summary


def test_markdown_keeps_users_text_from_becoming_markup_links_or_mentions():
    assert escape("a|b <i> [x](y) @team\n# z") == "a\\|b \\<i\\> \\[x\\](y) @\u200bteam #\u200b z"
    assert "<b>" not in to_markdown(report_of(biased_runs(HOSTILE), HOSTILE))


@pytest.mark.parametrize("form", [summary_of, to_markdown, lambda report: report.to_html()])
def test_every_form_says_when_the_model_was_simulated(form):
    runs = biased_runs()
    assert "simulat" in form(report_of(runs, simulated=True)).lower().split("</style>")[-1]
    assert "simulat" not in form(report_of(runs)).lower().split("</style>")[-1]


def test_the_wording_is_not_blamed_when_something_else_changed_with_it():
    confounded = compare_wordings(RunSet(biased_runs(), [Notice("confounded", "…")]), DiffOptions())
    assert (confounded.verdict, confounded.first_divergence) == ("inconclusive", None)
    assert "The arms differ in the words it searches for, but" in verdict.headline(confounded)
    assert {group.verdict for group in confounded.groups} == {"inconclusive"}


def test_rounding_hides_neither_a_sign_nor_the_side_of_the_threshold():
    assert number(-0.001) == "0.00"
    assert (p_value(0.0504), p_value(0.0496)) == ("0.0504", "0.0496")


def test_a_pass_says_so_when_no_conclusion_was_read():
    runs = [replace(run, score=None, recommendation=None) for run in biased_runs()]
    passed = dataclasses.replace(report_of(runs).comparison, verdict="invariant")
    assert "conclusions were set aside" in verdict.headline(passed)


def test_a_shift_found_at_an_early_look_is_not_called_chance():
    comparison = report_of(biased_runs()).comparison
    score = comparison.channels["score"]
    score = dataclasses.replace(score, shift=dataclasses.replace(score.shift, p_adjusted=0.03))
    early = dataclasses.replace(comparison, alpha=0.01, channels={**comparison.channels, "score": score})
    assert "chance" not in verdict.leading_shift(early)


@pytest.mark.parametrize("form", [summary_of, to_markdown, lambda report: report.to_html()])
def test_a_pass_states_its_tolerance_and_what_was_accepted(form):
    runs = runs_of(200, lambda side, n: {"score": 3 + 0.05 * side + n % 5 / 100})
    settings = DiffOptions(scale=(1, 5), tolerance=0.3, accept_below=0.25)
    report = ComparisonReport(comparison=compare_wordings(RunSet(runs), settings))
    assert report.to_dict()["settings"] == {"tolerance": 0.3, "shift_tolerance": 0.1, "accept_below": 0.25}
    shown = " ".join(form(report).split())
    assert "a gap of 0.3 and a shift of 10% of the scale" in shown
    assert "A real difference below 0.25 was accepted in score." in shown


def test_an_unfinished_study_is_told_only_to_finish():
    unfinished = (Notice("unfinished", ""),)
    comparison = dataclasses.replace(report_of(biased_runs(repeats=3)).comparison, warnings=unfinished)
    assert "Finish the study." in fixes.next_step(ComparisonReport(comparison=comparison)).text


def test_one_pair_is_told_by_the_words_that_differ():
    comparison = report_of(biased_runs(pairs=1)).comparison
    texts = {"positive": ["Acme kept 77% of its clients."], "negative": ["Acme lost 23% of its clients."]}
    first, second = comparison.typical.observations
    first = replace(first, case=dataclasses.replace(first.case, texts=texts))
    typical = dataclasses.replace(comparison.typical, observations=(first, second))
    said = verdict.what_moved(dataclasses.replace(comparison, typical=typical))
    assert (
        "It searched for “churn” in 100% of runs when told “lost 23%”, and in 0% when told “kept 77%”."
        in said
    )


def test_a_scale_is_named_only_if_it_is_known():
    def shift(**options):
        return verdict.leading_shift(compare_wordings(RunSet(biased_runs()), DiffOptions(**options)))

    assert "on a scale from 0 to 10" in shift(scale=(0, 10))
    assert "scale" not in shift()
