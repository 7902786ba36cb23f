"""Runs jobs into a study folder: isolated, side by side, within caps, and each exactly once."""

import platform
import random
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._engine.attempt import Inspection
from swaycheck_analyzers._engine.budget import Budget, Limits, spend
from swaycheck_analyzers._engine.fingerprint import CodeFingerprint
from swaycheck_analyzers._engine.folder import StudyFolder
from swaycheck_analyzers._engine.jobs import Job, Outcome, Setup
from swaycheck_analyzers._engine.processes import LocalWorkers
from swaycheck_analyzers._engine.progress import progress_bar
from swaycheck_analyzers._engine.recovery import outcome_in, recover
from swaycheck_analyzers._engine.resuming import plan_hash, resumable_manifest, with_code

_FIRST_PAUSE_SECONDS = 1.0
_MAX_PAUSE_SECONDS = 120.0
# If this many jobs fail before any succeeds, the fault is in the set-up and is no finding.
_HOPELESS_FAILURES = 6
_NOTHING_RAN = (
    "Nothing was run: the study in this folder, begun on {day}, had finished, and the result is of its runs. "
    "If the model, its address or a setting has changed since, give a new --out folder."
)
_STOP_REASONS = {
    "rate_limit": "the provider still limits our rate ({}). Wait, or lower `concurrency`",
    "unreachable": "the model's server cannot be reached ({}). Check its address, and that it is up",
    "refused": "the provider refuses the key, or its quota is spent ({}). Renew it",
    "setup": "importing the agent or calling the reset hook failed ({}). Fix it",
    "block": "`block` cannot be enforced ({}). Correct the name. If the tool is on another server, have the "
    "agent list that server's tools first, or block the Python function that calls it",
    "cluster": "the cluster cannot run it ({}). Fix that",
    None: "workers keep dying ({}). Check them",
}


class StoppedError(InputError):
    """The study stopped short, and the same command will resume it."""


class Workers(Protocol):
    """Where jobs run: see `LocalWorkers`."""

    def inspect(self) -> Inspection: ...
    def attempt(self, job: Job, folder: Path) -> None: ...
    def require_shared(self, folder: Path) -> None: ...
    def close(self) -> None: ...


@contextmanager
def open_engine(
    out: Path,
    setup: Setup,
    limits: Limits,
    *,
    plan: Mapping[str, Any],
    manifest: Mapping[str, Any],
    cluster: str | None = None,
    check: Callable[[Inspection], object] | None = None,
) -> Iterator["Engine"]:
    """Start a study in `out`, or resume the one that is there.

    Args:
        plan: Everything that affects an answer, as JSON. A folder is resumed only under the same plan,
            and with the same code in the user's own modules.
        manifest: More entries for manifest.json, `kind` among them.
        cluster: The address of a Dask scheduler whose workers run the jobs.
        check: Sees the imported code before anything is written, and may raise InputError.
    """
    folder = StudyFolder(out)
    with ExitStack() as stack:
        workers: Workers
        if cluster is None:
            workers = LocalWorkers(setup)
        else:
            from swaycheck_analyzers._engine.cluster import ClusterWorkers

            workers = ClusterWorkers(setup, cluster)
        stack.enter_context(closing(workers))
        inspection = workers.inspect()
        if check is not None:
            check(inspection)
        plan = with_code(plan, inspection)
        stack.enter_context(folder.locked())
        earlier = resumable_manifest(folder, plan, setup)
        folder.write_manifest(
            {
                **earlier,
                **manifest,
                "plan": plan,
                "plan_hash": plan_hash(plan),
                **_versions(earlier),
                "started": [*earlier.get("started", []), datetime.now(UTC).isoformat(timespec="seconds")],
            }
        )
        recover(folder)
        engine = Engine(folder, workers, limits, inspection)
        try:
            yield engine
            if engine.is_idle and engine.shows_progress:
                print(_NOTHING_RAN.format(day=engine.manifest["started"][0][:10]), file=sys.stderr)
        finally:
            engine.note(spend=spend(folder.attempts(), limits.prices))


def _versions(earlier: Mapping[str, Any]) -> dict[str, Any]:
    """Those of this command, and any others that have worked on the folder."""
    now = {"swaycheck": version("swaycheck"), "python": platform.python_version()}
    if earlier.get("versions", now) == now:
        return {"versions": now}
    return {"versions": now, "earlier_versions": [*earlier.get("earlier_versions", []), earlier["versions"]]}


class Engine:
    """Call `run` once for each stage; a later stage may be built from an earlier one's results."""

    def __init__(self, folder: StudyFolder, workers: Workers, limits: Limits, inspection: Inspection) -> None:
        self.folder, self.inspection = folder, inspection
        self.finished = folder.finished()
        self._workers, self._limits = workers, limits
        self._code = CodeFingerprint(inspection.own_files)
        self.is_idle, self.shows_progress = True, False  # in this command
        self._budget = Budget(limits, folder.attempts())
        self._retries: Counter[str] = Counter()
        self._paused_until = 0.0
        self._window = limits.concurrency  # halved by a rate limit, and widened by each success
        self._arms: set[str | None] = set()
        self._stop: str | None = None
        self._early_failures: list[tuple[Job, Outcome]] = []  # held back until some job succeeds

    @property
    def manifest(self) -> dict[str, Any]:
        """As it now stands."""
        return self.folder.manifest() or {}

    def note(self, **entries: Any) -> None:
        """Add entries to the manifest."""
        self.folder.write_manifest(self.manifest | entries)

    def require_shared(self, folder: Path) -> None:
        """Refuse to go on unless the jobs will see this folder."""
        self._workers.require_shared(folder)

    def run(self, jobs: Sequence[Job], *, progress: bool = False) -> dict[str, Outcome]:
        """Start the unfinished jobs in the order given, and return every job's final outcome by id.

        Raises:
            StoppedError: At a cap, a spent quota, or when nothing works. No finished job is lost.
        """
        if len({job.id for job in jobs}) < len(jobs):
            raise ValueError("job ids must be distinct")
        self.shows_progress |= progress
        done = [self.finished[job.id] for job in jobs if job.id in self.finished]
        if waiting := deque(job for job in jobs if job.id not in self.finished):
            if progress and self.is_idle and self.finished:
                print(f"Resuming: {counted(len(self.finished), 'run')} had finished.", file=sys.stderr)
            self.is_idle = False
            with progress_bar(len(jobs), done, shown=progress) as advance:
                self._work_through(waiting, advance)
        if any(job.id not in self.finished for job in jobs):
            raise StoppedError(
                f"the study stopped with {len(self.finished):,} of its runs finished: {self._why_stopped()}, "
                "then repeat the command to resume."
            )
        return {job.id: self.finished[job.id] for job in jobs}

    def _work_through(self, waiting: deque[Job], on_finish: Callable[[Outcome], None]) -> None:
        self._stop, self._early_failures = None, []
        self._arms = {job.labels.get("arm") for job in waiting}
        under_way: dict[Future[Outcome], Job] = {}
        pool = ThreadPoolExecutor(self._limits.concurrency)
        try:
            while waiting or under_way:
                while waiting and self._may_start(len(under_way)):
                    job = waiting.popleft()
                    under_way[pool.submit(self._attempt, job)] = job
                pause = self._paused_until - time.monotonic()
                if under_way:
                    for future in wait(under_way, pause if pause > 0 else None, FIRST_COMPLETED).done:
                        self._settle(under_way.pop(future), future.result(), waiting, on_finish)
                elif self._stop or self._is_hopeless():
                    break
                else:
                    time.sleep(max(pause, 0))
        except BaseException:
            self._workers.close()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            for _, outcome in self._early_failures:
                self.folder.commit(msgspec.structs.replace(outcome, final=False))

    def _may_start(self, under_way: int) -> bool:
        if (
            self._stop
            or self._is_hopeless()
            or under_way >= self._window
            or time.monotonic() < self._paused_until
        ):
            return False
        if edited := self._code.edited_file():
            self._stop = f"{edited} was edited, and later runs would not be comparable. Undo the edit"
            return False
        refusal = self._budget.refusal(under_way)
        if not under_way:
            self._stop = refusal
        return refusal is None

    def _attempt(self, job: Job) -> Outcome:
        place = self.folder.begin(job.id)
        self._workers.attempt(job, place)
        return outcome_in(place, job.id)

    def _settle(
        self, job: Job, outcome: Outcome, waiting: deque[Job], on_finish: Callable[[Outcome], None]
    ) -> None:
        self._budget.add(outcome)
        if outcome.trouble == "rate_limit":
            self._window = max(self._window // 2, 1)
        elif outcome.status == "ok":
            self._window = min(self._window + 1, self._limits.concurrency)
        if not outcome.final and self._will_retry(job, outcome):
            self.folder.commit(outcome)
            waiting.appendleft(job)
            return
        outcome = msgspec.structs.replace(outcome, final=True)
        if outcome.status != "ok" and not self.finished:
            self._early_failures.append((job, outcome))
            return
        settled = [*(failure for _, failure in self._early_failures), outcome]
        self._early_failures.clear()
        for final in settled:
            self.folder.commit(final)
            self.finished[final.job] = final
            on_finish(final)

    def _will_retry(self, job: Job, outcome: Outcome) -> bool:
        """Back off, for all jobs at once. Only a server's error, if it lasts, is held against the run."""
        self._retries[job.id] += 1
        tries = self._retries[job.id]
        asked = outcome.retry_after or 0
        is_transient = outcome.trouble not in {"refused", "setup", "block", "cluster"}
        if is_transient and tries <= self._limits.retries and asked <= _MAX_PAUSE_SECONDS:
            pause = min(_FIRST_PAUSE_SECONDS * 2 ** min(tries - 1, 10), _MAX_PAUSE_SECONDS)
            resume_at = time.monotonic() + max(asked, pause * random.uniform(0.5, 1))
            self._paused_until = max(self._paused_until, resume_at)
            return True
        if outcome.trouble == "server_error":
            return False
        self._stop = _STOP_REASONS[outcome.trouble].format(outcome.error)
        return True

    def _is_hopeless(self) -> bool:
        # One arm failing alone is a finding, so wait until each has failed.
        failed_arms = {job.labels.get("arm") for job, _ in self._early_failures}
        return len(self._early_failures) >= _HOPELESS_FAILURES and failed_arms == self._arms

    def _why_stopped(self) -> str:
        if self._stop or not self._early_failures:
            return str(self._stop)
        first = self._early_failures[0][1]
        log = self.folder.log_of(first)
        fix = "Raise `timeout`" if first.status == "late" else f"See {log}. Fix it"
        return f"every run so far has failed, the first with:\n  {first.error}\n{fix}"
