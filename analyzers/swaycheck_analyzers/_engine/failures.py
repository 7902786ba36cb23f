"""Telling a provider's passing trouble from the agent's own failure, without importing any SDK."""

import re
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime

from swaycheck_analyzers._engine.jobs import Trouble

_SPENT = re.compile(r"insufficient_quota|exceeded your current quota|credit balance|billing.hard.limit", re.I)
_MAX_CAUSES = 20


def trouble_of(error: BaseException) -> tuple[Trouble | None, float | None]:
    """Return the kind of trouble, if any, and the seconds that the server asked us to wait."""
    for cause in _causes(error):
        names = {kind.__name__ for kind in type(cause).__mro__}
        status = _status(cause)
        # A tool may meet a paywall, so 402 counts only from a model's SDK.
        is_unpaid = status == 402 and "APIError" in names
        if "AuthenticationError" in names or is_unpaid or (status and _SPENT.search(_said(cause))):
            return "refused", None
        if status in {429, 529} or "RateLimitError" in names:
            return "rate_limit", _retry_after(cause)
        if "APITimeoutError" in names or status in {500, 502, 503, 504}:
            return "server_error", _retry_after(cause)
        if "APIConnectionError" in names:
            return "unreachable", None
    return None, None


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


def _status(error: BaseException) -> int | None:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            value = getattr(holder, name, None)
            if isinstance(value, int) and 400 <= value < 600:
                return value
    return None


def _retry_after(error: BaseException) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None) or getattr(error, "headers", None)
    asked = str(headers.get("retry-after", "")) if headers is not None and hasattr(headers, "get") else ""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", asked):
        return float(asked)
    try:
        return max(parsedate_to_datetime(asked).timestamp() - time.time(), 0)
    except ValueError:
        return None
