"""Which runs `--where`, `--since` and `--until` select."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.assemble import executions
from swaycheck_analyzers._read.runs import labels
from swaycheck_analyzers._read.runs.environment import environment_of
from swaycheck_analyzers._read.runs.record import Environment, Run
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Execution

Where = Mapping[str, object]
Moment = str | date | timedelta
_AGE = re.compile(r"(\d+(?:\.\d+)?) ?([smhdw])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAY = re.compile(r"\d{4}-?\d\d-?\d\d")


@dataclass(frozen=True, slots=True)
class Selection:
    """A run must have one of the values of each key, and start from `since` and before `until`.

    Its tests give None for a run that does not show what is asked, and that nothing else rules out.
    """

    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    since: datetime | None = None
    until: datetime | None = None

    def __bool__(self) -> bool:
        return bool(self.where or self.since or self.until)

    def __str__(self) -> str:
        return shlex.join(self.options)

    @property
    def options(self) -> list[str]:
        """The words of a command line that selects the same runs on any day."""
        given = [("--where", f"{key}={value}") for key, values in self.where.items() for value in values]
        times = (("--since", self.since), ("--until", self.until))
        given += [(flag, moment.isoformat()) for flag, moment in times if moment]
        return [word for option in given for word in option]

    def nothing_selected(self) -> InputError:
        """Return the error for traces of which no run is selected."""
        return InputError(f"{self} selects no run. `swaycheck show --json -` lists what each run has.")

    def covers(self, start_ns: int | None) -> bool | None:
        """Return whether a time is within the period."""
        if not (self.since or self.until):
            return True
        if not start_ns:
            return None
        moment = as_moment(start_ns)
        return (not self.since or self.since <= moment) and (not self.until or moment < self.until)

    def takes_run(self, run: Run) -> bool | None:
        """Return whether a run is selected, going by its labels, agent and models."""
        named = run.labels | {"scenario": run.scenario, "pair": run.pair, "arm": run.arm}
        return self._takes(run.start_ns, named.get, run.agent, run.environment)

    def takes(self, execution: Execution, above: Sequence[Span], found: Mapping[str, str]) -> bool | None:
        """Return whether a traced run is selected, given the spans above it and the labels found so far."""
        root = execution.steps[0]
        models = [step for step in execution.steps if step.kind == "model" and "model" in self.where]
        return self._takes(
            root.start_ns,
            lambda key: found.get(key) or labels.label_text(labels.find(execution, key, above)),
            root.name,
            environment_of(models) if models else None,
        )

    def executions_in(self, spans: list[Span]) -> list[Execution]:
        """Return the selected runs of one trace."""
        found = executions(spans)
        return (
            [one for one in found if self.takes(one, labels.spans_above(one, spans), {})] if self else found
        )

    def _takes(
        self,
        start_ns: int | None,
        label: Callable[[str], str | None],
        agent: str | None,
        environment: Environment | None,
    ) -> bool | None:
        models = (*environment.models, *environment.model_versions) if environment else ()
        own: dict[str, Iterable[str | None]] = {"agent": [agent], "model": models}
        tests = [self.covers(start_ns)]
        for key, wanted in self.where.items():
            values = {value.casefold() for value in (label(key), *own.get(key, ())) if value}
            tests.append(not values.isdisjoint(map(str.casefold, wanted)) if values else None)
        return False if False in tests else None if None in tests else True


EVERY_RUN = Selection()


def selection_of(where: Where | None, since: Moment | None, until: Moment | None) -> Selection:
    """Return the selection that the options ask for, and refuse one that makes no sense."""
    wanted = {str(key): _values(key, given) for key, given in (where or {}).items()}
    selection = Selection(wanted, _moment("--since", since), _moment("--until", until))
    if selection.since and selection.until and selection.since >= selection.until:
        raise InputError(f"--since {since} is not before --until {until}, so no run can be selected.")
    return selection


def as_moment(time_ns: int) -> datetime:
    """Return a span's time in UTC, to the microsecond, which every format keeps."""
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=time_ns // 1000)


def _values(key: str, given: Any) -> tuple[str, ...]:
    texts = [labels.label_text(one) for one in (given if isinstance(given, list | tuple | set) else [given])]
    if not texts or None in texts:
        raise InputError(f"--where {key}: give it a value, as in --where model=gpt-5.")
    return tuple(filter(None, texts))


def _moment(flag: str, given: Moment | None) -> datetime | None:
    if given is None:
        return None
    text = f"{given.total_seconds():f}s" if isinstance(given, timedelta) else str(given).strip()
    try:
        if age := _AGE.fullmatch(text):
            return datetime.now(UTC) - timedelta(seconds=float(age[1]) * _SECONDS[age[2]])
        moment = datetime.fromisoformat(text)
        if flag == "--until" and _DAY.fullmatch(text):
            moment += timedelta(days=1)
    except (ValueError, OverflowError):
        raise InputError(
            f"{flag} {given}: give a date such as 2026-05-31 or 2026-05-31T16:00+02:00, or an age such as "
            "30m, 12h, 7d or 2w."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
