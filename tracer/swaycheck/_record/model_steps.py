"""Start model calls, so that each real call counts once however many layers see it."""

import weakref
from collections.abc import Mapping, Sequence
from time import monotonic_ns
from typing import Any

from swaycheck._contract.hooks import active_hooks
from swaycheck._contract.model_errors import note_model_error
from swaycheck._contract.repeats import INSTRUCTIONS, MESSAGES, STORED_AS, TOOLS
from swaycheck._record.guard import guarded
from swaycheck._record.inputs import Convert, History, Input
from swaycheck._record.otlp import FinishedSpan
from swaycheck._record.steps import AskedCall, LiveRun, LiveStep, clean_name, current_step
from swaycheck._record.tool_steps import infer_tool_steps

Message = dict[str, Any]  # as the GenAI conventions have it: {"role": ..., "parts": [...]}

_MAX_ASKED = 512
# The conventions' name for each setting, and for each reason that providers give for stopping.
_SETTINGS = {
    name: f"gen_ai.request.{recorded}"
    for recorded, names in {
        "temperature": ["temperature"],
        "top_p": ["top_p", "topP"],
        "top_k": ["top_k", "topK"],
        "seed": ["seed"],
        "stream": ["stream"],
        "choice.count": ["n"],
        "frequency_penalty": ["frequency_penalty"],
        "presence_penalty": ["presence_penalty"],
        "stop_sequences": ["stop", "stop_sequences", "stopSequences"],
        "max_tokens": [
            *("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"),
            *("maxTokens", "maxTokenCount", "max_gen_len", "max_new_tokens", "num_predict"),
        ],
    }.items()
    for name in names
}
_DOUBLES = {"temperature", "top_p", "topP", "frequency_penalty", "presence_penalty"}
_FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "function_call": "tool_call",
    "tool_calls": "tool_call",
    "tool_use": "tool_call",
    "max_output_tokens": "length",
    "max_tokens": "length",
    "refusal": "content_filter",
}
# The tool calls to which the server gave no id. Some clients make one up when they send the call back.
_calls_without_ids = weakref.WeakKeyDictionary[LiveRun, list[tuple[str, str, Any]]]()


class ModelStep(LiveStep):
    """A model call. A provisional one is dropped if another model call is recorded inside it."""

    __slots__ = ("inputs", "offered", "provisional", "superseded")
    inputs: dict[str, tuple[History, Input]]  # by attribute
    offered: bool  # set it once the hooks have seen the request, so that no inner layer offers it again
    provisional: bool
    superseded: bool

    @guarded
    def set_request(
        self,
        messages: Sequence[Any],
        *,
        convert: Convert | None = None,
        system: Sequence[Mapping[str, Any]] | None = None,
        tools: Sequence[Any] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Record the messages, the `system` parts, the tools, and the sampling options in `settings`.

        `convert` makes a `Message` of each of `messages`, and is spared those that an earlier call had.
        """
        if _calls_without_ids and (calls := _calls_without_ids.get(self.run)):
            messages, convert = list(map(convert, messages)) if convert else messages, None
            _undo_made_up_ids(messages, calls)
        if self.run.asked:
            infer_tool_steps(self, map(convert, reversed(messages)) if convert else reversed(messages))
        if self.run.content:
            if messages:
                self._set_input(MESSAGES, messages, convert)
            if system:
                self._set_input(INSTRUCTIONS, system, None)
            if tools:
                self._set_input(TOOLS, tools, None)
        for name, value in (settings or {}).items():
            if name in _SETTINGS:
                self.set(_SETTINGS[name], _as_convention(name, value))

    def _set_input(self, key: str, items: Sequence[Any], convert: Convert | None) -> None:
        run = self.run
        if (history := run.histories.get((key, convert))) is None:
            history = History(convert, run.settings.value_bytes, keeps_items=run.settings.sends_content)
            run.histories[key, convert] = history
        if convert and history.met_objects:
            self._set_input(key, list(map(convert, items)), None)
            return
        if type(items) is not list:
            items = list(items) if isinstance(items, list | tuple) else [items]
        found = history.describe(items)
        self.inputs[key] = history, found
        if found.cut:
            self.mark_cut(key)

    @guarded
    def set_response(
        self, messages: Sequence[Message], *, model: object = None, response_id: object = None
    ) -> None:
        """Record the reply and note its tool calls. A message may carry the provider's `finish_reason`."""
        reasons = []
        for message in messages:
            if reason := message.pop("finish_reason", None):
                message["finish_reason"] = _FINISH_REASONS.get(reason, reason)
                reasons.append(message["finish_reason"])
        self.set_data("gen_ai.output.messages", messages)
        self.set("gen_ai.response.model", model or None)
        self.set("gen_ai.response.id", response_id or None)
        self.set("gen_ai.response.finish_reasons", reasons)
        if self.superseded or self.parent is None:
            return
        asked = self.run.asked
        for message in messages:
            for part in message["parts"]:
                if part["type"] == "tool_call" and part.get("name"):
                    call = (part.get("id") or "", part["name"], part.get("arguments"))
                    asked.append(AskedCall(*call, self.parent, self.run.clock_ns + monotonic_ns()))
                    if call[0] in ("", part["name"]):
                        _calls_without_ids.setdefault(self.run, []).append((*call[:2], call[2] or {}))
        del asked[:-_MAX_ASKED]
        for hook in active_hooks.get():
            parts = (part for message in messages for part in message["parts"])
            written = [said for part in parts if (said := part.get("content") or part.get("arguments"))]
            hook.see_reply(self.within(), written)

    def set_usage(
        self,
        input_tokens: object = None,
        output_tokens: object = None,
        *,
        cache_read: object = None,
        cache_write: object = None,
        reasoning: object = None,
    ) -> None:
        """Record each value that is a token count. The totals include cached and reasoning tokens."""
        for key, count in (
            ("gen_ai.usage.input_tokens", input_tokens),
            ("gen_ai.usage.output_tokens", output_tokens),
            ("gen_ai.usage.cache_read.input_tokens", cache_read),
            ("gen_ai.usage.cache_write.input_tokens", cache_write),
            ("gen_ai.usage.reasoning.output_tokens", reasoning),
        ):
            if type(count) is int and 0 <= count < 2**63:
                self.attributes[key] = count

    def finish(self) -> bool:
        if self.superseded:
            return False
        if self.provisional:
            self.begin()
        for key, (history, found) in self.inputs.items():
            self.attributes[STORED_AS[key] if found.repeats else key] = found.text
            history.add(found, self.span_id)
        return True

    def restore_inputs(self, record: FinishedSpan) -> int:
        settings, added = self.run.settings, 0
        for key, (_, found) in self.inputs.items():
            record.attributes.pop(STORED_AS[key], None)
            if settings.sends_content:
                record.attributes[key], cut = found.whole(settings.value_bytes)
                added += len(record.attributes[key]) - len(found.text)
                if cut:
                    self.mark_cut(key)
        return added

    def _describe(self, error: BaseException) -> tuple[str, str] | None:
        note_model_error(error)
        return super()._describe(error)


def _undo_made_up_ids(messages: Sequence[Message], calls: list[tuple[str, str, Any]]) -> None:
    """Give these calls, and their results, the id under which the reply that asked for them was recorded."""
    recorded: dict[object, str] = {}
    for message in messages:
        for part in message["parts"]:
            given = part.get("id")
            if part["type"] == "tool_call" and given and given != part.get("name"):
                sent = [part.get("name"), part.get("arguments") or {}]
                recorded[given] = next((known for known, *call in calls if call == sent), given)
            if given in recorded:
                part["id"] = recorded[given]


def _as_convention(setting: str, value: object) -> object:
    if type(value) is int and setting in _DOUBLES:
        return float(value)
    return [value] if setting == "stop" and isinstance(value, str) else value


def inside_model() -> bool:
    """Return whether a model call is under way, so that its HTTP is not taken for a search or a read."""
    step = current_step()
    return step is not None and step.kind == "model"


@guarded
def start_model(
    provider: str | None,
    model: object,
    *,
    operation: str = "chat",
    provisional: bool = False,
    step_class: type[ModelStep] = ModelStep,
) -> ModelStep | None:
    """Start a model call. A layer that may be calling an SDK that we trace starts a provisional one.

    None means that there is nothing to record: no run is under way, or an outer layer has this call.
    """
    parent = current_step()
    outer = None
    if isinstance(parent, ModelStep):
        if not parent.provisional and not parent.ended:
            return None
        outer, parent = parent, parent.parent
    if parent is None:
        return None
    step = step_class(
        parent.run, parent, "model", operation, clean_name(model) if isinstance(model, str) else ""
    )
    step.provisional, step.superseded, step.inputs = provisional, False, {}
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
