"""Reads a few runs a second time, whole, so that the first reading need not keep any run's texts."""

import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.runs.calls import Calls, KeepStory
from swaycheck_analyzers._read.runs.ids import by_id, with_rows
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.runs.selection import EVERY_RUN, Selection
from swaycheck_analyzers._report.whole_runs import RunArchive

_SHARED_OPTIONS = frozenset({"--field", "--answer", "--where", "--since", "--until"})


def archive_of(
    runs: Sequence[Run],
    inputs: Sequence[Any],
    fields: Mapping[str, str],
    selection: Selection = EVERY_RUN,
    command: str | None = None,
) -> RunArchive:
    """Return the runs with the inputs, fields and selection that gave them. `command` is their `diff`."""
    return RunArchive(runs, partial(_read_again, inputs, fields, selection), command and _as_show(command))


def _read_again(
    inputs: Sequence[Any], fields: Mapping[str, str], selection: Selection, wanted: Mapping[str, Run]
) -> dict[str, Calls]:
    keep = KeepStory(frozenset(run.trace_id for run in wanted.values()))
    try:
        loaded = with_rows(load_runs(inputs, fields=fields, selection=selection, with_calls=keep))
    except (InputError, OSError):
        return {}  # the files have gone since, which each run then says
    return {name: run.calls for name, run in by_id(loaded.runs).items() if name in wanted and run.calls}


def _as_show(command: str) -> str:
    """Return the `swaycheck show` with a `diff`'s inputs, and those of its options that both take."""
    words, option = ["swaycheck", "show"], ""
    for word in shlex.split(command)[2:]:
        option = word if word.startswith("--") else option
        if not option or option in _SHARED_OPTIONS:
            words.append(word)
    return shlex.join(words)
