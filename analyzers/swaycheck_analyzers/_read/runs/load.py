"""Load runs from whatever the user names."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted, nearest
from swaycheck_analyzers._read.answers.declared import PREFIX
from swaycheck_analyzers._read.files.sources import (
    InputSource,
    Location,
    as_inputs,
    find_sources,
    without_password,
)
from swaycheck_analyzers._read.run_tables.load import OpenTable, open_tables, unread_runs
from swaycheck_analyzers._read.run_tables.rows import (
    TABLE_FIELDS,
    arm_candidates,
)
from swaycheck_analyzers._read.runs.calls import KeepCalls, KeepStory
from swaycheck_analyzers._read.runs.extract import TRACE_FIELDS, Extractor
from swaycheck_analyzers._read.runs.findings import Findings, finish
from swaycheck_analyzers._read.runs.losses import loss_notices
from swaycheck_analyzers._read.runs.record import Run, RunSet
from swaycheck_analyzers._read.runs.selection import EVERY_RUN, Selection
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Usage
from swaycheck_analyzers._read.tables.cells import common_spellings, label_key
from swaycheck_analyzers._read.tables.read import TableInput
from swaycheck_analyzers._read.traces.read import map_traces

_READ_ANYWAY = frozenset({*TABLE_FIELDS, "model"})  # any other column becomes a label, to be selected by


@dataclass(frozen=True, slots=True)
class RunPart:
    """The runs of some trace files, before anything that depends on other runs is settled.

    Its runs include lone calls that `join_parts` leaves out. Nothing changes a part once it is made.
    """

    runs: list[Run] = field(default_factory=list)  # in order of starting
    findings: Findings = field(default_factory=Findings)
    notices: list[Notice] = field(default_factory=list)
    repeated_spans: int = 0
    files: list[str] = field(default_factory=list)

    @property
    def usage(self) -> tuple[Usage, ...]:
        """The tokens of each of its runs, by model."""
        return tuple(usage for run in finish(self.runs, self.findings).runs for usage in run.usage)


def load_runs(
    inputs: "TableInput | Iterable[TableInput | InputSource]",
    *,
    fields: Mapping[str, str] | None = None,
    cluster: str | None = None,
    progress: bool = False,
    need_arms: bool = False,
    with_calls: KeepCalls = False,
    selection: Selection = EVERY_RUN,
) -> RunSet:
    """Return the runs in traces, in order of starting, then those in tables, in the order of their rows.

    Args:
        inputs: Files, folders, globs, Jaeger URLs, DataFrames, `-` for standard input, or `RunSet.sources`.
        fields: For each of our fields, the attribute or column that holds it.
        cluster: The address of a Dask scheduler whose workers read the traces.
        progress: Show a bar for large inputs, if standard error is a terminal.
        need_arms: Refuse runs of which none has an arm, naming what could be it.
        with_calls: Keep `Run.calls` for each run that has a trace or a transcript. They hold all of its
            text, so for a large archive give a picklable function that returns only the part that is needed.
        selection: The runs to keep. Nothing is said of the others but their number.
    """
    fields = _checked(fields or {})
    given = _as_list(inputs)
    notices: list[Notice] = []
    unread: list[InputSource] = []
    sources = find_sources(filter(_is_location, given), notices, beside_traces=unread)
    sources += [one for one in given if isinstance(one, InputSource)]
    traces = [source for source in sources if source.holds_traces]
    work = partial(_extract, fields, with_calls=with_calls, selection=selection)
    whole = _read_traces(work, traces, notices, cluster=cluster, progress=progress, parallel=True)
    runs = whole.runs
    notices += unread_runs(unread, fields, runs)
    notices += loss_notices(traces, runs, fields, selection)

    others = [source for source in sources if not source.holds_traces]
    frames = [one for one in given if not _is_location(one) and not isinstance(one, InputSource)]
    tables = open_tables(others, frames, fields, notices, alone=len(sources) == 1)
    for opened in tables:
        # Beside traces, a field such as arm=exp.arm need not be meant for the table.
        own = {ours: theirs for ours, theirs in fields.items() if not traces or opened.table.find(theirs)}
        columns = {key: key for key in selection.where if key not in _READ_ANYWAY and opened.table.find(key)}
        for part, found, warned in opened.parts(
            columns | own, with_calls=with_calls, cluster=cluster, progress=progress
        ):
            runs += _selected(part, selection, whole.findings) if selection else part
            whole.findings.merge(found)
            notices += warned
    if tables:
        runs = _one_spelling(_without_repeats(runs, notices), ["scenario", "pair", "recommendation"])

    files = whole.files + _local_files(one.source for one in tables)
    whole = RunPart(runs, whole.findings, notices, whole.repeated_spans, files)
    loaded = _settled(whole, given, fields, selection)
    if need_arms and not any(run.arm for run in loaded.runs):
        raise _no_arm(tables, loaded.notices)
    return replace(loaded, sources=[*sources, *frames])


def read_part(
    paths: Iterable[Location], fields: Mapping[str, str] | None = None, *, with_calls: bool = True
) -> RunPart:
    """Read some trace files once, in this process, for `join_parts` to join with others later.

    The part is empty if the files hold no span. Its notices name each file by the path given here.

    Args:
        paths: Files or folders that hold every span of their traces.
        fields: For each of our fields, the attribute that holds it.
        with_calls: Keep `Run.calls`.

    Raises:
        InputError: A file is missing or cannot be read.
    """
    notices: list[Notice] = []
    traces = [source for source in find_sources(paths, notices) if source.holds_traces]
    work = partial(_extract, _checked(fields or {}), with_calls=with_calls)
    return _read_traces(work, traces, notices, cluster=None, progress=False, parallel=False)


def join_parts(parts: Iterable[RunPart], fields: Mapping[str, str] | None = None) -> RunSet:
    """Return what `load_runs` would for all the parts' files, without reading them or changing the parts.

    Args:
        parts: Results of `read_part`, no two of which share a trace.
        fields: Those that the parts were read with, to refuse a `scenario` or `pair` that no run has.

    Raises:
        InputError: The parts hold no run.
    """
    parts = list(parts)
    findings = Findings()
    for part in parts:
        findings.merge(part.findings)
    whole = RunPart(
        sorted((run for part in parts for run in part.runs), key=_start),
        findings,
        [notice for part in parts for notice in part.notices],
        sum(part.repeated_spans for part in parts),
        [file for part in parts for file in part.files],
    )
    return _settled(whole, whole.files, fields or {})


def _read_traces(
    work: Callable[[list[list[Span]]], tuple[list[Run], Findings]],
    sources: list[InputSource],
    notices: list[Notice],
    *,
    cluster: str | None,
    progress: bool,
    parallel: bool,
) -> RunPart:
    runs: list[Run] = []
    findings = Findings()
    repeats: list[int] = []
    if sources:
        for batch, found in map_traces(
            work,
            sources,
            notices,
            cluster=cluster,
            parallel=parallel,
            progress=progress,
            on_repeats=repeats.append,
        ):
            runs += batch
            findings.merge(found)
    runs.sort(key=_start)
    return RunPart(runs, findings, notices, sum(repeats), _local_files(sources))


def _start(run: Run) -> tuple[int, str]:
    # Some formats keep only microseconds, and all formats must give one order.
    return (run.start_ns or 0) // 1000, run.trace_id or ""


def _local_files(sources: Iterable[InputSource | None]) -> list[str]:
    return [str(source.local_file) for source in sources if source and source.local_file]


def _selected(rows: list[Run], selection: Selection, findings: Findings) -> list[Run]:
    """Return the selected runs of a table, and note the others."""
    kept = []
    for run in rows:
        if taken := selection.takes_run(run):
            kept.append(run)
        else:
            findings.unselected["", str(len(findings.unselected))] = (run.pair, taken is not None)
    return kept


def _settled(
    whole: RunPart, given: list[Any], fields: Mapping[str, str], selection: Selection = EVERY_RUN
) -> RunSet:
    """Return the run set of a part that holds every run. The part's list of runs is changed."""
    loaded = finish(_one_spelling(whole.runs, ["arm"]), whole.findings)
    notices = list(dict.fromkeys(whole.notices + loaded.notices))
    if unselected := whole.findings.unselected.values():
        said = f"{selection} left out {counted(len(unselected), 'run')}"
        if unknown := sum(not is_shown for _, is_shown in unselected):
            said += f", {unknown:,} of them for showing no such {'value' if selection.where else 'time'}"
        if not loaded.runs:
            raise InputError(f"{said}, and none is left. `swaycheck show --json -` lists what each run has.")
        loaded.assumptions.insert(0, f"{said}.")
    _check_found(loaded.runs, given, fields, notices)
    if count := whole.repeated_spans:
        loaded.assumptions.append(f"Spans that were given twice count once ({count:,} of them).")
    pairs = frozenset(pair for pair, _ in unselected if pair)
    return RunSet(loaded.runs, notices, loaded.assumptions, list(dict.fromkeys(whole.files)), pairs)


def _extract(
    fields: Mapping[str, str],
    traces: list[list[Span]],
    *,
    with_calls: KeepCalls,
    selection: Selection = EVERY_RUN,
) -> tuple[list[Run], Findings]:
    if isinstance(with_calls, KeepStory):
        traces = [spans for spans in traces if spans and spans[0].trace_id in with_calls.trace_ids]
    extractor = Extractor(fields, with_calls=with_calls, selection=selection)
    return [run for spans in traces for run in extractor.runs(spans)], extractor.findings


def _is_location(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _as_list(inputs: Any) -> list[Any]:
    given = [inputs] if isinstance(inputs, Mapping | bytes) else as_inputs(inputs)
    if not given:
        raise InputError("No input was given. Name a study folder, trace files or a table of runs.")
    return given


def _checked(fields: Mapping[str, str]) -> dict[str, str]:
    """Refuse likely slips such as `pairs`, which would otherwise silently become labels."""
    known = {*TABLE_FIELDS, *TRACE_FIELDS}
    for ours, theirs in fields.items():
        if not isinstance(ours, str) or not isinstance(theirs, str):
            raise InputError('fields must map names to names, as in fields={"arm": "exp.arm"}.')
        if ours in known or ours.startswith(PREFIX):
            continue
        if similar := nearest(ours, known, cutoff=0.75):
            raise InputError(f"--field {ours}={theirs}: there is no field {ours}. Did you mean {similar}?")
        if theirs in known:
            raise InputError(f"--field {ours}={theirs}: our name comes first. Write --field {theirs}={ours}.")
    return dict(fields)


def _without_repeats(runs: list[Run], notices: list[Notice]) -> list[Run]:
    """Count once a run that was given twice. Only a long id shows that: short ones may be row numbers."""
    seen: dict[str, list[Run]] = {}
    kept = []
    for run in runs:
        if run.trace_id and len(run.trace_id) >= 16:
            if run in (same_trace := seen.setdefault(run.trace_id, []))[-50:]:
                continue
            same_trace.append(run)
        kept.append(run)
    if repeats := len(runs) - len(kept):
        notices.append(Notice("repeated_runs", f"Runs given twice were counted once ({repeats:,} of them)."))
    return kept


def _one_spelling(runs: list[Run], names: Iterable[str]) -> list[Run]:
    """Make `Positive` in one file and `positive` in another the same arm."""
    for name in names:
        spellings = common_spellings(getattr(run, name) for run in runs)
        if name == "arm":
            spellings |= {
                arm: key for arm in spellings if arm and (key := label_key(arm)) in {"positive", "negative"}
            }
        for index, run in enumerate(runs):
            if (label := spellings[getattr(run, name)]) != getattr(run, name):
                runs[index] = msgspec.structs.replace(run, **{name: label})
    return runs


def _check_found(runs: list[Run], given: list[Any], fields: Mapping[str, str], notices: list[Notice]) -> None:
    if not runs:
        names = ", ".join(_shown(one) for one in given[:3]) + (", …" if given[3:] else "") or "The input"
        reasons = "".join(f" {notice.message}" for notice in notices[:3])
        raise InputError(
            f"{names}: no runs were found.{reasons} Give traces with an agent's model or tool calls, or a "
            "table with one row for each run."
        )
    for name in ("scenario", "pair"):
        if name in fields and not any(getattr(run, name) for run in runs):
            raise InputError(
                f"--field {name}={fields[name]}: no run has a value for {fields[name]}. Check its spelling."
            )


def _shown(given: object) -> str:
    if not isinstance(given, str | os.PathLike):
        return "the DataFrame"
    name = str(os.fspath(given))
    return "standard input" if name == "-" else without_password(name)


def _no_arm(tables: list[OpenTable], notices: list[Notice]) -> InputError:
    if not tables:
        hints = (notice.message for notice in notices if notice.code == "no_arm")
        return InputError(next(hints, "No run has an arm. Name the attribute with --field arm=NAME."))
    table = tables[0].table
    candidates = arm_candidates(table)
    hint = f"These columns could be it: {candidates}. " if candidates else ""
    return InputError(
        f"{table.name}: no run has an arm, which says under which wording it ran. {hint}"
        "Add a column arm, name one with --field arm=COLUMN, or give a table of the wordings as --pairs FILE."
    )
