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

from swaycheck_analyzers._problems import InputError

Trace = dict[str, Any]
Parameters = list[tuple[str, str]]

PAGE_TRACES = 1000
_PROBE_TRACES = 10
_TIMEOUT_SECONDS = (10, 300)  # to connect, and between two bytes
_RETRY_DELAYS_SECONDS = (1, 3)
_BUSY = frozenset({429, 502, 503, 504})
_MICROSECONDS = {"s": 10**6, "m": 60 * 10**6, "h": 3600 * 10**6, "d": 86400 * 10**6, "w": 7 * 86400 * 10**6}
_FILTERS = ("operation", "tag", "tags", "minDuration", "maxDuration")
_KNOWN = ("service", *_FILTERS, "start", "end", "lookback", "traceID")
# The UI puts these in its addresses. They say how much to display, not which traces are meant.
_DISPLAY = re.compile(r"limit|prettyPrint|raw|sortBy|view|cohort|ui[A-Z]\w*")
_PATH = re.compile(r"(?P<base>.*?)(?:/search|/api|/api/traces|/(?:api/traces|trace)/(?P<ids>[^/]+))?/?")


class _Answer(msgspec.Struct):
    data: list[Any] | None
    errors: list[dict[str, Any]] | None = None


def shown(url: str) -> str:
    """Return the URL without its user name and password."""
    return re.sub(r"(?<=://)[^/?#]*@", "", url, count=1)


def fetch_traces(url: str) -> Iterator[Trace]:
    """Yield each trace once, as an element of `data` in Jaeger's JSON.

    Args:
        url: Jaeger's address, for everything that it holds; or the address of a search or of a
            trace, in the UI or the API. A `limit` is ignored.

    Raises:
        InputError: Jaeger could not be read in full, or nothing matched.
    """
    with requests.Session() as session:
        found = False
        for trace in _Jaeger(session, url).traces():
            found = True
            yield trace
    if not found:
        raise InputError(
            f"{shown(url)}: Jaeger has no such traces. Check the service, tags and time range in its UI, "
            "or load stored traces with `swaycheck export`."
        )


class _Jaeger:
    def __init__(self, session: requests.Session, url: str) -> None:
        self._session = session
        self._url = url
        try:
            parts = urlsplit(url)
        except ValueError as error:
            raise self._error("this is not a valid URL. Write it as http://127.0.0.1:16686.") from error
        path = _PATH.fullmatch(parts.path)
        assert path is not None  # Every part of the pattern is optional.
        self._api = urlunsplit((parts.scheme, parts.netloc, f"{path['base']}/api", "", ""))
        self._query = [(key, value) for key, value in parse_qsl(parts.query) if not _DISPLAY.fullmatch(key)]
        # The compare view joins two ids with dots.
        self._ids = path["ids"].split("...") if path["ids"] else self._values("traceID")
        self._limit = PAGE_TRACES
        self._seen: set[str] = set()

    def traces(self) -> Iterator[Trace]:
        filters = self._filters()
        if self._ids:
            for trace_id in self._ids:
                yield from self._unseen(self._get_traces(f"traces/{trace_id}", []))
            return
        start, end = self._window()
        for service in self._values("service") or sorted(self._get("services", [])):
            yield from self._search([("service", service), *filters], start, end)

    def _values(self, name: str) -> list[str]:
        return [value for key, value in self._query if key == name]

    def _filters(self) -> Parameters:
        for key, value in self._query:
            # Jaeger would ignore the parameter, and runs that were meant to be left out would be compared.
            if key not in _KNOWN:
                raise self._error(
                    f"Jaeger has no parameter {key!r}. Select by label with "
                    f"tag=swaycheck.label.NAME:VALUE, or use one of {', '.join(_KNOWN)}."
                )
            if key == "tags" and not _is_json_object(value):
                raise self._error('tags must be a JSON object, as in tags={"swaycheck.label.study":"q3"}.')
        return [pair for pair in self._query if pair[0] in _FILTERS and pair != ("operation", "all")]

    def _window(self) -> tuple[int, int]:
        now = time.time_ns() // 1000
        given = dict(self._query)
        for key in ("start", "end"):
            if not re.fullmatch(r"[0-9]{1,16}", given.get(key, "0")):
                raise self._error(f"{key} must be microseconds since 1970, not {given[key]!r}.")
        # The agent's clock may be ahead of ours.
        end = int(given.get("end", now + _MICROSECONDS["d"]))
        if "start" in given or given.get("lookback", "custom") == "custom":
            return int(given.get("start", 0)), end
        lookback = re.fullmatch(r"([0-9]{1,9})([smhdw])", given["lookback"])
        if not lookback:
            raise self._error(f"lookback must be like 30m, 12h or 7d, not {given['lookback']!r}.")
        return max(0, min(now, end) - int(lookback[1]) * _MICROSECONDS[lookback[2]]), end

    def _search(self, filters: Parameters, start: int, end: int) -> Iterator[Trace]:
        windows = [(start, end)]
        while windows:
            start, end = windows.pop()
            page = self._page(filters, start, end, self._limit)
            yield from self._unseen(page)
            if len(page) < self._limit:
                if not page or not self._is_capped(filters, start, end, page):
                    continue
                self._limit = len(page)
            times = _times_within(start, end, page)
            # Some stores keep time coarsely, and then a narrower window gives the same traces.
            if start < end and 2 * len(times) > len(page):
                windows += _cut(start, end, times)
            else:
                yield from self._unseen(self._whole(filters, start, end))

    def _is_capped(self, filters: Parameters, start: int, end: int, page: list[Trace]) -> bool:
        """Whether a short answer met a limit of the server's own: then more lies on one side of it."""
        ids = {trace["traceID"] for trace in page}
        times = [span["startTime"] for trace in page for span in trace["spans"]]
        sides = [side for side in ((start, min(times) - 1), (max(times) + 1, end)) if side[0] <= side[1]]
        beside = (trace for low, high in sides for trace in self._page(filters, low, high, _PROBE_TRACES))
        if all(trace["traceID"] in ids for trace in beside):
            return False
        # If the answer can grow, those traces only arrived after we asked.
        return len(self._page(filters, start, end, self._limit)) <= len(page)

    def _whole(self, filters: Parameters, start: int, end: int) -> list[Trace]:
        """Raise the limit for a window that cannot be cut, until the answer is short."""
        limit = self._limit
        while True:
            limit = 2 * limit + 1
            page = self._page(filters, start, end, limit)
            if len(page) == self._limit:
                raise self._error(
                    f"Jaeger gives at most {len(page)} traces a search, and that many start at the same "
                    "time. Narrow the search with tag=KEY:VALUE, or read the Collector's files."
                )
            if len(page) < limit:
                return page

    def _page(self, filters: Parameters, start: int, end: int, limit: int) -> list[Trace]:
        window = [("start", str(start)), ("end", str(end)), ("limit", str(limit))]
        return self._get_traces("traces", filters + window)

    def _unseen(self, page: list[Trace]) -> Iterator[Trace]:
        for trace in page:
            if trace["traceID"] not in self._seen:
                self._seen.add(trace["traceID"])
                yield trace

    def _get_traces(self, path: str, parameters: Parameters) -> list[Trace]:
        page = self._get(path, parameters)
        if not all(map(_is_trace, page)):
            raise self._not_jaeger(f"/api/{path} did not answer with traces")
        return page

    def _get(self, path: str, parameters: Parameters) -> list[Any]:
        response = self._request(path, parameters)
        if response.status_code in {401, 403}:
            raise self._error(
                f"access was refused (HTTP {response.status_code}). "
                "Give credentials in ~/.netrc, or as https://USER:PASSWORD@HOST."
            )
        try:
            answer = msgspec.json.decode(response.content.decode(errors="replace"), type=_Answer)
        except msgspec.DecodeError as error:
            raise self._not_jaeger(
                f"/api/{path} gave HTTP {response.status_code} without its JSON"
            ) from error
        # Errors can come beside data, with status 200. Part of the traces would be a biased sample.
        if answer.errors or not response.ok:
            reason = answer.errors[0].get("msg") if answer.errors else response.reason
            fix = (
                "If its store cannot search all of time, add lookback=7d."
                if response.status_code >= 500
                else "Check the address in its UI."
            )
            raise self._error(f"Jaeger answered {str(reason)[:300]!r} (HTTP {response.status_code}). {fix}")
        return answer.data or []

    def _request(self, path: str, parameters: Parameters) -> requests.Response:
        for delay in (0, *_RETRY_DELAYS_SECONDS):
            time.sleep(delay)
            try:
                response = self._session.get(
                    f"{self._api}/{path}", params=parameters, timeout=_TIMEOUT_SECONDS
                )
            except requests.exceptions.SSLError as error:
                raise self._error(
                    "the TLS handshake failed. Use http:// if the server has no TLS, or name its "
                    "certificate authority's file in REQUESTS_CA_BUNDLE."
                ) from error
            except requests.RequestException as error:
                # The library's own text can repeat the URL's password.
                raise self._error(
                    f"no answer from Jaeger ({type(error).__name__}). Check that it is running, and "
                    "that this is the address of its UI, usually on port 16686."
                ) from error
            if response.status_code not in _BUSY:
                return response
        raise self._error(f"Jaeger is unavailable (HTTP {response.status_code}). Try again later.")

    def _not_jaeger(self, sign: str) -> InputError:
        return self._error(
            f"this does not look like Jaeger: {sign}. Give the address of Jaeger's UI, usually on "
            "port 16686. To read a trace file on the web, download it first."
        )

    def _error(self, message: str) -> InputError:
        return InputError(f"{shown(self._url)}: {message}")


def _times_within(start: int, end: int, page: list[Trace]) -> list[int]:
    """Return, in order, when each trace first has a span in the window."""
    times = (
        [span["startTime"] for span in trace["spans"] if start <= span["startTime"] <= end] for trace in page
    )
    return sorted(min(of_trace) for of_trace in times if of_trace)


def _cut(start: int, end: int, times: list[int]) -> list[tuple[int, int]]:
    """Cut a window so that few of a full page's traces share a piece with unseen ones."""
    low, middle, high = (times[len(times) * eighths // 8] for eighths in (1, 4, 7))
    # The middle microsecond is a piece of its own, so that every piece is smaller than the window.
    edges = sorted({start, low, middle, middle + 1, high, end + 1})
    return [(first, after - 1) for first, after in pairwise(edges)]


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _is_trace(value: object) -> bool:
    match value:
        case {"traceID": str(), "spans": [_, *_] as spans}:
            return all(isinstance(span, dict) and isinstance(span.get("startTime"), int) for span in spans)
    return False
