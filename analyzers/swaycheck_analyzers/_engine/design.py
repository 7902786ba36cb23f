"""The one way to run a study: a design says which jobs come next, and the engine runs them."""

import platform
import sys
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from swaycheck_analyzers._base.errors import shortage
from swaycheck_analyzers._engine.attempt import Inspection, Signatures
from swaycheck_analyzers._engine.budget import spend
from swaycheck_analyzers._engine.config import EngineConfig
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.given import GivenCode
from swaycheck_analyzers._engine.jobs import Job, Outcome
from swaycheck_analyzers._engine.manifest import M, Versions, write_manifest
from swaycheck_analyzers._engine.plan import Plan, plan_hash
from swaycheck_analyzers._engine.privacy import make_part
from swaycheck_analyzers._engine.processes import LocalWorkers
from swaycheck_analyzers._engine.provenance import note_provenance
from swaycheck_analyzers._engine.replay import check_store, make_store
from swaycheck_analyzers._engine.results import Results
from swaycheck_analyzers._engine.resuming import defaults_in_force, resumable_manifest
from swaycheck_analyzers._engine.scheduler import CappedError, Scheduler, StoppedError, Workers
from swaycheck_analyzers._engine.world import World

Conclusion = TypeVar("Conclusion")
_NOTHING_RAN = (
    "Nothing was run: the study in this folder, begun on {day}, had finished, and the result is of its runs. "
    "If the model, its address or a setting has changed since, give a new --out folder."
)


@dataclass(frozen=True, slots=True)
class Stage:
    """Jobs of which none needs another's result. They start in this order."""

    jobs: Sequence[Job]
    title: str | None = None  # printed if any of them has yet to run
    quiet: bool = False  # shows no progress
    notes: Sequence[str] = ()  # printed before it
    is_extra: bool = False  # the design can conclude without it, so a cap here is no error


class Design(ABC, Generic[M, Conclusion]):
    """A kind of study: what to run, and what to make of the runs.

    The engine isolates, resumes, caps and distributes the jobs, so a design does none of that.
    """

    kind: ClassVar[str]
    manifest_type: type[M]

    def __init__(
        self, file: Path, config: EngineConfig, targets: Sequence[str], given: GivenCode | None = None
    ) -> None:
        """`targets` are the user's functions that the jobs call, as "module:name", found beside `file`."""
        self.file, self.config = file, config
        self.name = config.name or file.stem
        self.labels = {"study": self.name} | (
            {"simulated": "true"} if config.simulated else {}
        )  # of every job
        self.setup = replace(config.setup(file, tuple(targets)), given=given or GivenCode())
        self.fields: Mapping[str, str] = {}  # for reading its traces, as --field gives them

    def plan(self) -> Plan:
        """Return all that may not change on resuming. The engine adds the hashes of the user's code."""
        return self.config.plan()

    def prepare(self, signatures: Signatures) -> None:
        """See the targets' signatures before anything is written. Raise InputError if one does not fit."""

    def stores(self) -> Sequence[str]:
        """Return the names of folders, inside the study's, in which its jobs record results to replay."""
        return ()

    @abstractmethod
    def stages(self, results: Results[M]) -> Generator[Stage, None, None]:
        """Yield one stage at a time. Each has finished, and is in `results`, before the next is asked for.

        Resuming starts from the first stage again, and finished jobs are skipped. So the same results must
        lead to the same job ids. Changes to `results.manifest` are saved.
        """

    @abstractmethod
    def conclude(self, results: Results[M]) -> Conclusion:
        """Return what the finished study shows. Changes to `results.manifest` are saved."""


def run_design(
    design: Design[M, Conclusion], out: Path, *, cluster: str | None = None, progress: bool = False
) -> Conclusion:
    """Run whatever the folder `out` lacks of a study, and return the design's conclusion.

    Args:
        design: The study.
        out: A new folder, or one that holds runs of the same plan and the same code.
        cluster: The address of a Dask scheduler whose workers run the jobs.
        progress: Whether to show progress on standard error.

    Raises:
        StoppedError: At a cap, at a spent quota, or when nothing works. No finished job is lost.
    """
    folder, world = StudyFolder(out), World(design.config, design.file, out)
    with _stopping_at_shortages(), ExitStack() as stack:
        workers = stack.enter_context(closing(_workers_for(design, cluster)))
        inspection = workers.inspect()
        if design.setup.given.has_objects:
            from swaycheck_analyzers._engine.patches import refuse_patches  # loads cloudpickle

            refuse_patches(inspection.own_files)
        design.prepare(inspection.signatures)
        stack.enter_context(folder.locked())
        manifest = _manifest_for(design, folder, inspection)
        _note_start(manifest)
        write_manifest(out, manifest)
        results = Results(folder, manifest, design.fields)
        results.recover()
        for store in (*world.stores, *((out / name).resolve() for name in design.stores())):
            check_store(store)
            if store.parent == out.resolve():
                make_part(store)
            make_store(store)
            workers.require_shared(store)
        scheduler = Scheduler(results, workers, design.config, inspection)
        try:
            with world.watched(results), closing(design.stages(results)) as stages:
                for stage in stages:
                    note_provenance(results, stage.jobs, design.file, design.setup, inspection)
                    write_manifest(out, manifest)
                    for note in stage.notes if progress else ():
                        print(note, file=sys.stderr)
                    jobs = [world.around(job) for job in stage.jobs]
                    try:
                        scheduler.run(jobs, title=stage.title, progress=progress and not stage.quiet)
                    except CappedError as error:
                        if not stage.is_extra:
                            raise
                        results.capped = str(error)
                        break
            manifest.spend = spend(results.attempts, design.config.prices)  # for the report
            conclusion = design.conclude(results)
        finally:
            manifest.spend = spend(results.attempts, design.config.prices)
            write_manifest(out, manifest)
    if progress and not results.made_runs:
        print(_NOTHING_RAN.format(day=manifest.started[0][:10]), file=sys.stderr)
    return conclusion


def dry_run(design: Design[M, Conclusion], out: Path | None) -> list[Outcome]:
    """Check a study against its code and its folder, writing nothing. Return the jobs that have finished."""
    with closing(LocalWorkers(design.setup, writes_bytecode=False)) as workers:
        inspection = workers.inspect()
    design.prepare(inspection.signatures)
    if out is None:
        return []
    _manifest_for(design, StudyFolder(out), inspection)
    return list(StudyFolder(out).finished().values())


@contextmanager
def _stopping_at_shortages() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if advice := shortage(error) or shortage(error.__cause__):
            raise StoppedError(
                f"the study stopped, and its finished runs are kept: {advice}, then repeat the command."
            ) from error
        raise


def _workers_for(design: Design[M, Conclusion], cluster: str | None) -> Workers:
    if cluster is None:
        return LocalWorkers(design.setup)
    from swaycheck_analyzers._engine.cluster import ClusterWorkers

    return ClusterWorkers(design.setup, cluster)


def _manifest_for(design: Design[M, Conclusion], folder: StudyFolder, inspection: Inspection) -> M:
    plan, config = design.plan() | {"code": {**inspection.code, **design.setup.given.hashes}}, design.config
    manifest = resumable_manifest(folder, design.manifest_type, plan, config, Path(design.setup.code_folder))
    manifest.kind, manifest.name, manifest.simulated = design.kind, design.name, config.simulated
    manifest.plan, manifest.plan_hash = plan, plan_hash(plan)
    manifest.defaults = defaults_in_force(type(config), folder.path)
    return manifest


def _note_start(manifest: M) -> None:
    now = Versions(swaycheck=version("swaycheck"), python=platform.python_version())
    if manifest.versions and manifest.versions != now:
        manifest.earlier_versions.append(manifest.versions)
    manifest.versions = now
    manifest.started.append(datetime.now(UTC).isoformat(timespec="seconds"))
