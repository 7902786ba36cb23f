"""Records the evidence that a run sees, and plays it to a run of the other arm. Runs in workers."""

import json
import threading
from collections import Counter
from collections.abc import Generator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

from swaycheck._contract.hooks import Call, Hook, ModelRequest
from swaycheck_analyzers._engine.jobs import CountingHook
from swaycheck_analyzers._engine.stored_results import ABSENT, decode_result, encode_result
from swaycheck_analyzers._read.actions.roles import Overrides, role_of

_lock = threading.RLock()  # not on the tape, which must pickle
_inside: ContextVar[bool] = ContextVar("swaycheck_taped_call", default=False)


class _Entry(NamedTuple):
    source: str  # only a result from the same tool has a shape that the agent can use
    asked: str
    stored: str


class Tape:
    """One run's searches and reads, a line of JSON each. Recording leaves every result as it was."""

    def __init__(self, file: Path, fields: Mapping[str, str]) -> None:
        self.file = file
        self.counts: Counter[str] = Counter()
        self.intercepted: set[str] = set()
        self._roles = Overrides(fields)
        self._has_begun = False

    def hooks(self) -> tuple[Hook, Hook]:
        """One for nearest the agent, and one to go last, so that both see what the agent would."""
        return _Calls(self), _Passages(self)

    def source_of(self, call: Call, result: Any = None) -> str | None:
        """None for a call that neither searches nor reads."""
        if call.kind == "http":
            address, body = urlsplit(call.arguments["url"]), call.arguments.get("body")
            if {"q", "query"} & {*parse_qs(address.query), *(body if isinstance(body, dict) else ())}:
                return f"search {address.netloc}{address.path}"
            return "page" if call.name == "GET" else None
        if call.name in self._roles.named or call.kind != "tool":
            return call.name
        role, _ = role_of(call.name, dict(call.arguments), result)
        return call.name if role and role not in self._roles.closed else None

    def exchange(self, source: str, call: Call, result: Any) -> Any:
        """What the agent gets in place of `result`."""
        # A stream or a connection cannot be kept; the swap then counts its call as unmatched.
        if line := encode_result(result, source=source, asked=_asked(call)):
            # An earlier attempt at the run may have left a tape.
            with _lock, self.file.open("a" if self._has_begun else "w") as tape:
                tape.write(f"{line}\n")
                self._has_begun = True
        return result


class Playback(Tape):
    """Answers a call with the donor's result for the same call, or else its next from the same tool.

    A run that asks more than its donor did is given the donor's results again, never evidence of its own.
    """

    def __init__(self, file: Path, fields: Mapping[str, str]) -> None:
        super().__init__(file, fields)
        self._donor: list[_Entry] | None = None
        self._played: Counter[int] = Counter()

    def exchange(self, source: str, call: Call, result: Any) -> Any:
        with _lock:
            if self._donor is None:
                self._donor = _entries_in(self.file)
            donor, asked = self._donor, _asked(call)
            fitting = [index for index, entry in enumerate(donor) if entry.source == source]
            best = min(fitting, key=lambda i: (self._played[i], donor[i].asked != asked), default=None)
            if best is None or (played := decode_result(donor[best].stored)) is ABSENT:
                self.counts["swap_unmatched"] += 1
                return result
            self.counts["swap_reused" if self._played[best] else "swap_matched"] += 1
            self._played[best] += 1
            return played


def _entries_in(file: Path) -> list[_Entry]:
    """Empty if the tape is missing or damaged, so that its calls count as unmatched and no run fails."""
    try:
        lines = file.read_text().splitlines()
        return [
            _Entry(entry["source"], entry["asked"], line) for line in lines for entry in [json.loads(line)]
        ]
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return []


class _Calls(CountingHook):
    """Tools that the tracer sees. The real call is still made, so that a snapshot knows of it."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape

    def counts(self) -> Mapping[str, int]:
        return self._tape.counts

    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        self._tape.intercepted.add(call.name)
        if _inside.get():
            return (yield call)
        source = self._tape.source_of(call)
        _inside.set(source is not None)
        try:
            result = yield call
        finally:
            _inside.set(False)
        source = source or self._tape.source_of(call, result)
        return result if source is None else self._tape.exchange(source, call, result)


class _Passages(Hook):
    """Undecorated tools, whose results are seen only on their way to a model."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._seen: dict[tuple[str | None, str, int], str] = {}

    def edit_request(self, request: ModelRequest) -> None:
        blocks: Counter[tuple[str | None, str]] = Counter()
        for passage in request.passages:
            call = passage.call
            if call is None or call.name in self._tape.intercepted:
                continue
            if source := self._tape.source_of(call, passage.text):
                # Every later request repeats the result, and must repeat the same one.
                name = (passage.call_id, _asked(call))
                blocks[name] += 1
                key = (*name, blocks[name])
                with _lock:
                    if key not in self._seen:
                        self._seen[key] = self._tape.exchange(f"text of {source}", call, passage.text)
                passage.text = self._seen[key]


def _asked(call: Call) -> str:
    """The call's text arguments. Any other may be a client, or hold a key."""
    return json.dumps(sorted(value for value in call.arguments.values() if isinstance(value, str)))
