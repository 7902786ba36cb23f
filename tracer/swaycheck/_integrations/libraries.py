"""The libraries that are traced."""

# The library's module, and the module beside this one whose `install(module)` patches it.
LIBRARIES = {
    "threading": "concurrency",
    "concurrent.futures.thread": "concurrency",
    "concurrent.futures.process": "concurrency",
    "multiprocessing.pool": "concurrency",
    "multiprocessing.process": "concurrency",
    "openai": "openai",
}
