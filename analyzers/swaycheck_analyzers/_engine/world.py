"""What runs see of the outside: the snapshot that freezes it, and the files that must not change."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.config import EngineConfig, EnvironmentConfig, SnapshotConfig
from swaycheck_analyzers._engine.jobs import Job
from swaycheck_analyzers._engine.manifest import M, Manifest
from swaycheck_analyzers._engine.replay import ENTRY_NAME, check_store
from swaycheck_analyzers._engine.results import Results
from swaycheck_analyzers._engine.snapshot import Snapshot

_MAY_BE_FILES = ("retrieval_database", "data_snapshot")
_MAX_HASHED_BYTES = 1 << 30


class World:
    """Pass each job through `around`, and run the jobs inside `watched`."""

    def __init__(self, config: EngineConfig, study_file: Path, out: Path) -> None:
        self._config, self._beside = config, study_file.parent
        self._snapshot = SnapshotConfig() if config.snapshot is True else config.snapshot or None
        named = self._snapshot and self._snapshot.folder
        self._folder = (self._beside / named if named else out / "snapshot").resolve()
        self.stores = () if self._snapshot is None else (self._folder,)
        if self._snapshot is None:
            return
        check_store(self._folder)
        if self._snapshot.on_miss == "fail" and not self._entries():
            raise InputError(
                f'{study_file}: on_miss = "fail" needs a recorded snapshot, and {self._folder} holds none. '
                "Set `folder` to the snapshot of an earlier study."
            )

    def around(self, job: Job) -> Job:
        """Return the job such that its hooks act on the frozen world, and their changes are not recorded."""
        if self._snapshot is None:
            return job
        records = self._snapshot.on_miss == "record"
        snapshot = Snapshot(self._folder, records=records, live=self._snapshot.live, private=job.private)
        return replace(job, hooks=(snapshot.request_hook, *job.hooks, snapshot.call_hook))

    @contextmanager
    def watched(self, results: Results[M]) -> Iterator[None]:
        """Keep in the manifest what the world was before the jobs, and after."""
        manifest = results.manifest
        if self._snapshot is not None and manifest.snapshot_reused is None:
            manifest.snapshot_reused = bool(self._entries())
        before, finished = _file_hashes(self._config.environment, self._beside), len(results.finished)
        if not finished:
            manifest.file_hashes = {name: [digest] for name, digest in before.items()}
        try:
            yield
        finally:
            # Once a study is complete, its files are free to change.
            if len(results.finished) > finished:
                self._note_changes(manifest, before)

    def _note_changes(self, manifest: Manifest, before: dict[str, str]) -> None:
        history = manifest.file_hashes
        for hashes in (before, _file_hashes(self._config.environment, self._beside)):
            for name in {*history, *hashes}:
                if history.setdefault(name, [])[-1:] != [hashes.get(name, "missing")]:
                    history[name].append(hashes.get(name, "missing"))
        manifest.reset_overlaps |= bool(self._config.reset) and self._config.runs_at_once > 1
        if self._snapshot is not None:
            digest = hashlib.sha256()
            for entry in self._entries():
                digest.update(entry.name.encode() + hashlib.sha256(entry.read_bytes()).digest())
            manifest.snapshot_hash = digest.hexdigest()[:16]

    def _entries(self) -> list[Path]:
        return sorted(self._folder.glob(ENTRY_NAME))


def _file_hashes(declared: EnvironmentConfig | None, beside: Path) -> dict[str, str]:
    """Return the content hash of each declared field that names a file or a folder."""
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
