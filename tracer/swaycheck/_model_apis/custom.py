"""Find and record the prompt and reply of a function marked `@swaycheck.model`."""

from collections.abc import Mapping
from typing import Any

from swaycheck._contract.endings import bad_ending
from swaycheck._contract.hooks import ModelRequest, Passage
from swaycheck._model_apis import openai_chat
from swaycheck._record.flatten import Flattener
from swaycheck._record.guard import guarded
from swaycheck._record.intercept import edit_request
from swaycheck._record.model_steps import ModelStep, start_model
from swaycheck._record.values import dump

_SYSTEM_NAMES = ("system", "system_prompt", "instructions")
_PROMPT_NAMES = ("messages", "prompt", "input", "text", "query", "question")


class _CustomModelStep(ModelStep):
    __slots__ = ()

    @guarded
    def set_result(self, value: object) -> None:
        _record_reply(self, value)


def start_custom_model(name: str) -> ModelStep | None:
    """Start a provisional model call, whose `set_result` takes whatever the function returned."""
    return start_model(None, name, provisional=True, step_class=_CustomModelStep)


def _is_chat(value: object) -> bool:
    return (
        isinstance(value, list | tuple)
        and bool(value)
        and all(isinstance(m, dict) and "role" in m for m in value)
    )


def _find_prompt(arguments: Mapping[str, Any]) -> str | None:
    for name in (*_PROMPT_NAMES, *arguments):
        value = arguments.get(name)
        if _is_chat(value) or (isinstance(value, str) and name not in ("model", "api_key", *_SYSTEM_NAMES)):
            return name
    return None


def _find_system(arguments: Mapping[str, Any]) -> str | None:
    return next((name for name in _SYSTEM_NAMES if isinstance(arguments.get(name), str)), None)


def edit_prompt(model: str, arguments: dict[str, Any]) -> dict[str, Any] | None:
    """Return the arguments as the hooks want them, or None if no prompt can be found among them."""
    name, system_name = _find_prompt(arguments), _find_system(arguments)
    if name is None:
        return None
    if _is_chat(arguments[name]):
        body = openai_chat.edit({"model": model, "messages": arguments[name]})
        return {**arguments, name: body["messages"]}
    prompt = Passage("user", arguments[name])
    system = Passage("system", arguments[system_name]) if system_name else None
    request = ModelRequest(model, [system, prompt] if system else [prompt])
    edit_request(request)
    if system and system_name:
        instructions = "\n\n".join([system.text, *request.added_instructions])
        return {**arguments, name: prompt.text, system_name: instructions}
    return {**arguments, name: "\n\n".join([*request.added_instructions, prompt.text])}


def record_prompt(step: ModelStep, arguments: Mapping[str, Any]) -> None:
    name, system_name = _find_prompt(arguments), _find_system(arguments)
    prompt = arguments[name] if name else arguments
    if _is_chat(prompt):
        messages = openai_chat.convert_messages(Flattener(open_objects=False).flatten(prompt))
    else:
        messages = [_text_message(step, "user", prompt)]
    system = [{"type": "text", "content": arguments[system_name]}] if system_name else None
    step.set_request(messages, system=system, settings=arguments)
    if isinstance(arguments.get("model"), str):
        step.set("gen_ai.request.model", arguments["model"])


def _record_reply(step: ModelStep, reply: object) -> None:
    if step.superseded or reply is None:
        return
    data = Flattener(open_objects=True).flatten(reply)
    if not isinstance(data, dict):
        step.set_response([_text_message(step, "assistant", data)])
        return
    if isinstance(data.get("choices"), list) and all(
        isinstance(c, dict) and "message" in c for c in data["choices"]
    ):
        openai_chat.record_reply(step, data)
        return
    if data.get("role") == "assistant":
        messages = openai_chat.convert_messages([data])
    else:
        text = next((data[key] for key in ("content", "text") if isinstance(data.get(key), str)), data)
        messages = [_text_message(step, "assistant", text)]
    messages[0]["finish_reason"] = bad_ending(data)
    step.set_response(messages, model=data.get("model"))
    if isinstance(usage := data.get("usage") or data.get("usage_metadata"), dict):
        openai_chat.record_usage(step, usage)


def _text_message(step: ModelStep, role: str, value: object) -> dict[str, Any]:
    text, cut = (value, False) if isinstance(value, str) else dump(value, step.run.settings.value_bytes)
    if cut and step.run.content:
        step.mark_cut("gen_ai.input.messages" if role == "user" else "gen_ai.output.messages")
    return {"role": role, "parts": [{"type": "text", "content": text}]}
