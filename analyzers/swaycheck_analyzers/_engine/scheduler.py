"""Runs jobs side by side, within caps, with retries, and each exactly once."""

import random
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Protocol

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._engine.attempt import Inspection
from swaycheck_analyzers._engine.budget import Budget
from swaycheck_analyzers._engine.code_files import CodeFingerprint
from swaycheck_analyzers._engine.config import EngineConfig
from swaycheck_analyzers._engine.jobs import Job, Outcome
from swaycheck_analyzers._engine.manifest import M
from swaycheck_analyzers._engine.progress import progress_bar
from swaycheck_analyzers._engine.results import Results

_FIRST_PAUSE_SECONDS = 1.0
_MAX_PAUSE_SECONDS = 120.0
# If this many jobs fail before any succeeds, the fault is in the set-up and is no finding.
_HOPELESS_FAILURES = 6
_STOP_REASONS = {
    "rate_limit": "the provider still limits our rate ({}). Wait, or lower `concurrency`",
    "unreachable": "the agent's or the model's server cannot be reached ({}). Check its address, and "
    "that it is up",
    "refused": "the provider refuses the key, or its quota is spent ({}). Renew it",
    "setup": "importing the agent or calling the reset hook failed ({}). Fix it",
    "block": "`block` cannot be enforced ({}). Correct the name. If the tool is on another server, have the "
    "agent list that server's tools first, or block the Python function that calls it",
    "cluster": "the cluster cannot run it ({}). Fix that",
    "machine": "the disk is full, or too many files are open ({}). Free some space, or raise `ulimit -n`",
    None: "the workers keep dying ({}). Check their logs, and that they have enough memory",
}


class StoppedError(InputError):
    """The study stopped short, and the same command will resume it."""


class CappedError(StoppedError):
    """It stopped at `max_cost` or `max_tokens`."""


class Workers(Protocol):
    """Where jobs run: see `LocalWorkers`."""

    def inspect(self) -> Inspection: ...
    def attempt(self, job: Job, folder: Path) -> None: ...
    def require_shared(self, folder: Path) -> None: ...
    def close(self) -> None: ...


class Scheduler:
    """Runs one stage's jobs at a time. What it has spent and learnt of the provider carries over."""

    def __init__(
        self, results: Results[M], workers: Workers, config: EngineConfig, inspection: Inspection
    ) -> None:
        self._results, self._workers, self._config = results, workers, config
        self._code = CodeFingerprint(inspection.own_files)
        self._budget = Budget(config, ())
        self._retries: Counter[str] = Counter()
        self._paused_until = 0.0
        self._window = config.runs_at_once  # halved by a rate limit, and widened by each success
        self._arms: set[str | None] = set()
        self._stop: str | None = None
        self._early_failures: list[tuple[Job, Outcome]] = []  # held back until some job succeeds

    def run(self, jobs: Sequence[Job], *, title: str | None, progress: bool) -> None:
        """Start the unfinished jobs in the order given, and wait until all have finished.

        Raises:
            StoppedError: At a cap, at a spent quota, or when nothing works. No finished job is lost.
        """
        if len({job.id for job in jobs}) < len(jobs):
            raise ValueError("job ids must be distinct")
        finished = self._results.finished
        done = [finished[job.id] for job in jobs if job.id in finished]
        if waiting := deque(job for job in jobs if job.id not in finished):
            if progress and title:
                print(f"{title}: {counted(len(jobs), 'run')}.", file=sys.stderr)
            if progress and finished and not self._results.made_runs:
                print(f"Resuming: {counted(len(finished), 'run')} had finished.", file=sys.stderr)
            self._results.made_runs = True
            with progress_bar(len(jobs), done, shown=progress) as advance:
                self._work_through(waiting, advance)
        if any(job.id not in finished for job in jobs):
            is_capped = self._stop is not None and self._stop == self._budget.refusal(0)
            raise (CappedError if is_capped else StoppedError)(
                f"the study stopped with {len(finished):,} of its runs finished: {self._why_stopped()}, "
                "then repeat the command to resume."
            )

    def _work_through(self, waiting: deque[Job], on_finish: Callable[[Outcome], None]) -> None:
        self._stop, self._early_failures = None, []
        self._budget = Budget(self._config, self._results.attempts)  # a grader spends between stages
        self._arms = {job.labels.get("arm") for job in waiting}
        under_way: dict[Future[Outcome], Job] = {}
        pool = ThreadPoolExecutor(self._config.runs_at_once)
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
                self._results.commit(msgspec.structs.replace(outcome, final=False))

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
        place = self._results.folder.begin(job.id)
        self._workers.attempt(job, place)
        return self._results.outcome_in(place, job.id)

    def _settle(
        self, job: Job, outcome: Outcome, waiting: deque[Job], on_finish: Callable[[Outcome], None]
    ) -> None:
        self._budget.add(outcome)
        if outcome.trouble == "rate_limit":
            self._window = max(self._window // 2, 1)
        elif outcome.status == "ok":
            self._window = min(self._window + 1, self._config.runs_at_once)
        if not outcome.final and self._will_retry(job, outcome):
            self._results.commit(outcome)
            waiting.appendleft(job)
            return
        outcome = msgspec.structs.replace(outcome, final=True)
        if outcome.status != "ok" and not self._results.finished:
            self._early_failures.append((job, outcome))
            return
        settled = [*(failure for _, failure in self._early_failures), outcome]
        self._early_failures.clear()
        for final in settled:
            self._results.commit(final)
            on_finish(final)

    def _will_retry(self, job: Job, outcome: Outcome) -> bool:
        """Return whether to try again, after pausing all jobs. Only a lasting server error fails the run."""
        self._retries[job.id] += 1
        tries = self._retries[job.id]
        asked = outcome.retry_after or 0
        is_transient = outcome.trouble not in {"refused", "setup", "block", "cluster", "machine"}
        if is_transient and tries <= self._config.retries and asked <= _MAX_PAUSE_SECONDS:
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
        log = self._results.folder.log_of(first)
        fix = "Raise `timeout`" if first.status == "late" else f"See {log}. Fix it"
        return f"every run so far has failed, the first with:\n  {first.error}\n{fix}"
