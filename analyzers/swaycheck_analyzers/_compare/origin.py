"""Describes the agent and the environment that a verdict is about, from the runs alone."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from swaycheck_analyzers._compare.result import Origin
from swaycheck_analyzers._compare.sample import Grouped

_MOST_ERRORS = 5
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def origin_of(grouped: Grouped) -> Origin:
    runs = [run for pair in grouped.every_pair for arm in pair.every for run in arm]
    environments = {run.environment for run in runs if run.environment}
    # OTLP's times are unsigned 64-bit numbers.
    starts = [run.start_ns for run in runs if run.start_ns and 0 < run.start_ns < 2**64]
    errors = Counter(sorted(run.error for run in runs if run.error and run.status != "ok"))
    return Origin(
        agents=tuple(sorted({run.outline[0].detail for run in runs if run.outline} - {""})),
        period=(_time(min(starts)), _time(max(starts))) if starts else None,
        models=tuple(sorted({name for one in environments for name in one.model_versions or one.models})),
        temperatures=tuple(sorted({value for one in environments for value in one.temperatures})),
        system_prompts=tuple(sorted({digest for one in environments for digest in one.system_prompts})),
        tools=tuple(sorted({name for one in environments for name in one.tools})),
        errors=tuple(errors.most_common(_MOST_ERRORS)),
    )


def _time(nanoseconds: int) -> datetime:
    return _EPOCH + timedelta(seconds=nanoseconds // 10**9)
