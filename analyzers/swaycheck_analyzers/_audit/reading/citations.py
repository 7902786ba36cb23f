"""Reads sources and claims as a table's cell or an agent's reply holds them."""

import re
from typing import Any

import msgspec

from swaycheck._contract.documents import SURE_KEYS
from swaycheck_analyzers._audit.journal import Claim, Source
from swaycheck_analyzers._audit.reading.answers import LARGEST, by_key
from swaycheck_analyzers._audit.times import as_time_or_day
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._read.actions.documents import Document
from swaycheck_analyzers._read.tables.cells import as_text, is_missing, label_key, name_key

UNNAMED = "text-"  # begins the id of a source that has none of its own
_KEYS = {part: tuple(map(name_key, keys)) for part, keys in SURE_KEYS.items()}
_CLAIM_KEYS = frozenset(Claim.__struct_fields__)
_STATES_FACTS = re.compile(r"\w{3}(?<!Inc|Ltd|plc)(?<!Corp)[.!?][\"”»)]?(?:\s|$)|\d ?%|[$€£]\d|\d\.$")
_LONGEST_NAME = 11  # words


def is_passage(text: str) -> bool:
    """Return whether a text is a document's own words, and not the names or addresses of some."""
    text = re.sub(r"\S+://\S+", ", ", text[:2000])
    words = max(len(clause.split()) for clause in re.split(r"[;|\n]|,(?!\d)", text))
    return "。" in text or words > _LONGEST_NAME or (words > 2 and _STATES_FACTS.search(text) is not None)


class SourceReader:
    """Reads sources, keeping one record for each however often it is listed."""

    def __init__(self, day_first: bool | None = None) -> None:
        self._day_first = day_first
        self._known: dict[tuple[Any, ...], Source] = {}
        self._undated: dict[str, object] = {}  # by id, a `published` that is no date
        self._names: dict[str, str] = {}  # the first spelling of each

    def read(self, listed: object) -> tuple[Source, ...]:
        """Return the sources in a list of ids, texts or mappings, or in a mapping from ids to those."""
        sources = []
        for item in listed if isinstance(listed, list) else [listed]:
            if not isinstance(item, dict):
                text = as_text(item)
                sources.append(self.one({"text" if is_passage(text) else "id": item}) if text else None)
            elif (source := self.one(item)) is not None:
                sources.append(source)
            else:
                sources += [
                    self.one({"id": name} | (inner if isinstance(inner, dict) else {"text": inner}))
                    for name, inner in item.items()
                    if inner is not None
                ]
        return tuple(source for source in sources if source)

    def of_document(self, document: Document, *, described: Source | None = None) -> tuple[Source, ...]:
        """Return a run's document as a source, preferring the name, date and entity of `described`."""
        return self.read(
            {
                "id": described.id if described and not described.id.startswith(UNNAMED) else document.id,
                "text": document.text,
                "url": document.url,
                "published": (described and described.published) or document.published,
                "entity": described and described.entity,
            }
        )

    def one(self, item: dict[str, Any]) -> Source | None:
        """Return the source that a mapping describes, or None if it has neither a name nor a text."""
        try:
            key = tuple(item.items())
            source = self._known.get(key)
        except TypeError:  # it holds a list or a mapping, which cannot be a key
            return self._parse(item)
        if source is None and (source := self._parse(item)):
            self._known[key] = source
        return source

    def notices(self, place: str) -> list[Notice]:
        """Return one warning for all the sources whose date could not be read."""
        if not self._undated:
            return []
        name, written = next(iter(self._undated.items()))
        message = (
            f"{place}: the date of source {name}, {str(written)[:40]!r}, cannot be read, so it was not "
            f"checked ({len(self._undated):,} in all). Write dates as 2024-05-31 or 2024-05-31T16:00Z."
        )
        return [Notice("unreadable_date", message)]

    def _parse(self, item: dict[str, Any]) -> Source | None:
        keyed = by_key(item)
        if isinstance(keyed.get("metadata"), dict):
            keyed = by_key(keyed["metadata"]) | keyed
        text = as_text(_pick(keyed, *_KEYS["content"]))
        url = as_text(_pick(keyed, *_KEYS["url"]))
        name = as_text(_pick(keyed, *_KEYS["id"])) or url or as_text(_pick(keyed, *_KEYS["title"]))
        if name is None and text is None:
            return None
        name = name or UNNAMED + digest(text, 10)
        if " " in name or name.isalpha():  # an address or a code may differ from another only in case
            first = self._names.setdefault(label_key(name), name)
            name = name if text else first
        entity = _pick(keyed, *_KEYS["entity"])
        written, published = _pick(keyed, *_KEYS["published"]), None
        try:
            published = None if written is None else as_time_or_day(written, self._day_first)
        except ValueError:
            self._undated[name] = written
        about = ", ".join(map(str, entity)) if isinstance(entity, list) else as_text(entity)
        return Source(name, text, url, published, about or None)


def as_claims(listed: object) -> tuple[Claim, ...]:
    """Return the claims in a list of sentences or mappings."""
    claims = []
    for item in listed if isinstance(listed, list) else [listed]:
        if (claim := _as_written(item)) is not None:
            claims.append(claim)
            continue
        keyed = by_key(item) if isinstance(item, dict) else {"text": item}
        source, value = _pick(keyed, "source", "sourceid", "sources"), _pick(keyed, "value")
        names = source if isinstance(source, list) else [source]
        names = [one.get("id") or one.get("url") if isinstance(one, dict) else one for one in names]
        is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < LARGEST
        claim = Claim(
            as_text(_pick(keyed, "text", "claim")) or "",
            ", ".join(filter(None, map(as_text, names))) or None,
            float(value) if is_number else as_text(value),
            as_text(_pick(keyed, "calculation", "formula")),
        )
        if claim != Claim():
            claims.append(claim)
    return tuple(claims)


def _as_written(item: object) -> Claim | None:
    """Return a claim that needs no cleaning, or None. Nearly all that programs write need none."""
    if type(item) is not dict or not item.keys() <= _CLAIM_KEYS:
        return None
    try:
        claim = msgspec.convert(item, Claim)
    except msgspec.ValidationError:
        return None
    for text in (claim.text, claim.source, claim.calculation):
        if text is not None and (not text.isascii() or text != text.strip() or is_missing(text)):
            return None
    value = claim.value
    return claim if value is None or (type(value) is float and abs(value) < LARGEST) else None


def _pick(keyed: dict[str, Any], *names: str) -> Any:
    for name in names:
        if name in keyed and not is_missing(keyed[name]):
            return keyed[name]
    return None
