"""Single requests to Jaeger, in whichever of its two HTTP APIs it serves.

`/api/traces` is the UI's own, and its search was removed after release 2.20. `/api/v3` is the stable one,
but ignores tags before 2.19. So the first is asked for as long as it is there.
"""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
import requests

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.files.measure import whole_reply

_TIMEOUT_SECONDS = (10, 300)  # to connect, and between two bytes
_RETRY_DELAYS_SECONDS = (1, 3)
_BUSY = frozenset({429, 502, 503, 504})
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# What Jaeger notes on a trace that it cut at its `max_trace_size`.
_CUT_TRACE = re.compile(rb'"trace has more than \d+ spans, showing first \d+ spans only"')
# Each parameter under its current name in the third API, and under the one that older releases know.
_V3_NAMES = {
    "service": ("serviceName", "service_name"),
    "operation": ("operationName", "operation_name"),
    "tags": ("attributes",),
    "minDuration": ("durationMin", "duration_min"),
    "maxDuration": ("durationMax", "duration_max"),
    "start": ("startTimeMin", "start_time_min"),
    "end": ("startTimeMax", "start_time_max"),
    "limit": ("searchDepth", "num_traces"),
}


@dataclass(frozen=True, slots=True)
class FetchedTrace:
    """One trace of an answer."""

    id: str
    starts: list[int]  # of its spans, in microseconds
    content: dict[str, Any]  # in Jaeger's JSON, or in OTLP's


class LimitRefusedError(InputError):
    """The store refuses to search for so many traces at once."""


class _NoSuchEndpointError(Exception):
    pass


class JaegerClient:
    """A client of one Jaeger. `api` is its address up to and including `/api`."""

    def __init__(self, session: requests.Session, api: str) -> None:
        self._session, self._api = session, api
        self._is_v3 = False
        self._takes_tags = False

    def services(self) -> list[str]:
        """Return the names of all services."""
        answer = self._get("services", {})
        names = answer.get("services" if self._is_v3 else "data") or []
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise self._not_jaeger("it did not answer with services")
        return sorted(names)

    def trace(self, trace_id: str) -> list[FetchedTrace]:
        """Return the trace with this id, if there is one."""
        return self._traces(self._get(f"traces/{trace_id}", {}))

    def search(self, filters: dict[str, str], start: int, end: int, limit: int) -> list[FetchedTrace]:
        """Return up to `limit` traces with a span that starts from `start` to `end`, in microseconds."""
        window = {"start": str(start), "end": str(end), "limit": str(limit)}
        return self._traces(self._get("traces", filters | window))

    def _get(self, path: str, parameters: dict[str, str]) -> dict[str, Any]:
        try:
            if not self._is_v3:
                return self._answer(path, parameters)
            if "tags" in parameters and not self._takes_tags:
                self._require_tags(parameters)
            return self._answer(f"v3/{path}", _for_v3(parameters))
        except _NoSuchEndpointError:
            if self._is_v3:
                raise self._not_jaeger(f"it has neither /api/{path} nor /api/v3/{path}") from None
        self._is_v3 = True
        return self._get(path, parameters)

    def _require_tags(self, parameters: dict[str, str]) -> None:
        """Refuse a Jaeger that ignores tags, which shows in its accepting malformed ones."""
        response = self._request("v3/traces", _for_v3(parameters | {"tags": "?", "limit": "1"}))
        if response.status_code != 400 and b'"' in response.content[:20]:
            raise InputError(
                "this Jaeger would ignore the tags, as only its /api/v3 can be reached. Upgrade it to 2.19 "
                "or later, or open /api/traces."
            )
        self._takes_tags = True

    def _answer(self, path: str, parameters: dict[str, str]) -> dict[str, Any]:
        response = self._request(path, parameters)
        status = response.status_code
        try:
            answer = msgspec.json.decode(response.content.decode(errors="replace"), type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError) as error:
            if status == 404:
                raise _NoSuchEndpointError from error
            raise self._not_jaeger(f"/api/{path} gave HTTP {status} without its JSON") from error
        match answer:
            case {"error": {"message": "No traces found"}}:
                return {}
            # Errors can come beside data, with status 200. Part of the traces would be a biased sample.
            case {"errors": [{"msg": reason}, *_]} | {"error": {"message": reason}}:
                raise self._refusal(str(reason), status)
        if not response.ok or answer.get("errors"):
            raise self._refusal(response.reason, status)
        if _CUT_TRACE.search(response.content):
            raise InputError(
                "Jaeger cuts traces short. Raise its max_trace_size, or read the Collector's files."
            )
        return answer

    def _refusal(self, reason: str, status: int) -> InputError:
        answered = f"Jaeger answered {reason[:300]!r} (HTTP {status})."
        if "search depth" in reason:
            return LimitRefusedError(f"{answered} Narrow the search with tag=KEY:VALUE.")
        if status >= 500:
            return InputError(f"{answered} If its store cannot search all of time, add lookback=7d.")
        return InputError(f"{answered} Check the address in its UI.")

    def _request(self, path: str, parameters: dict[str, str]) -> requests.Response:
        for delay in (0, *_RETRY_DELAYS_SECONDS):
            time.sleep(delay)
            try:
                response = self._session.get(
                    f"{self._api}/{path}", params=parameters, timeout=_TIMEOUT_SECONDS, stream=True
                )
                with response:
                    response._content = whole_reply(response.iter_content(2**20))
            except requests.exceptions.SSLError as error:
                raise InputError(
                    "the TLS handshake failed. Use http:// if the server has no TLS, or name its "
                    "certificate authority's file in REQUESTS_CA_BUNDLE."
                ) from error
            except requests.RequestException as error:
                # The library's own text can repeat the URL's password.
                raise InputError(
                    f"no answer from Jaeger ({type(error).__name__}). Check that it is running, and "
                    "that this is the address of its UI, usually on port 16686."
                ) from error
            if response.status_code in {401, 403}:
                raise InputError(
                    f"access was refused (HTTP {response.status_code}). "
                    "Give credentials in ~/.netrc, or as https://USER:PASSWORD@HOST."
                )
            if response.status_code not in _BUSY:
                return response
        raise InputError(f"Jaeger is unavailable (HTTP {response.status_code}). Try again later.")

    def _traces(self, answer: dict[str, Any]) -> list[FetchedTrace]:
        try:
            return _v3_traces(answer) if self._is_v3 else list(map(_ui_trace, answer["data"] or ()))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise self._not_jaeger("it did not answer with traces") from error

    def _not_jaeger(self, sign: str) -> InputError:
        return InputError(
            f"this does not look like Jaeger: {sign}. Give the address of Jaeger's UI, usually on "
            "port 16686. To read a trace file on the web, download it first."
        )


def _for_v3(parameters: dict[str, str]) -> dict[str, str]:
    written = {
        key: (_EPOCH + timedelta(microseconds=int(value))).isoformat() if key in {"start", "end"} else value
        for key, value in parameters.items()
    }
    return {f"query.{name}": value for key, value in written.items() for name in _V3_NAMES[key]}


def _ui_trace(trace: dict[str, Any]) -> FetchedTrace:
    first, *others = (int(span["startTime"]) for span in trace["spans"])
    return FetchedTrace(str(trace["traceID"]), [first, *others], trace)


def _v3_traces(answer: dict[str, Any]) -> list[FetchedTrace]:
    """Split an answer, which is one OTLP request, into its traces."""
    traces: dict[str, FetchedTrace] = {}
    for batch in answer["result"]["resourceSpans"] if answer else ():
        for group in batch.get("scopeSpans", ()):
            by_trace: dict[str, list[Any]] = {}
            for span in group.get("spans", ()):
                by_trace.setdefault(span["traceId"], []).append(span)
            for trace_id, spans in by_trace.items():
                trace = traces.setdefault(trace_id, FetchedTrace(trace_id, [], {"resourceSpans": []}))
                trace.starts.extend(int(span.get("startTimeUnixNano", 0)) // 1000 for span in spans)
                trace.content["resourceSpans"].append(batch | {"scopeSpans": [group | {"spans": spans}]})
    return list(traces.values())
