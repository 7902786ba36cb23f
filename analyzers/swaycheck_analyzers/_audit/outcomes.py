"""One round's answers against the outcomes: accuracy, shared bias and dependence."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from swaycheck_analyzers._audit.journal import Position
from swaycheck_analyzers._audit.moves import Answers
from swaycheck_analyzers._audit.positions import Kind, distance
from swaycheck_analyzers._audit.result import Errors
from swaycheck_analyzers._stats.blocks import Blocks, mean_interval, time_blocks
from swaycheck_analyzers._stats.dependence import error_correlation
from swaycheck_analyzers._stats.votes import effective_opinions

_MOST_COMPARED = 200  # agents, the most frequent ones, whose pairs make up ρ


@dataclass(frozen=True, slots=True)
class ScoredVotes:
    """The answers and the vote on an event with an outcome, as of one round."""

    kind: Kind
    outcome: Position
    day: date | None
    answers: Answers
    first: Answers | None  # those of round 0
    vote: Position | None
    tied: tuple[Position, ...]


def credit(vote: Position | None, tied: Sequence[Position], outcome: Position) -> float:
    """Return 1 for the right label and 0 for a wrong one. A tie is worth what a fair draw would be."""
    return (outcome in tied) / len(tied) if tied else float(vote == outcome)


def score_round(scored: Sequence[ScoredVotes], kind: Kind, agents: int) -> Errors:
    """Score one round. ρ covers the events of this `kind`, and n_eff is for this many `agents`."""
    if not scored:
        return Errors()
    alike = [one for one in scored if one.kind == kind]
    blocks = time_blocks([one.day for one in alike], horizon_days=None)
    found = _accuracy([one for one in scored if one.kind == "label"])
    if kind != "label":
        found |= _closeness(alike, blocks)
    found |= _dependence(alike, blocks, agents)
    changes = [change for one in scored for change in _changes(one)]
    if any(one.first is not None for one in scored):
        found |= {"corrected": changes.count(1), "damaged": changes.count(-1)}
    return Errors(scored_events=len(scored), **found)


def _accuracy(scored: Sequence[ScoredVotes]) -> dict[str, Any]:
    if not scored:
        return {}
    right: Counter[str] = Counter()
    for one in scored:
        right.update({agent: int(answer == one.outcome) for agent, answer in one.answers.items()})
    unanimous = [one for one in scored if all(answer == one.vote for answer in one.answers.values())]
    return {
        "agent_accuracy": right.total() / sum(len(one.answers) for one in scored),
        "vote_accuracy": sum(credit(one.vote, one.tied, one.outcome) for one in scored) / len(scored),
        "any_correct": sum(one.outcome in one.answers.values() for one in scored) / len(scored),
        "unanimous_wrong": sum(one.vote not in (one.outcome, None) for one in unanimous) / len(scored),
        "correct_by_agent": dict(right),
    }


def _closeness(scored: Sequence[ScoredVotes], blocks: Blocks) -> dict[str, Any]:
    voted = [(one, one.vote) for one in scored if one.vote is not None]
    if not voted:
        return {}
    misses = [
        distance(answer, one.outcome, one.kind)
        for one in scored
        for answer in one.answers.values()
        if answer is not None
    ]
    found: dict[str, Any] = {
        "agent_rmse": _root_mean_square(misses),
        "vote_rmse": _root_mean_square([distance(vote, one.outcome, one.kind) for one, vote in voted]),
    }
    if scored[0].kind == "number":
        errors = np.array([_errors(one, one.vote)[0] for one in scored])
        known = ~np.isnan(errors)
        found |= {"bias": float(errors[known].mean()), "bias_ci": mean_interval(errors[known], blocks[known])}
    return found


def _root_mean_square(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))


def _dependence(scored: Sequence[ScoredVotes], blocks: Blocks, agents: int) -> dict[str, Any]:
    attendance = Counter(agent for one in scored for agent in one.answers)
    compared = [agent for agent, events in attendance.most_common(_MOST_COMPARED) if events > 2]
    if len(compared) < 2:
        return {}
    rows: list[tuple[float, ...]] = []
    row_blocks = []
    for one, block in zip(scored, blocks, strict=True):
        absent = [math.nan] * len(_errors(one, None))
        columns = [_errors(one, one.answers[agent]) if agent in one.answers else absent for agent in compared]
        rows += zip(*columns, strict=True)
        row_blocks += [block] * len(absent)
    dependence = error_correlation(np.array(rows), np.array(row_blocks))
    if dependence is None:
        return {}
    low, high = dependence.interval
    fewest = effective_opinions(agents, high)
    return {
        "rho": dependence.rho,
        "rho_ci": dependence.interval,
        "n_eff": effective_opinions(agents, dependence.rho),
        "n_eff_ci": None if fewest is None else (fewest, effective_opinions(agents, low)),
    }


def _errors(votes: ScoredVotes, answer: Position | None) -> list[float]:
    """Return an answer's errors: 1 for a wrong label, or the signed error of a number or of each weight."""
    outcome = votes.outcome
    if isinstance(outcome, dict):
        given = answer if isinstance(answer, dict) else None
        return [
            math.nan if given is None else given.get(asset, 0) - weight for asset, weight in outcome.items()
        ]
    if votes.kind == "label" or isinstance(outcome, str):
        return [float(answer != outcome)]
    return [answer - outcome if isinstance(answer, int | float) else math.nan]


def _changes(votes: ScoredVotes) -> list[int]:
    """Return 1 for each answer that is better than in round 0, and -1 for each that is worse."""

    def miss(answer: Position | None) -> float:
        unanswered = 1 if votes.kind == "label" else math.nan
        return unanswered if answer is None else distance(answer, votes.outcome, votes.kind)

    pairs = [(miss(first), miss(votes.answers[agent])) for agent, first in (votes.first or {}).items()]
    return [1 if new < old else -1 for old, new in pairs if abs(new - old) > 1e-9 * old]
