"""Fetch every trace that a Jaeger URL stands for.

Jaeger's search has a limit, no next page and no total. It looks back two days unless told otherwise,
and which traces it keeps at the limit depends on the store. So a full answer is never trusted: its
time window is cut up and each piece is asked for again.
"""

import json
import re
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, urlsplit, urlunsplit

import msgspec
import requests

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.files.jaeger_client import FetchedTrace, JaegerClient, LimitRefusedError

PAGE_TRACES = 1000
_PROBE_TRACES = 10
_MICROSECONDS = {"s": 10**6, "m": 60 * 10**6, "h": 3600 * 10**6, "d": 86400 * 10**6, "w": 7 * 86400 * 10**6}
_FILTERS = ("operation", "minDuration", "maxDuration")
_KNOWN = ("service", *_FILTERS, "tag", "tags", "start", "end", "lookback", "traceID")
# The UI puts these in its addresses. They say how much to display, not which traces are meant.
_DISPLAY = re.compile(r"limit|prettyPrint|raw|sortBy|view|cohort|ui[A-Z]\w*")
_PATH = re.compile(
    r"(?P<base>.*?)(?:/search|/api(?:/v3)?(?:/traces)?|/(?:api(?:/v3)?/traces|trace)/(?P<ids>[^/]+))?/?"
)


def fetch_traces(url: str) -> Iterator[dict[str, Any]]:
    """Yield each trace once, in Jaeger's JSON or, from a Jaeger that has only its third API, in OTLP's.

    Args:
        url: Jaeger's address, for everything that it holds; or the address of a search or of a
            trace, in the UI or the API. A `limit` is ignored.

    Raises:
        InputError: Jaeger could not be read in full, or nothing matched. The message leaves out the URL.
    """
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise InputError("this is not a valid URL. Write it as http://127.0.0.1:16686.") from error
    path = _PATH.fullmatch(parts.path)
    assert path is not None  # Every part of the pattern is optional.
    query = [(key, value) for key, value in parse_qsl(parts.query) if not _DISPLAY.fullmatch(key)]
    # The compare view joins two ids with dots.
    ids = path["ids"].split("...") if path["ids"] else [value for key, value in query if key == "traceID"]
    seen: set[str] = set()
    with requests.Session() as session:
        api = urlunsplit((parts.scheme, parts.netloc, f"{path['base']}/api", "", ""))
        jaeger = JaegerClient(session, api)
        for trace in _traces(jaeger, ids, query):
            if trace.id not in seen:
                seen.add(trace.id)
                yield trace.content
    if not seen:
        raise InputError(
            "Jaeger has no such traces. Check the service, tags and time range in its UI, "
            "or load stored traces with `swaycheck export`."
        )


def _traces(jaeger: JaegerClient, ids: list[str], query: list[tuple[str, str]]) -> Iterator[FetchedTrace]:
    try:
        filters, (start, end) = _filters(query), _window(dict(query))
    except ValueError as error:
        raise InputError(str(error)) from None
    for trace_id in ids:
        if not (found := jaeger.trace(trace_id)):
            raise InputError(f"Jaeger has no trace {trace_id}. Check the address in its UI.")
        yield from found
    if not ids:
        for service in [value for key, value in query if key == "service"] or jaeger.services():
            yield from _ServiceSearch(jaeger, {"service": service, **filters}).traces(start, end)


def _filters(query: list[tuple[str, str]]) -> dict[str, str]:
    """Return the search's filters. Refuse any that Jaeger would ignore, as it would give the wrong runs."""
    filters: dict[str, str] = {}
    tags: dict[str, str] = {}
    for key, value in query:
        if key not in _KNOWN:
            raise ValueError(
                f"Jaeger has no parameter {key!r}. Select by label with "
                f"tag=swaycheck.label.NAME:VALUE, or use one of {', '.join(_KNOWN)}."
            )
        if key in {"tag", "tags"}:
            for name, wanted in _tags(key, value).items():
                _set_once(tags, name, wanted)
        elif key in _FILTERS and (key, value) != ("operation", "all"):
            _set_once(filters, key, value)
    return filters | ({"tags": json.dumps(tags, separators=(",", ":"))} if tags else {})


def _tags(key: str, value: str) -> dict[str, str]:
    if key == "tag":
        name, colon, wanted = value.partition(":")
        if not colon:
            raise ValueError("tag must be KEY:VALUE, as in tag=swaycheck.label.study:q3.")
        return {name: wanted}
    try:
        return msgspec.json.decode(value, type=dict[str, str])
    except msgspec.DecodeError:
        raise ValueError(
            'tags must be a JSON object of texts, as in tags={"swaycheck.label.study":"q3"}.'
        ) from None


def _set_once(given: dict[str, str], name: str, value: str) -> None:
    if given.setdefault(name, value) != value:
        raise ValueError(
            f"Jaeger takes one value for {name}, and would ignore the other. Give a URL for each."
        )


def _window(given: dict[str, str]) -> tuple[int, int]:
    now = time.time_ns() // 1000
    for key in ("start", "end"):
        if not re.fullmatch(r"[0-9]{1,16}", given.get(key, "0")):
            raise ValueError(f"{key} must be microseconds since 1970, not {given[key]!r}.")
    # The agent's clock may be ahead of ours.
    end = int(given.get("end", now + _MICROSECONDS["d"]))
    if "start" in given or given.get("lookback", "custom") == "custom":
        return int(given.get("start", 0)), end
    lookback = re.fullmatch(r"([0-9]{1,9})([smhdw])", given["lookback"])
    if not lookback:
        raise ValueError(f"lookback must be like 30m, 12h or 7d, not {given['lookback']!r}.")
    return max(0, min(now, end) - int(lookback[1]) * _MICROSECONDS[lookback[2]]), end


class _ServiceSearch:
    """The search of one service. A window is its first and its last microsecond."""

    def __init__(self, jaeger: JaegerClient, filters: dict[str, str]) -> None:
        self._jaeger, self._filters = jaeger, filters
        self._limit = PAGE_TRACES

    def traces(self, start: int, end: int) -> Iterator[FetchedTrace]:
        """Yield every trace at least once."""
        windows = [(start, end)]
        while windows:
            start, end = windows.pop()
            page = self._first_page(start, end)
            yield from page
            if len(page) < self._limit:
                if not page or not self._is_capped(start, end, page):
                    continue
                self._limit = len(page)
            times = _times_within(start, end, page)
            # Some stores keep time coarsely, and then a narrower window gives the same traces.
            if start < end and 2 * len(times) > len(page):
                windows += _cut(start, end, times)
            else:
                yield from self._whole(start, end)

    def _page(self, start: int, end: int, limit: int) -> list[FetchedTrace]:
        # Stores that keep nanoseconds would leave out all of the last microsecond but its beginning.
        return self._jaeger.search(self._filters, start, end + 1, limit)

    def _first_page(self, start: int, end: int) -> list[FetchedTrace]:
        while True:
            try:
                return self._page(start, end, self._limit)
            except LimitRefusedError:
                if self._limit <= _PROBE_TRACES:
                    raise
                self._limit //= 2

    def _is_capped(self, start: int, end: int, page: list[FetchedTrace]) -> bool:
        """Return whether a short answer met the server's own limit, so that more traces lie beside it."""
        ids = {trace.id for trace in page}
        times = [moment for trace in page for moment in trace.starts]
        sides = [(low, high) for low, high in ((start, min(times) - 2), (max(times) + 1, end)) if low <= high]
        beside = (trace for side in sides for trace in self._page(*side, min(_PROBE_TRACES, self._limit)))
        if all(trace.id in ids for trace in beside):
            return False
        # If the answer can grow, those traces only arrived after we asked.
        return len(self._page(start, end, self._limit)) <= len(page)

    def _whole(self, start: int, end: int) -> list[FetchedTrace]:
        """Raise the limit for a window that cannot be cut, until the answer is short."""
        limit = self._limit
        while True:
            limit = 2 * limit + 1
            page = self._page(start, end, limit)
            if len(page) == self._limit:
                raise InputError(
                    f"Jaeger gives at most {len(page)} traces a search, and that many start at the same "
                    "time. Narrow the search with tag=KEY:VALUE, or read the Collector's files."
                )
            if len(page) < limit:
                return page


def _times_within(start: int, end: int, page: list[FetchedTrace]) -> list[int]:
    """Return, in order, when each trace first has a span in the window."""
    times = ([moment for moment in trace.starts if start <= moment <= end] for trace in page)
    return sorted(min(of_trace) for of_trace in times if of_trace)


def _cut(start: int, end: int, times: list[int]) -> list[tuple[int, int]]:
    """Cut a window so that few of a full page's traces share a piece with unseen ones."""
    low, middle, high = (times[len(times) * eighths // 8] for eighths in (1, 4, 7))
    # The middle microsecond is a piece of its own, so that every piece is smaller than the window.
    edges = sorted({start, low, middle, middle + 1, high, end + 1})
    return [(first, after - 1) for first, after in pairwise(edges)]
