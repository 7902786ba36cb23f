"""First answers are given in isolation, and never rewritten."""

from collections.abc import Iterator, Mapping

from swaycheck_analyzers._audit.events import DebatedEvent
from swaycheck_analyzers._audit.journal import Statement
from swaycheck_analyzers._audit.result import Flag
from swaycheck_analyzers._base.digest import digest


def answer_hash(statement: Statement) -> str:
    """Covers who said what, and not the outcome or the bill, which may be filled in later.

    Prose is hashed as written, so that a release that reads it better does not make it look changed.
    """
    answer = [statement.answer, statement.confidence] if statement.written is None else statement.written
    claims = [[claim.text, claim.source, claim.value, claim.calculation] for claim in statement.claims]
    return digest([statement.event, statement.agent, answer, claims, statement.text], 32)


def freeze(event: DebatedEvent, earlier: Mapping[str, str] | None) -> tuple[dict[str, str], list[Flag]]:
    """The hashes of the first answers, and a flag for each that differs from an earlier audit's.

    An earlier hash is kept, so that auditing again does not make a change look original.
    """
    hashes = {one.agent: answer_hash(one) for one in event.statements if one.round == 0}
    if not earlier:
        return hashes, []
    flags = []
    for agent in {**earlier, **hashes}:
        if earlier.get(agent) != hashes.get(agent):
            change = "added" if agent not in earlier else "changed" if agent in hashes else "removed"
            message = f"{agent}'s first answer was {change} after the earlier audit froze this event."
            flags.append(Flag(code="first_answer_changed", round=0, agent=agent, message=message))
    return dict(earlier), flags


def check_isolation(event: DebatedEvent) -> Iterator[Flag]:
    """Flag an event with no round 0, and each debater that had read a peer before its first answer."""
    debaters = [one for one in event.statements if one.role in {"voter", "advocate"}]
    if debaters and debaters[0].round > 0:
        message = (
            f"The first round on record is {debaters[0].round}, and only round 0 comes before any contact. "
            "If these first answers were given in isolation, number the rounds from 0."
        )
        yield Flag(code="no_independent_round", round=debaters[0].round, agent=None, message=message)
    for statement in debaters:
        if statement.round == 0 and statement.read:
            message = f"{statement.agent} had read {', '.join(statement.read)} before its first answer."
            yield Flag(code="no_independent_round", round=0, agent=statement.agent, message=message)
