"""Whether a run's models were given its wording, judged from its recorded calls."""

import itertools
import json

import pytest
from msgspec.structs import replace

from swaycheck_analyzers._designs.framing.delivery_check import FramedFact, check_delivery
from swaycheck_analyzers._designs.framing.listed_pairs import (
    Wording,
    only_wordings,
    system_prompt_without,
    wordings_given,
)
from swaycheck_analyzers._read.runs.calls import Calls, GivenPassage, ModelCall
from swaycheck_analyzers._read.runs.record import Run

KEPT, LOST = "The café kept 77% of its guests.", "The café lost 23% of its guests."
FACTS = {"first": FramedFact(KEPT, LOST), "second": FramedFact(LOST, KEPT)}


def calls(*requests):
    models = [ModelCall(tuple(GivenPassage(*one, "unexplained") for one in sent), ()) for sent in requests]
    return Calls(tuple(models), (), (), "", 0)


def run(job, *texts):
    return Run(labels={"run": job}, calls=calls(*([("user", text)] for text in texts)))


def codes(*runs, succeeded=FACTS):
    return [notice.code for notice in check_delivery(runs, FACTS, succeeded=succeeded, by_prompt=True)[1]]


@pytest.mark.parametrize(
    "given", [KEPT, KEPT.upper(), json.dumps({"fact": f"Note:\n{KEPT}"}), json.dumps(json.dumps(KEPT))]
)
def test_a_reformatted_fact_counts_as_delivered(given):
    assert codes(run("first", "Plan your work.", given)) == []


@pytest.mark.parametrize("given", [LOST, KEPT.replace("77", "78"), KEPT.replace("kept", "had"), "kept 77%"])
def test_a_fact_without_its_number_frame_or_words_is_not_delivered(given):
    assert codes(run("first", given)) == ["framing_not_delivered"]


def test_a_run_without_recorded_input_is_unverified_unless_another_of_its_traces_shows_the_fact():
    assert codes(run("first")) == ["framing_unverified"]
    assert codes(run("first"), run("first", KEPT), run("first", "Sum up.")) == []


def test_failed_and_unplanned_runs_are_not_checked():
    assert codes(run("first", "Rate it."), run("first/probe", "Rate it."), succeeded={"first/probe"}) == []


def test_another_wording_is_carried_over_only_in_the_first_call():
    assert codes(run("first", KEPT), run("second", f"{KEPT} {LOST}")) == ["carried_over_fact"]
    assert codes(run("first", KEPT), run("second", LOST, KEPT)) == []


def test_cutting_calls_down_to_their_wordings_changes_no_match():
    wordings = (Wording("p", "positive", "kept 77%"), Wording("p", "negative", "lost 23%"))
    roles, texts = ("system", "user", "assistant"), ("", "Hello.", "It kept 77%.", "It lost 23%.")
    for one, two, three in itertools.product(itertools.product(roles, texts), repeat=3):
        whole = calls([one, two], [three])
        cut = only_wordings(wordings, whole, with_answer=False)
        given = wordings_given(wordings, whole)
        assert wordings_given(wordings, cut) == given
        if given:
            assert system_prompt_without(given[0], cut) == system_prompt_without(given[0], whole)


@pytest.mark.parametrize(("start", "expected"), [(1, []), (7, ["carried_over_fact"])])
def test_an_agent_that_has_the_other_wording_before_any_run_got_it_works_it_out(start, expected):
    facts = FACTS | {"third": FramedFact("Another fact.", "Its opposite.")}
    given = {"first": (f"{KEPT} {LOST}", start), "second": (LOST, 4), "third": ("Another fact.", 9)}
    runs = [replace(run(job, text), start_ns=at, end_ns=at + 1) for job, (text, at) in given.items()]
    assert [one.code for one in check_delivery(runs, facts, succeeded=facts, by_prompt=True)[1]] == expected
