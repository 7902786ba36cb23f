"""Telling a provider's passing trouble from the agent's own failure, without importing any SDK."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from typing import Any

from swaycheck._contract.model_errors import is_model_error
from swaycheck._contract.recording import spoil_recording
from swaycheck_analyzers._base.errors import shortage
from swaycheck_analyzers._engine.jobs import Trouble

_SPENT = re.compile(r"insufficient_quota|exceeded your current quota|credit balance|billing.hard.limit", re.I)
# Gemini words a minute's limit as it does a spent quota, and tells them apart in the details.
_RETRY_DELAY = re.compile(r"(?:retryDelay\W+|Please retry in )(\d{1,9}(?:\.\d+)?)s")
_LASTING_LIMIT = re.compile(r"PerDay|\blimit: 0\b")
_BAD_KEY = re.compile(r"API_KEY_INVALID|UnrecognizedClientException|ExpiredTokenException")
# An error inside a stream comes after the status 200, so only its words tell its kind.
_STREAM_ERRORS = {"APIError", "EventStreamError", "ResponseError"}
_LIMITED = re.compile(r"overloaded|rate.limit|throttl|resource.exhausted|too.many.requests", re.I)
_BROKEN = re.compile(r"\bapi_error|server.?error|internal.?server|unavailable|modelStreamError|timeout", re.I)
_SERVER_STATUSES = {408, 500, 502, 503, 504, *range(520, 525)}  # the last are Cloudflare's
# The errors of httpx, requests, aiohttp, urllib, botocore and lm15, for a connection never made or lost.
_NOT_CONNECTED = {"ConnectError", "ConnectTimeout", "ConnectionError", "ClientConnectorError", "URLError"}
_CUT_OFF = {"TransportError", "Timeout", "ClientConnectionError", "HTTPClientError", "ProtocolError"}
_MAX_CAUSES = 20


def trouble_of(error: BaseException) -> tuple[Trouble | None, float | None]:
    """Return the kind of trouble, if any, and the seconds that the server asked us to wait."""
    for cause in _causes(error):
        if trouble := _trouble(cause):
            return trouble, _retry_after(cause) if trouble in {"rate_limit", "server_error"} else None
    return None, None


@contextmanager
def noting_shortages() -> Iterator[None]:
    """Have the run made again if the block meets a full disk, even where the agent catches the error."""
    try:
        yield
    except OSError as error:
        if shortage(error):
            spoil_recording()
        raise


def _trouble(error: BaseException) -> Trouble | None:
    if shortage(error):
        return "machine"
    names = {kind.__name__ for kind in type(error).__mro__}
    status = _status(error)
    in_stream = status is None and not names.isdisjoint(_STREAM_ERRORS)
    said = _said(error) if status or in_stream else ""
    # A tool may meet a paywall, so 402 counts only from a model's SDK.
    is_unpaid = status == 402 and "APIError" in names
    is_spent = _SPENT.search(said) and (_LASTING_LIMIT.search(said) or not _RETRY_DELAY.search(said))
    # A tool's server may be out of reach for reasons of the agent's own, such as a made-up address.
    wire = names if status is None and is_model_error(error) else set()
    if "AuthenticationError" in names or is_unpaid or is_spent or _BAD_KEY.search(said):
        return "refused"
    if status in {429, 529} or "RateLimitError" in names or (in_stream and _LIMITED.search(said)):
        return "rate_limit"
    if "APITimeoutError" in names or status in _SERVER_STATUSES:
        return "server_error"
    if "APIConnectionError" in names or wire & _NOT_CONNECTED:
        return "unreachable"
    return "server_error" if wire & _CUT_OFF or (in_stream and _BROKEN.search(said)) else None


def _causes(error: BaseException) -> Iterator[BaseException]:
    """Yield an error and those behind it, since frameworks wrap an SDK's error in their own."""
    waiting = [error]
    for _ in range(_MAX_CAUSES):
        if not waiting:
            return
        current = waiting.pop()
        yield current
        if isinstance(current, BaseExceptionGroup):
            waiting.extend(current.exceptions)
        if (cause := current.__cause__ or current.__context__) is not None:
            waiting.append(cause)


def _said(error: BaseException) -> str:
    """Return the error's message, with the body of the reply where the client has read it."""
    try:
        body = getattr(error, "body", None) or getattr(getattr(error, "response", None), "text", "")
    except Exception:  # an unread stream
        body = ""
    return f"{error} {body}"


def _aws_metadata(error: BaseException) -> Any:
    """Return what boto3, whose `response` is a dict, knows of the HTTP reply."""
    response = getattr(error, "response", None)
    return response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}


def _status(error: BaseException) -> int | None:
    if (status := _aws_metadata(error).get("HTTPStatusCode", 0)) >= 400:
        return int(status)
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            value = getattr(holder, name, None)
            if isinstance(value, int) and 400 <= value < 600:
                return value
    return None


def _retry_after(error: BaseException) -> float | None:
    if delay := _RETRY_DELAY.search(_said(error)):
        return float(delay[1])
    headers = getattr(getattr(error, "response", None), "headers", None) or getattr(error, "headers", None)
    headers = headers or _aws_metadata(error).get("HTTPHeaders")
    asked = str(headers.get("retry-after", "")) if headers is not None and hasattr(headers, "get") else ""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", asked):
        return float(asked)
    try:
        return max(parsedate_to_datetime(asked).timestamp() - time.time(), 0)
    except ValueError:
        return None
