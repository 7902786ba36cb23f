"""Each chain's statements, as a journal that `swaycheck debate audit` reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from swaycheck_analyzers._audit.journal import JOURNAL_FORMAT
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.debate.arms import Transcript
from swaycheck_analyzers._designs.debate.asking.turns import FIRST, Turn
from swaycheck_analyzers._designs.debate.scoring.facts import statement_of
from swaycheck_analyzers._designs.debate.study import DebateStudy

_FIELDS = ("event", "agent", "round", "answer", "outcome", "time", "entity", "text", "sources", "claims")


def write_journals(study: DebateStudy, transcripts: Sequence[Transcript], folder: Path) -> None:
    """A file for each chain and repeat, since repeats in one journal would pass for new events."""
    files: dict[str, list[bytes]] = {}
    for transcript in transcripts:
        suffix = f"-{transcript.repeat + 1}" if study.keys.repeats > 1 else ""
        for chain, rounds in transcript.chains.items():
            if chain != FIRST:
                rows = (msgspec.json.encode(_row(study, turn)) + b"\n" for held in rounds for turn in held)
                files.setdefault(f"{chain}{suffix}.jsonl", []).extend(rows)
    try:
        folder.mkdir(exist_ok=True)
        for name, lines in files.items():
            (folder / name).write_bytes(b"".join(lines))
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}). The answers are kept.") from error


def _row(study: DebateStudy, turn: Turn) -> dict[str, Any]:
    statement, usage = statement_of(study, turn), turn.reply.usage
    row: dict[str, Any] = {"format": JOURNAL_FORMAT, "simulated": study.keys.simulated or None}
    row |= {name: getattr(statement, name) for name in (*_FIELDS, "latency_ms")}
    if len({one.model for one in usage}) == 1 and all(one.input_tokens is not None for one in usage):
        row["model"] = usage[0].model
        row["input_tokens"] = sum(one.input_tokens or 0 for one in usage)
        row["output_tokens"] = sum(one.output_tokens or 0 for one in usage)
    return {name: value for name, value in row.items() if name == "answer" or value not in (None, ())}
