"""Patch each library that we know, whether the agent imports it before or after us. None is imported here."""

import functools
import importlib.util
import threading
from contextlib import suppress
from types import ModuleType

from swaycheck._record import guard
from swaycheck._record.unpatched import note_unpatched

# The library's module, and the module beside this one whose `install(module)` patches it.
_LIBRARIES = {
    "threading": "concurrency",
    "concurrent.futures.thread": "concurrency",
    "concurrent.futures.process": "concurrency",
    "multiprocessing.pool": "concurrency",
    "multiprocessing.process": "concurrency",
    "gevent": "concurrency",
    "gevent.threadpool": "concurrency",
    "queue": "queues",
    "openai": "openai",
    "anthropic": "anthropic",
    "anthropic.lib.tools._beta_runner": "anthropic",
    "litellm": "litellm",
    "langchain_core.language_models.chat_models": "langchain_models",
    "langchain_core.language_models.llms": "langchain_models",
    "langchain_core.retrievers": "langchain_tools",
    "langchain_core.tools.base": "langchain_tools",
    "langgraph.pregel._runner": "langgraph",
    "smolagents.tools": "framework_tools",
    "dspy.adapters.types.tool": "framework_tools",
    "llama_index.core.tools.function_tool": "framework_tools",
    "llama_index.core.base.base_retriever": "stores",
    "chromadb.api.models.Collection": "stores",
    "chromadb.api.models.AsyncCollection": "stores",
    "qdrant_client.qdrant_client": "stores",
    "qdrant_client.async_qdrant_client": "stores",
    "mcp.client.session": "mcp",
    "mcp.client.client": "mcp",
    "requests": "requests",
    "httpx": "httpx",
    "httpx2": "httpx",
    "aiohttp": "aiohttp",
    "urllib.request": "urllib",
    "botocore.endpoint": "botocore",
    "dspy._vendor.lm15.transports": "lm15",
}
# A private module that has moved is never imported, so it is looked for when the public one before it is.
_PRIVATE_MODULES = {
    "anthropic.lib.tools": "anthropic.lib.tools._beta_runner",
    "langgraph.pregel": "langgraph.pregel._runner",
    "dspy.lm15": "dspy._vendor.lm15.transports",
}
_first_caller = threading.Lock()


def install() -> None:
    """Watch for the libraries. Only the first call does anything, and a patch is inert outside a run."""
    if _first_caller.acquire(blocking=False):
        import wrapt  # slow to import, so not before it is needed

        for library, ours in _LIBRARIES.items():
            wrapt.register_post_import_hook(functools.partial(_patch, ours), library)
        for public, private in _PRIVATE_MODULES.items():
            wrapt.register_post_import_hook(functools.partial(_look_for, private), public)


def _patch(ours: str, library: ModuleType) -> None:
    try:
        importlib.import_module(f"{__name__}.{ours}").install(library)
    except Exception as error:  # an unknown release must still import
        if guard.strict:
            raise
        note_unpatched(library.__name__, f"{type(error).__name__}: {error}")


def _look_for(private: str, public: ModuleType) -> None:
    with suppress(ImportError, ValueError):
        if importlib.util.find_spec(private):
            return
    note_unpatched(public.__name__, f"it has no {private}")
