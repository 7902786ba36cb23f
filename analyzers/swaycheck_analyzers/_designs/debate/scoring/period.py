"""Scores one period: a pure function of the study and the recorded answers."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from statistics import fmean

import numpy as np
from msgspec.structs import replace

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
from swaycheck_analyzers._designs.debate.config import DebateConfig
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.result import Activity, ArmResult, Facts, Period
from swaycheck_analyzers._designs.debate.scoring.bill import Biller
from swaycheck_analyzers._designs.debate.scoring.conclusion import budget_to_keep, conclude, summarise
from swaycheck_analyzers._designs.debate.scoring.contrasts import Comparer, Scored
from swaycheck_analyzers._designs.debate.scoring.forecasts import charge_unanswered, scores
from swaycheck_analyzers._designs.debate.scoring.portfolio import Book, slot_of
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._stats.blocks import Blocks, time_blocks
from swaycheck_analyzers._stats.gain import join_blocks
from swaycheck_analyzers._stats.layout import Floats

FactsOf = Callable[[Sequence[Decision]], Facts]


def is_settled(study: DebateStudy, event: Event) -> bool:
    """Return whether the event's horizon ends within the prices, or, with no prices, it has an outcome."""
    if study.market is None:
        return event.outcome is not None
    return slot_of(event, study.market, study.config).ends < len(study.market.days)


def blocks_of(events: Sequence[Event], horizon_days: int | None) -> Blocks:
    """Number each event's block. Events that share a date or a group share a block, as do copies."""
    days = [event.time.day if event.time else None for event in events]
    dates = sorted({day for day in days if day})
    if len(dates) > 1:
        # Decisions a week apart with a horizon of a week share nothing; the horizon counts as it overlaps.
        overlap = (horizon_days or 0) - min((later - earlier).days for earlier, later in pairwise(dates))
        blocks = time_blocks(days, horizon_days=min(horizon_days or 0, 2 * max(overlap, 0)))
    elif dates and horizon_days:
        blocks = np.zeros(len(events), dtype=np.intp)  # forecasts of one date meet one future
    else:
        blocks = np.arange(len(events))
    copied = {event.copy_of for event in events}
    originals = [event.name if event.name in copied else event.copy_of for event in events]
    return join_blocks(join_blocks(blocks, originals), [event.group for event in events])


def score_period(
    study: DebateStudy,
    name: str,
    transcripts: Sequence[Transcript],
    biller: Biller,
    *,
    facts_of: FactsOf | None = None,
    compromised: bool = False,
) -> Period:
    """Score the settled events. While none is settled, only bills and facts are given, for all events.

    `transcripts` are in order of event, then of repeat. `compromised` withholds the conclusions.
    """
    config, answered = study.config, [one.event for one in transcripts[:: study.config.repeats]]
    events = [event for event in answered if is_settled(study, event)]
    settled = {event.name for event in events}
    transcripts = [one for one in transcripts if one.event.name in settled or not settled]
    book = Book(config, study.market, events) if study.market and events else None
    decisions = {
        (arm, budget): [decide(config, transcript, arm, budget) for transcript in transcripts]
        for arm in arms_of(config)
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
        (arm, budget): _score_arm(config, arm, budget, made, forecast, book, biller, facts_of)
        for ((arm, budget), made), forecast in zip(decisions.items(), forecasts, strict=True)
    }
    if book:
        scored |= {
            (EQUAL_WEIGHT, budget): _equal_weight(config, budget, book, biller) for budget in study.budgets
        }
    blocks = blocks_of(events, config.horizon_days)
    comparer = Comparer(study, scored, blocks, book)
    found = comparer.contrasts()
    arms = {arm: tuple(scored[arm, budget].arm for budget in study.budgets) for arm, _ in scored}
    count = len(np.unique(blocks))
    concluded = partial(conclude, config, events=len(events), blocks=count, compromised=compromised)
    conclusions = [
        concluded(debate, [one for one in found.by_budget if one.budget == debate.budget])
        for debate in arms["debate"]
    ]
    # Beside the primary contrasts, a secondary one counts at the largest budget that showed something.
    secondary = sorted(found.by_budget, key=lambda one: one.finding in {"better", "worse"})
    primary = concluded(arms["debate"][-1], [*secondary, *found.primary])
    period = Period(
        summary=summarise(primary, conclusions),
        period=name,
        answered_events=len(answered),
        scored_events=len(events),
        blocks=count,
        primary=primary,
        primary_contrasts=tuple(found.primary),
        keep_budget=None,
        comparisons=found.tests,
        conclusions=tuple(conclusions),
        contrasts=tuple(found.by_budget),
        arms=arms,
        equity_days=book.curve_days if book else (),
    )
    return replace(period, keep_budget=budget_to_keep(period, comparer.debate_gains))


def _score_arm(
    config: DebateConfig,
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
        runs = [decisions[repeat :: config.repeats] for repeat in range(config.repeats)]
        paths = [book.trade(book.orders([(one.answer, one.seconds) for one in run])) for run in runs]
        bills = [[biller.cost(one.billed) or 0 for one in run] for run in runs]
        portfolio = book.summary(paths, None if bill.cost is None else bills)
    arm = ArmResult(
        budget=budget,
        facts=facts_of(decisions) if facts_of else None,
        forecast_score=None if forecast is None or np.isnan(forecast).all() else float(np.nanmean(forecast)),
        portfolio=portfolio,
        bill=bill,
        activity=_activity(config, name, decisions),
    )
    answers = [one.answer for one in decisions]
    return Scored(arm, forecast, paths, answers, ran=_ran(name, decisions))


def _ran(name: str, decisions: Sequence[Decision]) -> bool:
    """Return whether the arm ever got the valid revision, and the valid ruling, that set it apart."""
    revisions = (turn for one in decisions for held in one.rounds[1:] for turn in held)
    revised = CHAIN_OF[name] == FIRST or any(turn.answer is not None for turn in revisions)
    ruled = name not in JUDGED or any(one.ruling and one.ruling.answer is not None for one in decisions)
    return revised and ruled


def _equal_weight(config: DebateConfig, budget: int | None, book: Book, biller: Biller) -> Scored:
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
    return Scored(arm, None, [path] * config.repeats)


def _activity(config: DebateConfig, name: str, decisions: Sequence[Decision]) -> Activity:
    turns = [turn for decision in decisions for turn in decision.billed]
    return Activity(
        turns=len(turns),
        invalid=sum(turn.answer is None for turn in turns),
        retries=sum(turn.reply.retries for turn in turns),
        over_limit=sum(turn.over_limit for turn in turns),
        unanswered=sum(one.answer is None for one in decisions),
        unjudged=sum(one.ruling is None for one in decisions) if name in JUDGED else 0,
        revisions=fmean(len(one.rounds) - 1 for one in decisions),
        planned_revisions=config.rounds if CHAIN_OF[name] != FIRST and decisions[0].rounds[0] else 0,
        over_budget=fmean(one.over_budget for one in decisions),
        latency_seconds=fmean(one.seconds for one in decisions),
        longest_seconds=max(one.seconds for one in decisions),
        missed_deadlines=None if config.deadline is None else fmean(one.late for one in decisions),
    )
