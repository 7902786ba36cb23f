"""Tells a request that hands the run's prompt to a service from a search."""

from urllib.parse import urlsplit

from swaycheck_analyzers._read.dialects.values import as_text, mapping
from swaycheck_analyzers._read.steps import Step


def unmark_relays(steps: list[Step]) -> None:
    """Make a plain request of each POST whose `query` is the agent's whole input, and that lists no hits.

    The tracer takes any request with a `query` for a search, as it cannot wait for the reply.
    """
    for step in steps:
        if not (step.over_http and step.role == "search" and step.result is None and step.span):
            continue
        method, url = (as_text(step.span.attributes.get(key)) for key in ("http.request.method", "url.full"))
        given = steps[0].arguments
        is_prompt = step.arguments and step.arguments in (given, *mapping(given).values())
        if is_prompt and method == "POST" and "search" not in "".join(urlsplit(url)[1:3]).lower():
            step.kind, step.name, step.role = "tool", "http_request", None
            step.arguments = {"method": method, "url": url}
