"""The documents in a tool's result, each under the one id that it has in every run."""

import hashlib
import re
from functools import lru_cache
from typing import Any, Literal

import msgspec

from swaycheck._contract.documents import LIST_KEYS, RESULT_KEYS
from swaycheck._contract.urls import canonical_url
from swaycheck_analyzers._read.dialects.values import as_text, mapping, payload, word

Basis = Literal["id", "url", "content"]

_PARTS = ("id", "url", "title", "content", "published")
_USER_ID_KEYS = ("id", "doc_id", "document_id")
_WRAPPER_KEYS = ("document", "node", "_source", "kwargs", "payload")
_KNOWN_KEYS = frozenset(key for part in _PARTS if part != "published" for key in RESULT_KEYS[part])
_VOLATILE_KEYS = frozenset(
    {"score", "rank", "position", "distance", "relevance", "request_id", "requestId", "timestamp"}
)
# Other spellings, in lower case and without separators. An `author_id` names no document.
_OTHER_ID = re.compile(
    r"id|uuid|key|ref|slug|doi|pmid|(?:doc|document|record|page|article|issue|ticket|filing|note|paper|report"
    r"|passage|chunk|item|entry|kb)(?:id|uuid|key|ref)"
)
_OTHER_URL = re.compile(r"(?:web|page|doc|document|html|source|canonical|perma)?(?:url|uri|link)")
_OTHER_TITLE = re.compile(r"(?:page|doc|document)?title|subject|heading")
_OTHER_TEXT = re.compile(
    r"(?:page|full|chunk)?(?:text|content)|snippet|body|summary|excerpt|abstract|passage"
)
_PROSE_WORDS = 6
_MAX_DEPTH = 4
_MAX_REMEMBERED = 8000  # characters of a result

URL = re.compile(
    r"https?://(?:[^\s<>\"'`\\()\[\]{}|，。；、）】」]|\([^\s()<>]{0,80}\)){1,2000}", re.IGNORECASE
)
# A quarter or a fiscal year, which looks like an id.
PERIOD = r"(?:[qh][1-4]|fy)(?:[-_ ]?\d{2,4})?(?![\w-])"
_LINK = re.compile(rf"\[([^\[\]\n]{{1,300}})\]\(({URL.pattern})\)")
_LISTED_ID = re.compile(
    rf"""^[-*\d.) \t]{{0,8}}(?!\[?{PERIOD})(?:\[(?P<bracketed>[^\W\d][\w.:/#-]{{0,80}})\](?!\()"""
    r"""|(?:doc(?:ument)?[ _]?)?id[:=] ?["']?(?P<labelled>[\w.:/#-]{1,80})"""
    r"""|<\w{1,20} [^<>\n]{0,200}?\bid=["'](?P<tagged>[^"'\n]{1,200})["']"""
    r"""|(?P<leading>[a-z]{1,20}[-_]?\d[\w-]{0,40})(?=:| [-–—|(]|\t|$))(?P<rest>.{0,200})""",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = re.compile(r"^### (.+)", re.MULTILINE)
_NOTHING = re.compile(
    r"\W{0,3}(?:no|0|nothing|none|null)\b.{0,200}|.{0,60}(?:not|n't) (?:found|find|match).{0,200}"
    r"|.{0,20}(?:未找到|没有找到|无结果|ничего не|не найден).{0,100}",
    re.IGNORECASE | re.DOTALL,
)
_ERROR = re.compile(
    r"\W{0,3}(?:\w{0,30}(?:error|exception)\b|an error|traceback|(?:failed|unable) to|could ?n[o']t|cannot"
    r"|no such|(?:there is no|no|unknown|invalid) (?:doc|page|file|id\b|url|tool)|access denied|forbidden"
    r"|40[134]\b|错误|ошибка)|.{0,80}(?:not found|does not exist|不存在|未找到|не найден)",
    re.IGNORECASE,
)


class Document(msgspec.Struct, frozen=True, gc=False):
    """A piece of evidence. `basis` says what its id was taken from."""

    id: str
    title: str | None = None
    url: str | None = None
    text: str | None = None
    basis: Basis = "id"
    published: str | None = None
    stance: str | None = None


def documents_in(result: Any) -> list[Document] | None:
    """Return the documents that a search listed or a reader opened, or None if there is no result."""
    return None if result is None else _documents(payload(result), 0)


def page_in(result: Any) -> Document | None:
    """Return the one document that a reader gave, or None if it reports a failure. The id may be empty."""
    short = type(result) is str and len(result) < _MAX_REMEMBERED
    return _remembered_page(result) if short else _page(result)


def _page(result: Any) -> Document | None:
    content = payload(result)
    if type(content) is list and len(content) == 1:
        content = content[0]
    if is_error(content):
        return None
    if type(content) is dict:
        return document_of(content)
    return Document("", text=content if type(content) is str else None, basis="content")


# The runs of a study read the same few documents again and again.
_remembered_page = lru_cache(maxsize=2048)(_page)


def is_error(content: Any) -> bool:
    """Return whether a tool's result, out of its envelopes, only reports a failure."""
    if type(content) is dict:
        return bool(content.get("error") or content.get("isError") or content.get("is_error")) or (
            "error_code" in content
        )
    return type(content) is str and len(content) < 400 and _ERROR.match(content) is not None


def holds_prose(content: Any, depth: int = 0) -> bool:
    """Return whether there is a sentence in a result, under whatever key."""
    if type(content) is str:
        # Chinese and Japanese have no spaces: two characters count as a word.
        words = len(content.split(None, _PROSE_WORDS))
        return max(words, sum(letter >= "\u3040" for letter in content[:80]) // 2) >= _PROSE_WORDS
    items = content.values() if type(content) is dict else content if type(content) is list else ()
    return depth < _MAX_DEPTH and any(holds_prose(item, depth + 1) for item in items)


def is_url(text: str) -> bool:
    """Return whether text is a web address."""
    return text[:8].lower().startswith(("http://", "https://"))


def urls_in(text: str) -> list[str]:
    """Return the web addresses in prose, canonical and without the punctuation that follows them."""
    return [canonical_url(url.rstrip(".,;:!?*_")) for url in URL.findall(text)] if "://" in text else []


def _documents(content: Any, depth: int) -> list[Document]:
    if depth > _MAX_DEPTH:
        return []
    if type(content) is list:
        found: list[Document] = []
        for place, item in enumerate(content):
            if type(item) is dict:
                found.append(document_of(item, place))
            elif type(item) is str:
                found += _in_list_item(item, depth)
            elif type(item) is int:
                found.append(Document(word(item) or ""))
            elif type(item) is list:
                found += _in_row(item, depth)
        return found
    if type(content) is dict:
        return _in_record(content, depth)
    return _in_text(content) if type(content) is str else []


def _in_row(item: list[Any], depth: int) -> list[Document]:
    """Return the documents in a nested list, or in a tuple such as (document, score) or (id, text)."""
    kept = [part for part in item if type(part) is not float]
    if len(kept) > 1 and all(type(part) is str for part in kept) and " " not in kept[0] and " " in kept[-1]:
        return [document_of({"id": kept[0], "text": kept[-1]})]
    return _documents(kept, depth + 1)


def _in_record(content: dict[str, Any], depth: int) -> list[Document]:
    if is_error(content) or not content:
        return []
    if type(content.get("ids")) is list:  # Chroma's columns
        return _documents(content["ids"], depth + 1)
    if "text" not in content and "content" not in content:
        for key in LIST_KEYS:
            if type(content.get(key)) in (list, dict):
                return _documents(content[key], depth + 1)
    if not _KNOWN_KEYS.isdisjoint(content) or "metadata" in content:
        return [document_of(content)]
    lists = [value for value in content.values() if type(value) is list]
    if len(lists) == 1:
        return _documents(lists[0], depth + 1)
    if all(type(value) is str and any(map(str.isdigit, key)) for key, value in content.items()):
        return [document_of({"id": key, "text": text}) for key, text in content.items()]
    return [document_of(content)]


class _PartKeys(msgspec.Struct, frozen=True, gc=False):
    """Where records of one shape keep each part of a document, best first."""

    id: tuple[str, ...]
    url: tuple[str, ...]
    title: tuple[str, ...]
    text: tuple[str, ...]
    date: tuple[str, ...]
    nested: bool


@lru_cache(maxsize=256)
def _keys_among(present: tuple[str, ...]) -> _PartKeys:
    known = [RESULT_KEYS[part] for part in _PARTS]
    ids, urls, titles, texts, dates = (tuple(key for key in keys if key in present) for keys in known)
    ids, urls = ids or _spelled(_OTHER_ID, present), urls or _spelled(_OTHER_URL, present)
    titles, texts = titles or _spelled(_OTHER_TITLE, present), texts or _spelled(_OTHER_TEXT, present)
    named = tuple(key for key in present if str(key).endswith(("_id", "Id")) and key not in _VOLATILE_KEYS)
    if not ids and not urls and len(named) == 1:  # such as `case_id`
        ids = named
    return _PartKeys(ids, urls, titles, texts, dates, not {"metadata", *_WRAPPER_KEYS}.isdisjoint(present))


def _spelled(pattern: re.Pattern[str], keys: tuple[str, ...]) -> tuple[str, ...]:
    """Return the keys that fit, sorted so that the order in which a record was written does not matter."""
    return tuple(sorted(key for key in keys if pattern.fullmatch(re.sub(r"[-_ ]", "", str(key).lower()))))


def document_of(record: dict[str, Any], place: int | None = None) -> Document:
    """Return a record as a document, named by its id, else its URL, else a hash of its content."""
    keys = _keys_among(tuple(record))
    if keys.nested:
        record = _flattened(record)
        keys = _keys_among(tuple(record))
    own_id, title, text = _first(record, keys.id), _first(record, keys.title), _first(record, keys.text)
    url = _first(record, keys.url) if keys.url else None
    url = canonical_url(url) if url and is_url(url) else None
    published = _first(record, keys.date) if keys.date else None
    stance = word(record["stance"]) if "stance" in record else None
    # A rank is no id: every search would seem to return the same documents.
    if own_id and not (url and place is not None and own_id in (str(place), str(place + 1))):
        if "://" in own_id and is_url(own_id):
            own_id = canonical_url(own_id)
            return Document(own_id, title, url or own_id, text, "url", published, stance)
        return Document(own_id, title, url, text, "id", published, stance)
    if url:
        return Document(url, title, url, text, "url", published, stance)
    stable = text or as_text(sorted((k, as_text(v)) for k, v in record.items() if k not in _VOLATILE_KEYS))
    return Document(content_id(stable), title, None, text, "content", published, stance)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    for key in _WRAPPER_KEYS:
        if type(record.get(key)) is dict:
            record = record | record[key]
    metadata = mapping(record.get("metadata"))
    flat = metadata | {key: value for key, value in record.items() if value is not None}
    # A store that is rebuilt for each run gives its entries new ids, while the user's own stay.
    if own_id := _first(metadata, _USER_ID_KEYS):
        flat["id"] = own_id
    return flat


def _first(record: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        value = record.get(key)
        if text := value if type(value) is str else word(value):
            return text
    return None


def content_id(text: str) -> str:
    """Return an id for text that has none, whatever its line breaks."""
    digest = hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()
    return f"sha256:{digest[:16]}"


def _in_list_item(item: str, depth: int) -> list[Document]:
    content = payload(item)
    if type(content) is not str:
        return _documents([content], depth + 1)
    if is_url(content) and " " not in content:
        return [document_of({"url": content})]
    if len(content) <= 200 and content.isascii() and len(content.split()) == 1:
        return [Document(content.strip())]
    return _with_ids_or_links(content)[:1] or ([document_of({"text": content})] if content.strip() else [])


def _in_text(text: str) -> list[Document]:
    if "### " in text and not _LISTED_ID.search(text) and len(parts := _HEADING.split(text)) > 1:
        sections = zip(parts[1::2], parts[2::2], strict=True)
        listed = _with_ids_or_links(parts[0])
        return listed + [document for title, body in sections for document in _in_section(title, body)]
    if marked := _with_ids_or_links(text):
        return marked
    if _NOTHING.fullmatch(text) or is_error(text):
        return []
    return [document_of({"text": passage}) for passage in text.split("\n\n") if passage.strip()]


def _in_section(title: str, body: str) -> list[Document]:
    """Return the article under a heading, which may have no link, or else the several that it links to."""
    links = _with_ids_or_links(f"{title}\n{body}")
    if len(links) > 1:
        return links
    url = links[0].url if links else None
    return [document_of({"url": url, "title": (links and links[0].title) or title, "text": title + body})]


def _with_ids_or_links(text: str) -> list[Document]:
    """Return the documents in prose, found by the ids that start its lines or else by its links."""
    matches = list(_LISTED_ID.finditer(text))
    if matches:
        ends = [match.start() for match in matches[1:]] + [len(text)]
        return [_with_id(match, text[match.start() : end]) for match, end in zip(matches, ends, strict=True)]
    titles = {canonical_url(url): title for title, url in _LINK.findall(text)}
    return [Document(url, titles.get(url), url, None, "url") for url in dict.fromkeys(urls_in(text))]


def _with_id(match: re.Match[str], passage: str) -> Document:
    own_id = match["bracketed"] or match["labelled"] or match["tagged"] or match["leading"]
    title = None if match["tagged"] else match["rest"].strip(" :-–—|\t").split(": ")[0][:80]
    return document_of(
        {"id": own_id, "title": title, "url": next(iter(urls_in(passage)), None), "text": passage}
    )
