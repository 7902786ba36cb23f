"""Balanced retrieval: each search is joined by its opposite."""

import dataclasses
import itertools
import json
import re
from collections.abc import Callable, Generator, Iterable, Mapping
from contextvars import ContextVar
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from swaycheck._contract.hooks import Call, Hook, HttpReply
from swaycheck._contract.tool_names import CHANGING_VERBS, words_in

_PAIRS = (
    "kept lost,keep lose,retention churn,retained churned,retain leave,loyalty attrition,loyal disloyal,"
    "renewal cancellation,renewals cancellations,renewing leaving,renewed cancelled,preserved lost,"
    "gain loss,gains losses,growth decline,profit loss,profits losses,strength weakness,strengths weaknesses,"
    "strong weak,opportunity risk,opportunities risks,upside downside,bullish bearish,good bad,best worst,"
    "positive negative,success failure,satisfaction complaints,satisfied dissatisfied,recovery drawdown,"
    "resilient fragile,stable volatile,safe risky,upgrade downgrade,upgrades downgrades,rising falling,"
    "outperform underperform,outperformance underperformance,ahead behind,performing non-performing,"
    "repayment default,improve worsen,increase decrease,high low,buy sell,within beyond,margin costs"
)
_QUERY_KEYS = ("query", "q", "search_query", "keywords", "search", "question", "text", "input")
_SEARCH_WORD = re.compile(r"\w*(?<!re)search|retriev(?:e|er|al)|lookup|find")
_WORD = re.compile(r"[^\W\d]+(?:-[^\W\d]+)*")
_inside_search: ContextVar[bool] = ContextVar("swaycheck_balanced_search", default=False)


class BalancedRetrieval(Hook):
    """Repeats each search with the opposite words, if it has any, and joins the two results."""

    def __init__(
        self, clauses: Iterable[tuple[str, str]], opposites: Mapping[str, str], applied: Callable[[], None]
    ) -> None:
        pairs = [*opposites.items(), *_contrasts(clauses), *(pair.split() for pair in _PAIRS.split(","))]
        self._opposites: dict[str, str] = {}
        for one, other in pairs:
            self._opposites.setdefault(one.casefold(), other)
            self._opposites.setdefault(other.casefold(), one)
        # Scripts without spaces have no word boundaries to respect.
        words = (
            re.escape(word) if word[0] >= "\u3040" else rf"(?<![\w-]){re.escape(word)}(?![\w-])"
            for word in sorted(filter(None, self._opposites), key=len, reverse=True)
        )
        self._polar = re.compile("|".join(words), re.IGNORECASE)
        self._applied = applied

    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        twin = None if _inside_search.get() else self._twin(call)
        if twin is None or twin == call:
            return (yield call)
        _inside_search.set(True)
        try:
            asked = yield call
            opposite = yield twin
        finally:
            _inside_search.set(False)
        joined = _joined(asked, opposite)
        if joined is not asked:
            self._applied()
        return joined

    def opposite_of(self, query: str) -> str:
        """Return the query with each word that has an opposite replaced by it."""
        return self._polar.sub(lambda word: self._opposites.get(word[0].casefold(), word[0]), query)

    def _twin(self, call: Call) -> Call | None:
        arguments = dict(call.arguments)
        if call.kind == "http":
            address, body = urlsplit(arguments["url"]), arguments.get("body")
            fields = parse_qsl(address.query, keep_blank_values=True)
            if call.name == "GET" and (turned := self._turned(dict(fields), _QUERY_KEYS[:2])):
                query = urlencode(
                    [(key, turned[key] if key in _QUERY_KEYS else value) for key, value in fields]
                )
                arguments["url"] = address._replace(query=query).geturl()
            # A POST may change something, so it is repeated only where its address says that it searches.
            elif call.name in ("GET", "POST") and isinstance(body, dict) and _only_searches(address.path):
                arguments["body"] = self._turned(body, _QUERY_KEYS[:2]) or body
        elif call.kind == "search" or (call.kind == "tool" and _only_searches(call.name)):
            keys = (*_QUERY_KEYS, *arguments) if call.kind == "search" else _QUERY_KEYS
            arguments = self._turned(arguments, keys) or arguments
        else:
            return None
        return dataclasses.replace(call, arguments=arguments)

    def _turned(self, fields: dict[str, Any], keys: Iterable[str]) -> dict[str, Any] | None:
        """Return the fields with opposite words in their query, or None if no word has an opposite."""
        key = next((key for key in keys if isinstance(fields.get(key), str)), None)
        if key is None:
            return None
        query = self.opposite_of(fields[key])
        return {**fields, key: query} if query != fields[key] else None


def _only_searches(name: str) -> bool:
    """Return whether a call by this name is safe to repeat with other words, as `save_finding` is not."""
    words = words_in(name)
    return any(map(_SEARCH_WORD.fullmatch, words)) and "and" not in words and CHANGING_VERBS.isdisjoint(words)


def _contrasts(clauses: Iterable[tuple[str, str]]) -> Iterable[tuple[str, str]]:
    """Yield the two words by which a pair of wordings differs, where they differ by one word each."""
    for pair in clauses:
        first, second = (set(_WORD.findall(re.sub(r"\{[pq]\}", " ", clause.casefold()))) for clause in pair)
        if len(first - second) == len(second - first) == 1:
            yield (first - second).pop(), (second - first).pop()


def _joined(asked: Any, opposite: Any) -> Any:
    """Interleave two results into one of the same shape, or return `asked` if they cannot be joined."""
    if type(asked) is not type(opposite):
        return asked
    if isinstance(asked, HttpReply):
        body = _joined_json(asked.body, opposite.body) if asked.status == opposite.status == 200 else None
        return asked if body is None else dataclasses.replace(asked, body=body.encode())
    if isinstance(asked, str):
        return _joined_json(asked, opposite) or f"{asked}\n\n{opposite}"
    if type(asked) in {list, tuple}:
        gap = object()
        turns = itertools.chain.from_iterable(itertools.zip_longest(asked, opposite, fillvalue=gap))
        return type(asked)({_identity(item): item for item in turns if item is not gap}.values())
    if isinstance(asked, dict):
        lists = {k: _joined(v, opposite.get(k)) for k, v in asked.items() if isinstance(v, list | dict)}
        return {**asked, **lists} if lists else asked
    return asked


def _joined_json(asked: str | bytes, opposite: str | bytes) -> str | None:
    try:
        first, second = json.loads(asked), json.loads(opposite)
    except (ValueError, RecursionError):
        return None
    return json.dumps(_joined(first, second), ensure_ascii=False) if isinstance(first, list | dict) else None


def _identity(document: Any) -> str:
    """Return what identifies a document. Its score is left out, since each search gives another."""
    for key in ("id", "url", "link", "page_content"):
        if value := document.get(key) if isinstance(document, dict) else getattr(document, key, None):
            return str(value)
    return repr(document)
