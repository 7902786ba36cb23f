"""The views of `swaycheck show`: each run's steps and what was extracted, as text and as JSON."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._read.answers.declared import BUILT_IN
from swaycheck_analyzers._read.run_tables.rows import RUN_COLUMNS
from swaycheck_analyzers._read.runs.ids import by_id, id_starting
from swaycheck_analyzers._read.runs.record import Node, Run, RunSet
from swaycheck_analyzers._read.runs.selection import as_moment
from swaycheck_analyzers._report.comparison.changes import Stretch, in_brackets
from swaycheck_analyzers._report.console import print_notes
from swaycheck_analyzers._report.text import printable, shorten
from swaycheck_analyzers._report.whole_runs import (
    NOT_RECORDED,
    MarkedLine,
    RunArchive,
    WholeRun,
    fields_of,
    side_by_side,
    whole_runs,
    written,
)

_MAX_RUNS = 20
_MAX_NODES = 60
_MAX_ITEMS = 12
_STYLES = {"ok": "green", "failed": "red", "incomplete": "yellow"}
_NOT_OBSERVED = Text("not observed", "dim")
_FORMAT = 1
_KEYS = (*RUN_COLUMNS, "answer_state", "unsupported")


def print_runs(runs: RunSet, console: Console) -> None:
    """Print a summary of the first runs, and then what holds for all of them."""
    for number, (short_id, run) in enumerate(by_id(runs.runs[:_MAX_RUNS]).items(), start=1):
        console.print(_heading(number, short_id, run))
        for line in _tree(run.outline or ()):
            console.print(line, no_wrap=True, overflow="ellipsis")
        for name, value in _facts(run):
            console.print(Text.assemble((f"  {name:<15} ", "bold"), value))
        console.print()
    statuses = Counter(run.status for run in runs.runs)
    tally = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    console.print(Text(f"{counted(len(runs.runs), 'run')}{': ' if tally else ''}{tally}.", "bold"))
    if len(runs.runs) > _MAX_RUNS:
        console.print(f"The first {_MAX_RUNS} are shown. --json FILE or --table FILE writes them all.")
    console.print("--run ID prints one run whole, --run ID --run ID two side by side, and --all every run.")
    print_notes(console, _warnings_to_show(runs), runs.assumptions)


def print_whole(archive: RunArchive, prefixes: Sequence[str], console: Console) -> None:
    """Print the one run whose id starts so, two such runs side by side, or every run if none is named."""
    runs = by_id(archive.runs)
    names = [id_starting(prefix, runs) for prefix in prefixes] or list(runs)
    found = {one.id: one for one in whole_runs(archive, {name: runs[name] for name in names})}
    if len(prefixes) < 2:
        for one in found.values():
            console.print(_title(one))
            for line in one.lines:
                console.print(_line(MarkedLine(line, [Stretch(line.text or "")])))
            console.print()
        return
    first, second = (found[name] for name in names)
    table = Table(box=None, pad_edge=False, expand=True)
    table.add_column(width=1)
    for one in (first, second):
        table.add_column(_title(one), ratio=1, overflow="fold")
    for row in side_by_side(first, second):
        table.add_row("≠" * row.differs, *(_line(side) if side else "" for side in row.sides))
    console.print(table, soft_wrap=False)
    console.print(Text("≠ marks a line that differs, and «…» the words that the other run lacks.", "dim"))


def _title(one: WholeRun) -> Text:
    parts = (f"Run {one.id}", one.case, one.run.arm, one.variant, one.trouble, one.label)
    trace = f"  trace {printable(one.run.trace_id)}" if one.run.trace_id else ""
    return Text.assemble((printable(" · ".join(filter(None, parts))), "bold"), (trace, "dim"))


def _line(side: MarkedLine) -> Text:
    line, indent = side.line, "  " * side.line.depth
    text = Text.assemble(indent, (f"{line.label}{':' * (line.text != '')} ", "bold"))
    for one in side.stretches:
        # Every further line is indented, so that users' text cannot pass for a label.
        text.append(in_brackets([one]).replace("\n", f"\n{indent}    "), "yellow" * one.is_changed)
    return text.append(NOT_RECORDED * (line.text is None), "dim")


def _heading(number: int, short_id: str, run: Run) -> Text:
    names = [shorten(name, 60) for name in (run.pair or run.scenario, run.arm) if name]
    trace = f"  trace {shorten(run.trace_id, 40)}" if run.trace_id else ""
    return Text.assemble(
        ("  ".join([f"Run {number}", *names]), "bold"),
        "  ",
        (run.status, _STYLES[run.status]),
        f"  id {short_id}",
        (trace, "dim"),
    )


def _tree(outline: tuple[Node, ...]) -> list[Text]:
    last_child = {node.parent: index for index, node in enumerate(outline)}
    indents = {-1: "  "}
    lines = []
    for index, node in enumerate(outline[:_MAX_NODES]):
        is_last = last_child[node.parent] == index
        twig, below = ("", "") if index == 0 else ("└─ ", "   ") if is_last else ("├─ ", "│  ")
        indents[index] = indents[node.parent] + below
        name = f"agent {node.name}" if node.kind == "agent" and index else node.name
        detail = f"  {printable(node.detail)}" if node.detail else ""
        lines.append(Text.assemble((indents[node.parent] + twig, "dim"), shorten(name, 60), (detail, "cyan")))
    if len(outline) > _MAX_NODES:
        lines.append(Text(f"  and {len(outline) - _MAX_NODES:,} more steps", "dim"))
    return lines


def _facts(run: Run) -> list[tuple[str, Text | str]]:
    facts: list[tuple[str, Text | str]] = [("prompt", shorten(run.prompt, 160))] if run.prompt else []
    facts += [
        ("queries", _items(run.queries, "; ")),
        ("tools", _items(run.tools)),
        ("retrieved", _items(run.retrieved)),
        ("read", _items(run.read)),
        ("cited", _items(run.cited)),
    ]
    if run.arguments:
        facts.append(
            ("arguments", _items(tuple(f"{name} = {written(value)}" for name, value in run.arguments), "; "))
        )
    if run.unsupported:
        facts.append(("never seen", _items(run.unsupported)))
    missing = _NOT_OBSERVED if run.answer_excerpt is None else Text("none read", "dim")
    top = f" of {run.score_scale[1]:g}" if run.score_scale else ""
    fields: dict[str, Text | str] = {} if run.answer else dict.fromkeys(BUILT_IN, missing)
    for name, value in fields_of(run).items():
        fields[name] = missing if value is None else shorten(written(value), 80) + top * (name == "score")
    facts += [(shorten(name, 40), value) for name, value in fields.items()]
    if run.answer_state in ("unreadable", "ambiguous"):
        facts.append(
            (
                "answer",
                Text.assemble((f"{run.answer_state}: ", "yellow"), printable(run.answer_excerpt or "")),
            )
        )
    tokens = [
        f"{count:,} {way}"
        for count, way in ((run.input_tokens, "in"), (run.output_tokens, "out"))
        if count is not None
    ]
    facts += [
        ("model calls", _NOT_OBSERVED if run.model_calls is None else f"{run.model_calls:,}"),
        ("tokens", ", ".join(tokens) or _NOT_OBSERVED),
    ]
    return [*facts, ("error", shorten(run.error, 200))] if run.error else facts


def _items(items: tuple[str, ...] | None, joint: str = ", ") -> Text | str:
    if items is None:
        return _NOT_OBSERVED
    rest = f" and {len(items) - _MAX_ITEMS:,} more" if len(items) > _MAX_ITEMS else ""
    return joint.join(shorten(item, 100) for item in items[:_MAX_ITEMS]) + rest or "none"


def runs_to_dict(runs: RunSet) -> dict[str, Any]:
    return {
        "format": _FORMAT,
        "runs": [run_to_dict(run) for run in runs.runs],
        "warnings": [{"code": notice.code, "message": notice.message} for notice in _warnings_to_show(runs)],
        "assumptions": runs.assumptions,
    }


def run_to_dict(run: Run) -> dict[str, Any]:
    values = {key: getattr(run, key) for key in _KEYS} | {
        "answer": fields_of(run),
        "started": as_moment(run.start_ns).isoformat(timespec="microseconds") if run.start_ns else None,
        "agent": run.agent,
        "model": (", ".join(run.environment.models) or None) if run.environment else None,
        "labels": dict(sorted(run.labels.items())),
        "prompt": run.prompt,
        "text": run.text,
    }
    shown: dict[str, Any] = redact_data(values)
    return shown


def _warnings_to_show(runs: RunSet) -> list[Notice]:
    """Return the warnings, without the one about missing arms, which only a comparison needs."""
    return [notice for notice in runs.notices if notice.code != "no_arm"]
