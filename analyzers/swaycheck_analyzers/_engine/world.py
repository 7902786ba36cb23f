"""What runs see of the outside: the snapshot that freezes it, and the files that must not change."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from swaycheck._contract.hooks import Hook
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.config import EnvironmentKeys, RunnerKeys, SnapshotKeys
from swaycheck_analyzers._engine.engine import Engine
from swaycheck_analyzers._engine.snapshot import Freezing
from swaycheck_analyzers._engine.stored_results import check_format, make_store

_MAY_BE_FILES = ("retrieval_database", "data_snapshot")
_MAX_HASHED_BYTES = 1 << 30


class World:
    """Pass each job's hooks through `around`, and run the jobs inside `watched`."""

    def __init__(self, keys: RunnerKeys, study_file: Path, out: Path) -> None:
        self._keys, self._beside = keys, study_file.parent
        self._snapshot = SnapshotKeys() if keys.snapshot is True else keys.snapshot or None
        named = self._snapshot and self._snapshot.folder
        self._folder = (self._beside / named if named else out / "snapshot").resolve()
        if self._snapshot is None:
            return
        check_format(self._folder)
        if self._snapshot.on_miss == "fail" and not self._entries():
            raise InputError(
                f'{study_file}: on_miss = "fail" needs a recorded snapshot, and {self._folder} holds none. '
                "Set `folder` to the snapshot of an earlier study."
            )

    def around(self, hooks: Sequence[Hook], *, private: str | None = None) -> tuple[Hook, ...]:
        """A job's own hooks, inside those of the snapshot. See `Freezing.around`."""
        if self._snapshot is None:
            return tuple(hooks)
        freezing = Freezing(str(self._folder), self._snapshot.on_miss == "record", self._snapshot.live)
        return freezing.around(hooks, private=private)

    @contextmanager
    def watched(self, engine: Engine) -> Iterator[None]:
        """Keep in the manifest what the world was before the jobs, and after."""
        if self._snapshot is not None:
            make_store(self._folder)
            engine.require_shared(self._folder)
            if "snapshot_reused" not in engine.manifest:
                engine.note(snapshot_reused=bool(self._entries()))
        before, finished = _file_hashes(self._keys.environment, self._beside), len(engine.finished)
        if not finished:
            engine.note(file_hashes={name: [digest] for name, digest in before.items()})
        try:
            yield
        finally:
            # Once a study is complete, its files are free to change.
            if len(engine.finished) > finished:
                self._note_changes(engine, before)

    def _note_changes(self, engine: Engine, before: dict[str, str]) -> None:
        history = engine.manifest.get("file_hashes", {})
        for hashes in (before, _file_hashes(self._keys.environment, self._beside)):
            for name in {*history, *hashes}:
                if history.setdefault(name, [])[-1:] != [hashes.get(name, "missing")]:
                    history[name].append(hashes.get(name, "missing"))
        engine.note(file_hashes=history)
        if self._keys.reset and self._keys.limits().concurrency > 1:
            engine.note(reset_overlaps=True)
        if self._snapshot is not None:
            digest = hashlib.sha256()
            for entry in self._entries():
                digest.update(entry.name.encode() + hashlib.sha256(entry.read_bytes()).digest())
            engine.note(snapshot_hash=digest.hexdigest()[:16])

    def _entries(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9a-f]" * 40))


def _file_hashes(declared: EnvironmentKeys | None, beside: Path) -> dict[str, str]:
    """The content hash of each declared field that names a file or a folder."""
    hashes = {}
    for name in _MAY_BE_FILES:
        value = getattr(declared, name, None)
        if isinstance(value, str) and 0 < len(value.encode()) < 255 and (beside / value).exists():
            hashes[name] = _hash_files(beside / value)
    return hashes


def _hash_files(path: Path) -> str:
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    by_content = sum(file.stat().st_size for file in files) <= _MAX_HASHED_BYTES
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.relative_to(path).as_posix().encode(errors="replace"))
        if by_content:
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        else:
            digest.update(f"{file.stat().st_size}:{file.stat().st_mtime_ns}".encode())
    return digest.hexdigest()[:16]
