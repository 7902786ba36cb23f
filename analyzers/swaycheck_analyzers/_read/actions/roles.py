"""Which tools search and which open a document, from their names, arguments and results."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

from swaycheck._contract.tool_names import CHANGING_VERBS, words_in
from swaycheck_analyzers._read.actions.documents import documents_in, holds_prose, is_url
from swaycheck_analyzers._read.dialects.values import payload, word

Role = Literal["search", "read"]
# What a role rests on. The last three are guesses, which reports state.
Ground = Literal["field", "declared", "name", "arguments", "results"]
Guess = tuple[Role | None, Ground]

_SEARCH = re.compile(r"(?<!re)search|retriev(?:er|al)|搜索|检索|поиск|найти")
_SEARCH_VERBS = frozenset(
    {"find", "lookup", "query", "retrieve", "google", "bing", "tavily", "serp", "serper"}
)
_FEEDS = frozenset({"news", "headlines"})  # asked for by subject and date, and not by a query
_READ_VERBS = frozenset({"read", "reader", "visit", "browse", "scrape", "scraper", "crawl", "webfetch"})
_GET_VERBS = frozenset({"get", "open", "fetch", "load", "view", "download", "extract", "retrieve", "show"})
_DOCUMENTS = re.compile(
    r"(?:doc|document|page|webpage|website|article|file|url|link|content|filing|report|note|passage|paper"
    r"|transcript|pdf|source|text|web)s?"
)
_QUERY_KEYS = (
    *("query", "q", "queries", "search_query", "search_queries", "searchQuery", "query_text", "query_str"),
    *("keywords", "keyword", "search_term", "search_terms", "terms", "search"),
)
_WEAK_QUERY_KEYS = ("question", "topic", "text", "input", "term", "prompt", "pattern", "__arg1")
_SUBJECT_KEYS = ("ticker", "symbol", "company")
_DOCUMENT_KEYS = (
    *("doc_id", "document_id", "docId", "documentId", "doc_ids", "document_ids"),
    *("url", "urls", "link", "uri"),
)
_WEAK_DOCUMENT_KEYS = ("id", "ids", "path", "file_path", "filename", "file", "source", "title", "name")
_RECORDS = re.compile(r"\[\s*\{")
_SQL = re.compile(r"\s*(?:SELECT|WITH|INSERT|UPDATE|DELETE)\s|\s*select\s.{1,500}\sfrom\s", re.DOTALL)
_NEITHER: Guess = (None, "name")


class Overrides:
    """The user's lists of tools. A list is complete: no other tool is then guessed into that role."""

    def __init__(self, fields: Mapping[str, str]) -> None:
        self.named: dict[str, Role] = {}
        self.closed: set[str] = set()
        roles: tuple[Role, ...] = ("search", "read")
        for role in roles:
            if role in fields:
                self.closed.add(role)
                self.named |= {name.strip(): role for name in fields[role].split(",") if name.strip()}


def role_of(name: str, arguments: Any, result: Any) -> Guess:
    """Guess one call's role. It never depends on other runs, so that any split of the input agrees."""
    role, ground = _by_signature(name, tuple(arguments) if type(arguments) is dict else ())
    if role == "search":
        sql = type(arguments) is dict and type(query := arguments.get("query")) is str and _SQL.match(query)
        return _NEITHER if sql else (role, ground)
    if role or ground == "name" or result is None:
        return role, ground
    return _by_result(arguments, result), "results"


@lru_cache(maxsize=4096)
def _by_signature(name: str, keys: tuple[str, ...]) -> Guess:
    words = words_in(name)
    has_query, has_document = (not set(keys).isdisjoint(known) for known in (_QUERY_KEYS, _DOCUMENT_KEYS))
    opens = not _READ_VERBS.isdisjoint(words) or (
        not _GET_VERBS.isdisjoint(words) and (has_document or any(map(_DOCUMENTS.fullmatch, words[-1:])))
    )
    searches = _SEARCH.search(name.lower()) is not None
    if opens and (has_document or not (has_query or searches or "retrieve" in words)):
        return "read", "name"
    if searches and CHANGING_VERBS.isdisjoint(words[:1]):
        return "search", "name"
    if not CHANGING_VERBS.isdisjoint(words):
        return _NEITHER
    if not _FEEDS.isdisjoint(words[-1:]):
        return "search", "name"
    weak_query = not keys or not set(keys).isdisjoint(_WEAK_QUERY_KEYS)
    if not _SEARCH_VERBS.isdisjoint(words) and (has_query or weak_query):
        return "search", "name"
    if has_query:
        return "search", "arguments"
    return ("read", "arguments") if has_document and len(keys) <= 2 else (None, "results")


def _by_result(arguments: Any, result: Any) -> Role | None:
    is_telling = type(result) is not str or any(key in result for key in ("title", "text", "content", "url"))
    given = _texts(arguments) if is_telling or _RECORDS.search(result, 0, 200) else []
    asked = "".join(given)
    is_phrase = " " in asked or not asked.isascii()
    if not given or not (is_telling or is_phrase):
        return None
    found = documents_in(result) or []
    if len(found) == 1 and found[0].text and (found[0].id in given or found[0].url in given):
        return "read"
    if len(given) == 1 and is_url(given[0]):
        return "read"
    named = [one for one in found if one.basis != "content"]
    described = [one for one in named if one.text or (one.url and one.title)]
    if described and (len(described) > 1 or " " in given[0]):
        return "search"
    # Under keys that we do not know, it takes a phrase that is answered with a list of prose records.
    content = payload(result) if named and is_phrase else None
    values = content.values() if type(content) is dict else [content]
    return "search" if any(type(value) is list and holds_prose(value) for value in values) else None


def _texts(value: Any) -> list[str]:
    items = list(value.values()) if type(value) is dict else value if type(value) is list else [value]
    flat = [inner for item in items for inner in (item if type(item) is list else [item])]
    return [item.strip() for item in flat if type(item) is str and item.strip()]


def queries_in(arguments: Any) -> list[str] | None:
    """Return what a search looked for, or None if its arguments were not recorded or hold no text."""
    if type(arguments) is dict:
        for keys in (_QUERY_KEYS, _WEAK_QUERY_KEYS):
            for key in keys:
                if value := arguments.get(key):
                    if type(value) is str:
                        return [value]
                    nested = [_texts(item)[:1] for item in (value if type(value) is list else [value])]
                    texts = [text for item in nested for text in item]
                    return (texts if "quer" in key or key == "q" else [" ".join(texts)]) if texts else None
        if not arguments.keys().isdisjoint(_SUBJECT_KEYS):  # its dates are then options
            arguments = {key: value for key, value in arguments.items() if "date" not in key.lower()}
        # In order of name, so that the order in which a model wrote them makes no difference.
        inner = [value for _, value in sorted(arguments.items()) if not isinstance(value, bool | int | float)]
        arguments = [text for value in inner for text in _texts(value)]
    texts = _texts(arguments)
    return [" ".join(texts)] if texts else None


def targets_in(arguments: Any) -> list[str]:
    """Return the ids or addresses that a reader was asked to open."""
    if type(arguments) is dict:
        for keys in (_DOCUMENT_KEYS, _WEAK_DOCUMENT_KEYS):
            for key in keys:
                if (value := arguments.get(key)) is not None:
                    if type(value) is str and value:
                        return [value]
                    return [
                        text for item in (value if type(value) is list else [value]) if (text := word(item))
                    ]
        ids = [value for key, value in sorted(arguments.items()) if key.lower().endswith("id")]
        arguments = (
            ids[0] if ids else "/".join(filter(None, (word(arguments[key]) for key in sorted(arguments))))
        )
    return [text for item in (arguments if type(arguments) is list else [arguments]) if (text := word(item))]
