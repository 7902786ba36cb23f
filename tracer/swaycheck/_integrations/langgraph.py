"""LangGraph's nodes, each of which groups the steps made inside it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from swaycheck._integrations.patching import Function, around
from swaycheck._record import start_node


@contextmanager
def _node(name: str) -> Iterator[None]:
    step = None if name == "__start__" else start_node(name)
    if step is None:
        yield
        return
    step.set("langgraph.node", name)
    try:
        with step.active():
            yield
    except BaseException as error:
        # Interrupts and commands to a parent graph travel as exceptions, but are no failure.
        step.end(None if isinstance(error, sys.modules["langgraph.errors"].GraphBubbleUp) else error)
        raise
    step.end()


def _run(original: Function, task: Any, *args: Any, **kwargs: Any) -> Any:
    with _node(task.name):
        return original(task, *args, **kwargs)


async def _run_async(original: Function, task: Any, *args: Any, **kwargs: Any) -> Any:
    with _node(task.name):
        return await original(task, *args, **kwargs)


def install(runner: ModuleType) -> None:
    around(runner, "run_with_retry", _run)
    around(runner, "arun_with_retry", _run_async)
