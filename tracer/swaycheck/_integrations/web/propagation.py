"""Pass the trace context on to model servers of the user's own, and to nobody else."""

import functools
import ipaddress
import os
from collections.abc import MutableMapping

from swaycheck._record.steps import current_step


def add_traceparent(headers: MutableMapping[str, str]) -> None:
    """Name the model call that is under way, if it goes to this machine or to a private address."""
    step = current_step()
    if step is None or step.kind != "model" or not _is_private(step.attributes.get("server.address")):
        return
    is_wanted = "tracecontext" in os.environ.get("OTEL_PROPAGATORS", "tracecontext")
    if is_wanted and step.run.is_recorded and "traceparent" not in headers:
        headers["traceparent"] = f"00-{step.run.trace_id}-{step.span_id}-01"


@functools.lru_cache(maxsize=64)
def _is_private(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_private
    except ValueError:
        return False
