"""Start the step that a request stands for, and record its reply there."""

import json
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from swaycheck._integrations.web import content, purpose
from swaycheck._integrations.web.request import WebRequest
from swaycheck._model_apis import aws_events
from swaycheck._model_apis.api import ModelApi, decode
from swaycheck._record.guard import guarded
from swaycheck._record.model_steps import ModelStep
from swaycheck._record.steps import LiveStep
from swaycheck._record.tool_steps import start_retrieval, start_tool

# Takes the body so far and its content type, and says whether the step is whole.
Reader = Callable[[bytes, str], bool]
PAGE_BYTES = 4 * 1024 * 1024
MODEL_BYTES = 64 * 1024 * 1024


class HTTPStatusError(Exception):
    """Marks the span of a request that did not get what it asked for. It is never raised."""


@guarded
def start_web_step(request: WebRequest) -> tuple[LiveStep, Reader | None] | None:
    pages = purpose.pages_asked_for(request)
    query = None if pages else purpose.search_query(request)
    read: Callable[[LiveStep, WebRequest, str | None], None] | None
    if query is not None:
        step, read = start_retrieval("http_search", query), _read_hits
    elif pages or purpose.is_page_read(request):
        pages = pages or [request.address]
        arguments = {"url": pages[0]} if len(pages) == 1 else {"urls": pages}
        step, read = start_tool("http_read", _as_text(arguments), role="read"), _read_pages
    else:
        arguments = {"method": request.method, "url": request.address}
        step, read = start_tool("http_request", _as_text(arguments)), None
    if step is None:
        return None
    if query is not None:
        step.set("gen_ai.tool.name", "http_search")
    step.set("http.request.method", request.method)
    # An address holds the query or names the document, so it is content.
    step.set("url.full", request.address if step.run.content else request.site)
    if read is None or not step.run.content:
        return step, None

    def reader(body: bytes, content_type: str) -> bool:
        read(step, request, content.as_text(body, content_type))
        return True  # to stop reading a page is the agent's choice, and loses nothing

    return step, reader


def _as_text(arguments: Mapping[str, Any]) -> str:
    """Return the arguments as JSON text, so that they are not matched to a model's call for the same URL."""
    return json.dumps(arguments, ensure_ascii=False)


def _read_hits(step: LiveStep, request: WebRequest, text: str | None) -> None:
    if text and (documents := content.hits(request.address, text)) is not None:
        step.set_content("gen_ai.retrieval.documents", documents)


def _read_pages(step: LiveStep, request: WebRequest, text: str | None) -> None:
    asked = purpose.pages_asked_for(request)
    if not asked:
        step.set_result(content.page(request.address, text))
        return
    listed = content.hits(request.address, text) if text and text.lstrip().startswith("{") else None
    pages = [page for page in listed or () if "url" in page]
    if len(asked) == 1:
        step.set_result(pages[0] | content.page(asked[0], None) if pages else content.page(asked[0], text))
    else:
        step.set_result(pages if listed is not None else [content.page(address, None) for address in asked])


def model_reader(step: ModelStep, api: ModelApi) -> Reader:
    def read(body: bytes, content_type: str) -> bool:
        if aws_events.CONTENT_TYPE in content_type:
            return bool(api.record_events and api.record_events(step, list(aws_events.events_of(body))))
        reply = decode(body)
        if isinstance(reply, dict) and "ndjson" not in content_type:
            api.record_reply(step, reply)
            return True
        text = body.decode(errors="replace")
        lines = [text] if isinstance(reply, list) else text.split("\n")
        events = [
            line.removeprefix("data:").strip() for line in lines if line.startswith(("data:", "{", "["))
        ]
        return bool(api.record_events and api.record_events(step, events))

    return read


def inflated(body: bytes, headers: Mapping[str, Any], limit: int = 0) -> bytes:
    """Undo gzip or deflate, for a library that hands the body on as it came."""
    if headers.get("content-encoding") in {"gzip", "deflate"}:
        with suppress(zlib.error):
            return zlib.decompressobj(wbits=47).decompress(body, limit)
    return body
