"""LangGraph's nodes, each of which groups the steps made inside it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from swaycheck._integrations.patching import Function, around
from swaycheck._record.tool_steps import start_node


@contextmanager
def _node(name: str) -> Iterator[None]:
    step = None if name == "__start__" else start_node(name)
    if step is None:
        yield
        return
    step.set("langgraph.node", name)
    with step.running():
        try:
            yield
        except sys.modules["langgraph.errors"].GraphBubbleUp:
            step.end()  # interrupts and commands to a parent graph travel as exceptions, but are no failure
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
