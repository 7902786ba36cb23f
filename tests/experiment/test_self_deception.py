"""Ways in which a study could flatter itself without anyone meaning it to."""

import random
import time
from datetime import UTC, date, datetime, timedelta

import pytest

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.debate.asking.turns import TurnReply
from swaycheck_analyzers._designs.debate.caveats import caveats, training_caveats
from swaycheck_analyzers._designs.debate.manifest import DebateManifest
from swaycheck_analyzers._designs.debate.scoring.conclusion import advise
from swaycheck_analyzers._read.steps import Usage
from tests.experiment.helpers import Project, warnings_of

TARIFF = "[prices.m]\ninput = 1\noutput = 2\n"
BOOK = '[portfolio]\nprices = "prices.csv"\ncapital = 1000\ncost_bps = 0\n'
WEIGHTS = 'answers = "weights"\ntask = "Allocate."\nhorizon_days = 2\n'
NEW_YORK = 'timezone = "America/New_York"\n'
MORNING = "event,question,time\ne1,Up?,2024-03-04 09:00\n"
WEEK = "date,A\n2024-03-04,10\n2024-03-05,11\n2024-03-06,12\n2024-03-07,13\n"
ALL_IN = 'def debater(prompt):\n    return {"A": 1}\n'


def handed(project):
    study = project.load()
    return [one.id for one in study.store.handed(study.events[0], "ann")]


def codes(notices):
    return [one.code for one in notices]


@pytest.mark.parametrize("zone", ["", "+00:00"])
def test_a_date_written_as_midnight_among_real_times_is_a_whole_day(tmp_path, zone):
    documents = (
        f"id,event,text,published\nlate,e1,x,2024-03-04 00:00:00{zone}\nold,e1,y,2024-03-03 10:00{zone}\n"
    )
    events = MORNING.replace("09:00", f"09:00{zone}")
    assert handed(Project(tmp_path, "horizon_days = 1", events=events, documents=documents)) == ["old"]


@pytest.mark.parametrize("name", ["timestamp", "Datetime"])
def test_a_time_under_another_usual_name_still_withholds_the_future(tmp_path, name):
    documents = f"id,event,text,{name}\nlate,e1,x,2024-03-09 10:00\nold,e1,y,2024-03-03 10:00\n"
    project = Project(tmp_path, "horizon_days = 1", events=MORNING.replace("time", name), documents=documents)
    assert handed(project) == ["old"]


def test_a_close_in_tokyo_is_not_traded_on_in_new_york_that_morning(tmp_path):
    prices = "date,A\n2024-03-04 00:00:00+09:00,10\n2024-03-05 00:00:00+09:00,11\n"
    project = Project(
        tmp_path, f'{WEIGHTS}{NEW_YORK}{BOOK}price_time = "15:00"', events=MORNING, prices=prices
    )
    study = project.load()
    assert study.market.days[study.market.tick_after(study.events[0].time.latest)] == date(2024, 3, 5)

    project.edit("study.toml", "15:00", "15:00+09:00")
    with pytest.raises(InputError, match="an hour in the study's `timezone`"):
        project.load()


def test_a_hole_in_the_prices_is_named(tmp_path):
    project = Project(tmp_path, WEIGHTS + BOOK, events=MORNING + "e2,Up?,2024-04-01 09:00\n", prices=WEEK)
    assert not project.load().notices
    project.edit("prices.csv", "03-07", "09-07")
    (notice,) = project.load().notices
    assert notice.code == "prices"
    assert "e2 (2024-04-01), whose next price is on 2024-09-07" in notice.message


@pytest.mark.parametrize(("entities", "blocks", "verdict"), [(2, 2, "not_enough_data"), (40, 40, "helps")])
def test_a_question_pasted_under_many_names_is_one_observation(tmp_path, entities, blocks, verdict):
    rows = "".join(f"q{n},Is it fine?,firm {n % entities},yes\n" for n in range(40))
    project = Project(tmp_path, events="event,question,entity,outcome\n" + rows)
    played = project.play(lambda request: "yes" if request.peers else "no")
    assert (played.period.blocks, played.period.conclusions[0].verdict) == (blocks, verdict)
    assert ("events" in codes(played.study.notices)) == (entities == 2)


def test_a_gain_from_holding_more_of_a_rising_market_is_qualified(tmp_path):
    days, draw, price, prices = [date(2024, 1, 1) + timedelta(n) for n in range(200)], random.Random(1), 9, ""
    for day in days:
        price *= 1.002 + draw.gauss(0, 0.003)
        prices += f"{day},{price}\n"
    events = "event,time\n" + "".join(f"e{day},{day}\n" for day in days[:190:2])
    project = Project(tmp_path, WEIGHTS + BOOK + TARIFF, events=events, prices="date,A\n" + prices)
    played = project.play(lambda request: {"A": 0.6 if request.peers else 0.2})
    assert played.period.summary.endswith("Equal weight, with no model, beat debate.")
    assert advise(played.period) == "inconclusive"
    (notice,) = caveats(played.study, played.period, DebateManifest())
    assert "debate was 60% invested and ensemble 20%" in notice.message


@pytest.mark.parametrize(
    ("drift", "alone", "talking", "finding", "qualified"),
    [
        (0.001, (0.3, 0.3), (0, 1), "worse", False),
        (0.001, (0.2, 0.2), (1, 0), "better", False),
        (0.001, (0.2, 0), (1, 0), "better", True),  # the same calls, in a larger size
        (-0.012, (0.2, 0.2), (1, 1), "worse", True),
        (-0.012, (1, 1), (0, 0), "better", True),
    ],
)
def test_unequal_investment_holds_back_only_a_gap_that_it_could_explain(
    tmp_path, drift, alone, talking, finding, qualified
):
    days, draw = [date(2024, 1, 1) + timedelta(2 * n) for n in range(100)], random.Random(1)
    rises = {f"e{day}": draw.random() < 0.5 for day in days}
    price, prices = 9, "date,A\n"
    for day in days:
        prices += f"{day + timedelta(1)},{price}\n"
        price *= 1 + drift + (0.01 if rises[f"e{day}"] else -0.01)
    events = "event,time\n" + "".join(f"e{day},{day}\n" for day in days[:-1])
    project = Project(tmp_path, WEIGHTS + BOOK + TARIFF, events=events, prices=prices)
    played = project.play(lambda one: {"A": (talking if one.peers else alone)[not rises[one.event.name]]})
    assert played.contrast().finding == finding
    assert ("exposure_differs" in codes(caveats(played.study, played.period, DebateManifest()))) == qualified


@pytest.mark.parametrize("count", [0, None])
def test_a_call_that_counts_no_tokens_is_not_free_and_can_be_given_a_cost_later(tmp_path, count):
    project = Project(tmp_path, TARIFF)
    reply = TurnReply(result="yes", usage=(Usage("m", None, count, count),))
    before = project.play(lambda _: reply)
    project.edit("study.toml", 'model = "m"', 'model = "m", cost = 0.5')
    after = project.play(lambda _: reply)
    assert before.arm("debate").bill.cost is None
    assert (after.arm("debate").bill.cost, after.arm("debate").bill.tokens) == (4, None)
    assert before.study.config.plan() == after.study.config.plan()


@pytest.mark.parametrize(("hours", "expected"), [(2, []), (24 * 300, ["training_leak"])])
def test_an_answer_given_far_into_its_horizon_may_know_the_outcome(tmp_path, hours, expected):
    due = datetime.now(UTC) - timedelta(hours=hours)
    study = Project(tmp_path, "horizon_days = 365", events=f"event,question,time\ne,Up?,{due}\n").load()
    assert codes(training_caveats(study, study.events, {"e": time.time()})) == expected


def held_out_book(folder):
    keys = f'isolation = "none"\nheld_out_from = 2024-03-01\n{WEIGHTS}{BOOK}'
    return Project(folder, keys, code=ALL_IN, events=MORNING, prices=WEEK)


@pytest.mark.parametrize(
    ("edit", "folder", "named"),
    [
        (("prices.csv", "07,13", "07,14"), "out", "asset prices"),
        (("study.toml", "cost = 0", "cost = 1"), "out", "the bill's prices"),
        (("events.csv", "Up?", "Up? It will be."), "again", "questions or documents"),
        (("events.csv", "e1", "first"), "again", "renamed"),
    ],
)
def test_whatever_moves_a_held_out_result_marks_it(tmp_path, edit, folder, named):
    project = held_out_book(tmp_path)
    assert not project.run(held_out=True).plan_changed
    project.edit(*edit)
    project.out = tmp_path / folder
    assert named in warnings_of(project.run(held_out=True))["plan_changed"]


def test_a_period_is_not_held_out_after_a_look_at_everything(tmp_path):
    project = held_out_book(tmp_path)
    project.edit("study.toml", "held_out_from", "#held_out_from")
    project.run()
    project.edit("study.toml", "#held_out_from", "held_out_from")
    project.out = tmp_path / "again"
    assert project.run(held_out=True).plan_changed


def test_later_outcomes_and_rescaled_prices_are_no_change_of_plan(tmp_path):
    keys = f'isolation = "none"\nanswers = "probability"\nhorizon_days = 2\n{BOOK}scale = 1'
    events = "event,question,time,entity,outcome\ne1,Up?,2024-03-04,A,\n"
    project = Project(
        tmp_path, keys, code="def debater(prompt):\n    return 0.9\n", events=events, prices=WEEK
    )
    project.run()
    project.edit("events.csv", "A,\n", "A,1\n")
    project.edit("prices.csv", WEEK, "date,A\n2024-03-04,5\n2024-03-05,5.5\n2024-03-06,6\n2024-03-07,6.5\n")
    assert not project.run().plan_changed
    project.edit("events.csv", "A,1\n", "A,0\n")
    assert "outcomes" in warnings_of(project.run())["plan_changed"]


def test_an_undated_event_is_not_shown_to_follow_the_training_cutoff(tmp_path):
    study = Project(tmp_path, "training_cutoff = 2020-01-01").load()
    assert codes(training_caveats(study, study.events, {})) == ["training_leak"]
