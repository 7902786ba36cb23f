"""The headline of every view of an audit: what was found, and what could not be checked."""

from collections import Counter
from collections.abc import Sequence

from swaycheck_analyzers._audit.result import AuditChecks, EventAudit, RoundAudit, State
from swaycheck_analyzers._base.phrases import counted, listed

_FEWEST_SCORED = 10  # events


def check_states(events: Sequence[EventAudit], *, contact_seen: bool = True) -> AuditChecks:
    """Return the state of independence, verification and herding over all events."""
    flags = {flag.code for event in events for flag in event.flags}
    claims = {claim.status for event in events for claim in event.claims}
    shared = any(one.one_input or len(one.source_families) < one.sources for one in events)
    return AuditChecks(
        independence=_state(
            flagged=shared or "no_independent_round" in flags,
            checked=contact_seen and all(one.independent_sources for one in events),
        ),
        verification=_state(flagged="wrong" in claims, checked=claims == {"verified"}),
        herding=_state(
            flagged="converged_without_evidence" in flags,
            checked=contact_seen and all(map(_moves_were_seen, events)),
        ),
    )


def _state(*, flagged: bool, checked: bool) -> State:
    return "flagged" if flagged else "clear" if checked else "unchecked"


def _moves_were_seen(event: EventAudit) -> bool:
    """Return whether every answer was read, the first before any contact, and every change has a basis."""
    return (
        all(one.answers and None not in one.answers.values() for one in event.rounds)
        and all(flag.code != "no_independent_round" for flag in event.flags)
        and all(move.basis != "unchecked" for move in event.moves)
    )


def summarise(rounds: Sequence[RoundAudit], events: Sequence[EventAudit], *, contact_seen: bool) -> str:
    """Return a headline such as "5 votes, resting on 2 independent sources by round 1; none changed."."""
    last = rounds[-1]
    unread = sum(answer is None for one in events for answer in one.rounds[-1].answers.values())
    votes = _span([len(one.rounds[-1].answers) for one in events], "agent" if unread else "vote")
    votes += f" on each of {len(events):,} events" if len(events) > 1 else ""
    clauses = [votes + _worth(last, events), *_changes(rounds, events)]
    if any(one.moved for one in rounds):
        clauses += _effect(rounds[0], last)
    elif len(rounds) > 1 and not unread:
        clauses.append("none changed")
    if tied := sum(bool(one.rounds[-1].tied) and not one.decided_by for one in events):
        clauses.append("the vote ended in a tie" + (f" in {tied:,}" if len(events) > 1 else ""))
    if wrong := sum(one.wrong for one in rounds):
        clauses.append(counted(wrong, "wrong claim"))
    exposed = sum(any(flag.code == "no_independent_round" for flag in event.flags) for event in events)
    if exposed and rounds[0].round > 0:
        clauses.append(f"the rounds start at {rounds[0].round}, so none is known to be independent")
    elif exposed:
        clauses.append("no independent round" + (f" in {exposed:,}" if exposed < len(events) else ""))
    unchecked = _unchecked(rounds, events, unread)
    if not contact_seen:
        unchecked.append("whether first answers were given alone")
    return "; ".join(clauses) + "." + (f" Could not be checked: {listed(unchecked)}." if unchecked else "")


def _span(counts: Sequence[int], noun: str) -> str:
    return (f"{min(counts):,} to " if min(counts) < max(counts) else "") + counted(max(counts), noun)


def _changes(rounds: Sequence[RoundAudit], events: Sequence[EventAudit]) -> list[str]:
    bases = Counter(move.basis for event in events for move in event.moves)
    added = any(one.new_evidence for one in rounds[1:])
    causes = [
        (bases["none"], " with no new evidence"),
        (bases["evidence"], " after new evidence" if added else " after a peer's evidence or a correction"),
        (bases["alone"], " without hearing a peer"),
        (bases["unchecked"], " for reasons unknown"),
    ]
    return [
        f"{counted(count, 'answer') if len(events) > 1 else count} changed{cause}"
        for count, cause in causes
        if count
    ]


def _unchecked(rounds: Sequence[RoundAudit], events: Sequence[EventAudit], unread: int) -> list[str]:
    gaps = []
    if unknown := sum(one.independent_sources is None for one in events):
        where = f" in {counted(unknown, 'event')}" if unknown < len(events) else ""
        gaps.append(f"source independence{where}")
    claims, unverified = sum(len(one.claims) for one in events), sum(one.unverified for one in rounds)
    if unverified or not claims:
        gaps.append(f"{unverified:,} of {counted(claims, 'claim')}" if claims else "facts")
    if check_states(events).herding == "unchecked":
        gaps.append("herding")
    elif changes := sum(one.moved_unchecked for one in rounds):
        gaps.append(f"herding in {counted(changes, 'change')}")
    if unread:
        when = f" in the last round ({rounds[-1].round})" if len(rounds) > 1 else ""
        gaps.append(counted(unread, "unread answer") + when)
    return gaps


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


def opinions_in(one: RoundAudit) -> str | None:
    """Return how many independent opinions a round's votes are worth, or None if that is unknown."""
    if one.n_eff is None or one.n_eff_ci is None:
        return None
    fewest, most = one.n_eff_ci
    if fewest > one.agents:  # their errors cancel, which does not make more opinions than agents
        count = f"at least {one.agents:,}"
    # One figure would claim too much where the interval spans a factor of two.
    elif most is None or most > max(2 * fewest, one.agents):
        count = f"at least {fewest:.1f}"
    else:
        count = f"{fewest:.1f} to {most:.1f}" if most > 2 * fewest else f"about {one.n_eff:.1f}"
    return f"{count} independent opinions in round {one.round}"


def _worth(last: RoundAudit, events: Sequence[EventAudit]) -> str:
    """Return a clause on how many independent opinions, or else sources, are behind the votes."""
    if opinions := opinions_in(last):
        return f", worth {opinions}"
    when = f"{'by' if last.round else 'in'} round {last.round}"  # sources add up over the rounds
    if all(event.one_input for event in events) and any(len(one.source_families) > 1 for one in events):
        sources = _span([one.sources for one in events], "source") + " per event" * (len(events) > 1)
        return f", all given the same material ({sources} {when})"
    counts = [event.independent_sources or 0 for event in events]
    return f", resting on {_span(counts, 'independent source')} {when}" if all(counts) else ""
