"""Start model, tool and retrieval steps, so that each real call counts once.

Each `start_` function returns None where there is nothing to record: outside a run, or when an outer layer
is already recording the same call. The caller then makes the call untouched.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from time import time_ns
from typing import Any, Literal, NamedTuple

import msgspec

from swaycheck import _names
from swaycheck._guard import guarded, report_fault
from swaycheck._steps import Step, clean_name, current_step
from swaycheck._values import clean_text

Role = Literal["search", "read"]
Message = dict[str, Any]  # as the GenAI conventions have it: {"role": ..., "parts": [...]}

_MAX_ASKED = 512
_DETAIL_CHARACTERS = 48
_SUBJECT_NAMES = ("query", "q", "url", "doc_id", "document_id", "id")
_SETTINGS = {
    name: f"gen_ai.request.{recorded}"
    for name, recorded in {
        "temperature": "temperature",
        "top_p": "top_p",
        "top_k": "top_k",
        "seed": "seed",
        "stream": "stream",
        "n": "choice.count",
        "frequency_penalty": "frequency_penalty",
        "presence_penalty": "presence_penalty",
        "max_tokens": "max_tokens",
        "max_completion_tokens": "max_tokens",
        "max_output_tokens": "max_tokens",
    }.items()
}


class _Asked(NamedTuple):
    """A tool call in a model's reply."""

    id: str
    name: str
    arguments: Any
    parent: Step
    time_ns: int


class ModelStep(Step):
    """A model call. A provisional one gives way to any model call recorded inside it."""

    __slots__ = ("offered", "provisional", "superseded")
    offered: bool  # set it once the hooks have seen the request, so that no inner layer offers it again
    provisional: bool
    superseded: bool

    @guarded
    def set_request(
        self,
        messages: Sequence[Message],
        *,
        system: Sequence[Mapping[str, Any]] | None = None,
        tools: Sequence[Any] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """`system` is a list of parts. Sampling settings are picked from `settings` by their usual names."""
        if self.run.asked:
            _infer_tool_steps(self, messages)
        self.set_data("gen_ai.input.messages", messages)
        self.set_data("gen_ai.system_instructions", system)
        self.set_data("gen_ai.tool.definitions", tools)
        for name, value in (settings or {}).items():
            if name in _SETTINGS:
                self.set(_SETTINGS[name], value)

    @guarded
    def set_response(
        self, messages: Sequence[Message], *, model: object = None, response_id: object = None
    ) -> None:
        """Each message may carry a `finish_reason`."""
        self.set_data("gen_ai.output.messages", messages)
        self.set("gen_ai.response.model", model or None)
        self.set("gen_ai.response.id", response_id or None)
        reasons = [message["finish_reason"] for message in messages if message.get("finish_reason")]
        self.set("gen_ai.response.finish_reasons", reasons)
        if self.superseded or self.parent is None:
            return
        asked = self.run.asked
        for message in messages:
            for part in message["parts"]:
                if part["type"] == "tool_call" and part.get("name"):
                    call = (part.get("id") or "", part["name"], part.get("arguments"))
                    asked.append(_Asked(*call, self.parent, time_ns()))
        del asked[:-_MAX_ASKED]

    def set_usage(
        self,
        input_tokens: object = None,
        output_tokens: object = None,
        *,
        cache_read: object = None,
        cache_write: object = None,
        reasoning: object = None,
    ) -> None:
        """Cached and reasoning tokens are parts of the two totals. What is not a count stays unknown."""
        for key, count in (
            ("gen_ai.usage.input_tokens", input_tokens),
            ("gen_ai.usage.output_tokens", output_tokens),
            ("gen_ai.usage.cache_read.input_tokens", cache_read),
            ("gen_ai.usage.cache_creation.input_tokens", cache_write),
            ("gen_ai.usage.reasoning.output_tokens", reasoning),
        ):
            if type(count) is int and 0 <= count < 2**63:
                self.attributes[key] = count

    @guarded
    def set_result(self, value: object) -> None:
        """Record the reply of a client that we do not know."""
        from swaycheck._unknown_model import record_reply

        record_reply(self, value)

    def finish(self) -> bool:
        if self.provisional and not self.superseded:
            self.begin()
        return not self.superseded


def inside_model() -> bool:
    """Whether a model call is being made here, so that the HTTP under it is no search or page read."""
    step = current_step()
    return step is not None and step.kind == "model"


@guarded
def start_model(
    provider: str | None,
    model: object,
    *,
    operation: str = "chat",
    provisional: bool = False,
    parent: Step | None = None,
) -> ModelStep | None:
    """Start a model call. A layer that may be calling an SDK that we trace starts a provisional one."""
    parent = parent or current_step()
    outer = None
    if isinstance(parent, ModelStep):
        if not parent.provisional and not parent.ended:
            return None
        outer, parent = parent, parent.parent
    if parent is None:
        return None
    step = ModelStep(
        parent.run, parent, "model", operation, clean_name(model) if isinstance(model, str) else ""
    )
    step.provisional, step.superseded = provisional, False
    step.offered = outer is not None and outer.offered
    # Embeddings made on the way (a semantic cache, say) are not the outer layer's call.
    if outer is not None and (operation == "embeddings") == (outer.operation == "embeddings"):
        outer.superseded = True
    if provider:
        step.attributes["gen_ai.provider.name"] = clean_name(provider)
    if step.name:
        step.attributes["gen_ai.request.model"] = step.name
    if not provisional:
        step.begin()
    return step


def start_tool(
    name: str,
    arguments: object,
    *,
    role: Role | None = None,
    call_id: str | None = None,
    parent: Step | None = None,
) -> Step | None:
    """Start a tool call. Give it its result with `set_result`."""
    parent = parent or current_step()
    if parent is None:
        return None
    try:
        step = _tool_step(parent, name, arguments, role)
        if parent.run.asked and (call_id or parent.kind != "tool"):
            call_id = _claim(parent.run.asked, name, arguments, call_id)
        if call_id:
            step.set("gen_ai.tool.call.id", call_id)
        step.begin()
    except Exception as error:
        report_fault("start_tool", error)
        return None
    return step


@guarded
def start_retrieval(name: str, query: object, *, parent: Step | None = None) -> Step | None:
    """Start a search. Give it its documents with `set_content("gen_ai.retrieval.documents", ...)`."""
    parent = _outside_provisional(parent or current_step())
    if parent is None:
        return None
    step = Step(parent.run, parent, "retrieval", "retrieval", clean_name(name))
    step.attributes["gen_ai.data_source.id"] = step.name
    if query is not None:
        step.set_content("gen_ai.retrieval.query.text", query)
        step.detail = _detail(step, query)
    step.begin()
    return step


@guarded
def start_node(name: str, *, parent: Step | None = None) -> Step | None:
    """Start a named stage of a framework's graph, which only groups the steps inside it."""
    parent = _outside_provisional(parent or current_step())
    if parent is None:
        return None
    step = Step(parent.run, parent, "node", "invoke_workflow", clean_name(name))
    step.attributes["gen_ai.workflow.name"] = step.name
    step.begin()
    return step


def _outside_provisional(step: Step | None) -> Step | None:
    """A provisional step may never be written, so it can be nobody's parent."""
    return step.parent if step is not None and not step.span_id else step


def _tool_step(parent: Step, name: str, arguments: object, role: Role | None) -> Step:
    step = Step(parent.run, _outside_provisional(parent), "tool", "execute_tool", clean_name(name))
    step.attributes["gen_ai.tool.name"] = step.name
    if role:
        step.attributes[_names.ROLE] = role
    if arguments is not None:
        step.set_content("gen_ai.tool.call.arguments", arguments)
    if step.run.settings.detailed_names:
        step.detail = _detail(step, step.attributes.get("gen_ai.tool.call.arguments"))
    return step


def _detail(step: Step, arguments: object) -> str:
    """A short query or document label, for the span's name."""
    if not (step.run.settings.detailed_names and step.run.content):
        return ""
    subject = parsed(arguments)
    if isinstance(subject, dict):
        values = [*(subject.get(name) for name in _SUBJECT_NAMES), *subject.values()]
        subject = next((value for value in values if isinstance(value, str | int) and value != ""), "")
    if not isinstance(subject, str | int):
        return ""
    text = (
        " ".join(clean_text(str(subject), 1024)[0].split()).removeprefix("https://").removeprefix("http://")
    )
    return text if len(text) <= _DETAIL_CHARACTERS else text[: _DETAIL_CHARACTERS - 1] + "…"


def parsed(arguments: object) -> Any:
    """A tool call's arguments as data, or as they came if they are not JSON."""
    if not (isinstance(arguments, str) and arguments.lstrip().startswith(("{", "["))):
        return arguments
    try:
        return msgspec.json.decode(arguments)
    except (ValueError, RecursionError):
        return arguments


def _claim(asked: list[_Asked], name: str, arguments: object, call_id: str | None) -> str | None:
    """Find the model's request that a tool step answers, so that no second span is inferred for it."""

    def likeness(call: _Asked) -> int:
        if call_id:
            return int(call.id == call_id)
        return 2 * (call.name == name) + _same_values(call.arguments, arguments)

    while (best := max(asked[:], key=likeness, default=None)) and likeness(best):
        with suppress(ValueError):  # a parallel tool took it first
            asked.remove(best)
            return best.id
    return call_id


def _same_values(requested: object, given: object) -> bool:
    """Whether a function got what the model asked for, perhaps under other names."""
    if not (isinstance(requested, dict) and isinstance(given, dict) and requested):
        return False
    plain = [value for value in given.values() if isinstance(value, str | int | float | list | dict | None)]
    return all(value in plain for value in requested.values())


def _infer_tool_steps(model: ModelStep, messages: Sequence[Message]) -> None:
    """Give a span to each undecorated tool whose result is now going back to the model."""
    results: dict[object, object] = {}
    for message in reversed(messages):
        # Only the newest results count, since some servers reuse call ids from turn to turn.
        if message["role"] == "assistant" and results:
            break
        for part in message["parts"]:
            if part["type"] == "tool_call_response":
                results[part.get("id")] = part.get("response")
    asked = model.run.asked
    for call in asked[:]:
        if call.id in results:
            with suppress(ValueError):  # a parallel model call took it first
                asked.remove(call)
                step = _tool_step(call.parent, call.name, call.arguments, None)
                step.start_ns = call.time_ns
                step.attributes[_names.INFERRED] = True
                step.set("gen_ai.tool.call.id", call.id)
                step.begin()
                step.set_result(results.pop(call.id))
                step.end(end_ns=model.start_ns)
