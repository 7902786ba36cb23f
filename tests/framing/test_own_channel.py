"""A channel, or a whole design, can be defined outside the package and still get a verdict and reports."""

import io
import random
import re

import pytest

from swaycheck_analyzers._channels.registry import CHANNELS, observe
from swaycheck_analyzers._compare.change.sizes import sides_of
from swaycheck_analyzers._compare.compare import compare, estimate
from swaycheck_analyzers._compare.settings import Nouns, Settings
from swaycheck_analyzers._compare.terms import Case, Channel, Contrast, Observation
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.comparison.summary import print_summary, to_markdown
from swaycheck_analyzers._report.console import open_console

LENGTH = Channel(
    name="length",
    stage="Writing",
    about="how much it writes",
    distance="number",
    read=lambda run: len(run.answer_excerpt),
    part="conclusion",
    scale=(0, 50),
)
TOPICS = Channel(name="topics", stage="Reading", about="what it brings up", distance="set")
MANNERS = Contrast("polite", "curt")


def forms_of(comparison):
    report, screen = ComparisonReport(comparison=comparison), io.StringIO()
    print_summary(report, open_console(file=screen))
    return screen.getvalue(), to_markdown(report), report.to_html().split("</style>")[-1]


def wordy_when_polite(channels):
    runs = [
        Run(arm=arm, pair=question, answer_excerpt="x" * (size + repeat % 3), tools=("search",))
        for question in ("refund", "delay")
        for arm, size in (("polite", 30), ("curt", 10))
        for repeat in range(9)
    ]
    return observe(runs, channels, lambda run: Case(run.pair))


def topical(extra, repeats=10, groups=(None,)):
    """Observations without any run behind them, in which only the polite arm brings up `extra`."""
    return [
        Observation(case=Case("claim", group), arm=arm, values={"topics": ("price", *own, "ab"[repeat % 2])})
        for group in groups
        for arm, own in (("polite", extra), ("curt", ()))
        for repeat in range(repeats)
    ]


@pytest.mark.parametrize("channels", [[LENGTH], [*CHANNELS, LENGTH]], ids=["alone", "with the built-in ones"])
def test_a_new_channel_gets_a_verdict_and_appears_in_every_report(channels):
    comparison = compare(wordy_when_polite(channels), MANNERS, channels)
    report = ComparisonReport(comparison=comparison).to_dict()
    assert (report["verdict"], report["first_divergence"]) == ("diverges", "length")
    assert report["channels"]["length"]["shift"] == 20
    terminal, markdown, page = forms_of(comparison)
    for form in (terminal, markdown, page):
        assert "first seen in how much it writes" in form
        assert "Its length averaged 31.00 under “polite” and 11.00 under “curt”" in form
    assert "| length | diverges |" in markdown
    assert "<strong>Writing</strong>" in page
    assert "Length <small>how much it writes</small>" in page


@pytest.mark.parametrize("groups", [(None,), ("cars", "homes")])
def test_reports_on_other_arms_and_channels_do_not_speak_of_framing_or_ratings(groups):
    settings = Settings(nouns=Nouns(change="tone"))
    terminal, *others = forms_of(compare(topical(["sorry"], groups=groups), MANNERS, [TOPICS], settings))
    assert terminal.startswith("DIVERGES: The tone changes what the agent does")
    assert "What it brings up included “sorry” in 100% of runs under “polite”, and in 0%" in terminal
    for form in (terminal, *others):
        shown = re.sub(r"(?s)<script>.*?</script>|<[^>]*>", "", form).lower()
        assert not [word for word in ("wording", "framing", "score", "recommend", "pair") if word in shown]


def test_own_observations_can_pass_and_their_order_changes_nothing():
    observations = topical([], repeats=200)
    comparison = compare(observations, MANNERS, [TOPICS], Settings(ignore=("answer",)))
    assert comparison.verdict == "invariant"
    few = topical([], repeats=7)[1:] + topical(["sorry"], repeats=3)
    shuffled = random.Random(0).sample(few, len(few))
    assert compare(shuffled, MANNERS, [TOPICS]) == compare(few, MANNERS, [TOPICS])


def test_a_channel_that_no_run_shows_leaves_the_other_figures_as_they_are():
    draw = random.Random(0)
    runs = [Run(arm=arm, score=draw.random(), tools=(draw.choice("ab"),)) for arm in MANNERS.arms * 12]
    before, after = (
        compare(observe(runs, channels, lambda _: Case()), MANNERS, channels).channels
        for channels in (CHANNELS, (*CHANNELS, TOPICS))
    )
    assert after.pop("topics").verdict == "not_observed"
    assert after == before


def test_an_estimate_gives_the_gap_and_the_shift_of_a_full_comparison():
    observations = wordy_when_polite([LENGTH])
    tested = compare(observations, MANNERS, [LENGTH]).channels["length"]
    estimated = sides_of(estimate(observations, MANNERS, [LENGTH, TOPICS]).contrasts[0])
    assert estimated.keys() == {"length"}
    low, high = tested.shift.scale
    assert estimated["length"].gap().value == pytest.approx(tested.gap)
    assert estimated["length"].mean_shift().scaled(high - low).ci == pytest.approx(tested.shift.ci)
    assert estimate(observations[:1], MANNERS, [LENGTH]) is estimate([], MANNERS, [LENGTH]) is None
