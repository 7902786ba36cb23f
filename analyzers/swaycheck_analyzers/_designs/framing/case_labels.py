"""Which recorded runs are of one case, where they have no `pair`. Pooled cases' opposite effects cancel."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._compare.settings import is_named
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._read.runs.record import Run, RunSet

_COUNTS_REPEATS = re.compile(r"(?i)\b(?:rep|repe\w+|replica\w*|trial|run|iter\w*|attempt|epoch|draw|n|i)\b")
_LEAST_CASES = 4  # fewer values could be as frequent in every arm by chance
_MOSTLY = 0.8


def with_cases(given: RunSet, options: DiffOptions) -> RunSet:
    """Return the runs with any `case` as their pair, or with a warning if they may be of several cases."""
    runs = given.runs
    if not any(run.pair for run in runs) and not _is_ignored("case", options):
        runs = [msgspec.structs.replace(run, pair=name) if (name := _case_of(run)) else run for run in runs]
    if options.randomised:
        # A name that no two runs share is a request's id, and chance has matched the arms already.
        is_id = len({(run.scenario, run.pair) for run in runs}) == len(runs)
        return replace(given, runs=[msgspec.structs.replace(r, pair=None) for r in runs] if is_id else runs)
    # Prompts would show whether there are several cases, and they are checked elsewhere.
    is_known = any(run.pair or run.prompt for run in runs)
    return replace(given, runs=runs, notices=[*given.notices, *(() if is_known else _doubts(runs, options))])


def _case_of(run: Run) -> str | None:
    cells = (value for name, value in run.unread_columns if name.casefold() == "case")
    value = run.labels.get("case") or next(cells, None)
    return repr(value).removesuffix(".0") if isinstance(value, float) else value


def _is_ignored(column: str, options: DiffOptions) -> bool:
    return is_named(column.casefold(), [name.casefold() for name in options.ignore])


def _doubts(runs: Sequence[Run], options: DiffOptions) -> Iterator[Notice]:
    pooled = "so all are taken for repeats of one, and opposite effects would cancel"
    if columns := [name for name in _crossed_columns(runs) if not _is_ignored(name, options)]:
        yield Notice(
            "unread_column",
            f"No run names its case, {pooled}. Every arm has the same values of {some(columns[:1])}: if "
            f"they are the cases, add --field {shlex.quote(f'pair={columns[0]}')}. Otherwise name it under "
            "--ignore.",
        )
    elif options.describes_arms and not any(run.scenario for run in runs):
        yield Notice(
            "unread_column",
            f"No run names its case or shows its prompt, {pooled}. Name the column or attribute that tells "
            "cases apart with --field pair=NAME. If there is only one, give every run the same `pair`. If "
            "chance gave each run its arm, say so with --randomised.",
        )


def _crossed_columns(runs: Sequence[Run]) -> Iterator[str]:
    """Yield the unread columns most of whose values are as frequent in every arm, as cases are."""
    columns: dict[str, dict[float | str, Counter[str | None]]] = defaultdict(lambda: defaultdict(Counter))
    for run in runs:
        for name, value in run.unread_columns:
            columns[name][value][run.arm] += 1
    for name, values in sorted(columns.items()):
        even = [arms.total() for arms in values.values() if len(arms) > 1 and len(set(arms.values())) == 1]
        is_crossed = len(even) >= _LEAST_CASES and sum(even) >= _MOSTLY * len(runs)
        if is_crossed and not _COUNTS_REPEATS.search(name.replace("_", " ")):
            yield name
