"""A retriever's or a vector store's hit, as the document that is recorded."""

import re
from collections.abc import Mapping
from typing import Any

from swaycheck._contract.urls import canonical_url

_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")


def hit_of(store_id: Any, text: Any, metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return a hit under the id that the user gave it, or else under the store's."""
    source = metadata.get("url") or metadata.get("source") or metadata.get("link")
    url = canonical_url(source) if isinstance(source, str) and source.startswith("http") else None
    own_id = metadata.get("id") or metadata.get("doc_id") or store_id
    if own_id in (None, ""):
        own_id = url or source
    elif (url or text) and _RANDOM_ID.fullmatch(str(own_id)):
        # A store that is filled anew gives its chunks new random ids. With no id, the text names the hit.
        own_id = url
    document = {
        "id": own_id,
        "url": url,
        "title": metadata.get("title"),
        "content": text,
        "score": metadata.get("score", metadata.get("relevance_score")),
        "published": metadata.get("published") or metadata.get("date"),
    }
    return {key: value for key, value in document.items() if value is not None}
