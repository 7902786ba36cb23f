"""Plain tags and names for what a run did, which a viewer would otherwise show only inside JSON."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import msgspec

from swaycheck._contract import names
from swaycheck._contract.secrets import redact
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.actions.gather import Action
from swaycheck_analyzers._read.actions.interpret import actions_of
from swaycheck_analyzers._read.runs.extract import Extractor
from swaycheck_analyzers._read.runs.losses import loss_notices
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.runs.selection import EVERY_RUN, Selection
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.traces.read import map_traces, spans_in, trace_sources
from swaycheck_analyzers._read.traces.repeats import with_whole_inputs

_NAME_CHARACTERS = 48
_TAG_CHARACTERS = 2000
_Additions = dict[str, dict[str, tuple[str, dict[str, str]]]]  # a name and tags, by trace and span


def readable_spans(
    inputs: Sequence[str],
    notices: list[Notice],
    studied: Iterable[Run] = (),
    selection: Selection = EVERY_RUN,
) -> Iterator[Span]:
    """Yield every span of the traces that hold a selected run, with what was read from it.

    `studied` are runs as their study's plan reads them.
    """
    sources = trace_sources(inputs, notices)
    notices += loss_notices(sources, (), {}, selection)  # the receiver will not know of them
    additions: _Additions = {}
    work = partial(_additions, {run.trace_id: run for run in studied}, selection)
    for found in map_traces(work, sources, []):
        additions |= found
    if selection and not additions:
        raise selection.nothing_selected()
    for span in with_whole_inputs(spans_in(sources, notices), spans_in(sources, [])):
        if not selection or span.trace_id in additions:
            name, tags = additions.get(span.trace_id, {}).get(span.span_id, (span.name, {}))
            yield msgspec.structs.replace(span, name=name, attributes=span.attributes | tags)


def _additions(
    studied: Mapping[str | None, Run], selection: Selection, traces: list[list[Span]]
) -> _Additions:
    extractor, additions = Extractor(), _Additions()
    for spans in traces:
        if not spans or (selection and not selection.executions_in(spans)):
            continue
        added = additions[spans[0].trace_id] = {}
        for execution, run in extractor.executed(spans):
            root, planned = execution.spans[0], studied.get(run.trace_id, run)
            added[root.span_id] = _root_name(root, planned), _run_tags(planned)
            for action in actions_of(execution.steps):
                if span := action.step and action.step.span:
                    added[span.span_id] = _described(span, action)
    return additions


def _root_name(root: Span, run: Run) -> str:
    # Only our own spans are renamed: another tracer's name may be all that says what a span is.
    if names.ROOT not in root.attributes or not run.arm:
        return root.name
    place = ", ".join(filter(None, (run.pair, run.arm, run.labels.get("variant"))))
    return f"invoke_agent {run.agent} [{place}]"


def _run_tags(run: Run) -> dict[str, str]:
    answer = dict(run.other_fields) | {
        "score": run.score,
        "recommendation": run.recommendation,
        "confidence": run.confidence,
    }
    # As text, which is how Jaeger compares a tag with what is searched for.
    fields = {
        f"swaycheck.answer.{name}": f"{value:.15g}" if isinstance(value, float) else str(value)
        for name, value in (answer | run.answer).items()
        if value is not None
    }
    return fields | _tags(queries=run.queries, retrieved=run.retrieved, read=run.read, citations=run.cited)


def _described(span: Span, action: Action) -> tuple[str, dict[str, str]]:
    retrieved, read = ([one.id for one in found or ()] for found in (action.documents, action.opened))
    name, subject = span.name, " ".join("; ".join(action.queries or read).split())
    if subject and span.scope == "swaycheck" and ": " not in name:
        subject = redact(subject).removeprefix("https://").removeprefix("http://")
        name = f"{name}: {_cut(subject, _NAME_CHARACTERS)}"
    return name, _tags(queries=action.queries, retrieved=retrieved, read=read)


def _tags(**lists: Sequence[str] | None) -> dict[str, str]:
    return {
        f"swaycheck.{name}": _cut("; ".join(texts), _TAG_CHARACTERS) for name, texts in lists.items() if texts
    }


def _cut(text: str, size: int) -> str:
    text = redact(text)  # first, as a cut may leave part of a credential unrecognisable
    return text if len(text) <= size else text[: size - 1] + "…"
