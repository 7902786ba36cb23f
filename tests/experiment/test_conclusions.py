import random

import pytest

from benchmarks.experiment import NO_EFFECT, WORLDS, events_of
from swaycheck_analyzers._designs.debate.asking.turns import TurnReply
from swaycheck_analyzers._designs.debate.caveats import caveats
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.manifest import DebateManifest
from swaycheck_analyzers._designs.debate.scoring.conclusion import advise
from swaycheck_analyzers._designs.debate.scoring.period import blocks_of
from swaycheck_analyzers._read.steps import Usage
from swaycheck_analyzers._report.experiment.tables import summary_of
from tests.experiment.helpers import Played, Project, questions

STRONG = [name for name in WORLDS if not name.startswith("weak")]


@pytest.mark.parametrize("name", STRONG)
def test_a_world_with_a_known_answer_gets_it(name):
    world = WORLDS[name]
    assert world.is_right(world.run(seed=1000)[2])


@pytest.mark.slow
@pytest.mark.parametrize("name", STRONG)
def test_it_does_so_nine_times_in_ten(name):
    world = WORLDS[name]
    assert sum(world.is_right(world.run(seed)[2]) for seed in range(2000, 2030)) >= 27


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nothing_in_labels", "nothing_in_portfolio"])
def test_overlapping_horizons_and_repeats_raise_no_false_alarms(name):
    periods = [NO_EFFECT[name].run(seed)[2] for seed in range(2000, 2040)]
    assert sum(any(one.finding in {"better", "worse"} for one in p.contrasts) for p in periods) <= 4
    assert sum(advise(period) == "keep" for period in periods) <= 2


def test_blocks_follow_overlap_shared_dates_and_groups():
    year = events_of([None] * 52)
    assert [len(set(blocks_of(year, days))) for days in (7, 28, 365)] == [8, 3, 1]
    assert len(set(blocks_of(year[:1] * 30, 7))) == 1
    grouped = [Event(name=str(n), group=None if n == 9 else str(n % 3)) for n in range(10)]
    assert len(set(blocks_of(grouped, None))) == 4


def test_repeats_are_not_new_events(tmp_path):
    def speak(request):
        return "yes" if request.peers and int(request.event.name[1:]) < 4 else "no"

    once, often = (Project(tmp_path, f"repeats = {n}", events=questions(12)).play(speak) for n in (1, 20))
    assert often.contrast().forecast_gain_ci == pytest.approx(once.contrast().forecast_gain_ci)
    assert often.contrast().finding == "not_shown"
    assert often.arm("debate").bill.tokens == once.arm("debate").bill.tokens


def test_harm_done_by_self_review_earns_communication_nothing(tmp_path):
    played = Project(tmp_path, events=questions(30)).play(
        lambda r: "no" if r.chain == "self_review" else "yes"
    )
    assert played.contrast("debate", "self_review").finding == "better"
    assert (played.period.conclusions[0].verdict, played.period.conclusions[0].earned) == ("none_shown", ())


def test_a_gain_from_the_judge_or_from_retrieval_is_not_credited_to_debate(tmp_path):
    keys = 'retrieval = true\n[judge]\nmodel = "m"'
    project = Project(tmp_path, keys, events=questions(30), documents="id,text\nd,All is fine.\n")
    period = project.play(lambda one: "yes" if one.agent == "judge" or one.documents else "no").period
    assert (
        period.summary
        == "Debate changed none of the 30 decisions. What earned a gain: the judge and retrieval."
    )


def test_each_budget_gets_its_own_conclusion(tmp_path):
    project = Project(tmp_path, "budgets = [300, 900]", events=questions(30))
    period = project.play(lambda one: "yes" if one.peers else "no").period
    assert [one.verdict for one in period.conclusions] == ["not_run", "helps"]
    assert (period.primary_contrasts[0].forecast_gain, period.keep_budget) == (pytest.approx(1), 900)


def talk(tmp_path, right, alone=range(0)):
    """Return the results if debate is right on the events `right[round - 1]`, and other arms on `alone`."""
    project = Project(tmp_path, "rounds = 2\nbudgets = [500, 900]", events=questions(40))
    return project.play(
        lambda one: (
            "yes" if int(one.event.name[1:]) in (right[one.round - 1] if one.peers else alone) else "no"
        )
    ).period


@pytest.mark.parametrize(("second", "budget"), [(20, 500), (22, 500), (40, 900)])
def test_the_budget_to_keep_is_the_cheapest_that_none_is_shown_to_beat(tmp_path, second, budget):
    period = talk(tmp_path, [range(20), range(second)])
    assert (advise(period), period.keep_budget) == ("keep", budget)
    assert [one.forecast_gain for one in period.primary_contrasts] == pytest.approx([(20 + second) / 80] * 2)


def test_a_gain_shown_only_on_average_keeps_the_budget_that_gained_most(tmp_path):
    period = talk(tmp_path, [range(4), range(4, 9)])
    assert [one.verdict for one in period.conclusions] == ["none_shown"] * 2
    assert (period.primary.earned, advise(period), period.keep_budget) == (("communication",), "keep", 900)


def test_one_harmful_budget_neither_drops_nor_keeps_a_debate_that_gains_at_another(tmp_path):
    period = talk(tmp_path, [range(0), range(40)], alone=range(27))
    assert (period.primary.verdict, advise(period), period.keep_budget) == ("hurts", "inconclusive", None)
    assert period.summary.endswith("At 900 tokens alone, debate helped.")


def test_an_interval_for_accuracy_stays_within_what_is_possible(tmp_path):
    period = talk(tmp_path, [range(40), range(40)])
    assert {one.forecast_gain_ci[1] for one in (period.contrasts[0], *period.primary_contrasts)} == {1}


@pytest.mark.slow
def test_a_gain_of_21_points_is_credited_three_times_in_four():
    assert (
        sum(advise(WORLDS["weak_communication"].run(seed)[2]) == "keep" for seed in range(2000, 2020)) >= 15
    )


@pytest.mark.parametrize(("cutoff", "advice"), [("2023-12-31", "keep"), ("2024-01-01", "inconclusive")])
def test_events_before_the_training_cutoff_give_no_advice(tmp_path, cutoff, advice):
    code = 'def debater(prompt, turn):\n    return "yes" if turn["peers"] else "no"'
    events = "event,question,time,outcome\n" + "".join(f"q{n},Up?,2024-0{n}-01,yes\n" for n in range(1, 8))
    keys = f'isolation = "none"\nhorizon_days = 1\nbudgets = [900]\ntraining_cutoff = {cutoff}'
    project = Project(tmp_path, keys, code=code, events=events)
    result = project.run()
    assert (result.advice, result.keep_budget) == (advice, 900 if advice == "keep" else None)
    assert ("Use the budget of 900 tokens" in summary_of(result)) == (advice == "keep")

    project.edit("study.toml", "training_cutoff", "#training_cutoff")
    assert project.run().plan_changed == (advice != "keep")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ('ask("Up?")', "peers_not_delivered"),
        ('with open(DATA, "a") as file: file.write("x")', "environment_changed"),
    ],
)
def test_a_debate_that_was_not_held_as_planned_gives_no_advice(tmp_path, body, code):
    (data := tmp_path / "data.txt").touch()
    source = (
        f"DATA = {str(data)!r}\ndef debater(prompt, turn):\n    {body}\n"
        '    return "yes" if turn["peers"] else "no"'
    )
    events = "event,question,outcome\n" + "".join(f"q{n},Is {n} up?,yes\n" for n in range(7))
    keys = 'isolation = "none"\nenvironment = { data_snapshot = "data.txt" }'
    result = Project(tmp_path, keys, code=source, events=events).run()
    assert code in [one.code for one in result.warnings]
    assert (result.primary.verdict, result.advice) == ("helps", "inconclusive")


def test_with_an_unknown_price_debate_is_not_said_to_pay():
    study, answer = WORLDS["pays"].build(random.Random(0))
    period = Played(
        study, lambda one: TurnReply(result=answer(one, int(one.event.name)), usage=(Usage("m"),))
    ).period
    assert period.conclusions[0].verdict == "helps"
    assert "before its bill, which is unknown" in period.summary


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("pays", "keep"),
        ("communication", "keep"),
        ("too_dear", "drop"),
        ("herding", "drop"),
        ("averaging", "inconclusive"),
        ("thought", "inconclusive"),
    ],
)
def test_the_advice_claims_only_what_was_shown(name, advice):
    assert advise(WORLDS[name].run(seed=1000)[2]) == advice


@pytest.mark.slow
def test_a_result_that_is_qualified_gives_no_advice(tmp_path):
    code = 'def debater(prompt, turn):\n    return "yes" if turn["peers"] else "no"'
    project = Project(tmp_path, 'isolation = "none"', code=code, events=questions(12))
    assert project.run().advice == "keep"
    project.edit("events.csv", "q0,Is 0 fine?,yes\n", "")
    assert project.run().advice == "inconclusive"


def test_a_judge_that_never_fitted_is_not_said_to_have_changed_nothing(tmp_path):
    project = Project(tmp_path, 'budgets = [290]\n[judge]\nmodel = "m"', events=questions(6))
    played = project.play(lambda _: "yes")
    assert played.contrast("judge_initial", "ensemble").finding == "not_run"
    assert "judge_initial has no ruling on 6 events" in str(
        list(caveats(played.study, played.period, DebateManifest()))
    )


@pytest.mark.parametrize("rule", ["previous", "drop"])
def test_a_debate_whose_every_turn_failed_did_not_run(tmp_path, rule):
    project = Project(tmp_path, f'invalid = "{rule}"', events=questions(30))
    period = project.play(lambda one: TurnReply(failed=True) if one.peers else "yes").period
    assert (period.conclusions[0].verdict, advise(period)) == ("not_run", "inconclusive")


@pytest.mark.parametrize(("events", "advice"), [(59, "inconclusive"), (60, "drop")])
def test_a_debate_that_never_changes_a_decision_is_dropped_once_that_is_no_chance(tmp_path, events, advice):
    played = Project(tmp_path, events=questions(events)).play(lambda _: "no")
    assert (played.contrast().differing_events, advise(played.period)) == (0, advice)


def test_a_cheaper_judge_that_does_as_well_is_in_the_headline(tmp_path):
    project = Project(tmp_path, '[judge]\nmodel = "m"', events=questions(30))
    summary = project.play(lambda one: "yes" if one.peers else "no").period.summary
    assert summary.endswith("A judge of the first answers costs less, and debate was not shown to add to it.")
