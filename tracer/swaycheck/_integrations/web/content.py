"""Read a page's title and text, and the hits of a search, out of a reply's body."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from swaycheck._contract.documents import HIT_KEYS, HIT_LIST_KEYS
from swaycheck._contract.urls import canonical_url
from swaycheck._record.values import clean_text

Document = dict[str, Any]

# Only the start of a page is kept, so only its start is worth the agent's time.
_MARKUP_LIMIT = 300_000
_TEXT_LIMIT = 8_000
_SNIPPET_LIMIT = 1_000

# Regular expressions, as html.parser is slow enough for an agent to notice. Each is linear on unclosed tags.
_FLAGS = re.IGNORECASE | re.DOTALL
_HIDDEN = re.compile(
    r"<(script|style|title|svg|nav|footer|noscript)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)", _FLAGS
)
_TAG = re.compile(r"<[^<>]*>")
_TITLE = re.compile(r"<title[^<>]*>(?:<!\[CDATA\[)?([^<]*?)(?:\]\]>)?<", _FLAGS)
_LINK = re.compile(r"""<a\s[^<>]*?href=["']([^"'<>]+)["'][^<>]*>(.*?)(?=</a>|<a\s|\Z)""", _FLAGS)
_FEED = re.compile(r"<(feed|rss)\b")
_ENTRY = re.compile(r"<(entry|item)\b.*?(?:</\1>|\Z)", _FLAGS)
_ENTRY_ADDRESS = re.compile(r"""<(?:id|link)(?:>\s*|\s[^<>]*?href=["'])(https?://[^\s"'<]+)""")
_CHARSET = re.compile(r"""charset=["']?([\w-]+)""", re.IGNORECASE)
_TEXT_TYPES = re.compile(r"$|text/|.*(json|xml)")


def as_text(body: bytes, content_type: str) -> str | None:
    """Decode a body by the charset in its content type, or as UTF-8. A binary one, such as a PDF, is None."""
    if not _TEXT_TYPES.match(content_type.lower()):
        return None
    declared = _CHARSET.search(content_type)
    try:
        return body.decode(declared[1] if declared else "utf-8-sig", errors="replace")
    except (LookupError, UnicodeError):
        return body.decode(errors="replace")


def page(address: str, text: str | None) -> Document:
    document = {"id": address, "url": address}
    if text and text.lstrip().startswith("<"):
        markup = text[:_MARKUP_LIMIT]
        if title := _TITLE.search(markup):
            document["title"] = _plain(title[1])
        text = _plain(_HIDDEN.sub(" ", markup))
    if text:
        document["content"] = clean_text(text, _TEXT_LIMIT)[0]
    return document


def hits(address: str, text: str) -> list[Document] | None:
    """Return the results in JSON, a feed or a page of links; None where no list of results is found."""
    if text.lstrip().startswith("<"):
        return _feed_hits(text) if _FEED.search(text, 0, 1024) else _linked_hits(address, text)
    try:
        lists = list(_result_lists(json.loads(text), "results", depth=4))
    except (ValueError, RecursionError):
        return None
    if not lists:
        return None
    # Engines add lists of images and related questions, which may be the longer ones.
    return max(lists, key=lambda found: (bool(found[1]), found[0] in HIT_LIST_KEYS, len(found[1])))[1]


def _result_lists(value: Any, name: str, *, depth: int) -> Iterator[tuple[str, list[Document]]]:
    if isinstance(value, list):
        documents = [document for item in value if (document := _hit(item))]
        if documents or (not value and name in HIT_LIST_KEYS):
            yield name, documents
    elif isinstance(value, dict) and depth:
        for key, inner in value.items():
            if key != "images":
                yield from _result_lists(inner, key, depth=depth - 1)


def _hit(item: Any) -> Document | None:
    if isinstance(item, str) and item.startswith(("http://", "https://")):
        item = {"url": item}
    if not isinstance(item, dict):
        return None
    document: Document = {}
    for ours, theirs in HIT_KEYS.items():
        for key in theirs:
            if isinstance(value := item.get(key), str | int | float) and value != "":
                document[ours] = value
                break
    if isinstance(document.get("content"), str):
        document["content"] = clean_text(document["content"], _SNIPPET_LIMIT)[0]
    if "url" in document:
        document["id"] = document["url"] = canonical_url(str(document["url"]))
    return document if "id" in document or "content" in document else None


def _feed_hits(feed: str) -> list[Document]:
    documents = []
    for entry in _ENTRY.finditer(feed):
        if link := _ENTRY_ADDRESS.search(entry[0]):
            url, title = canonical_url(html.unescape(link[1])), _TITLE.search(entry[0])
            documents.append({"id": url, "url": url, "title": _plain(title[1]) if title else ""})
    return documents


def _linked_hits(address: str, markup: str) -> list[Document] | None:
    titles: dict[str, str] = {}
    for link, label in _LINK.findall(_HIDDEN.sub(" ", markup)):
        link = html.unescape(link)  # noqa: PLW2901
        wrapped = dict(parse_qsl(link.partition("?")[2]))  # engines send clicks through a redirect
        for target in (wrapped.get("uddg", ""), wrapped.get("q", ""), link):
            if target.startswith(("http://", "https://")):
                titles.setdefault(canonical_url(target), _plain(label))
                break
    own_site = "://" + urlsplit(address).netloc + "/"
    urls = [url for url in titles if own_site not in url] or list(titles)
    return [{"id": url, "url": url, "title": titles[url]} for url in urls] or None


def _plain(markup: str) -> str:
    return " ".join(html.unescape(_TAG.sub(" ", markup)).split())
