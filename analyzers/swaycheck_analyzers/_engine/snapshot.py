"""Tool and HTTP results, recorded once and replayed, so that all runs see one world. Runs in workers."""

import json
import os
import secrets
import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from swaycheck._contract.hooks import Call, Hook, HttpReply, ModelRequest, Passage
from swaycheck._contract.urls import is_credential
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._engine.jobs import CountingHook
from swaycheck_analyzers._engine.stored_results import ABSENT, decode_result, encode_result

_WAIT_SECONDS = 10
_TRANSIENT_STATUSES = {401, 403, 408, 429}
# For each frozen call under way in this context, the model requests made inside it.
_model_calls_inside: ContextVar[tuple[list[None], ...]] = ContextVar("swaycheck_frozen_calls", default=())


class SnapshotMissError(LookupError):
    """The agent made a call that the snapshot has no result for."""


class Snapshot:
    """A folder with a file per call. Of runs that record one call at once, the first wins for all."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._claimed: set[str] = set()

    def get(self, key: str) -> Any:
        """The recorded result, or `ABSENT`."""
        try:
            return decode_result((self._folder / key).read_bytes())
        except FileNotFoundError:
            return ABSENT

    @contextmanager
    def claim(self, key: str) -> Iterator[None]:
        """Wait for another run that is recording this call, so that it is made once.

        Briefly, as that run may have died. Never for this process, whose event loop the wait would stop.
        """
        claim, mine = self._folder / f".{key}.claim", False
        if key not in self._claimed and not (self._folder / key).exists():
            try:
                claim.touch(exist_ok=False)
                mine = True
                self._claimed.add(key)
            except OSError:
                deadline = time.monotonic() + _WAIT_SECONDS
                while claim.exists() and time.monotonic() < deadline:
                    time.sleep(0.02)
                with suppress(OSError):
                    if time.monotonic() >= deadline:
                        claim.unlink()
        try:
            yield
        finally:
            if mine:
                claim.unlink(missing_ok=True)
                self._claimed.discard(key)

    def put(self, key: str, result: Any) -> Any:
        """Record a result, and return the one that all runs get; `ABSENT` if it cannot be stored."""
        if (stored := encode_result(result)) is None:
            return ABSENT
        draft = self._folder / f".{secrets.token_hex(8)}"
        draft.write_text(stored)
        try:
            os.link(draft, self._folder / key)
        except FileExistsError:
            return self.get(key)
        except OSError:  # a file system without links
            draft.replace(self._folder / key)
        finally:
            draft.unlink(missing_ok=True)
        return result


@dataclass(frozen=True, slots=True)
class Freezing:
    """How a study uses its snapshot."""

    folder: str
    record: bool = True
    live: tuple[str, ...] = ()

    def around(self, hooks: Iterable[Hook], *, private: str | None = None) -> tuple[Hook, ...]:
        """One job's hooks, such that they all act on the frozen world and none of their changes is recorded.

        A result that holds the `private` text belongs to this job, and is not shared with others.
        """
        calls = _CallFreezer(self, private)
        return (_PassageFreezer(calls), *hooks, calls)


class _CallFreezer(CountingHook):
    """Replays the calls that the tracer sees. A result that a model helped to make is never recorded."""

    def __init__(self, freezing: Freezing, private: str | None) -> None:
        self.freezing, self.snapshot = freezing, Snapshot(freezing.folder)
        self._private = {private, json.dumps(private)[1:-1], repr(private)[1:-1]} if private else set()
        self._counts: Counter[str] = Counter()

    def counts(self) -> Mapping[str, int]:
        return self._counts

    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        host = urlsplit(str(call.arguments.get("url", ""))).hostname if call.kind == "http" else None
        if call.name in self.freezing.live or host in self.freezing.live:
            return (yield call)
        key = _key(call.kind, call)
        with self.snapshot.claim(key):
            recorded = self.look_up(key, call)
            return (yield from self._recorded(key, call)) if recorded is ABSENT else recorded

    def _recorded(self, key: str, call: Call) -> Generator[Call, Any, Any]:
        model_calls: list[None] = []
        outer = _model_calls_inside.get()
        _model_calls_inside.set((*outer, model_calls))
        try:
            result = yield call
        finally:
            _model_calls_inside.set(outer)
        is_transient = isinstance(result, HttpReply) and (
            result.status in _TRANSIENT_STATUSES or result.status >= 500
        )
        is_own = bool(model_calls) or self.is_private(str(result))
        recorded = ABSENT if is_own or is_transient else self.snapshot.put(key, result)
        return self.unfrozen(result) if recorded is ABSENT else recorded

    def is_private(self, text: str) -> bool:
        return any(spelling in text for spelling in self._private)

    def look_up(self, key: str, call: Call) -> Any:
        recorded = self.snapshot.get(key)
        self._counts["snapshot_misses" if recorded is ABSENT else "snapshot_hits"] += 1
        if recorded is ABSENT and not self.freezing.record:
            raise SnapshotMissError(f"the snapshot has no result for this call of {call.name}")
        return recorded

    def unfrozen(self, result: Any) -> Any:
        self._counts["snapshot_unfrozen"] += 1
        return result


class _PassageFreezer(Hook):
    """An undecorated tool shows only in a model request. It runs, but the model reads the record."""

    def __init__(self, calls: _CallFreezer) -> None:
        self._calls = calls
        self._handled = set(calls.freezing.live)  # tools' names
        self._texts: dict[tuple[str | None, str], str] = {}
        self._last_opening: list[str] = []

    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        self._handled.add(call.name)
        return (yield call)

    def edit_request(self, request: ModelRequest) -> None:
        for model_calls in _model_calls_inside.get():
            model_calls.append(None)
        # If another conversation came between a tool's call and its result, the tool may be a model's work.
        opening = [passage.text for passage in request.passages if passage.role == "user"][:1]
        is_same_conversation = opening == self._last_opening or not self._last_opening
        self._last_opening = opening
        for passage in request.passages:
            call = passage.call if passage.role == "tool" else None
            if call and call.name not in self._handled and not self._calls.is_private(passage.text):
                self._freeze(passage, call, may_record=is_same_conversation)

    def _freeze(self, passage: Passage, call: Call, *, may_record: bool) -> None:
        key = _key("passage", call)
        # Each request repeats the history, but a call counts once.
        if (passage.call_id, key) not in self._texts:
            text = self._calls.look_up(key, call)
            if text is ABSENT and may_record:
                text = self._calls.snapshot.put(key, passage.text)
            self._texts[passage.call_id, key] = self._calls.unfrozen(passage.text) if text is ABSENT else text
        passage.text = self._texts[passage.call_id, key]


def _key(kind: str, call: Call) -> str:
    """Only this hash of the arguments is stored, and a changed key or password does not change it.

    Later releases look results up by it, so the formula is fixed.
    """
    return digest([kind, call.name, _canonical(call.arguments)], 40)


def _canonical(value: Any, depth: int = 0) -> Any:
    """Equal for equal arguments in any process. A client or a context counts by its type alone."""
    if value is None or isinstance(value, str | int | float):
        return value
    if depth > 30:
        return type(value).__qualname__
    if isinstance(value, Mapping):
        return {str(k): _canonical(v, depth + 1) for k, v in value.items() if not _is_secret(str(k))}
    if isinstance(value, list | tuple | set | frozenset):
        items = [_canonical(item, depth + 1) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=repr)
    if hasattr(value, "to_json") and hasattr(value, "shape"):  # a table, whose repr is cut short
        return value.to_json()
    if hasattr(value, "tolist"):
        return _canonical(value.tolist(), depth + 1)
    if " at 0x" not in (shown := repr(value)):
        return shown
    fields = getattr(value, "__dict__", {})
    plain = {k: v for k, v in fields.items() if not k.startswith("_") and isinstance(v, str | int | float)}
    return [type(value).__qualname__, _canonical(plain, depth + 1)]


def _is_secret(name: str) -> bool:
    # `key` and `token` alone may well say what is asked for, as in lookup(key) or price(token).
    return is_credential(name) and name.lower() not in {"key", "token", "code", "session"}
