"""Records the evidence that a run sees, and replays it to a run of the other arm. Runs in workers."""

import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Generator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

from swaycheck._contract.hooks import Call
from swaycheck._contract.secrets import redact
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.stored import for_owner
from swaycheck_analyzers._engine.replay import LOCK, Replay
from swaycheck_analyzers._engine.stored_results import ABSENT, decode_result, encode_result
from swaycheck_analyzers._read.actions.roles import Overrides, role_of

_inside_evidence_call: ContextVar[bool] = ContextVar("swaycheck_evidence_call", default=False)


class _RecordedResult(NamedTuple):
    source: str  # only a result from the same tool has a shape that the agent can use
    asked: str
    stored: str


class _EvidenceReplay(Replay):
    """Acts on searches and reads alone. The real call is always made, so that a snapshot knows of it."""

    def __init__(self, file: Path, fields: Mapping[str, str]) -> None:
        super().__init__()
        self._file = file  # a line of JSON for each result
        self._roles = Overrides(fields)

    @abstractmethod
    def _exchange(self, source: str, call: Call, result: Any) -> Any:
        """Return what the agent gets in place of `result`."""

    def result_for(self, call: Call) -> Generator[Call, Any, Any]:
        if _inside_evidence_call.get():
            return (yield call)
        source = self._source_of(call)
        _inside_evidence_call.set(source is not None)
        try:
            result = yield call
        finally:
            _inside_evidence_call.set(False)
        source = source or self._source_of(call, result)
        return result if source is None else self._exchange(source, call, result)

    def text_for(self, call: Call, block: int, text: str) -> str | None:
        source = self._source_of(call, text)
        return str(self._exchange(f"text of {source}", call, text)) if source else None

    def _source_of(self, call: Call, result: Any = None) -> str | None:
        """Return the tool or site that a call draws on, or None if it neither searches nor reads."""
        if call.kind == "http":
            address, body = urlsplit(call.arguments["url"]), call.arguments.get("body")
            if {"q", "query"} & {*parse_qs(address.query), *(body if isinstance(body, dict) else ())}:
                return redact(f"search {address.netloc}{address.path}")
            return "page" if call.name == "GET" else None
        if call.name in self._roles.named or call.kind != "tool":
            return call.name
        role, _ = role_of(call.name, dict(call.arguments), result)
        return call.name if role and role not in self._roles.closed else None


class EvidenceRecorder(_EvidenceReplay):
    """Keeps one run's searches and reads, and leaves every result as it was."""

    _has_begun = False

    def _exchange(self, source: str, call: Call, result: Any) -> Any:
        # A stream or a connection cannot be kept; the swap then counts its call as unmatched.
        if line := encode_result(result, source=source, asked=_asked(call)):
            with LOCK:
                if not self._has_begun:
                    self._file.unlink(missing_ok=True)  # an earlier attempt's, or a link to another file
                self._has_begun = True
                with open(self._file, "a", opener=for_owner) as file:
                    file.write(f"{line}\n")
        return result


class SwappedEvidence(_EvidenceReplay):
    """Answers a call with the donor's result for the same call, or else its next from the same tool.

    A run that asks more than its donor did is given the donor's results again, never evidence of its own.
    Secrets and media come from its own result, and a call is unmatched if they do not fit the donor's.
    """

    def __init__(self, file: Path, fields: Mapping[str, str]) -> None:
        super().__init__(file, fields)
        self._donor: list[_RecordedResult] | None = None
        self._played: Counter[int] = Counter()

    def _exchange(self, source: str, call: Call, result: Any) -> Any:
        with LOCK:
            if self._donor is None:
                self._donor = _results_in(self._file)
            donor, asked = self._donor, _asked(call)
            fitting = [index for index, entry in enumerate(donor) if entry.source == source]
            best = min(fitting, key=lambda i: (self._played[i], donor[i].asked != asked), default=None)
            if best is None or (played := decode_result(donor[best].stored, result)) is ABSENT:
                self.counts["swap_unmatched"] += 1
                return result
            self.counts["swap_reused" if self._played[best] else "swap_matched"] += 1
            self._played[best] += 1
            return played


def _results_in(file: Path) -> list[_RecordedResult]:
    """Return a run's evidence: none if its file is lost or damaged, so that calls count as unmatched."""
    try:
        entries = [(json.loads(line), line) for line in file.read_text().splitlines()]
        return [_RecordedResult(entry["source"], _hashed(entry["asked"]), line) for entry, line in entries]
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return []


def _asked(call: Call) -> str:
    """Return a hash of the call's text arguments. Any other may be a client."""
    return _hashed(json.dumps(sorted(value for value in call.arguments.values() if isinstance(value, str))))


def _hashed(asked: str) -> str:
    # 0.1.0 stored the list itself.
    return digest(redact(asked)) if str(asked).startswith("[") else asked
