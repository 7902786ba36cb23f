"""Recording tools' results and replaying them, for snapshots and for the evidence swap. Runs in workers."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Generator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from swaycheck._contract.hooks import Call, Hook, ModelRequest
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.stored import refuse_newer, write_whole
from swaycheck_analyzers._engine.failures import noting_shortages
from swaycheck_analyzers._engine.jobs import CountingHook

_STORE_FORMAT = 1
_FORMAT_FILE = "FORMAT"
ENTRY_NAME = "[0-9a-f]" * 40  # a glob
LOCK = threading.RLock()  # for a run's threads; not on a Replay, which must pickle


class Replay(ABC):
    """Stands between one run and its tools' results. A subclass decides what the run gets.

    A tool that the tracer sees is intercepted. Any other shows only when its result is sent to a model: it
    runs as usual, and the model reads the text that is given here.
    """

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()  # kept with the job's outcome
        self.intercepted: set[str] = set()  # tools' names
        self.call_hook: Hook = _CallHook(self)
        self.request_hook: Hook = _RequestHook(self)

    @abstractmethod
    def result_for(self, call: Call) -> Generator[Call, Any, Any]:
        """Return the result of an intercepted call. Yield the call to have it made."""

    @abstractmethod
    def text_for(self, call: Call, block: int, text: str) -> str | None:
        """Return what the model reads for a block of a result, from 0, or None to leave it be."""

    def see_request(self, request: ModelRequest) -> None:  # noqa: B027, as few need it
        """Take note of a model request, before its results are replaced."""


class _CallHook(CountingHook):
    def __init__(self, replay: Replay) -> None:
        self._replay = replay

    def counts(self) -> Mapping[str, int]:
        return self._replay.counts

    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        self._replay.intercepted.add(call.name)
        with noting_shortages():
            return (yield from self._replay.result_for(call))


class _RequestHook(Hook):
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._texts: dict[tuple[str, int], str] = {}

    def edit_request(self, request: ModelRequest) -> None:
        self._replay.see_request(request)
        blocks: Counter[str] = Counter()
        for passage in request.passages:
            call = passage.call
            if call is None or call.name in self._replay.intercepted:
                continue
            # Every later request repeats the result, and must repeat the same one.
            result = repr((passage.call_id, call.name, call.arguments))
            place = (result, blocks[result])
            block = blocks[result] if passage.call_id else 0  # without an id, it may be a second call
            blocks[result] += 1
            with LOCK, noting_shortages():
                if place not in self._texts:
                    if (text := self._replay.text_for(call, block, passage.text)) is None:
                        continue
                    self._texts[place] = text
            passage.text = self._texts[place]


def check_store(folder: Path) -> None:
    """Refuse a folder of results that a newer release wrote."""
    marker = folder / _FORMAT_FILE
    stated = marker.read_bytes().strip() if marker.is_file() else b""
    if stated and not stated.isdigit():
        raise InputError(f"{marker} is damaged: it should hold a number. Restore it, or use another folder.")
    refuse_newer(folder, int(stated or 0), _STORE_FORMAT)


def make_store(folder: Path) -> None:
    """Make a folder for results, if there is none. Only its owner may open it, and git ignores it."""
    marker, ignore = folder / _FORMAT_FILE, folder / ".gitignore"
    try:
        if not marker.exists():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if others := sorted({*folder.glob("[!.]*")} - {*folder.glob(ENTRY_NAME), marker}):
                raise InputError(
                    f"{folder} holds {others[0].name}, which is no recorded result. Use another folder."
                )
            folder.chmod(0o700)
            write_whole(marker, f"{_STORE_FORMAT}\n".encode())
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}). Use another folder.") from error
    # 0.1.0 also took a folder that holds the user's own files, and git must go on seeing those.
    patterns = [".gitignore", _FORMAT_FILE, ENTRY_NAME, ".*.lock", f"*-{ENTRY_NAME[:64]}.jsonl"]
    with suppress(OSError), ignore.open("x") as file:  # it has one, or is shared read-only
        file.writelines(f"/{pattern}\n" for pattern in patterns)
