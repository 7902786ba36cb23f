"""Searches in Chroma, in Qdrant and through LlamaIndex's retrievers. They are recorded, and never altered."""

from collections.abc import Callable, Iterator
from itertools import chain, repeat
from types import ModuleType
from typing import Any, NamedTuple

from swaycheck._contract.documents import RESULT_KEYS
from swaycheck._integrations.hits import hit_of
from swaycheck._integrations.patching import Function, around
from swaycheck._record.guard import guarded
from swaycheck._record.steps import LiveStep, current_step
from swaycheck._record.tool_steps import start_retrieval

_Hit = tuple[Any, Any, Any]  # its id, text and metadata


class _Store(NamedTuple):
    """How one library searches."""

    methods: tuple[str, ...]
    query: Function  # given the search's arguments, its text, or None for a vector
    hits: Callable[[Any], Iterator[_Hit]]


def _chroma_query(query_embeddings: Any = None, query_texts: Any = None, *args: Any, **kwargs: Any) -> Any:
    return "\n".join(query_texts) if isinstance(query_texts, list) else query_texts


def _qdrant_query(*args: Any, **kwargs: Any) -> Any:
    return next((given.text for given in (*args, *kwargs.values()) if hasattr(given, "text")), None)


def _llama_query(str_or_query_bundle: Any = None, *args: Any, **kwargs: Any) -> Any:
    return getattr(str_or_query_bundle, "query_str", str_or_query_bundle)


def _chroma_hits(result: Any) -> Iterator[_Hit]:
    # Each column has a list for each query, or is None if it was not asked for.
    columns = (result.get(name) for name in ("ids", "documents", "metadatas"))
    return zip(*(repeat(None) if one is None else chain(*one) for one in columns), strict=False)


def _qdrant_hits(result: Any) -> Iterator[_Hit]:
    for item in result if isinstance(result, list) else [result]:
        groups = [group.hits for group in getattr(item, "groups", ())]
        for point in chain(getattr(item, "points", ()), *groups):
            payload = point.payload or {}
            text = next(
                (payload[key] for key in (*RESULT_KEYS["content"], "document") if key in payload), None
            )
            nested = payload.get("metadata")
            yield point.id, text, payload | nested if isinstance(nested, dict) else payload


def _llama_hits(result: Any) -> Iterator[_Hit]:
    return ((hit.node.node_id, hit.node.get_content(), hit.node.metadata) for hit in result)


_CHROMA = _Store(("query",), _chroma_query, _chroma_hits)
_QDRANT = _Store(("query_points", "query_batch_points", "query_points_groups"), _qdrant_query, _qdrant_hits)
_LLAMA = _Store(("retrieve",), _llama_query, _llama_hits)
# By module: the class, how it searches, and whether it does so in coroutines.
_OWNERS = {
    "chromadb.api.models.Collection": [("Collection", _CHROMA, False)],
    "chromadb.api.models.AsyncCollection": [("AsyncCollection", _CHROMA, True)],
    "qdrant_client.qdrant_client": [("QdrantClient", _QDRANT, False)],
    "qdrant_client.async_qdrant_client": [("AsyncQdrantClient", _QDRANT, True)],
    "llama_index.core.base.base_retriever": [
        ("BaseRetriever", _LLAMA, False),
        ("BaseRetriever", _LLAMA._replace(methods=("aretrieve",)), True),
    ],
}


@guarded
def _start(store: _Store, owner: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> LiveStep | None:
    if (above := current_step()) and above.kind == "retrieval":  # a retriever's own store
        return None
    return start_retrieval(type(owner).__name__, store.query(*args, **kwargs) or None)


@guarded
def _record(step: LiveStep, store: _Store, result: Any) -> None:
    hits = [hit_of(own_id, text, metadata or {}) for own_id, text, metadata in store.hits(result)]
    step.set_content("gen_ai.retrieval.documents", hits)


def _wrapper(store: _Store, *, is_async: bool) -> Function:
    def search(original: Function, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (step := _start(store, owner, args, kwargs)) is None:
            return original(owner, *args, **kwargs)
        with step.running():
            result = original(owner, *args, **kwargs)
        _record(step, store, result)
        step.end()
        return result

    async def search_async(original: Function, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (step := _start(store, owner, args, kwargs)) is None:
            return await original(owner, *args, **kwargs)
        with step.running():
            result = await original(owner, *args, **kwargs)
        _record(step, store, result)
        step.end()
        return result

    return search_async if is_async else search


def install(module: ModuleType) -> None:
    for name, store, is_async in _OWNERS[module.__name__]:
        for method in store.methods:
            around(getattr(module, name), method, _wrapper(store, is_async=is_async))
