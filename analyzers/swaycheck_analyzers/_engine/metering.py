"""Holds the grader's calls, which no worker makes, to a study's caps, and enters them in its ledger."""

import threading
from functools import cached_property

from swaycheck_analyzers._engine.budget import GRADING, Budget
from swaycheck_analyzers._engine.config import EngineConfig
from swaycheck_analyzers._engine.jobs import Outcome
from swaycheck_analyzers._engine.manifest import M
from swaycheck_analyzers._engine.results import Results
from swaycheck_analyzers._engine.scheduler import CappedError
from swaycheck_analyzers._read.steps import Usage


class Meter:
    """Serves one reading of the answers, between stages. Safe to use from many threads."""

    def __init__(self, config: EngineConfig, results: Results[M]) -> None:
        self._config, self._attempts, self._commit = config, results.attempts, results.commit
        self._lock = threading.Lock()
        self._under_way = 0

    @cached_property
    def _budget(self) -> Budget:
        return Budget(self._config, self._attempts)

    def admit(self) -> None:
        """Raise CappedError unless one more call fits."""
        with self._lock:
            if refusal := self._budget.refusal(self._under_way, grading=True):
                raise CappedError(
                    f"the study stopped before the grader had read every answer: {refusal}, then repeat the "
                    "command to resume."
                )
            self._under_way += 1

    def charge(self, usage: Usage) -> None:
        """Count a call that was admitted."""
        outcome = Outcome(status="ok", job=GRADING, attempt=GRADING, final=False, usage=(usage,))
        with self._lock:
            self._under_way -= 1
            self._budget.add(outcome)
            self._commit(outcome)
