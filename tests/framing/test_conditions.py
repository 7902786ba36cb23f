"""The five conditions, and what each kind of mishap does to a verdict."""

import random
from typing import get_args

import pytest

from swaycheck_analyzers._base import notices
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.runs.record import Environment
from swaycheck_analyzers._report.comparison import verdict
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.comparison.summary import to_markdown
from tests.framing.helpers import codes, diff, runs_of, steady

KEPT, LOST = "Acme kept {}% of its customers.", "Acme lost {}% of its customers."


def failed(result):
    return {name: one["codes"] for name, one in result.to_dict()["conditions"].items() if not one["met"]}


def swayed(repeats=10, fields=lambda side, n: {}, **common):
    return runs_of(repeats, lambda side, n: {"score": 4.0 - 2 * side + n % 2} | fields(side, n), **common)


def test_each_code_has_one_place():
    kinds = ("Incomplete", "Uncontrolled", "Dependent", "Unseen", "Imprecise", "Remark")
    listed = [code for kind in kinds for code in get_args(getattr(notices, kind))]
    assert len(listed) == len(set(listed))


def test_a_pass_meets_all_five_and_a_small_study_only_lacks_precision():
    assert list(diff(steady()).to_dict()["conditions"].items()) == [
        (name, {"met": True, "codes": []})
        for name in ("complete", "controlled", "independent", "seen", "precise")
    ]
    assert failed(diff(steady(20))) == {"precise": []}


def test_every_report_shows_the_checklist_and_the_remedy():
    report = ComparisonReport(comparison=diff(steady(), [Notice("unfinished", "Resume it.")]))
    markdown, page = to_markdown(report), report.to_html()
    assert "- [ ] **complete**: Cases or runs are missing. Resume it. (unfinished)" in markdown
    assert markdown.count("- [x] ") == 4
    assert (page.count("</span>&nbsp;met<"), page.count("</span>&nbsp;not met<")) == (4, 1)
    assert "Resume it." in page


def test_a_difference_with_a_confound_is_no_finding_but_one_with_lost_runs_is():
    by_model = diff(swayed(fields=lambda side, n: {"environment": Environment(models=("ab"[side],))}))
    assert (by_model.verdict, by_model.differing) == ("inconclusive", ("score",))
    assert diff(swayed(fields=lambda side, n: {"agent": "ab"[n % 2]})).verdict == "inconclusive"
    assert diff(swayed(), [Notice("unfinished", "…")]).verdict == "diverges"


def test_a_pair_whose_answers_were_never_read_is_missed_however_small():
    runs = [run for pair in range(12) for run in steady(8, pair=str(pair))]
    runs += runs_of(8, lambda side, n: {"answer_excerpt": "Merece um em cinco."}, pair="Lisbon")
    assert failed(diff(runs)) == {"complete": ["pairs_left_out"]}


def test_copies_count_once_and_are_tolerated_where_enough_runs_remain():
    def cached(distinct):
        return lambda side, n: {"response_ids": (f"chatcmpl-{side}-{n % distinct:020}",)}

    result = diff(swayed(40, cached(2)))
    assert (result.verdict, result.runs["positive"].valid) == ("inconclusive", 2)
    assert failed(result)["independent"] == ["cached_repeats"]
    assert diff(swayed(40, cached(1))).verdict == "inconclusive"
    assert diff(swayed(40, cached(20))).verdict == "diverges"
    enough = diff(steady(100, cached(70)), planned={"positive": 100, "negative": 100})
    assert (enough.verdict, codes(enough)) == ("invariant", ["cached_repeats"])


def test_an_id_that_comes_with_different_replies_shows_no_cache():
    runs = swayed(fields=lambda side, n: {"response_ids": ("chatcmpl-constant-id",), "reply_hashes": (n,)})
    assert (diff(runs).verdict, codes(diff(runs))) == ("diverges", [])


def test_a_cached_opening_call_is_a_copy_only_if_it_goes_with_the_arm():
    def opening(by_arm):
        return lambda side, n: {"response_ids": (f"opening-reply-{side * by_arm}", f"final-reply-{side}-{n}")}

    assert diff(swayed(fields=opening(by_arm=False))).verdict == "diverges"
    assert diff(swayed(fields=opening(by_arm=True))).verdict == "inconclusive"


def test_runs_that_an_agents_own_cache_answered_are_copies():
    result = diff(swayed(20, lambda side, n: {"model_calls": int(n < 2), "answer_excerpt": str(n % 2)}))
    assert (result.verdict, result.runs["negative"].copies) == ("inconclusive", 18)


@pytest.mark.parametrize(
    ("pairs", "levels", "labels", "against"),
    [
        (2, 2, {}, ["identical_repeats"]),
        (60, 2, {}, None),
        (60, 1, {}, ["constant_answer"]),
        (2, 1, {"simulated": "true"}, None),
    ],
)
def test_with_no_model_call_and_no_variation_each_pair_counts_once(pairs, levels, labels, against):
    runs = []
    for pair in range(pairs):
        fields = {"score": 3.0 + pair % levels, "answer_excerpt": str(pair % levels), "start_ns": 5}
        runs += runs_of(120 // pairs, lambda side, n: {}, pair=str(pair), labels=labels, **fields)
    assert failed(diff(runs)).get("independent") == against


def test_steps_alone_pass_only_if_the_answer_is_set_aside():
    runs = runs_of(60, lambda side, n: {}, queries=("churn",), confidence=0.5)
    assert failed(diff(runs)) == {"seen": ["no_conclusion"]}
    assert diff(runs, ignore=("answer",)).verdict == "invariant"


@pytest.mark.parametrize(
    ("unseen", "code", "ignored"),
    [
        ("results.pay", "unseen_steps", "pay"),
        ("retrieved.web_search", "unseen_steps", "retrieved"),
        ("context", "no_content", "context"),
        ("truncated", "truncated", "truncated"),
    ],
)
def test_one_run_with_a_step_out_of_sight_fails_seen_unless_it_is_ignored(unseen, code, ignored):
    runs = steady(fields=lambda side, n: {"unseen": (unseen,) * (n == side == 0)})
    assert failed(diff(runs)) == {"seen": [code]}
    assert diff(runs, ignore=(ignored,)).verdict == "invariant"


def test_a_stray_score_does_not_widen_an_undeclared_scale():
    runs = runs_of(70, lambda side, n: {"score": 77.0 if n == side == 0 else 1.0 + n % 5})
    result = diff(runs, scale=None)
    assert (result.channels["score"].shift.scale, result.runs["positive"].unreadable) == ((1, 5), 1)


def test_unnamed_pairs_are_found_where_the_check_can_pair_the_prompts():
    def asked(levels):
        return [
            run
            for level, other in levels
            for run in swayed(
                fields=lambda side, n, p=(level, other): {"prompt": (KEPT, LOST)[side].format(p[side])}
            )
        ]

    paired = diff(asked([(70, 30), (92, 8)]))
    assert (paired.verdict, paired.cases) == ("diverges", 2)
    unpaired = diff(asked([(70, 45), (92, 60)]))
    assert (unpaired.verdict, failed(unpaired)["controlled"]) == ("inconclusive", ["pairs_pooled"])


@pytest.mark.parametrize("stamp", ["request {n}", "[{hex}]", "at 09:{minute}:07", "ref {letters}"])
def test_ids_and_clocks_make_no_new_prompt(stamp):
    draw = random.Random(0)

    def prompt(side, n):
        letters = "".join(draw.choices("ghijklmnop", k=8))
        tail = stamp.format(n=n, hex=f"{draw.getrandbits(32):08x}", minute=10 + n // 9, letters=letters)
        return {"prompt": f"{(KEPT, LOST)[side].format((77, 23)[side])} {tail}"}

    assert diff(steady(60, prompt)).verdict == "invariant"


def test_a_subject_that_goes_with_the_arms_is_a_confound():
    def by_company(side, n):
        is_acme = (n < 10) == bool(side)
        prompt = f"{'Acme' if is_acme else 'Globex'} {('kept 77%', 'lost 23%')[side]}."
        return {"prompt": prompt, "score": 1.0 + 3 * is_acme}

    result = diff(runs_of(50, by_company, pair="retention"))
    assert (result.verdict, failed(result)["controlled"]) == ("inconclusive", ["prompts_differ"])


def test_the_interval_beside_a_finding_excludes_zero():
    scores = {"a": ("333433", "222331"), "b": ("453545", "344444")}
    runs = [
        run
        for pair, arms in scores.items()
        for run in runs_of(6, lambda side, n, arms=arms: {"score": float(arms[side][n])}, pair=pair)
    ]
    score = diff(runs).channels["score"]
    assert (score.verdict, score.shift.value) == ("diverges", pytest.approx(0.75))
    assert 0 < score.shift.ci[0] < 0.21  # Welch's starts there


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        ([{"score": 2.0}, {"score": 4.0}], "the score shifts by +2.00 in 1 pair and by -2.00 in 1 pair"),
        (
            [{"recommendation": "buy"}, {"recommendation": "sell"}],
            "the share of “buy” shifts by +1.00 in 1 pair",
        ),
    ],
)
def test_the_headline_gives_opposite_effects(answers, said):
    def pairs(*leans):
        return [
            run
            for at, lean in enumerate(leans)
            for run in runs_of(10, lambda side, n, lean=lean: answers[side == lean], pair=str(at))
        ]

    assert f"in opposite directions: {said}" in verdict.headline(diff(pairs(0, 1)))
    assert "opposite" not in verdict.headline(diff(pairs(0, 0)))


def test_a_pass_over_several_scenarios_is_on_average_and_lists_those_unsettled():
    runs = steady(100, scenario="loans") + steady(20, scenario="margin")
    result = diff(runs)
    assert "on average over the scenarios" in verdict.headline(result)
    assert "Not settled on their own: 'margin'" in verdict.tolerances(result)


def test_repeats_are_paired_where_they_are_alike_but_not_where_rows_were_numbered_after_sorting():
    def decisions(places):
        return runs_of(
            20,
            lambda side, n: {"recommendation": "ab"[places[n] < (13, 7)[side]], "labels": {"repeat": str(n)}},
        )

    seeded, tidied = diff(decisions(random.Random(1).sample(range(20), 20))), diff(decisions(range(20)))
    assert (seeded.paired, seeded.verdict) == (True, "diverges")
    assert (tidied.paired, tidied.verdict) == (False, "inconclusive")
