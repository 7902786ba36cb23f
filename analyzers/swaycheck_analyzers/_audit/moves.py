"""Who changed their answer, towards whom, and whether evidence came first."""

from collections.abc import Iterator
from itertools import groupby

from swaycheck_analyzers._audit.events import DebatedEvent
from swaycheck_analyzers._audit.facts.evidence import ClaimLog
from swaycheck_analyzers._audit.journal import Position
from swaycheck_analyzers._audit.positions import Kind, describe, disagreement, distance
from swaycheck_analyzers._audit.result import Flag, Move

Answers = dict[str, Position | None]
Held = dict[str, Position]
# Numbers and weights wobble from one generation to the next. These shares of their spread are more than that.
_SMALLEST_MOVE = 0.1
_NARROWED = 0.75


def answers_by_round(event: DebatedEvent) -> dict[int, Answers]:
    """Return each voter's latest answer as of each round that was held."""
    rounds: dict[int, Answers] = {}
    standing: Answers = {}
    for number, statements in groupby(event.statements, key=lambda one: one.round):
        standing = standing | {one.agent: one.answer for one in statements if one.role == "voter"}
        rounds[number] = standing
    return rounds


def find_moves(
    event: DebatedEvent, rounds: dict[int, Answers], evidence: ClaimLog
) -> Iterator[tuple[Move, Flag | None]]:
    """Yield each change of answer, with a flag if it is a convergence that no evidence explains."""
    before: Held = {}
    kind, first_spread = event.kind, 0.0
    for number, answers in rounds.items():
        now = before | {agent: answer for agent, answer in answers.items() if answer is not None}
        movers = [agent for agent in before if now[agent] != before[agent]]
        if not movers:
            before = now
            continue
        old_spread, spread = (disagreement(list(held.values()), kind) or 0 for held in (before, now))
        first_spread = first_spread or old_spread
        narrowed = spread < old_spread and (kind == "label" or spread <= _NARROWED * first_spread)
        for agent in movers:
            if kind != "label" and distance(before[agent], now[agent], kind) < _SMALLEST_MOVE * old_spread:
                continue
            move = Move(
                round=number,
                agent=agent,
                before=before[agent],
                after=now[agent],
                towards=_towards(agent, before, now, kind),
                evidence=evidence.before(agent, number),
            )
            converged = _joins(agent, before, now, narrowed=narrowed) or (
                narrowed and kind != "label" and _closes_in(agent, before, now, kind)
            )
            yield move, _flag(move) if converged and move.evidence is None else None
        before = now


def _towards(agent: str, before: Held, now: Held, kind: Kind) -> tuple[str, ...]:
    """Return the peers who held the agent's new label, or whom its new estimate came nearest to."""
    if kind == "label":
        return tuple(peer for peer, answer in before.items() if answer == now[agent])
    peers = {peer: distance(now[agent], answer, kind) for peer, answer in before.items() if peer != agent}
    neared = {peer: gap for peer, gap in peers.items() if gap < distance(before[agent], before[peer], kind)}
    return tuple(peer for peer, gap in neared.items() if gap == min(neared.values()))


def _joins(agent: str, before: Held, now: Held, *, narrowed: bool) -> bool:
    """Return whether the agent took up an answer that gained ground. Trading places does not count."""
    answers = list(now.values())
    support = answers.count(now[agent])
    leads = support >= max(map(answers.count, answers))
    return support > max(1, list(before.values()).count(now[agent])) and (narrowed or leads)


def _closes_in(agent: str, before: Held, now: Held, kind: Kind) -> bool:
    peers = [answer for peer, answer in now.items() if peer != agent]
    old, new = (sum(distance(held[agent], peer, kind) for peer in peers) for held in (before, now))
    return new < old


def _flag(move: Move) -> Flag:
    company = f"towards {', '.join(move.towards[:5])}" if move.towards else "together with others"
    message = (
        f"{move.agent} moved from {describe(move.before)} to {describe(move.after)}, {company}, "
        "with no new verified fact or correction."
    )
    return Flag(code="converged_without_evidence", round=move.round, agent=move.agent, message=message)
