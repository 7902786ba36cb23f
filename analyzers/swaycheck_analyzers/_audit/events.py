"""Sorts statements into events, and settles what a journal leaves open about each."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeVar

from msgspec.structs import replace

from swaycheck_analyzers._audit.caveats import Caveats
from swaycheck_analyzers._audit.journal import Position, Statement, TimeOrDay
from swaycheck_analyzers._audit.positions import Kind, describe, kind_of
from swaycheck_analyzers._audit.result import Flag
from swaycheck_analyzers._base.errors import InputError

T = TypeVar("T")
Numbers = Literal["exact", "estimates"]
MOST_AGENTS, MOST_ROUNDS = 200, 1000  # per event: agents are compared in pairs, and rounds with each other
_MANY = 10  # too many cases to be chance
_YES_OR_NO: tuple[set[Position], ...] = ({"yes", "true", 1.0}, {"no", "false", 0.0})
# An estimate hardly ever equals its outcome, while even a weak solver gets a tenth of its sums right.
_HITS_OF_EXACT_ANSWERS = 0.1


@dataclasses.dataclass(frozen=True, slots=True)
class DebatedEvent:
    """One debate. Its statements are in the order of their rounds, one per agent and round."""

    name: str
    statements: list[Statement]
    kind: Kind
    outcome: Position | None
    time: TimeOrDay | None
    entity: str | None
    flags: list[Flag]


def group_events(
    statements: Iterable[Statement], numbers: Numbers | None, caveats: Caveats
) -> list[DebatedEvent]:
    """Return the events, in the order in which they first appear."""
    by_event: dict[str, list[Statement]] = defaultdict(list)
    for statement in statements:
        by_event[statement.event].append(statement)
    if numbers is None:
        numbers = _judge_numbers(by_event.values(), caveats)
    _refuse_merged_debates(by_event)
    events = [_event(name, rows, numbers, caveats) for name, rows in by_event.items()]
    return _without_foreign_outcomes(events, caveats)


def _refuse_merged_debates(by_event: Mapping[str, list[Statement]]) -> None:
    """Raise InputError if many turns have two answers: one event then covers several debates."""
    turns, clashes = 0, []
    for rows in by_event.values():
        first: dict[tuple[int, str], Statement] = {}
        for row in rows:
            earlier = first.setdefault((row.round, row.agent), row)
            if (
                earlier is not row
                and None not in (earlier.answer, row.answer)
                and earlier.answer != row.answer
            ):
                clashes.append(row)
        turns += len(first)
    if len(clashes) >= max(_MANY, turns / 10):
        one = clashes[0]
        raise InputError(
            f"{len(clashes):,} times, an agent has two answers in one round; the first is {one.agent} in "
            f"round {one.round} of {one.event}. Several debates seem to share an event. Audit them apart, or "
            "make the event of several columns, as in --field event=date+ticker."
        )


def _without_foreign_outcomes(events: list[DebatedEvent], caveats: Caveats) -> list[DebatedEvent]:
    """Drop outcomes that no answer uses, such as up and down against answers of buy and sell."""
    truths = [event.outcome for event in events if isinstance(event.outcome, str)]
    words = {one.answer for event in events for one in event.statements if isinstance(one.answer, str)}
    if len(truths) < 3 or not words.isdisjoint(truths):
        return events
    if len(truths) < _MANY or len(words) < 2 or len(set(truths)) < 2:
        caveats.note("foreign_outcomes")  # the agents may really be wrong every time
        return events
    caveats.note("foreign_outcomes", "so none was scored")
    return [dataclasses.replace(one, outcome=None) if isinstance(one.outcome, str) else one for one in events]


def _event(name: str, rows: list[Statement], numbers: Numbers, caveats: Caveats) -> DebatedEvent:
    statements, flags = _without_repeats(rows, caveats)
    if len({one.agent for one in statements}) > MOST_AGENTS or statements[-1].round > MOST_ROUNDS:
        raise InputError(
            f"Event {name} is past the limit of {MOST_AGENTS} agents and {MOST_ROUNDS:,} rounds. "
            "Check that the columns event, agent and round hold what their names say."
        )
    kinds = Counter(kind_of(one.answer) for one in statements if one.answer is not None)
    kind = kinds.most_common(1)[0][0] if kinds else "label"
    if kind == "number" and numbers == "exact":
        kind = "label"
    if kind != "label" and len(kinds) > 1:
        statements = [
            one if one.answer is None or kind_of(one.answer) == kind else replace(one, answer=None)
            for one in statements
        ]
    outcomes = [one.outcome for one in rows if one.outcome is not None]
    if other := [one for one in outcomes if one != outcomes[0]]:
        raise InputError(
            f"Event {name} has two outcomes, {describe(outcomes[0])} and {describe(other[0])}. "
            "Give each question an event of its own, and each event one outcome."
        )
    outcome = _comparable(outcomes[0], statements, kind, numbers) if outcomes else None
    if outcomes and outcome is None:
        caveats.note("unscored_outcome", name)
    _note_gaps(name, statements, caveats)
    time, entity = _first(one.time for one in statements), _first(one.entity for one in statements)
    return DebatedEvent(name, statements, kind, outcome, time, entity, flags)


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def _without_repeats(rows: list[Statement], caveats: Caveats) -> tuple[list[Statement], list[Flag]]:
    """Keep one statement per agent and round: the first in round 0, and the last in later rounds."""
    kept: dict[tuple[int, str], Statement] = {}
    flags = []
    for row in rows:
        earlier = kept.setdefault((row.round, row.agent), row)
        if earlier is row:
            continue
        place = f"{row.event}, {row.agent}, round {row.round}"
        if replace(earlier, outcome=row.outcome) == row:
            caveats.note("duplicate_rows", place)
        elif row.round == 0 and earlier.answer is not None and row.answer != earlier.answer:
            message = (
                f"{row.agent}'s first answer was {describe(earlier.answer)}, and a later row makes it "
                f"{describe(row.answer)}. The earlier one is used."
            )
            flags.append(Flag(code="first_answer_changed", round=0, agent=row.agent, message=message))
        else:
            caveats.note("repeated_turns", place)
            kept[row.round, row.agent] = replace(
                row,
                answer=earlier.answer if row.answer is None else row.answer,
                sources=(*earlier.sources, *(row.sources or ())) if earlier.sources else row.sources,
                claims=tuple(dict.fromkeys((*earlier.claims, *row.claims))),
                usage=earlier.usage + row.usage if earlier.usage and row.usage else None,
            )
    return sorted(kept.values(), key=lambda one: one.round), flags


def _judge_numbers(events: Iterable[list[Statement]], caveats: Caveats) -> Numbers:
    """Decide whether numeric answers are right or wrong, like sums, or near or far, like forecasts."""
    pairs, any_number = [], False
    for rows in events:
        outcome = _first(one.outcome for one in rows)
        start = min(one.round for one in rows)
        answers = [one.answer for one in rows if one.round == start and isinstance(one.answer, int | float)]
        any_number = any_number or bool(answers)
        if isinstance(outcome, int | float):
            pairs += [(answer, outcome) for answer in answers]
    hits = sum(answer == outcome for answer, outcome in pairs)
    chances = all(outcome in {0, 1} for _, outcome in pairs) and any(0 < answer < 1 for answer, _ in pairs)
    if hits > 1 and hits >= _HITS_OF_EXACT_ANSWERS * len(pairs) and not chances:
        caveats.assume(
            f"Numbers are taken as right or wrong, since {hits / len(pairs):.0%} of first answers equal "
            "their outcome. If they are forecasts, use --numbers estimates."
        )
        return "exact"
    if any_number:
        caveats.assume(
            "Numbers are taken as estimates, and averaged. If each is right or wrong, use --numbers exact."
        )
    return "estimates"


def _comparable(
    outcome: Position, statements: Sequence[Statement], kind: Kind, numbers: Numbers
) -> Position | None:
    """Return the outcome in the answers' terms, or None if it is of another kind, such as a return."""
    answers = [one.answer for one in statements if one.answer is not None]
    if isinstance(outcome, dict):
        is_portfolio = abs(sum(outcome.values()) - 1) < 0.02
        return outcome if kind == "weights" and is_portfolio else None
    for index, spellings in enumerate(_YES_OR_NO):
        if outcome in spellings and kind == "number":
            return float(1 - index)
        if outcome in spellings and kind == "label" and outcome not in answers:
            used = _first(one for one in answers if not isinstance(one, dict) and one in spellings)
            if used is not None or any(one in tuple(_YES_OR_NO[1 - index]) for one in answers):
                return outcome if used is None else used
    if kind == "label":
        alike = any(kind_of(one) == kind_of(outcome) for one in answers)
        is_return = isinstance(outcome, float) and not (numbers == "exact" and outcome.is_integer())
        return outcome if alike or not answers or not is_return else None
    return outcome if kind_of(outcome) == kind else None


def _note_gaps(name: str, statements: list[Statement], caveats: Caveats) -> None:
    voters = [one for one in statements if one.role == "voter"]
    rounds = {one.round for one in voters}
    if not voters:
        return
    # After a ruling, other debaters may take over.
    staged = any(
        one.role == "judge" and one.round < max(rounds) and one.round not in rounds for one in statements
    )
    if not staged and len(voters) < len({one.agent for one in voters}) * (max(rounds) - min(rounds) + 1):
        caveats.note("missing_statements", name)
    if any(one.answer is None and one.role in {"voter", "judge"} for one in statements):
        caveats.note("unreadable_answers", name)
    planned = _first(one.planned_rounds for one in statements)
    if planned is not None and planned != len(rounds):
        caveats.note("rounds_not_as_planned", f"{name}: {len(rounds)} of {planned}")
