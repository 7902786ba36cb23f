"""Scores one period: a pure function of the study and the recorded answers."""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from swaycheck_analyzers._designs.debate.arms import (
    CHAIN_OF,
    EQUAL_WEIGHT,
    JUDGED,
    Decision,
    Transcript,
    arms_of,
    decide,
)
from swaycheck_analyzers._designs.debate.asking.turns import FIRST
from swaycheck_analyzers._designs.debate.config import DebateKeys
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.inputs.market import Floats
from swaycheck_analyzers._designs.debate.result import Activity, ArmResult, Facts, Period
from swaycheck_analyzers._designs.debate.scoring.bill import Biller
from swaycheck_analyzers._designs.debate.scoring.conclusion import conclude, summarise
from swaycheck_analyzers._designs.debate.scoring.contrasts import Scored, contrasts_of
from swaycheck_analyzers._designs.debate.scoring.forecasts import charge_unanswered, scores
from swaycheck_analyzers._designs.debate.scoring.inference import blocks_of
from swaycheck_analyzers._designs.debate.scoring.portfolio import Book, slot_of
from swaycheck_analyzers._designs.debate.study import DebateStudy

FactsOf = Callable[[Sequence[Decision]], Facts]


def is_settled(study: DebateStudy, event: Event) -> bool:
    """Whether it can be scored yet: its horizon has ended within the prices, or else it has an outcome."""
    if study.market is None:
        return event.outcome is not None
    return slot_of(event, study.market, study.keys).ends < len(study.market.days)


def score_period(
    study: DebateStudy,
    name: str,
    transcripts: Sequence[Transcript],
    biller: Biller,
    *,
    facts_of: FactsOf | None = None,
    compromised: bool = False,
) -> Period:
    """Gains and bills cover the same events: the settled ones, or all while none is.

    `transcripts` are in order of event, then of repeat. `compromised` withholds the conclusions.
    """
    keys, answered = study.keys, [one.event for one in transcripts[:: study.keys.repeats]]
    events = [event for event in answered if is_settled(study, event)]
    settled = {event.name for event in events}
    transcripts = [one for one in transcripts if one.event.name in settled or not settled]
    book = Book(keys, study.market, events) if study.market and events else None
    decisions = {
        (arm, budget): [decide(keys, transcript, arm, budget) for transcript in transcripts]
        for arm in arms_of(keys)
        for budget in study.budgets
    }
    forecasts: Sequence[Floats | None] = [None] * len(decisions)
    if events:
        asked = [transcript.event for transcript in transcripts]
        by_arm = [scores(study, asked, [one.answer for one in made]) for made in decisions.values()]
        # Repeats show a model's variability but are no new events, so they are averaged first.
        forecasts = [
            one.mean(axis=1) for one in charge_unanswered([a.reshape(len(events), -1) for a in by_arm])
        ]
    scored = {
        (arm, budget): _score_arm(keys, arm, budget, made, forecast, book, biller, facts_of)
        for ((arm, budget), made), forecast in zip(decisions.items(), forecasts, strict=True)
    }
    if book:
        scored |= {
            (EQUAL_WEIGHT, budget): _equal_weight(keys, budget, book, biller) for budget in study.budgets
        }
    blocks = blocks_of(events, keys.horizon_days)
    contrasts, comparisons = contrasts_of(study, scored, blocks, book)
    arms = {arm: tuple(scored[arm, budget].arm for budget in study.budgets) for arm, _ in scored}
    count = len(np.unique(blocks))
    conclusions = [
        conclude(keys, debate, contrasts, events=len(events), blocks=count, compromised=compromised)
        for debate in arms["debate"]
    ]
    return Period(
        summary=summarise(conclusions),
        period=name,
        answered_events=len(answered),
        scored_events=len(events),
        blocks=count,
        comparisons=comparisons,
        conclusions=tuple(conclusions),
        contrasts=tuple(contrasts),
        arms=arms,
        equity_days=book.curve_days if book else (),
    )


def _score_arm(
    keys: DebateKeys,
    name: str,
    budget: int | None,
    decisions: Sequence[Decision],
    forecast: Floats | None,
    book: Book | None,
    biller: Biller,
    facts_of: FactsOf | None,
) -> Scored:
    bill = biller.bill([turn for decision in decisions for turn in decision.billed])
    paths, portfolio = [], None
    if book:
        runs = [decisions[repeat :: keys.repeats] for repeat in range(keys.repeats)]
        paths = [book.trade(book.orders([(one.answer, one.seconds) for one in run])) for run in runs]
        bills = [[biller.cost(one.billed) or 0 for one in run] for run in runs]
        portfolio = book.summary(paths, None if bill.cost is None else bills)
    arm = ArmResult(
        budget=budget,
        facts=facts_of(decisions) if facts_of else None,
        forecast_score=None if forecast is None or np.isnan(forecast).all() else float(np.nanmean(forecast)),
        portfolio=portfolio,
        bill=bill,
        activity=_activity(keys, name, decisions),
    )
    answers = [one.answer for one in decisions]
    return Scored(arm, forecast, paths, answers, ran=_ran(name, decisions))


def _ran(name: str, decisions: Sequence[Decision]) -> bool:
    """Whether what sets the arm apart ever happened: a valid revision, and a valid ruling."""
    revisions = (turn for one in decisions for held in one.rounds[1:] for turn in held)
    revised = CHAIN_OF[name] == FIRST or any(turn.answer is not None for turn in revisions)
    ruled = name not in JUDGED or any(one.ruling and one.ruling.answer is not None for one in decisions)
    return revised and ruled


def _equal_weight(keys: DebateKeys, budget: int | None, book: Book, biller: Biller) -> Scored:
    path = book.trade(book.equal_weight())
    portfolio = book.summary([path], [[0.0] * len(book.slots)])
    arm = ArmResult(
        budget=budget,
        facts=None,
        forecast_score=None,
        portfolio=portfolio,
        bill=biller.bill([]),
        activity=None,
    )
    return Scored(arm, None, [path] * keys.repeats)


def _activity(keys: DebateKeys, name: str, decisions: Sequence[Decision]) -> Activity:
    turns = [turn for decision in decisions for turn in decision.billed]
    return Activity(
        turns=len(turns),
        invalid=sum(turn.answer is None for turn in turns),
        retries=sum(turn.reply.retries for turn in turns),
        over_limit=sum(turn.over_limit for turn in turns),
        unanswered=sum(one.answer is None for one in decisions),
        unjudged=sum(one.ruling is None for one in decisions) if name in JUDGED else 0,
        revisions=fmean(len(one.rounds) - 1 for one in decisions),
        planned_revisions=0 if CHAIN_OF[name] == FIRST else keys.rounds,
        over_budget=fmean(one.over_budget for one in decisions),
        latency_seconds=fmean(one.seconds for one in decisions),
        longest_seconds=max(one.seconds for one in decisions),
        missed_deadlines=None if keys.deadline is None else fmean(one.late for one in decisions),
    )
