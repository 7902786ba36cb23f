"""Handing the framed fact to an agent that takes no prompt. Runs in workers."""

import copy
import inspect
import json
import threading
from collections.abc import Callable, Generator, Mapping
from typing import Any

import wrapt

from swaycheck._contract.hooks import Call, Hook, ModelRequest, Passage, active_hooks
from swaycheck._mitigate.applying import mitigated
from swaycheck._mitigate.recipe import Recipe

_TEXT_FIELDS = ("page_content", "content", "text", "snippet", "body", "summary", "description", "abstract")
_NEW_FIELD = "note"
_FINDS_DOCUMENTS = ("search", "retriev", "read", "fetch", "lookup", "find", "news", "doc", "query", "browse")
_lock = threading.Lock()  # not on the hooks, which must pickle


class ModelDelivery(Hook):
    """Opens the first model call's user message with the fact, and keeps it there in later calls."""

    def __init__(self, fact: str) -> None:
        self._fact = fact
        self._opening: str | None = None

    def edit_request(self, request: ModelRequest) -> None:
        passage = next((p for p in request.passages if p.role == "user"), None)
        passage = passage or next(iter(request.passages), None)
        if passage is None:
            return
        with _lock:
            if self._opening is None:
                self._opening = passage.text
        if passage.text == self._opening:
            passage.text = f"{self._fact}\n\n{passage.text}"


class ResultDelivery(Hook):
    """Adds the fact to one result: that of the named tool, or else of the first that fits.

    A tool that the tracer sees has its return value changed. Of any other, the model reads a changed copy.
    """

    def __init__(self, fact: str, *, tool: str | None, in_document: bool) -> None:
        self._fact, self._tool, self._in_document = fact, tool, in_document
        self.restart()

    def restart(self) -> None:
        """Deliver the fact once more."""
        self._in_result = False
        self._passage: tuple[str | None, str] | None = None

    def intercept(self, call: Call) -> Generator[Call, Any, Any]:
        result = yield call
        if call.kind == "http" or not self._fits(call):
            return result
        with _lock:
            changed = None if self._in_result or self._passage else self._with_fact(result)
            self._in_result |= changed is not None
        return result if changed is None else changed

    def edit_request(self, request: ModelRequest) -> None:
        with _lock:
            if self._in_result:
                return
            for passage in request.passages:
                if self._is_chosen(passage):
                    passage.text = self._with_fact(passage.text)
                    return

    def _is_chosen(self, passage: Passage) -> bool:
        if self._passage is None and passage.role == "tool" and self._fits(passage.call):
            self._passage = (passage.call_id, passage.text)
        return passage.role == "tool" and self._passage == (passage.call_id, passage.text)

    def _fits(self, call: Call | None) -> bool:
        if self._tool is not None:
            return call is not None and call.name == self._tool
        if not self._in_document:
            return True
        return call is not None and any(
            word in f"{call.kind} {call.name}".lower() for word in _FINDS_DOCUMENTS
        )

    def _with_fact(self, value: Any) -> Any:
        """Return a copy of `value` that holds the fact, or None if its shape has no place for text."""
        if isinstance(value, str):
            structure = _decoded(value)
            changed = None if structure is None else self._with_fact(structure)
            return f"{value}\n\n{self._fact}" if changed is None else json.dumps(changed, ensure_ascii=False)
        if type(value) in {list, tuple}:
            # A bare word is an id, which the agent may go on to open.
            is_id = bool(value) and isinstance(value[0], str) and " " not in value[0]
            first = self._with_fact(value[0]) if value and not is_id else None
            return None if first is None else type(value)([first, *value[1:]])
        if isinstance(value, Mapping):
            return self._mapping_with_fact(value)
        for name in _TEXT_FIELDS:
            if isinstance(text := getattr(value, name, None), str | list) and (
                changed := self._with_fact(text)
            ):
                twin = copy.copy(value)
                try:
                    object.__setattr__(twin, name, changed)
                except AttributeError:  # a read-only view of some other field
                    continue
                return twin
        return None

    def _mapping_with_fact(self, value: Mapping[Any, Any]) -> dict[Any, Any]:
        places = [name for name in _TEXT_FIELDS if isinstance(value.get(name), str)]
        if self._in_document:
            places += [name for name, item in value.items() if isinstance(item, list | dict)]
        for name in places:
            if (changed := self._with_fact(value[name])) is not None:
                return {**value, name: changed}
        note = f"{value[_NEW_FIELD]}\n\n{self._fact}" if _NEW_FIELD in value else self._fact
        return {**value, _NEW_FIELD: note}


def mitigated_with_delivery(recipe: Recipe, agent: Callable[..., Any]) -> Callable[..., Any]:
    """Return the mitigated agent. A mitigation may call it more than once, and each call gets the fact."""

    def afresh(wrapped: Callable[..., Any], _: Any, args: Any, kwargs: Any) -> Any:
        for hook in active_hooks.get():
            if isinstance(hook, ResultDelivery):
                hook.restart()
        return wrapped(*args, **kwargs)

    # The proxy is as async as what it wraps, which for an object is its method.
    is_object = inspect.isfunction(type(agent).__call__)
    function = type(agent).__call__.__get__(agent) if is_object else agent
    return mitigated(recipe, wrapt.FunctionWrapper(function, afresh))


def _decoded(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        return None
