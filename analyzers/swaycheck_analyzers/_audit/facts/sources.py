"""The sources of one event, and which of them may not be used: too late, or about another company."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from swaycheck._contract.urls import canonical_url
from swaycheck_analyzers._audit.caveats import Caveats
from swaycheck_analyzers._audit.events import DebatedEvent
from swaycheck_analyzers._audit.facts.entities import links, same_entity
from swaycheck_analyzers._audit.journal import Source, Statement
from swaycheck_analyzers._audit.times import is_late

Catalogue = dict[str, Source | None]


def catalogue(statements: Iterable[Statement]) -> Catalogue:
    """Return each source that the journal gives in full, by id. An id that names several has None."""
    known: Catalogue = {}
    for statement in statements:
        for source in statement.sources or ():
            if source.text and known.setdefault(source.id, source) != source:
                known[source.id] = None
    return known


class EventSources:
    """The sources of one event. A source may be given in full once, and by its id alone elsewhere."""

    def __init__(self, event: DebatedEvent, known: Catalogue, caveats: Caveats) -> None:
        self._event, self._caveats = event, caveats
        self.by_id: dict[str, Source] = {}
        self.texts: dict[str, list[str]] = {}
        self.ambiguous = False  # agents give one id to different texts, which may be parts of one document
        self._listed_by: dict[str, str] = {}
        for listed, agent in _listings(event).items():
            self._add(listed, agent)
        self._aliases: dict[str, str] = {}
        for name, source in self.by_id.items():
            if source == Source(name) and (whole := known.get(name)):
                self._add(whole, "")
            if not self.texts[name]:
                caveats.note("source_without_text", name)
        for name, source in self.by_id.items():
            self._aliases |= {_spelling(alias): name for alias in (source.url, name) if alias}

    def find(self, name: str) -> str | None:
        """Return the id of the source that a claim names, by its id or its address."""
        return name if name in self.by_id else self._aliases.get(_spelling(name))

    def faults(self, listed: Source, statement: Statement) -> Iterator[tuple[str, str]]:
        """Yield a code and a message for each thing that is wrong with using a source in this statement."""
        source = self.by_id[listed.id]
        published, due = listed.published or source.published, statement.time or self._event.time
        if published and due:
            late = is_late(published, due)
            if late:
                when = f"{published.isoformat()}, after the decision was due ({due.isoformat()})"
                yield "published_late", f"{source.id} was published {when}."
            elif late is None:
                self._caveats.note("unclear_time", source.id)
        about, subject = listed.entity or source.entity, statement.entity or self._event.entity
        if about and subject and about != subject:
            assets = list(statement.answer) if isinstance(statement.answer, dict) else []
            verdicts = {same_entity(about, one) for one in (subject, *assets)}
            if True in verdicts or links(source.text or "", about, subject):
                return
            if None in verdicts:
                self._caveats.note("unclear_entity", f"{about} for {subject}")
            else:
                yield "wrong_entity", f"{source.id} is about {about}, and the decision is about {subject}."

    def _add(self, listed: Source, agent: str) -> None:
        texts = self.texts.setdefault(listed.id, [])
        if listed.text and listed.text not in texts:
            first = self._listed_by.setdefault(listed.id, agent)
            if texts and not any(listed.text in text or text in listed.text for text in texts):
                self.ambiguous |= agent != first and "://" not in (listed.url or listed.id)
                self._caveats.note("source_id_reused", listed.id)
            texts.append(listed.text)
        earlier = self.by_id.setdefault(listed.id, listed)
        if earlier is not listed:
            self.by_id[listed.id] = replace(
                earlier,
                text=max(texts, key=len, default=None),
                url=earlier.url or listed.url,
                published=earlier.published or listed.published,
                entity=earlier.entity or listed.entity,
            )


def _listings(event: DebatedEvent) -> dict[Source, str]:
    """Return each source as it is listed, with the first agent to list it."""
    found: dict[Source, str] = {}
    for statement in event.statements:
        for source in statement.sources or ():
            found.setdefault(source, statement.agent)
    return found


def _spelling(name: str) -> str:
    return canonical_url(name.strip("[] ")).casefold().rstrip("/")
