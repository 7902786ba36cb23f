"""Tool and HTTP results, recorded once and replayed, so that all runs see one world. Runs in workers."""

import hashlib
import json
import os
import pickle
import re
import secrets
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from enum import Enum
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import filelock

from swaycheck._contract.hooks import Call, HttpReply, ModelRequest
from swaycheck._contract.urls import is_frozen_credential
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.stored import for_owner
from swaycheck_analyzers._engine.replay import Replay
from swaycheck_analyzers._engine.stored_results import ABSENT, decode_result, encode_result, has_gaps

_WAIT_SECONDS = 10
_CLIENT = re.compile(r"(?i)(?:client|session|connection|engine|context|api|wrapper|logger)$")
_AMBIGUOUS = re.compile(r"(?i)authorization|auth|signature|sig|sid|pass|credentials?")
_WORDS = re.compile(r"(?!Bearer |Basic )[A-Za-z][a-z]{0,15}(?:[ _-][a-z]{1,15})*")
_TRANSIENT_STATUSES = {401, 403, 408, 429}
# For each frozen call under way in this context, the model requests made inside it.
_model_calls_inside: ContextVar[tuple[list[None], ...]] = ContextVar("swaycheck_frozen_calls", default=())


class SnapshotMissError(LookupError):
    """The agent made a call that the snapshot has no result for."""


class _SnapshotFolder:
    """A file for each call. Of runs that record one call at once, the first wins for all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._claimed: set[str] = set()

    def get(self, key: str) -> str:
        """Return the stored result, which is empty if there is none."""
        try:
            return (self._path / key).read_text(errors="replace")
        except FileNotFoundError:
            return ""

    @contextmanager
    def claim(self, key: str) -> Iterator[None]:
        """Wait a while for another run that is recording this call, so that it is made once.

        It never waits for this process, whose event loop the wait would stop.
        """
        with ExitStack() as held:
            if key not in self._claimed and not (self._path / key).exists():
                self._claimed.add(key)
                held.callback(self._claimed.discard, key)
                lock = filelock.FileLock(self._path / f".{key}.lock", _WAIT_SECONDS, thread_local=False)
                with suppress(OSError):  # the other run is slow, or the folder is read-only
                    held.enter_context(lock)
            yield

    def put(self, key: str, result: Any) -> Any:
        """Record a result, and return the one that all runs get; `ABSENT` if it cannot be stored."""
        if (stored := encode_result(result)) is None:
            return ABSENT
        draft = self._path / f".{secrets.token_hex(8)}"
        try:
            with open(draft, "x", opener=for_owner) as file:
                file.write(stored)
            try:
                os.link(draft, self._path / key)  # unlike a rename, this never replaces another run's
            except FileExistsError:
                return decode_result(self.get(key), result)
            except OSError:  # a file system without links
                draft.replace(self._path / key)
        finally:
            draft.unlink(missing_ok=True)
        return result


class Snapshot(Replay):
    """Gives each call its recorded result. A result that a model helped to make is never recorded.

    Secrets and media are not recorded either. A call that returned some is made again for them, and the run
    gets them within the recorded result. Where no call may be made, every run gets markers instead.
    """

    def __init__(self, folder: Path, *, records: bool, live: tuple[str, ...], private: str | None) -> None:
        """`live` tools and hosts are left alone, as is a result that holds the job's `private` text."""
        super().__init__()
        self._folder, self._records, self._live = _SnapshotFolder(folder), records, live
        self._private = {private, json.dumps(private)[1:-1], repr(private)[1:-1]} if private else set()
        self._last_opening: list[str] = []
        self._is_same_conversation = True

    def result_for(self, call: Call) -> Generator[Call, Any, Any]:
        host = urlsplit(str(call.arguments.get("url", ""))).hostname if call.kind == "http" else None
        if call.name in self._live or host in self._live:
            return (yield call)
        key = _key(call.kind, call)
        with self._folder.claim(key):
            stored = self._folder.get(key)
            if (recorded := self._counted(decode_result(stored), call)) is ABSENT:
                return (yield from self._record(key, call))
        if not has_gaps(stored):
            return recorded
        self.counts["snapshot_refilled" if self._records else "snapshot_marked"] += 1
        if not self._records:
            return recorded
        own = yield call
        return self._unfrozen(own) if (filled := decode_result(stored, own)) is ABSENT else filled

    def see_request(self, request: ModelRequest) -> None:
        for model_calls in _model_calls_inside.get():
            model_calls.append(None)
        # If another conversation came between a tool's call and its result, the tool may be a model's work.
        opening = [passage.text for passage in request.passages if passage.role == "user"][:1]
        self._is_same_conversation = opening == self._last_opening or not self._last_opening
        self._last_opening = opening

    def text_for(self, call: Call, block: int, text: str) -> str | None:
        if call.name in self._live or self._is_private(text):
            return None
        key = _key(f"passage {block}" if block else "passage", call)
        recorded = self._counted(decode_result(self._folder.get(key), text), call)
        if recorded is ABSENT and self._is_same_conversation:
            recorded = self._folder.put(key, text)
        return str(self._unfrozen(text) if recorded is ABSENT else recorded)

    def _record(self, key: str, call: Call) -> Generator[Call, Any, Any]:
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
        is_own = bool(model_calls) or self._is_private(str(result))
        recorded = ABSENT if is_own or is_transient else self._folder.put(key, result)
        return self._unfrozen(result) if recorded is ABSENT else recorded

    def _is_private(self, text: str) -> bool:
        return any(spelling in text for spelling in self._private)

    def _counted(self, recorded: Any, call: Call) -> Any:
        self.counts["snapshot_misses" if recorded is ABSENT else "snapshot_hits"] += 1
        if recorded is ABSENT and not self._records:
            raise SnapshotMissError(f"the snapshot has no result for this call of {call.name}")
        return recorded

    def _unfrozen(self, result: Any) -> Any:
        self.counts["snapshot_unfrozen"] += 1
        return result


def _key(kind: str, call: Call) -> str:
    """Return the hash under which a call's result is stored. A changed key or password does not change it.

    Later releases look results up by it, so the formula is fixed.
    """
    return digest([kind, call.name, _canonical(call.arguments)], 40)


def _canonical(value: Any, depth: int = 0) -> Any:
    """Return a form that is equal for equal arguments in any process. A client counts by its type alone."""
    if value is None or isinstance(value, str | int | float):
        return value
    if depth > 30:
        return type(value).__qualname__
    if isinstance(value, Mapping):
        return {str(k): _canonical(v, depth + 1) for k, v in value.items() if not _is_secret(str(k), v)}
    if isinstance(value, list | tuple | set | frozenset):
        items = [_canonical(item, depth + 1) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=repr)
    if hasattr(value, "to_json") and hasattr(value, "shape"):  # a table, whose repr is cut short
        return value.to_json()
    if hasattr(value, "tolist"):
        return _canonical(value.tolist(), depth + 1)
    shown = repr(value)
    # By Python's convention, a repr in angle brackets leaves something out.
    if " at 0x" not in shown and (not shown.startswith("<") or isinstance(value, Enum)):
        return shown
    fields = getattr(value, "__dict__", {})
    plain = {k: v for k, v in fields.items() if not k.startswith("_") and isinstance(v, str | int | float)}
    known = [type(value).__qualname__, _canonical(plain, depth + 1)] if " at 0x" in shown else shown
    state = None if fields and fields == plain else _state_of(value)
    return [known, state] if state else known


def _state_of(value: object) -> str | None:
    """Return a hash of all that an object holds, such as a picture's pixels, or None if it is a client."""
    if callable(value) or _CLIENT.search(type(value).__name__):
        return None
    try:
        return hashlib.sha256(pickle.dumps(value, protocol=5)).hexdigest() if value.__getstate__() else None
    except Exception:  # it holds a connection or a lock
        return None


def _is_secret(name: str, value: object) -> bool:
    # `key` and `token` alone may well say what is asked for, as in lookup(key) or price(token).
    if not is_frozen_credential(name) or name.lower() in {"key", "token", "code", "session"}:
        return False
    # So may a plain word under a name with a second meaning, as in status(authorization="merger").
    return not (_AMBIGUOUS.fullmatch(name) and isinstance(value, str) and _WORDS.fullmatch(value))
