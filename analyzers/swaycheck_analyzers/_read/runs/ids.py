"""The short ids by which reports and `swaycheck show` name runs."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b

from msgspec.structs import force_setattr

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._read.runs.record import Run, RunSet

_BYTES = 5


def with_rows(loaded: RunSet) -> RunSet:
    """Number, in place, the runs that no trace tells apart. Do it before any run is dropped."""
    for row, run in enumerate(run for run in loaded.runs if not (run.trace_id and run.start_ns)):
        force_setattr(run, "row", row)
    return loaded


def run_id(run: Run, twin: int = 0) -> str:
    """Return an id that does not depend on the run's arm or case, or on how its answer is read."""
    # Some formats keep only microseconds.
    key = run.trace_id, (run.start_ns or 0) // 1000, run.labels.get("run"), run.row, twin
    content = run.prompt, run.text, run.queries
    return blake2b(ascii((key, content)).encode(), digest_size=_BYTES).hexdigest()


def by_id(runs: Iterable[Run]) -> dict[str, Run]:
    """Return the runs in their order, each under an id of its own."""
    named: dict[str, Run] = {}
    twins: dict[str, int] = {}
    for run in runs:
        first = run_id(run)
        twin = twins[first] = twins.get(first, -1) + 1
        named[run_id(run, twin) if twin else first] = run
    return named


def id_starting(prefix: str, runs: Mapping[str, Run]) -> str:
    """Return the one id that starts so, or raise InputError."""
    found = [name for name in runs if name.startswith(prefix.strip().lower())]
    if len(found) > 1:
        raise InputError(f"--run {prefix}: {len(found):,} ids start so: {some(found)}. Give more of the id.")
    if not found:
        raise InputError(
            f"--run {prefix}: no run's id starts so. Copy an id from the report, or from `swaycheck show` "
            "without --run, and give the same inputs and options as there."
        )
    return found[0]
