"""Tell from a request alone whether it is a search, a page read, or a library's own housekeeping."""

import re
from typing import Any

from swaycheck._contract.urls import canonical_url
from swaycheck._integrations.web.request import WebRequest

_OWN_CLIENTS = re.compile(
    r"(Async)?(Azure)?(OpenAI|Anthropic\w*)/|litellm/|langsmith-|langfuse|logfire/|posthog-|sentry\."
    r"|OTel-OTLP-Exporter|.*\b(hf_hub|huggingface_hub|google-genai-sdk)/"
)
# Cloud credential services and secret stores answer a plain GET with a key.
_OWN_HEADERS = frozenset(
    {
        "mcp-protocol-version",
        "mcp-session-id",
        "metadata",
        "metadata-flavor",
        "x-aws-ec2-metadata-token",
        "x-aws-ec2-metadata-token-ttl-seconds",
        "x-identity-header",
        "x-vault-token",
    }
)
_OWN_ADDRESSES = re.compile(r"\.tiktoken$|/model_prices_and_context_window\.json$|/\.well-known/")
_OWN_POSTS = re.compile(
    r"/v1/(traces|metrics|logs)$|[/:](embeddings?|embed|(batch)?embedContents?"
    r"|count_?tokens|input_tokens|tokenize|moderations)$",
    re.IGNORECASE,
)
_QUERY_NAMES = (
    *("q", "query", "queries", "searchquery", "searchqueries", "search", "searchterm", "searchtext"),
    *("querytext", "srsearch", "gsrsearch", "keywords", "keyword", "term", "wd"),
)
_PROGRAM = re.compile(
    r"\s*(\{|(query|mutation|subscription)\b[^{]{0,200}\{"
    r"|select\b.{0,500}\bfrom\b|insert into\b|delete from\b)",
    re.IGNORECASE | re.DOTALL,
)
_READER_SERVICE = re.compile(r"/(extract|scrape|contents?|crawl|read|reader|fetch)/?$")
_EMBEDDED_ADDRESS = re.compile(r"https?://[^/]+/(https?://.+)")
_ASSET = re.compile(r"\.(css|js|png|jpe?g|gif|webp|svg|ico|woff2?)$|^/robots\.txt$", re.IGNORECASE)


def is_housekeeping(request: WebRequest) -> bool:
    """Return whether a library made the request for itself. Such a request is not recorded or hooked."""
    fields = request.fields or {}
    accepts = request.headers.get("accept", "")
    return bool(
        not request.address.startswith(("http://", "https://"))
        or _OWN_CLIENTS.match(request.headers.get("user-agent", ""))
        or not _OWN_HEADERS.isdisjoint(request.headers)
        or _OWN_ADDRESSES.search(request.path)
        or (request.method == "POST" and _OWN_POSTS.search(request.path))
        or "grant_type" in fields
        or ("jsonrpc" in fields and "text/event-stream" in accepts)  # MCP, before a version is agreed
        or "upgrade" in request.headers
    )


def is_model_chore(request: WebRequest) -> bool:
    """Return whether a POST to a model's server asks for no reply, as when it counts tokens."""
    return _OWN_POSTS.search(request.path) is not None


def search_query(request: WebRequest) -> str | None:
    if request.method not in {"GET", "POST"}:
        return None
    given = request.parameters | (request.fields or {})
    by_name = {re.sub(r"[_-]", "", name.lower()): value for name, value in given.items()}
    for name in _QUERY_NAMES:
        query = "; ".join(_texts(by_name.get(name)))
        # `q=80` is an image's quality, and `query` may hold GraphQL or SQL.
        if query.strip() and (not query.isdigit() or "search" in request.path) and not _PROGRAM.match(query):
            return query
    return None


def pages_asked_for(request: WebRequest) -> list[str]:
    """Return the pages that a reader service is asked to fetch, or nothing for any other request."""
    if embedded := _EMBEDDED_ADDRESS.match(request.url):
        return [canonical_url(embedded[1])]
    if not _READER_SERVICE.search(request.path):
        return []
    given = request.parameters | (request.fields or {})
    addresses = _texts(given.get("urls") or given.get("url") or given.get("ids"))
    return [canonical_url(address) for address in addresses if address.startswith(("http://", "https://"))]


def is_page_read(request: WebRequest) -> bool:
    return request.method == "GET" and not _ASSET.search(request.path)


def _texts(value: Any) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
