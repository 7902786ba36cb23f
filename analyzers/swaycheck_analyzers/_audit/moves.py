"""Who changed their answer, towards whom, and whether evidence came first."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from swaycheck_analyzers._audit.events import DebatedEvent
from swaycheck_analyzers._audit.grounds import Grounds
from swaycheck_analyzers._audit.journal import Position
from swaycheck_analyzers._audit.positions import Kind, describe, disagreement, distance, tally, vote_key
from swaycheck_analyzers._audit.result import Flag, Move

Answers = dict[str, Position | None]
Held = dict[str, Position]
# Numbers and weights wobble from one generation to the next. These shares of their spread are more than that.
_SMALLEST_MOVE = 0.1
_NARROWED = 0.75
_MOST_NAMED = 5  # peers


def answers_by_round(event: DebatedEvent) -> dict[int, Answers]:
    """Return each voter's latest answer as of each round that was held."""
    rounds: dict[int, Answers] = {}
    standing: Answers = {}
    for number, statements in groupby(event.statements, key=lambda one: one.round):
        standing = standing | {one.agent: one.answer for one in statements if one.role == "voter"}
        rounds[number] = standing
    return rounds


def find_moves(
    event: DebatedEvent, rounds: dict[int, Answers], grounds: Grounds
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
        holders = defaultdict(list)
        for peer, answer in before.items():
            holders[vote_key(answer)].append(peer)
        support = tally(list(now.values()))
        most = max(support.values())
        for agent in movers:
            if kind != "label" and distance(before[agent], now[agent], kind) < _SMALLEST_MOVE * old_spread:
                continue
            key = vote_key(now[agent])
            towards = holders[key] if kind == "label" else _neared(agent, before, now, kind)
            basis, evidence = grounds.of(agent, number, before[agent], now[agent])
            move = Move(
                round=number,
                agent=agent,
                before=before[agent],
                after=now[agent],
                towards=tuple(towards[:_MOST_NAMED]),
                basis=basis,
                evidence=evidence,
            )
            # Its new answer must have gained ground: trading places does not count.
            joined = support[key] > max(1, len(holders[key])) and (narrowed or support[key] == most)
            herded = basis == "none" and (
                joined or (narrowed and kind != "label" and _closes_in(agent, before, now, kind))
            )
            yield move, _flag(move) if herded else None
        before = now


def _neared(agent: str, before: Held, now: Held, kind: Kind) -> list[str]:
    """Return the peers whom the agent's new estimate came nearest to."""
    peers = {peer: distance(now[agent], answer, kind) for peer, answer in before.items() if peer != agent}
    neared = {peer: gap for peer, gap in peers.items() if gap < distance(before[agent], before[peer], kind)}
    least = min(neared.values(), default=0)
    return [peer for peer, gap in neared.items() if gap == least]


def _closes_in(agent: str, before: Held, now: Held, kind: Kind) -> bool:
    peers = [answer for peer, answer in now.items() if peer != agent]
    old, new = (sum(distance(held[agent], peer, kind) for peer in peers) for held in (before, now))
    return new < old


def _flag(move: Move) -> Flag:
    company = f"towards {', '.join(move.towards)}" if move.towards else "together with others"
    message = (
        f"{move.agent} moved from {describe(move.before)} to {describe(move.after)}, {company}, "
        "with no new verified fact or correction."
    )
    return Flag(code="converged_without_evidence", round=move.round, agent=move.agent, message=message)
