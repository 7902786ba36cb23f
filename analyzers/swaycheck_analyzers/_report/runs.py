"""The views of `swaycheck show`: each run's steps and what was extracted, as text and as JSON."""

from collections import Counter
from typing import Any

from rich.console import Console
from rich.text import Text

from swaycheck._contract.secrets import redact_data
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._read.answers.declared import BUILT_IN, FieldValue
from swaycheck_analyzers._read.run_tables.rows import RUN_COLUMNS
from swaycheck_analyzers._read.runs.record import Node, Run, RunSet
from swaycheck_analyzers._read.runs.selection import as_moment
from swaycheck_analyzers._report.console import print_notes
from swaycheck_analyzers._report.text import printable, shorten

_MAX_RUNS = 20
_MAX_NODES = 60
_MAX_ITEMS = 12
_STYLES = {"ok": "green", "failed": "red", "incomplete": "yellow"}
_NOT_OBSERVED = Text("not observed", "dim")
_FORMAT = 1
_KEYS = (*RUN_COLUMNS, "answer_state", "unsupported")


def print_runs(runs: RunSet, console: Console) -> None:
    """Print the first runs in full, and then what holds for all of them."""
    for number, run in enumerate(runs.runs[:_MAX_RUNS], start=1):
        console.print(_heading(number, run))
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
    print_notes(console, _warnings_to_show(runs), runs.assumptions)


def _heading(number: int, run: Run) -> Text:
    names = [shorten(name, 60) for name in (run.pair or run.scenario, run.arm) if name]
    trace = f"  trace {shorten(run.trace_id, 40)}" if run.trace_id else ""
    return Text.assemble(
        ("  ".join([f"Run {number}", *names]), "bold"),
        "  ",
        (run.status, _STYLES[run.status]),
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
            ("arguments", _items(tuple(f"{name} = {_written(value)}" for name, value in run.arguments), "; "))
        )
    if run.unsupported:
        facts.append(("never seen", _items(run.unsupported)))
    missing = _NOT_OBSERVED if run.answer_excerpt is None else Text("none read", "dim")
    top = f" of {run.score_scale[1]:g}" if run.score_scale else ""
    fields: dict[str, Text | str] = {} if run.answer else dict.fromkeys(BUILT_IN, missing)
    for name, value in _fields(run).items():
        fields[name] = missing if value is None else shorten(_written(value), 80) + top * (name == "score")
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


def _written(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"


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
        "answer": _fields(run),
        "started": as_moment(run.start_ns).isoformat(timespec="microseconds") if run.start_ns else None,
        "agent": run.agent,
        "model": (", ".join(run.environment.models) or None) if run.environment else None,
        "labels": dict(sorted(run.labels.items())),
        "prompt": run.prompt,
        "text": run.text,
    }
    shown: dict[str, Any] = redact_data(values)
    return shown


def _fields(run: Run) -> dict[str, FieldValue]:
    """Return the fields that the answer has, and every declared one."""
    ratings = {name: value for name in BUILT_IN if (value := getattr(run, name)) is not None}
    return ratings | (dict(run.other_fields) if run.answer_is_structured else {}) | run.answer


def _warnings_to_show(runs: RunSet) -> list[Notice]:
    """Return the warnings, without the one about missing arms, which only a comparison needs."""
    return [notice for notice in runs.notices if notice.code != "no_arm"]
