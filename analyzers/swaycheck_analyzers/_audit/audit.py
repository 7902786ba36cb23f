"""Audits a journal: its inputs, facts, outputs, errors and cost, round by round."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median_high
from typing import get_args

from msgspec.structs import asdict

from swaycheck_analyzers._audit.billing import bill
from swaycheck_analyzers._audit.caveats import Caveats
from swaycheck_analyzers._audit.event_audit import EventAuditor
from swaycheck_analyzers._audit.events import DebatedEvent, Numbers, group_events
from swaycheck_analyzers._audit.journal import Journal, Statement
from swaycheck_analyzers._audit.outcomes import ScoredVotes, credit, score_round
from swaycheck_analyzers._audit.positions import Kind
from swaycheck_analyzers._audit.result import AuditResult, Basis, EventAudit, EventRound, RoundAudit
from swaycheck_analyzers._audit.summary import check_states, summarise
from swaycheck_analyzers._audit.times import day_of
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.identity import identity_of
from swaycheck_analyzers._base.memory import collector_paused
from swaycheck_analyzers._base.notices import Code
from swaycheck_analyzers._read.runs.pricing import Price

_FEW_EVENTS = 30


@collector_paused()
def audit_journal(
    journal: Journal,
    *,
    numbers: Numbers | None = None,
    prices: Mapping[str, Price] | None = None,
) -> AuditResult:
    """Audit statements that are already in memory.

    Args:
        journal: the statements, with labels in lower case.
        numbers: whether numeric answers are right or wrong, or estimates. None judges by the outcomes.
        prices: per million tokens, by model. Other models are billed at their list prices.
    """
    if not journal.statements:
        raise InputError("There are no statements to audit. Give rows with event, agent, round and answer.")
    if numbers not in {None, *get_args(Numbers)}:
        raise InputError(f'numbers={numbers!r}: give "exact" or "estimates".')
    caveats = Caveats()
    events = group_events(journal.statements, numbers, caveats)
    auditor = EventAuditor(journal, caveats, prices)
    audits = [auditor.audit(event) for event in events]
    rounds = _rounds(events, audits, prices)
    _note_limits(journal, events, rounds, caveats)
    contact_seen = all(notice.code != "contact_unobserved" for notice in journal.notices)
    return AuditResult(
        summary=summarise(rounds, audits, contact_seen=contact_seen),
        checks=check_states(audits, contact_seen=contact_seen),
        identity=identity_of(
            agents=(one.agent for one in journal.statements),
            models=(used.model for one in journal.statements for used in one.usage or ()),
            starts_ns=journal.starts_ns,
            commits=journal.commits,
        ),
        simulated=journal.simulated,
        warnings=(*journal.notices, *caveats.notices()),
        assumptions=(*journal.assumptions, *caveats.assumptions),
        decision_accuracy=_mean(map(_decision_credit, audits)),
        last_evidence_round=max((one.round for one in rounds if one.new_evidence), default=None),
        flag_counts=dict(Counter(flag.code for one in audits for flag in one.flags).most_common()),
        rounds=tuple(rounds),
        events=tuple(audits),
    )


def _rounds(
    events: Sequence[DebatedEvent], audits: Sequence[EventAudit], prices: Mapping[str, Price] | None
) -> list[RoundAudit]:
    spoken: dict[int, list[Statement]] = defaultdict(list)
    for event in events:
        for statement in event.statements:
            spoken[statement.round].append(statement)
    claims = Counter((claim.round, claim.status) for one in audits for claim in one.claims)
    added = Counter(claim.round for one in audits for claim in one.claims if claim.new)
    moves = Counter((move.round, move.basis) for one in audits for move in one.moves)
    kind = _commonest_kind(events)
    rounds = []
    for number in sorted(spoken):
        states = [(event, one, _as_of(one, number)) for event, one in zip(events, audits, strict=True)]
        standing = [(event, one, state) for event, one, state in states if state and state.answers]
        agents = median_high([len(state.answers) for _, _, state in standing] or [0])
        scored = [
            ScoredVotes(
                event.kind,
                event.outcome,
                day_of(event.time) if event.time else None,
                state.answers,
                one.rounds[0].answers if one.rounds[0].round == 0 else None,
                state.vote,
                state.tied,
            )
            for event, one, state in standing
            if event.outcome is not None
        ]
        rounds.append(
            RoundAudit(
                round=number,
                agents=agents,
                statements=len(spoken[number]),
                invalid=sum(one.answer is None and one.role in {"voter", "judge"} for one in spoken[number]),
                agreement=_mean(state.agreement for _, _, state in standing),
                disagreement=_mean(state.disagreement for event, _, state in standing if event.kind == kind),
                moved=sum(moves[number, basis] for basis in get_args(Basis)),
                moved_without_evidence=moves[number, "none"] + moves[number, "alone"],
                moved_unchecked=moves[number, "unchecked"],
                tied=sum(bool(state.tied) for _, _, state in standing),
                verified=claims[number, "verified"],
                unverified=claims[number, "unverified"],
                wrong=claims[number, "wrong"],
                new_evidence=added[number],
                bill=bill(spoken[number], prices),
                **asdict(score_round(scored, kind, agents)),
            )
        )
    return rounds


def _decision_credit(event: EventAudit) -> float | None:
    if event.outcome is None or event.kind != "label":
        return None
    return credit(event.decision, () if event.decided_by else event.rounds[-1].tied, event.outcome)


def _commonest_kind(events: Sequence[DebatedEvent]) -> Kind:
    scored = [event for event in events if event.outcome is not None]
    return Counter(event.kind for event in scored or events).most_common(1)[0][0]


def _as_of(audit: EventAudit, number: int) -> EventRound | None:
    index = bisect_right(audit.rounds, number, key=lambda one: one.round)
    return audit.rounds[index - 1] if index else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _note_limits(
    journal: Journal, events: Sequence[DebatedEvent], rounds: Sequence[RoundAudit], caveats: Caveats
) -> None:
    scored = [event for event in events if event.outcome is not None]
    last = rounds[-1]
    days = {day_of(event.time) if event.time else None for event in scored}
    limits: dict[Code, bool] = {
        "no_outcomes": not scored,
        "no_correlation": bool(scored) and last.rho is None,
        "few_events": last.rho is not None and last.scored_events < _FEW_EVENTS,
        "one_date": last.rho is not None and len(days) == 1 and None not in days,
        "mixed_answers": len({event.kind for event in events}) > 1,
        "no_sources": not any(one.sources for one in journal.statements),
        "no_claims": len(rounds) > 1 and not any(one.claims or one.text for one in journal.statements),
    }
    for code, applies in limits.items():
        if applies:
            caveats.note(code)
    for event in events:
        if event.statements[-1].round < last.round:
            caveats.note("uneven_rounds", event.name)
    for name in sorted(journal.frozen.keys() - {event.name for event in events}):
        caveats.note("first_answers_missing", name)
