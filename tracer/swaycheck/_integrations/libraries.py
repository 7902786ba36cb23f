"""The libraries that are traced."""

# The library's module, and the module beside this one whose `install(module)` patches it.
LIBRARIES = {
    "threading": "concurrency",
    "concurrent.futures.thread": "concurrency",
    "concurrent.futures.process": "concurrency",
    "multiprocessing.pool": "concurrency",
    "multiprocessing.process": "concurrency",
    "openai": "openai",
    "anthropic": "anthropic",
    "anthropic.lib.tools._beta_runner": "anthropic",
    "litellm": "litellm",
    "langchain_core.language_models.chat_models": "langchain_models",
    "langchain_core.language_models.llms": "langchain_models",
    "langchain_core.retrievers": "langchain_tools",
    "langchain_core.tools.base": "langchain_tools",
    "langgraph.pregel._runner": "langgraph",
    "mcp.client.session": "mcp",
    "mcp.client.client": "mcp",
    "requests": "requests",
    "httpx": "httpx",
    "httpx2": "httpx",
    "aiohttp": "aiohttp",
    "urllib.request": "urllib",
}
