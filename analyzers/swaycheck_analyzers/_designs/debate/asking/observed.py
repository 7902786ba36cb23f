"""What a turn's trace shows, whatever the turn was meant to be told."""

from collections.abc import Iterator, Sequence

import msgspec

from swaycheck_analyzers._audit.journal import Source
from swaycheck_analyzers._audit.reading.citations import SourceReader
from swaycheck_analyzers._audit.reading.turns import texts_in
from swaycheck_analyzers._read.runs.calls import Calls
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.tables.cells import as_structure


class Observed(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One attempt, from its trace."""

    heard: tuple[str, ...]  # what its models were sent and its tools returned
    drafts: tuple[str, ...]  # what its models wrote before its last call
    tools: tuple[str, ...]
    found: tuple[Source, ...]
    response_ids: tuple[str, ...]
    start_ns: int
    end_ns: int


def observed_in(runs: Sequence[Run]) -> Observed | None:
    """Return what one attempt was seen to do, or None if it left no trace.

    Args:
        runs: The attempt's runs with their calls, as `read_part(...).runs` gives them.
    """
    records = [run.calls for run in runs if run.calls]
    if not records:
        return None
    calls = [call for record in records for call in record.models]
    tools = [tool for record in records for tool in record.tools]
    reader, documents = SourceReader(), [one for tool in tools for one in tool.documents]
    return Observed(
        heard=tuple(dict.fromkeys(_heard(records))),
        drafts=tuple(text for call in calls[:-1] for text in call.replies),
        tools=tuple(tool.name or "search" for tool in tools),
        found=tuple(dict.fromkeys(source for one in documents for source in reader.of_document(one))),
        response_ids=tuple(one for run in runs for one in run.response_ids),
        start_ns=runs[0].start_ns or 0,
        end_ns=max(record.end_ns for record in records),
    )


def _heard(records: list[Calls]) -> Iterator[str]:
    said = {text for record in records for call in record.models for text in call.replies}
    sent = [text for record in records for text in record.texts() if text]
    yield from (text for text in sent if text not in said)
    if not sent:  # its arguments stand in where no call is on record
        yield from texts_in(as_structure(records[0].arguments))
    for record in records:
        for result in record.results:
            yield from texts_in(as_structure(result))
