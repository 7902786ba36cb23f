"""The table of documents, and which of them an agent may have at the time of an event."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import cache
from math import log
from pathlib import Path

import msgspec

from swaycheck_analyzers._audit.facts.entities import same_entity
from swaycheck_analyzers._audit.journal import Source
from swaycheck_analyzers._audit.words import stems
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._designs.debate.inputs.clock import Clock, When
from swaycheck_analyzers._designs.debate.inputs.columns import TIME_NAMES, missing_column, open_table
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._read.tables.cells import label_key
from swaycheck_analyzers._read.tables.table import Table

FETCHED_PER_ROUND = 2
_COLUMNS = {
    "id": ("document", "doc_id"),
    "text": ("content", "body"),
    "event": ("event_id",),
    "agent": (),
    "published": ("published_at", "publication_time", "publication_date", *TIME_NAMES),
    "url": (),
    "entity": ("asset", "ticker"),
}


class DatedDocument(msgspec.Struct, frozen=True, gc=False):
    """A document, with whom it is for.

    One with no event is in the library, which only retrieval searches. One with no agent is given to all.
    """

    source: Source
    published: When | None = None
    event: str | None = None
    agent: str | None = None

    def is_in_time(self, event: Event) -> bool:
        """Return whether the document surely came out by the time of the decision."""
        return event.time is None or (
            self.published is not None and self.published.latest <= event.time.earliest
        )


class DocumentStore:
    """A study's documents. It gives out only those that were surely published in time."""

    def __init__(self, documents: Sequence[DatedDocument] = ()) -> None:
        self.documents = documents
        self._by_event: dict[str | None, list[DatedDocument]] = defaultdict(list)
        for document in documents:
            self._by_event[document.event].append(document)
        self._words = cache(lambda text: frozenset(stems(text)))

    def handed(self, event: Event, agent: str) -> tuple[Source, ...]:
        """Return the documents that an agent starts with."""
        own = (one for one in self._by_event.get(event.name, ()) if one.agent in {None, agent})
        return tuple(dict.fromkeys(one.source for one in own if one.is_in_time(event)))

    def withheld(self, event: Event) -> list[DatedDocument]:
        """Return the event's own documents that are late, or may be."""
        return [one for one in self._by_event.get(event.name, ()) if not one.is_in_time(event)]

    def reachable(self, event: Event) -> list[Source]:
        """Return the documents that retrieval searches: the library, and those of the event's agents."""
        library = (one for one in self._by_event.get(None, ()) if _may_concern(one.source, event))
        pool = (*self._by_event.get(event.name, ()), *library)
        return list(dict.fromkeys(one.source for one in pool if one.is_in_time(event)))

    def fetch(self, event: Event, query: str, held: Iterable[Source]) -> tuple[Source, ...]:
        """Return the new documents that share the most rare words with the query.

        Documents published after the decision do not even affect which words are rare.
        """
        pool, asked, known = self.reachable(event), frozenset(stems(query)), {one.id for one in held}
        shared = {source: self._words(source.text) & asked for source in pool}
        counts = Counter(word for words in shared.values() for word in words)

        def rank(source: Source) -> tuple[float, str]:
            return -sum(log(1 + len(pool) / counts[word]) for word in sorted(shared[source])), source.id

        fresh = (source for source in pool if source.id not in known and shared[source])
        return tuple(sorted(fresh, key=rank)[:FETCHED_PER_ROUND])


def _may_concern(source: Source, event: Event) -> bool:
    return not (source.entity and event.entity) or same_entity(source.entity, event.entity) is not False


def load_documents(
    path: Path | Table, events: Sequence[Event], agents: Sequence[str], clock: Clock, notices: list[Notice]
) -> DocumentStore:
    """Read a table with a row for each document, or for each event and agent that is given it."""
    table, columns = open_table(path, _COLUMNS)
    notices += table.notices
    for needed in ("id", "text"):
        if columns[needed] is None:
            raise missing_column(table, needed)
    cells = {ours: table.texts(theirs) for ours, theirs in columns.items() if ours != "published"}
    published = clock.column(table, columns["published"], doubt_midnights=True)
    known = {
        "event": {label_key(event.name): event.name for event in events},
        "agent": {label_key(agent): agent for agent in agents},
    }

    if columns["agent"] is None:
        _refuse_unread_agents(
            table, [one for one in table.columns if one not in columns.values()], known["agent"]
        )

    def named(kind: str, index: int) -> str | None:
        text = cells[kind][index]
        if text is not None and label_key(text) not in known[kind]:
            # The event with the nearest name is usually another day's, so none is suggested.
            fix = suggestion(text, known[kind]) if kind == "agent" else "Add that event, or remove the row."
            place = f"{table.place(index)}, column {columns[kind]}"
            raise InputError(f'{place}: the study has no {kind} "{text}". {fix}')
        return None if text is None else known[kind][label_key(text)]

    documents = []
    sources: dict[tuple[str | None, str], Source] = {}
    for index, when in enumerate(published):
        name, text = cells["id"][index], cells["text"][index]
        if name is None or text is None:
            raise table.error(index, columns["text" if name else "id"], "it is empty. Fill it in")
        source = Source(name, text, cells["url"][index], when.given if when else None, cells["entity"][index])
        event, agent = named("event", index), named("agent", index)
        if agent and not event:
            raise table.error(
                index, None, f"it is for {agent}, but names no event. Give that in a column event"
            )
        if sources.setdefault((event, name), source) != source:
            raise table.error(index, columns["id"], f"{name} also names a different document. Rename one")
        documents.append(DatedDocument(source, when, event, agent))
    return DocumentStore(documents)


def _refuse_unread_agents(table: Table, unread: Iterable[str], agents: Container[str]) -> None:
    """Refuse an unread column of agents' names: ignoring it would hand private documents to all."""
    for column in unread:
        names = {label_key(text) for text in table.texts(column) if text}
        if names and all(name in agents for name in names):
            raise InputError(
                f"{table.name}: the column {column.strip()} holds the agents' names. Rename it agent, or "
                "remove it to give every document to all."
            )
