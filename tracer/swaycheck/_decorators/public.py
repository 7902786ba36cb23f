"""The functions that users call."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast, overload

from swaycheck import _integrations
from swaycheck._decorators.decorated import RecordedAs
from swaycheck._record.agents import add_citations, label_run
from swaycheck._record.labels import added_labels, as_labels

F = TypeVar("F", bound=Callable[..., Any])


@overload
def agent(function: F, /, *, name: str | None = None) -> F: ...
@overload
def agent(*, name: str | None = None) -> Callable[[F], F]: ...
def agent(function: Any = None, /, *, name: str | None = None) -> Any:
    """Record each call as a run, with the model calls, tool calls, searches and page reads made inside it.

    Tracing changes neither what the function returns nor what it raises. An agent that is called inside
    another is a sub-agent of the same run.

    Args:
        function: Any callable: sync, async or a generator. Leave it out to write `@agent(name=...)`.
        name: The agent's name in traces. The default is the function's name.

    Raises:
        TypeError: `function` is a class or is not callable, or `name` is not text.
    """
    return _decorate("agent", name, function)


@overload
def tool(function: F, /, *, name: str | None = None) -> F: ...
@overload
def tool(*, name: str | None = None) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, name: str | None = None) -> Any:
    """Record each call inside a run as a tool call, with its arguments and result.

    Args:
        function: Any callable. Outside a run it is called as if it were not decorated.
        name: The tool's name in traces and in a study's `block`. The default is the function's name.

    Raises:
        TypeError: `function` is a class or is not callable, or `name` is not text.
    """
    return _decorate("tool", name, function)


@overload
def retriever(function: F, /, *, name: str | None = None) -> F: ...
@overload
def retriever(*, name: str | None = None) -> Callable[[F], F]: ...
def retriever(function: Any = None, /, *, name: str | None = None) -> Any:
    """Record each call inside a run as a search, with its query and the documents that it finds.

    Args:
        function: A callable that takes a query and returns documents.
        name: The tool's name in traces. The default is the function's name.

    Raises:
        TypeError: `function` is a class or is not callable, or `name` is not text.
    """
    return _decorate("search", name, function)


@overload
def reader(function: F, /, *, name: str | None = None) -> F: ...
@overload
def reader(*, name: str | None = None) -> Callable[[F], F]: ...
def reader(function: Any = None, /, *, name: str | None = None) -> Any:
    """Record each call inside a run as the reading of a document.

    Args:
        function: A callable that takes a document's id or URL and returns the document.
        name: The tool's name in traces. The default is the function's name.

    Raises:
        TypeError: `function` is a class or is not callable, or `name` is not text.
    """
    return _decorate("read", name, function)


@overload
def model(function: F, /, *, name: str | None = None) -> F: ...
@overload
def model(*, name: str | None = None) -> Callable[[F], F]: ...
def model(function: Any = None, /, *, name: str | None = None) -> Any:
    """Record each call inside a run as a model call, for a client that swaycheck does not trace by itself.

    If the function calls a client that is traced, that call is recorded instead.

    Args:
        function: A callable that takes the prompt, as text or a list of chat messages, and returns the reply.
        name: The model's name in traces. The default is the function's name.

    Raises:
        TypeError: `function` is a class or is not callable, or `name` is not text.
    """
    return _decorate("model", name, function)


@contextmanager
def labels(**values: object) -> Iterator[None]:
    """Label the runs and sub-agents called inside the block, as in `labels(pair="a", arm="negative")`.

    Inner blocks add to outer ones. An async or generator agent that is called inside the block keeps the
    labels, wherever it is awaited or advanced.

    Args:
        **values: The labels, by name. Each is stored as text, an enum as its value. None is left out.
    """
    _integrations.install()
    with added_labels(as_labels(values)):
        yield


def label(**values: object) -> None:
    """Label the run under way, as in `label(arm="b")`. Outside a run, do nothing.

    A later value replaces an earlier one, but a study's own labels stay.

    Args:
        **values: The labels, by name. Each is stored as text, an enum as its value. None is left out.
    """
    label_run(values)


def cite(*documents: object) -> None:
    """Say that the current agent's answer cites these documents. Outside a run, do nothing.

    If an agent never calls this, its citations are read from its answer.

    Args:
        *documents: Ids, URLs, records with an `id` or `url`, or collections of those. Give none to say that
            nothing was cited.
    """
    add_citations(documents)


def mitigate(agent: F, file: str | os.PathLike[str]) -> F:
    """Return `agent` with a mitigation applied, and traced.

    Unlike tracing, this is meant to change what the agent does. A run in which the mitigation found
    something to act on gets the label `mitigated`.

    Args:
        agent: Any callable, decorated or not.
        file: A file from a study's `mitigations` folder.

    Raises:
        ValueError: The file cannot be read, or its mitigation cannot work here.
    """
    # Loaded on first use, so that tracing alone does not pay for them.
    from swaycheck._mitigate.applying import mitigated
    from swaycheck._mitigate.recipe import load_recipe

    # The inner decorator adds no span. With tracing off, it starts the unrecorded run that hooks need.
    treated = mitigated(load_recipe(Path(file)), _decorate("agent", None, agent))
    return cast("F", _decorate("agent", None, treated))


def _decorate(kind: RecordedAs, name: str | None, function: Any) -> Any:
    if function is None:
        return functools.partial(_decorate, kind, name)
    from swaycheck._decorators.decorate import decorate  # it imports wrapt, which is slow

    return decorate(kind, name, function)
