"""Tells a judge from the voters, where a journal does not say."""

import re
from collections import defaultdict

from msgspec.structs import replace

from swaycheck_analyzers._audit.journal import Journal, Statement


def is_judge_name(agent: str) -> bool:
    return re.search(r"(?<![a-z])(?:judge|moderator|arbiter|referee)(?![a-z])", agent.lower()) is not None


def mark_judges(journal: Journal) -> None:
    """A judge first speaks after the debate has begun, and is so named, or else has the last round alone."""
    events: dict[str, list[Statement]] = defaultdict(list)
    for statement in journal.statements:
        events[statement.event].append(statement)
    judges: set[tuple[str, str]] = set()
    for event, statements in events.items():
        if any(one.role == "judge" for one in statements):
            continue
        start, end = (pick(one.round for one in statements) for pick in (min, max))
        opening = {one.agent for one in statements if one.round == start}
        earlier = {one.agent for one in statements if one.round < end}
        closing = {one.agent for one in statements if one.round == end}
        judges |= {(event, agent) for agent in (earlier | closing) - opening if is_judge_name(agent)}
        if len(closing) == 1 and len(earlier) > 1:
            judges |= {(event, agent) for agent in closing - earlier}
    if judges:
        journal.statements[:] = [
            replace(one, role="judge") if (one.event, one.agent) in judges and one.role == "voter" else one
            for one in journal.statements
        ]
        names = ", ".join(sorted({agent for _, agent in judges})[:3])
        journal.assumptions.append(
            f"{names} is taken as a judge, who decides and casts no vote. An agent with a round 0 is a voter."
        )
