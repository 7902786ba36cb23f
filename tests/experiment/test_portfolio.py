from itertools import pairwise

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaycheck_analyzers._designs.debate.arms import decide
from swaycheck_analyzers._designs.debate.asking.turns import TurnReply
from swaycheck_analyzers._designs.debate.config import PortfolioConfig
from swaycheck_analyzers._designs.debate.inputs.market import within_limits
from swaycheck_analyzers._designs.debate.scoring.portfolio import Book
from swaycheck_analyzers._read.steps import Usage
from tests.experiment.helpers import USAGE, Played, Project

PRICES = "date,A,B\n2024-01-02,100,50\n2024-01-09,110,50\n2024-01-16,99,60\n"
EVENTS = "event,time\ne1,2024-01-01\ne2,2024-01-08\n"


def fund(folder, keys="", rules="", *, events=EVENTS, prices=PRICES, cost_bps=0, answers="weights", days=7):
    keys = (
        f'answers = "{answers}"\ntask = "Invest."\nhorizon_days = {days}\n{keys}\n'
        f'[portfolio]\nprices = "prices.csv"\ncapital = 10010\ncost_bps = {cost_bps}\n{rules}\n'
        "[prices.m]\ninput = 10\ncache_read = 1\noutput = 30\nreasoning = 60\n"
    )
    return Project(folder, keys, events=events, prices=prices)


def holdings(played, arm="debate"):
    study = played.study
    book = Book(study.config, study.market, study.events)
    decisions = [decide(study.config, one, arm, None) for one in played.transcripts]
    path = book.trade(book.orders([(one.answer, one.seconds) for one in decisions]))
    return pd.DataFrame(path.holdings, study.market.days[book.start : book.end + 1], study.market.assets)


def test_a_case_worked_by_hand_matches_to_the_cent(tmp_path):
    """At 10 bps, 10,010 buys 10,000 of shares.

    Ensemble, half in each: 5,500 + 5,000 after a week. Evening them trades 500, for 0.50, which leaves
    5,249.75 in each, and 4,724.775 + 6,299.70 at the end. Costs 10.50; gross 1,024.975.
    Debate, all in A and then all in B: 11,000. The switch costs c = (22,000 - c) / 1,000 = 21.978, and
    10,978.022 grows to 13,173.626. Costs 31.978; gross 3,195.604.
    A turn: (600 × 10 + 400 × 1 + 150 × 30 + 50 × 60) / 1,000,000 = 0.0139. Debate adds four, and four
    tool calls at 0.25.
    """
    usage = (Usage("m", None, 1000, 200, cache_read_tokens=400, reasoning_tokens=50),)

    def speak(request):
        if request.peers:
            return TurnReply(
                result={"A" if request.event.name == "e1" else "B": 1}, usage=usage, tools=("quote",)
            )
        return TurnReply(
            result={"A": 0.6, "B": 0.4} if request.agent == "ann" else {"A": 0.4, "B": 0.6}, usage=usage
        )

    played = fund(tmp_path, "tool_prices = { quote = 0.25 }", cost_bps=10).play(speak)

    contrast, debate = played.contrast(), played.arm("debate")
    figures = (contrast.gross, contrast.trading_costs, contrast.compute_and_tools, contrast.net)
    assert [round(one, 2) for one in figures] == [2170.63, 21.48, 1.06, 2148.10]
    assert (round(contrast.net_bps, 2), round(contrast.break_even_capital, 2)) == (2145.95, 4.92)
    assert played.arm("ensemble").portfolio.net == pytest.approx(1024.975 - 10.5 - 4 * 0.0139, abs=1e-6)
    assert debate.portfolio.equity[-1] == 13172.52
    assert debate.bill.by_tariff == {
        "input": 4800, "cache_read": 3200, "cache_write": 0, "output": 1200, "reasoning": 400
    }  # fmt: skip
    assert played.arm("single").bill.cost == pytest.approx(2 * 0.0139)
    assert debate.portfolio.turnover == pytest.approx(10_000 / 10_010 + 21_978.022 / 11_000)
    assert (debate.forecast_score, played.arm("ensemble").forecast_score) == (1, 0.5)
    assert contrast.net_bps_ci is None
    assert played.period.conclusions[0].verdict == "not_enough_data"


def test_equal_weight_matches_an_independent_calculation(tmp_path, shared_data):
    file = shared_data / "public" / "prices" / "daily.csv"
    prices = pd.read_csv(file, index_col=0, parse_dates=True).drop(columns="SP500")
    dates = pd.date_range("2018-01-31", "2022-10-31", freq="ME")
    events = "event,time\n" + "".join(f"{day:%b %Y},{day:%F}\n" for day in dates)
    rules = f"assets = {list(prices.columns)}\nmin_cash = 0.1"
    project = fund(tmp_path, rules=rules, events=events, prices=file.read_text(), days=30)

    ours = project.play(lambda _: {"AAPL": 0.5}).arm("equal_weight").portfolio

    ticks = [prices.index[prices.index > day][0] for day in [*dates, dates[-1] + pd.Timedelta(days=30)]]
    equity = pd.Series([10010.0], ticks[:1])
    for start, end in pairwise(ticks):
        month = prices[start:end]
        equity = pd.concat(
            [equity, (equity.iloc[-1] * (0.1 + 0.9 * (month / month.iloc[0]).mean(axis=1)))[1:]]
        )
    returns = equity.pct_change().dropna()
    per_year = len(returns) / ((ticks[-1] - ticks[0]).days / 365.25)
    assert ours.net == pytest.approx(equity.iloc[-1] - 10010, abs=0.005)
    assert ours.drawdown == pytest.approx((1 - equity / equity.cummax()).max())
    assert ours.volatility == pytest.approx(returns.std() * per_year**0.5)
    assert ours.sharpe == pytest.approx(returns.mean() / returns.std() * per_year**0.5)
    assert ours.cash_share == pytest.approx(0.1, abs=0.005)


def wandering(folder, change_from=None):
    draw = np.random.default_rng(1)
    days = pd.bdate_range("2024-01-01", periods=80)
    prices = pd.DataFrame(100 * np.exp(draw.normal(0, 0.02, (80, 3)).cumsum(axis=0)), days, list("ABC"))
    if change_from:
        prices[change_from:] *= draw.uniform(0.9, 1.1, prices[change_from:].shape)
    events = "event,time\n" + "".join(f"{n},{day:%F}\n" for n, day in enumerate(days[:70:5]))
    table = prices.rename_axis("date").to_csv()
    project = fund(
        folder, rules="max_weight = 0.5\nmin_weight = -0.5", events=events, prices=table, cost_bps=20
    )

    def speak(request):
        seed = [int(request.event.name), request.round, len(request.peers)]
        return dict(zip("ABC", np.random.default_rng(seed).uniform(-0.6, 0.8, 3).tolist(), strict=True))

    return project.play(speak)


@pytest.mark.parametrize("day", ["2024-01-10", "2024-02-06", "2024-03-13"])
def test_changing_prices_after_a_date_changes_no_earlier_position(tmp_path, day):
    before, after = holdings(wandering(tmp_path)), holdings(wandering(tmp_path, change_from=day))
    earlier = before.index < pd.Timestamp(day).date()
    assert before[earlier].to_numpy().any()
    assert before[earlier].equals(after[earlier])
    assert not before[~earlier].equals(after[~earlier])


def test_intervals_are_centred_on_the_net_gain_and_nothing_is_counted_twice(tmp_path):
    played = wandering(tmp_path)
    for contrast in played.period.contrasts:
        ours, theirs = played.arm(contrast.arm).portfolio, played.arm(contrast.against).portfolio
        assert contrast.net == pytest.approx(ours.net - theirs.net)
        assert contrast.net == pytest.approx(
            contrast.gross - contrast.trading_costs - contrast.compute_and_tools
        )
        assert contrast.finding == "identical" or np.mean(contrast.net_bps_ci) == pytest.approx(
            contrast.net_bps
        )
    assert played.contrast().net_bps_ci is not None


def test_a_tiny_gain_is_not_given_as_a_power_of_ten(tmp_path):
    project = fund(tmp_path, prices="date,A,B\n2024-01-02,1,1\n2024-01-09,1,1\n2024-01-16,1,1.000000001\n")
    usage = (Usage("m", None, 1, 0),)
    played = project.play(lambda turn: TurnReply(result={"B" if turn.peers else "A": 1}, usage=usage))
    assert "Against the ensemble: +0.00 bps net" in " ".join(played.period.conclusions[0].details)


def test_one_lucky_week_is_not_spread_over_the_later_ones(tmp_path):
    study = wandering(tmp_path).study
    book = Book(study.config, study.market, study.events)
    steady = [({"A": 0.5}, 0)] * len(study.events)
    paths = [book.trade(book.orders(answers)) for answers in ([({"B": 0.5}, 0), *steady[1:]], steady)]
    gains = book.gains(*paths)
    assert gains.sum() == pytest.approx(paths[0].equity[-1] - paths[1].equity[-1])
    assert np.abs(gains[6:]).max() < 1e-8 < abs(gains.sum())


INTRADAY = "date,A\n2024-01-02 10:00,100\n2024-01-02 10:01,101\n2024-01-02 10:05,110\n2024-01-03 10:05,121\n"


@pytest.mark.parametrize(("late", "gain"), [("use", 0.1), ("drop", 0)])
def test_a_slow_answer_trades_at_a_later_price_and_is_not_charged_again(tmp_path, late, gain):
    events = "event,time\ne,2024-01-02 10:00\n"
    project = fund(tmp_path, f'deadline = 60\nlate = "{late}"', events=events, prices=INTRADAY, days=1)
    played = project.play(lambda _: TurnReply(result={"A": 1}, usage=USAGE, seconds=40))
    ensemble, debate = played.arm("ensemble"), played.arm("debate")
    assert ensemble.portfolio.gross_return == pytest.approx(121 / 101 - 1)
    assert debate.portfolio.gross_return == pytest.approx(gain)
    assert (ensemble.activity.missed_deadlines, debate.activity.missed_deadlines) == (0, 1)
    assert debate.activity.latency_seconds == 80
    assert debate.bill.cost == 2 * ensemble.bill.cost


@pytest.mark.parametrize(
    ("time", "keys", "rules", "first_day"),
    [
        ("2024-01-02", "", 'price_time = "16:00"', 3),
        ("2024-01-02 09:00", "", "", 3),
        ("2024-01-02 09:00", "", "price_time = 16:00:00", 2),
        ("2024-01-02T20:59Z", 'timezone = "America/New_York"', 'price_time = "16:00"', 2),
        ("2024-01-02T21:00Z", 'timezone = "America/New_York"', 'price_time = "16:00"', 3),
    ],
)
def test_a_trade_takes_only_a_price_that_is_surely_later(tmp_path, time, keys, rules, first_day):
    prices = "date,A\n" + "".join(f"2024-01-0{day},10{day}\n" for day in range(1, 9))
    project = fund(tmp_path, keys, rules, events=f"event,time\ne,{time}\n", prices=prices, days=3)
    assert holdings(project.play(lambda _: {"A": 1})).index[0].day == first_day


@pytest.mark.parametrize(
    ("answers", "rule", "answer"),
    [
        ("label", "positions = { Buy = 0.2, hold = 0 }", "BUY"),
        ("probability", "scale = 0.5", 0.9),
        ("number", "scale = 4\nneutral = 0.01", "6%"),
    ],
)
def test_a_forecast_takes_the_declared_position_until_its_horizon(tmp_path, answers, rule, answer):
    prices = "date,A,B\n" + "".join(f"2024-01-{day:02},100,50\n" for day in range(1, 20))
    events = "event,time,entity\ne1,2024-01-01,a\ne2,2024-01-04,B\ne3,2024-01-11,B\n"
    played = fund(tmp_path, rules=rule, events=events, prices=prices, answers=answers).play(lambda _: answer)
    held = holdings(played).round(6)
    assert held["A"].tolist() == [2002] * 7 + [0] * 11
    assert held["B"].tolist() == [0] * 3 + [2002] * 15


def test_weights_over_the_limits_follow_the_declared_rule(tmp_path):
    def speak(request):
        return {"a": 0.9, "B": -0.2, "cash": 0.3} if request.agent == "ann" else {"A": 0.1, "B": 0.3}

    clipped = fund(tmp_path, rules="max_weight = 0.5").play(speak)
    refused = fund(tmp_path, rules='max_weight = 0.5\nover_limit = "invalid"').play(speak)
    assert (holdings(clipped).iloc[0] / 10010).tolist() == pytest.approx([0.3, 0.15])
    assert (holdings(refused).iloc[0] / 10010).tolist() == pytest.approx([0.1, 0.3])
    assert (clipped.arm("ensemble").activity.over_limit, clipped.arm("ensemble").activity.invalid) == (2, 0)
    assert refused.arm("ensemble").activity.invalid == 2


@pytest.mark.parametrize(("price", "loss"), [(200, 10010), (300, 20020)])
def test_a_ruined_portfolio_is_closed_and_stays_closed(tmp_path, price, loss):
    rules = "min_weight = -1\nconfirmed_jumps = { A = [2024-01-09, 2024-01-16] }"
    project = fund(tmp_path, rules=rules, prices=PRICES.replace("110", str(price)))
    played = project.play(lambda one: {"A": -1 if one.peers else 0.5})
    ruined = played.arm("debate").portfolio
    assert ruined.gross == pytest.approx(-loss)
    assert ruined.drawdown >= 1
    assert ruined.sharpe is None
    assert not holdings(played).iloc[1:].any(axis=None)


def test_an_unknown_asset_is_no_answer_and_positions_stay(tmp_path):
    played = fund(tmp_path).play(lambda one: {"A": 1} if one.event.name == "e1" else {"ZZZ": 1})
    assert holdings(played)["A"].tolist() == pytest.approx([10010, 11011, 9909.9])
    assert played.arm("debate").activity.unanswered == 1


def test_events_whose_horizon_has_not_ended_are_in_neither_gains_nor_bills(tmp_path):
    played = fund(tmp_path, events=EVENTS + "e3,2024-01-15\n").play(lambda _: {"A": 1})
    assert (played.period.answered_events, played.period.scored_events) == (3, 2)
    assert played.arm("single").bill.tokens == 200


def test_list_prices_in_dollars_are_not_set_against_euros(tmp_path):
    study = fund(tmp_path, rules='currency = "EUR"').load()

    def speak(_):
        return TurnReply(result={"A": 1}, usage=(Usage("gpt-4o", "openai", 1000, 100),))

    in_euros = Played(study, speak)
    dollars = msgspec.structs.replace(study.config, portfolio=fund(tmp_path).load().config.portfolio)
    in_dollars = Played(type(study)(config=dollars, events=study.events, market=study.market), speak)
    assert (in_euros.contrast().net, in_euros.arm("debate").portfolio.net) == (None, None)
    assert "EUR" in next(in_euros.biller.notices()).message
    assert in_dollars.contrast().compute_and_tools > 0


@given(st.dictionaries(st.sampled_from("ABCD"), st.floats(-1e6, 1e6)))
def test_limits_always_hold(weights):
    rules = PortfolioConfig(prices="-", capital=1, cost_bps=0, max_weight=0.4, min_weight=-0.1, min_cash=0.2)
    limited = within_limits(weights, rules)
    assert all(-0.1 <= one <= 0.4 for one in limited.values())
    assert sum(map(abs, limited.values())) <= 0.8 + 1e-12
