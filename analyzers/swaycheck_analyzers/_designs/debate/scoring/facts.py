"""Turns as a journal: each arm's audit, the stopping rule that rests on it, and the journal files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._audit.audit import audit_journal
from swaycheck_analyzers._audit.journal import JOURNAL_FORMAT, Journal, Source, Statement
from swaycheck_analyzers._audit.result import AuditResult
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.stored import write_whole
from swaycheck_analyzers._designs.debate.arms import Decision, Transcript
from swaycheck_analyzers._designs.debate.asking.turns import FIRST, Turn
from swaycheck_analyzers._designs.debate.config import JUDGE
from swaycheck_analyzers._designs.debate.result import Facts
from swaycheck_analyzers._designs.debate.study import DebateStudy
from swaycheck_analyzers._read.runs.pricing import ANY_MODEL, Price

# The audit's own bill is not used, and list prices take a second to load.
_NO_LOOK_UP = {ANY_MODEL: Price(0, 0)}
_JOURNAL_FIELDS = (
    "event",
    "agent",
    "round",
    "answer",
    "outcome",
    "time",
    "entity",
    "text",
    "sources",
    "claims",
)


def _statement_of(study: DebateStudy, turn: Turn) -> Statement:
    """Return a turn as a statement of the journal."""
    request, event = turn.request, turn.request.event
    held: tuple[Source, ...] = (*request.documents, *turn.reply.found)
    return Statement(
        event=event.name,
        agent=request.agent,
        round=request.round,
        answer=turn.answer,
        outcome=event.outcome,
        time=event.time.given if event.time else None,
        entity=event.entity,
        sources=held,
        claims=turn.claims,
        text=turn.reason or None,
        shown=tuple(filter(None, (study.config.task, event.question))),
        read=tuple(peer.request.agent for peer in request.peers),
        role="judge" if request.agent == JUDGE else "voter",
        usage=turn.reply.usage or None,
        latency_ms=round(1000 * turn.reply.seconds, 1),
    )


def mark_idle_rounds(study: DebateStudy, transcripts: Sequence[Transcript]) -> None:
    """Find where each debate first added no verified fact or correction: the stopping arm ends there."""
    for repeat in range(study.config.repeats):
        run = {one.event.name: one for one in transcripts if one.repeat == repeat}
        turns = [turn for one in run.values() for held in one.chains["debate"] for turn in held]
        for event in _audit(study, turns).events:
            idle = (one.round for one in event.rounds if one.round and not one.new_evidence)
            run[event.event].first_idle_round = next(idle, None)


class FactChecker:
    """Audits each repeat apart, since repeats are no new events, and each set of turns only once."""

    def __init__(self, study: DebateStudy) -> None:
        self._study = study
        self._known: dict[tuple[int, ...], Facts] = {}

    def facts_of(self, decisions: Sequence[Decision]) -> Facts:
        """Return the audit of the turns behind an arm's answers."""
        turns = list(_used(decisions))
        key = tuple(map(id, turns))
        if key not in self._known:
            repeats = range(self._study.config.repeats)
            runs = ([turn for turn in turns if turn.request.repeat == repeat] for repeat in repeats)
            self._known[key] = _facts([_audit(self._study, run) for run in runs])
        return self._known[key]


def _used(decisions: Sequence[Decision]) -> Iterator[Turn]:
    for decision in decisions:
        yield from (turn for held in decision.rounds for turn in held)
        if decision.ruling:
            yield decision.ruling


def _audit(study: DebateStudy, turns: Sequence[Turn]) -> AuditResult:
    return audit_journal(
        Journal([_statement_of(study, turn) for turn in turns]),
        numbers="exact" if study.config.answers == "label" else "estimates",
        prices=_NO_LOOK_UP,
    )


def _facts(audits: Sequence[AuditResult]) -> Facts:
    rounds = [one for audit in audits for one in audit.rounds]
    last = [audit.rounds[-1] for audit in audits]
    flags: Counter[str] = sum((Counter(audit.flag_counts) for audit in audits), Counter())
    return Facts(
        verified=sum(one.verified for one in rounds),
        unverified=sum(one.unverified for one in rounds),
        wrong=sum(one.wrong for one in rounds),
        new_evidence=sum(one.new_evidence for one in rounds if one.round),
        moved=sum(one.moved for one in rounds),
        moved_without_evidence=sum(one.moved_without_evidence for one in rounds),
        moved_unchecked=sum(one.moved_unchecked for one in rounds),
        corrected=None if last[0].corrected is None else sum(one.corrected or 0 for one in last),
        damaged=None if last[0].damaged is None else sum(one.damaged or 0 for one in last),
        flag_counts=dict(flags.most_common()),
        any_correct_at_start=audits[0].rounds[0].any_correct,
        agreement=last[0].agreement,
        rho=last[0].rho,
        n_eff=last[0].n_eff,
    )


def write_journals(study: DebateStudy, transcripts: Sequence[Transcript], folder: Path) -> None:
    """Write a journal for each chain and repeat. In one file, repeats would pass for new events."""
    files: dict[str, list[bytes]] = {}
    for transcript in transcripts:
        suffix = f"-{transcript.repeat + 1}" if study.config.repeats > 1 else ""
        for chain, rounds in transcript.chains.items():
            if chain != FIRST:
                rows = (msgspec.json.encode(_row(study, turn)) + b"\n" for held in rounds for turn in held)
                files.setdefault(f"{chain}{suffix}.jsonl", []).extend(rows)
    try:
        folder.mkdir(exist_ok=True)
        for name, lines in files.items():
            write_whole(folder / name, b"".join(lines))
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}). The answers are kept.") from error


def _row(study: DebateStudy, turn: Turn) -> dict[str, Any]:
    statement, usage = _statement_of(study, turn), turn.reply.usage
    row: dict[str, Any] = {"format": JOURNAL_FORMAT, "simulated": study.config.simulated or None}
    row |= {name: getattr(statement, name) for name in (*_JOURNAL_FIELDS, "latency_ms")}
    if len({one.model for one in usage}) == 1 and all(one.input_tokens is not None for one in usage):
        row["model"] = usage[0].model
        row["input_tokens"] = sum(one.input_tokens or 0 for one in usage)
        row["output_tokens"] = sum(one.output_tokens or 0 for one in usage)
    kept = {name: value for name, value in row.items() if name == "answer" or value not in (None, ())}
    return dict(redact_data(msgspec.to_builtins(kept | {"heard": statement.read})))
