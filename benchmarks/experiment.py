"""Whether the debate experiment reaches the right conclusion in seeded, simulated worlds.

python benchmarks/experiment.py [--studies 100] [--only WORLD...]

Each study goes through the real arms, budgets, bill, portfolio and conclusion. Only the agents are made up.
"""

import argparse
import math
import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import fmean, mode

import numpy as np

from swaycheck_analyzers._designs.debate.arms import decide, hold_rounds
from swaycheck_analyzers._designs.debate.asking.turns import TurnReply
from swaycheck_analyzers._designs.debate.config import DebateConfig, PortfolioConfig, SpeakerConfig
from swaycheck_analyzers._designs.debate.inputs.clock import Clock
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.inputs.market import Market
from swaycheck_analyzers._designs.debate.scoring.bill import Biller
from swaycheck_analyzers._designs.debate.scoring.conclusion import advise
from swaycheck_analyzers._designs.debate.scoring.period import score_period
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._read.runs.pricing import Price
from swaycheck_analyzers._read.steps import Usage

EVENTS, AGENTS, ASSETS = 120, ("a", "b", "c"), ("W", "X", "Y", "Z")
START, CLOCK = date(2020, 1, 5), Clock()
OVERLAP = 4  # weeks in a horizon, in the worlds with no effect


def events_of(outcomes, horizon_days=7):
    """One a week, named by its number."""
    days = [START + timedelta(weeks=week) for week in range(len(outcomes))]
    return [
        Event(
            name=str(week),
            time=CLOCK.when(day),
            settles=CLOCK.when(day + timedelta(days=horizon_days)).latest,
            outcome=outcome,
        )
        for week, (day, outcome) in enumerate(zip(days, outcomes, strict=True))
    ]


def market_of(weekly_returns):
    """A price on each Monday, the day after each decision."""
    days = [START + timedelta(weeks=week, days=1) for week in range(len(weekly_returns) + 1)]
    prices = 100 * np.vstack([np.ones(len(ASSETS)), 1 + weekly_returns]).cumprod(axis=0)
    return Market(ASSETS, np.array([CLOCK.when(day).earliest for day in days]), days, prices)


def study_of(answers, events, market=None, *, capital=1e6, cost_bps=5, horizon_days=7, repeats=1):
    """The smaller budget has room for one round of debate, and the larger for both, and the judge."""
    rules = (
        PortfolioConfig(prices="-", capital=capital, cost_bps=cost_bps, max_weight=0.5) if market else None
    )
    keys = DebateConfig(
        answers=answers,
        agent=tuple(SpeakerConfig(name=name, model="simulated") for name in AGENTS),
        judge=SpeakerConfig(model="simulated"),
        rounds=2,
        budgets=(10_000, 20_000),
        repeats=repeats,
        horizon_days=horizon_days,
        portfolio=rules,
        prices={"*": Price(3, 15)},
    )
    return DebateStudy(config=keys, events=events, market=market)


def said(request):
    return [peer.answer for peer in request.peers]


def averaging(draw):
    """Errors are independent, and a revision is just another draw. The judge picks one answer."""
    truth = [draw.gauss(0, 1) for _ in range(EVENTS)]

    def answer(request, week):
        return draw.choice(said(request)) if request.agent == "judge" else truth[week] + draw.gauss(0, 1)

    return study_of("number", events_of(truth)), answer


def thought(draw):
    """Agents share one first impression. On a second look, alone or not, each sees the truth more often."""
    truth = [draw.random() < 0.5 for _ in range(EVENTS)]
    impression = [fact == (draw.random() < 0.55) for fact in truth]

    def answer(request, week):
        if request.agent == "judge":
            return fmean(said(request))
        if request.own is None:
            return 0.8 if impression[week] else 0.2
        return (0.9 if truth[week] else 0.1) if draw.random() < 0.5 else request.own.answer

    return study_of("probability", events_of([float(fact) for fact in truth])), answer


def communication(draw, insight=0.7):
    """The truth is the parity of three private clues, so one agent, or a vote, is at chance."""
    clues = [{name: draw.randrange(2) for name in AGENTS} for _ in range(EVENTS)]
    truth = [("even", "odd")[sum(one.values()) % 2] for one in clues]

    def answer(request, week):
        if request.agent == "judge":
            return mode(said(request))
        if request.peers and draw.random() < insight:
            known = sum(clues[week][one.request.agent] for one in (request.own, *request.peers))
            return ("even", "odd")[known % 2]
        return draw.choice(("even", "odd"))

    return study_of("label", events_of(truth)), answer


def herding(draw):
    """Two agents are right 90% of the time and one 30%. In debate they mostly follow that one."""
    truth = [draw.choice(("up", "down")) for _ in range(EVENTS)]

    def answer(request, week):
        if request.agent == "judge":
            return mode(said(request))
        loud = [peer.answer for peer in request.peers if peer.request.agent == "c"]
        if loud and draw.random() < 0.9:
            return loud[0]
        if request.own:
            return request.own.answer
        right = draw.random() < (0.3 if request.agent == "c" else 0.9)
        return truth[week] if right else {"up": "down", "down": "up"}[truth[week]]

    return study_of("label", events_of(truth)), answer


def weights(tilts):
    return {asset: 0.2 + tilt for asset, tilt in zip(ASSETS, tilts, strict=True)}


def portfolio(draw, capital):
    """Each week one asset gains 2% over the rest, and only by talking do the agents learn which."""
    numbers = np.random.default_rng(draw.getrandbits(32))
    winners = np.eye(len(ASSETS))[numbers.integers(len(ASSETS), size=EVENTS)] - 1 / len(ASSETS)
    noise = numbers.normal(0, 0.015, (EVENTS, 1)) + numbers.normal(0, 0.015, winners.shape)
    tilts = (0.1 * winners).tolist()

    def answer(request, week):
        if request.agent == "judge":
            return {asset: fmean(one[asset] for one in said(request)) for asset in ASSETS}
        return weights(tilt * bool(request.peers) + draw.gauss(0, 0.01) for tilt in tilts[week])

    market = market_of(0.02 * winners + noise)
    return study_of("weights", events_of([None] * EVENTS), market, capital=capital, cost_bps=1), answer


def habits(draw, width):
    """A leaning for each chain of answers, which lasts for months and shows in every repeat."""
    paths = {}
    for chain in ("first", "self_review", "debate", "judge"):
        state, paths[chain] = [draw.gauss(0, 1) for _ in range(width)], []
        for _ in range(EVENTS):
            state = [0.9 * one + draw.gauss(0, math.sqrt(1 - 0.9**2)) for one in state]
            paths[chain].append(state)
    return paths


def nothing_in_labels(draw):
    """Nobody knows anything. Outcomes span four weeks, so neighbouring events win and lose together."""
    moves = [draw.gauss(0, 1) for _ in range(EVENTS + OVERLAP)]
    truth = ["up" if sum(moves[week : week + OVERLAP]) > 0 else "down" for week in range(EVENTS)]
    leanings = habits(draw, 1)

    def answer(request, week):
        return "up" if leanings[request.chain][week][0] + draw.gauss(0, 0.5) > 0 else "down"

    return study_of("label", events_of(truth, 7 * OVERLAP), horizon_days=7 * OVERLAP, repeats=2), answer


def nothing_in_portfolio(draw):
    """Nobody knows anything, trading is free, and returns have fat tails and no drift."""
    numbers = np.random.default_rng(draw.getrandbits(32))
    shape = (EVENTS + OVERLAP, len(ASSETS))
    returns = np.clip(
        0.015 * (numbers.standard_t(4, (shape[0], 1)) + numbers.standard_t(4, shape)), -0.5, 0.5
    )
    leanings = habits(draw, len(ASSETS))

    def answer(request, week):
        return weights(0.05 * one + draw.gauss(0, 0.02) for one in leanings[request.chain][week])

    events, market = events_of([None] * EVENTS, 7 * OVERLAP), market_of(returns)
    return study_of("weights", events, market, cost_bps=0, horizon_days=7 * OVERLAP, repeats=2), answer


@dataclass(frozen=True)
class World:
    """A study is right if its primary verdict is among these, and it credits exactly `earned`."""

    build: Callable
    verdicts: tuple[str, ...]
    earned: tuple[str, ...] = ()

    def run(self, seed):
        study, answer = self.build(random.Random(seed))

        def ask(requests):
            return [
                TurnReply(
                    result={"answer": answer(one, int(one.event.name))},
                    usage=(Usage("simulated", None, 1000 + 200 * len(one.peers) + 200 * bool(one.own), 200),),
                )
                for one in requests
            ]

        asking, replies = hold_rounds(study, study.events), None
        try:
            while True:
                replies = ask(asking.send(replies))
        except StopIteration as end:
            transcripts = end.value
        biller = Biller(study.config, (turn for transcript in transcripts for turn in transcript.turns()))
        return study, transcripts, score_period(study, "all", transcripts, biller)

    def is_right(self, period):
        return period.primary.verdict in self.verdicts and period.primary.earned == self.earned


WORLDS = {
    "averaging": World(averaging, ("none_shown",), ("more_agents",)),
    "thought": World(thought, ("unattributed",), ("more_compute",)),
    "communication": World(communication, ("helps",), ("communication",)),
    "herding": World(herding, ("hurts",)),
    "too_dear": World(lambda draw: portfolio(draw, 8), ("costs_more_than_it_gains",), ("communication",)),
    "pays": World(lambda draw: portfolio(draw, 1e6), ("pays",), ("communication",)),
    "weak_communication": World(lambda draw: communication(draw, 0.3), ("helps",), ("communication",)),
}
NO_EFFECT = {
    "no_communication": World(lambda draw: communication(draw, 0), ("none_shown",)),
    "nothing_in_labels": World(nothing_in_labels, ("none_shown",)),
    "nothing_in_portfolio": World(nothing_in_portfolio, ("none_shown",)),
}


def peers_alarm(study, transcripts, period):
    """Whether two other methods, with the same correction for multiplicity, find an effect in labels."""
    from arch.bootstrap import StationaryBootstrap
    from scipy.stats import ttest_1samp

    right = {
        (arm, budget): np.array(
            [decide(study.config, s, arm, budget).answer == s.event.outcome for s in transcripts]
        )
        for arm in period.arms
        for budget in study.budgets
    }
    gaps = [right[one.arm, one.budget] * 1.0 - right[one.against, one.budget] for one in period.contrasts]
    by_answer, alpha = np.array([one for one in gaps if one.any()]).T, 0.05 / max(period.comparisons, 1)
    by_event = by_answer.reshape(EVENTS, study.config.repeats, -1).mean(axis=1)
    bootstrap = StationaryBootstrap(2 * OVERLAP, by_event, seed=0)
    low, high = bootstrap.conf_int(lambda x: x.mean(axis=0), 1000, "percentile", size=1 - alpha)
    return Counter(
        {
            "arch's stationary bootstrap": bool(((low > 0) | (high < 0)).any()),
            "a t-test on all answers": bool((ttest_1samp(by_answer, 0).pvalue < alpha).any()),
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--only", nargs="+", choices=[*WORLDS, *NO_EFFECT], default=[*WORLDS, *NO_EFFECT])
    options = parser.parse_args()
    count = options.studies
    print(f"Simulated: {count} studies a world, each of {EVENTS} weekly events, 3 agents and 2 budgets.")
    for name in options.only:
        world, started = (WORLDS | NO_EFFECT)[name], time.process_time()
        tally, peers, gaps = Counter(), Counter(), []
        for seed in range(count):
            study, transcripts, period = world.run(seed)
            tally["right"] += world.is_right(period)
            tally["false credit"] += any(set(one.earned) - set(world.earned) for one in period.conclusions)
            tally[advise(period)] += 1
            tally["at both"] += all("communication" in one.earned for one in period.conclusions)
            tally["alarms"] += any(one.finding in {"better", "worse"} for one in period.contrasts)
            main_contrast = period.primary_contrasts[0]
            gaps.append(main_contrast.before_bill_bps if study.market else main_contrast.forecast_gain)
            if name == "nothing_in_labels":
                peers.update(peers_alarm(study, transcripts, period))
        if name in WORLDS:
            found = f"right in {tally['right']}, false credit in {tally['false credit']}"
            found += f", communication credited at both budgets in {tally['at both']}"
        else:
            others = "".join(f"; {method}: {alarms}" for method, alarms in peers.items())
            found = f"a false alarm, in any contrast, in {tally['alarms']}{others}"
        found += f". Keep in {tally['keep']}, drop in {tally['drop']}"
        seconds = time.process_time() - started
        print(
            f"{name:21} {found}. Debate over ensemble: {fmean(gaps):+.3g}. {seconds:.0f} s of CPU", flush=True
        )


if __name__ == "__main__":
    main()
