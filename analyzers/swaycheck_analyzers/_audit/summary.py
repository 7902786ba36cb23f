"""The sentence that leads every view of an audit."""

from collections.abc import Sequence
from statistics import median_high

from swaycheck_analyzers._audit.result import EventAudit, RoundAudit
from swaycheck_analyzers._base.phrases import counted

_FEWEST_SCORED = 10  # events


def summarise(rounds: Sequence[RoundAudit], events: Sequence[EventAudit]) -> str:
    """Return a sentence such as "5 votes, worth about 1.5 independent opinions; none changed"."""
    last = rounds[-1]
    cast = median_high(
        sum(answer is not None for answer in one.rounds[-1].answers.values()) for one in events
    )
    votes = counted(last.agents, "vote" if cast == last.agents else "agent")
    votes += f" on each of {len(events):,} events" if len(events) > 1 else ""
    clauses = [votes + _worth(last, events)]
    unexplained = sum(one.moved_without_evidence for one in rounds)
    moved = sum(one.moved for one in rounds)
    if unexplained:
        which = counted(unexplained, "answer") if len(events) > 1 else unexplained
        # Where no reasons were logged, evidence may have been there all the same.
        logged = any(event.claims for event in events)
        clauses.append(f"{which} changed with no new evidence{'' if logged else ' on record'}")
    elif moved:
        added = any(one.new_evidence for one in rounds[1:])
        cause = "new evidence" if added else "a peer's evidence or correction"
        clauses.append(f"{moved:,} changed, {'each ' * (moved > 1)}after {cause}")
    elif len(rounds) > 1 and cast == last.agents:
        clauses.append("none changed")
    if moved:
        clauses += _effect(rounds[0], last)
    exposed = sum(any(flag.code == "no_independent_round" for flag in event.flags) for event in events)
    if exposed and rounds[0].round > 0:
        clauses.append(f"the rounds start at {rounds[0].round}, so none is known to be independent")
    elif exposed:
        clauses.append("no independent round" + (f" in {exposed:,}" if exposed < len(events) else ""))
    return "; ".join(clauses) + "."


def _effect(first: RoundAudit, last: RoundAudit) -> list[str]:
    """Return a clause on how the vote's accuracy changed, or none if there are too few outcomes."""
    if first.scored_events < _FEWEST_SCORED or first.vote_accuracy is None or last.vote_accuracy is None:
        return []
    before, after = f"{first.vote_accuracy:.0%}", f"{last.vote_accuracy:.0%}"
    return [
        f"the vote stayed {after} right"
        if before == after
        else f"the vote went from {before} to {after} right"
    ]


def _worth(last: RoundAudit, events: Sequence[EventAudit]) -> str:
    """Return a clause on how many independent opinions, or else sources, are behind the votes."""
    if last.n_eff is not None and last.n_eff_ci is not None:
        fewest, most = last.n_eff_ci
        # One figure would claim too much where the interval spans a factor of two.
        if most is None or most > max(2 * fewest, last.agents):
            return f", worth at least {fewest:.1f} independent opinions"
        if most > 2 * fewest:
            return f", worth {fewest:.1f} to {most:.1f} independent opinions"
        return f", worth about {last.n_eff:.1f} independent opinions"
    sourced = [event.independent_sources for event in events if event.sources]
    if not sourced:
        return ""
    if len(set(sourced)) == 1:
        return f", resting on {counted(sourced[0], 'independent source')}"
    return f", resting on {min(sourced)} to {max(sourced)} independent sources"
