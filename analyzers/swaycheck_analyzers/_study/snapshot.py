"""Tool and HTTP results, recorded once and replayed, so that all runs see one world. Runs in workers."""

import hashlib
import json
import os
import pickle
import secrets
from collections import Counter
from collections.abc import Generator, Iterable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from swaycheck._hook import Call, HttpReply, ModelRequest, Passage
from swaycheck._urls import canonical_url, is_credential
from swaycheck_analyzers._study.jobs import CountingHook

SNAPSHOT_FORMAT = 1
_ABSENT = object()
_PASSING_STATUSES = {401, 403, 408, 429}
# For each frozen call under way in this context, the model requests made inside it.
_model_calls_inside: ContextVar[tuple[list[None], ...]] = ContextVar("swaycheck_frozen_calls", default=())


class SnapshotMissError(LookupError):
    """The agent made a call that the snapshot has no result for."""


class Snapshot:
    """A folder with a file per call. Of runs that record one call at once, the first wins for all."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)

    def get(self, key: str) -> Any:
        """The recorded result, or `_ABSENT`."""
        try:
            return pickle.loads((self._folder / key).read_bytes())
        except FileNotFoundError:
            return _ABSENT

    def put(self, key: str, result: Any) -> Any:
        """Record a result, and return the one that stands; `_ABSENT` if it cannot be stored."""
        try:
            data = pickle.dumps(result, protocol=5)
            pickle.loads(data)
        except Exception:  # a stream, a connection, a local class
            return _ABSENT
        draft = self._folder / f".{secrets.token_hex(8)}"
        draft.write_bytes(data)
        try:
            os.link(draft, self._folder / key)
        except FileExistsError:
            return self.get(key)
        finally:
            draft.unlink()
        return result


class SnapshotHook(CountingHook):
    """Replays what the snapshot has. A result that a model helped to make is never recorded.

    An undecorated tool is seen only as its result in a model request. It still runs, and the model is
    given the recorded result in place of the new one.
    """

    def __init__(self, folder: str, *, record: bool, live: Iterable[str] = ()) -> None:
        self._snapshot = Snapshot(folder)
        self._record, self._live = record, frozenset(live)
        self._counts: Counter[str] = Counter()
        self._intercepted: set[str] = set()
        self._passages: dict[tuple[str | None, str], str] = {}
        self._last_opening: list[str] = []

    def counts(self) -> Mapping[str, int]:
        return self._counts

    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        self._intercepted.add(call.name)
        host = urlsplit(str(call.arguments.get("url", ""))).hostname if call.kind == "http" else None
        if call.name in self._live or host in self._live:
            return (yield call)
        key = _key(call.kind, call)
        if (recorded := self._look_up(key, call)) is not _ABSENT:
            return recorded
        model_calls: list[None] = []
        outer = _model_calls_inside.get()
        _model_calls_inside.set((*outer, model_calls))
        try:
            result = yield call
        finally:
            _model_calls_inside.set(outer)
        if isinstance(result, HttpReply):
            if result.status in _PASSING_STATUSES or result.status >= 500:
                return self._unfrozen(result)
            headers = {name: value for name, value in result.headers.items() if name.lower() != "set-cookie"}
            stands = self._snapshot.put(key, HttpReply(result.status, headers, result.body))
            return result if stands.body == result.body else stands
        stands = _ABSENT if model_calls else self._snapshot.put(key, result)
        return self._unfrozen(result) if stands is _ABSENT else stands

    def edit_request(self, request: ModelRequest) -> None:
        for model_calls in _model_calls_inside.get():
            model_calls.append(None)
        # If another conversation came between a tool's call and its result, the tool may be a model's work.
        opening = [passage.text for passage in request.passages if passage.role == "user"][:1]
        undisturbed = opening == self._last_opening or not self._last_opening
        self._last_opening = opening
        for passage in request.passages:
            if passage.role == "tool" and passage.call is not None:
                self._freeze(passage, passage.call, may_record=undisturbed)

    def _freeze(self, passage: Passage, call: Call, *, may_record: bool) -> None:
        if call.name in self._intercepted or call.name in self._live:
            return
        key = _key("passage", call)
        # Each request repeats the history, but a call counts once.
        if (passage.call_id, key) not in self._passages:
            text = self._look_up(key, call)
            if text is _ABSENT:
                text = self._snapshot.put(key, passage.text) if may_record else self._unfrozen(passage.text)
            self._passages[passage.call_id, key] = text
        passage.text = self._passages[passage.call_id, key]

    def _look_up(self, key: str, call: Call) -> Any:
        recorded = self._snapshot.get(key)
        self._counts["snapshot_misses" if recorded is _ABSENT else "snapshot_hits"] += 1
        if recorded is _ABSENT and not self._record:
            raise SnapshotMissError(f"the snapshot has no result for this call of {call.name}")
        return recorded

    def _unfrozen(self, result: Any) -> Any:
        self._counts["snapshot_unfrozen"] += 1
        return result


def _key(kind: str, call: Call) -> str:
    """Only this hash of the arguments is stored, and a changed key or password does not change it."""
    arguments = dict(call.arguments)
    if call.kind == "http":
        arguments["url"] = canonical_url(str(arguments["url"]))
        arguments["body"] = _decoded(arguments.get("body"))
    text = json.dumps([SNAPSHOT_FORMAT, kind, call.name, _canonical(arguments)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:40]


def _decoded(body: Any) -> Any:
    try:
        return json.loads(body)
    except (TypeError, ValueError, RecursionError):
        return body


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
