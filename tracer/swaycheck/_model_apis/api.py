"""What every model API's format provides, and the editor through which hooks change its requests."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from swaycheck._contract.hooks import Call, ModelRequest, Passage
from swaycheck._record.intercept import edit_request
from swaycheck._record.model_steps import ModelStep

Body = Mapping[str, Any]

_BEYOND_TEXT = {
    "tools",
    "tool_choice",
    "functions",
    "function_call",
    "parallel_tool_calls",
    "max_tool_calls",
    "web_search_options",
    "response_format",
    "response_mime_type",
    "format",
}
_TEXT_TYPES = ("text", "input_text", "output_text")
_decode_quickly = msgspec.json.Decoder().decode


@dataclass(frozen=True, slots=True)
class ModelApi:
    """How to read one API's JSON."""

    operation: str
    record_request: Callable[[ModelStep, Body], None]
    record_reply: Callable[[ModelStep, Body], None]
    # Takes the data of each server-sent event so far, and says whether the reply was whole.
    record_events: Callable[[ModelStep, list[str]], bool] | None = None
    # Offers the request to the hooks, and returns the body to send. It must not change the one it is given.
    edit: Callable[[Body], Body] | None = None


def decode(data: str | bytes) -> Any:
    """Return the value of a server's JSON, or None if it is not JSON."""
    try:
        return _decode_quickly(data)
    except ValueError:
        pass
    try:
        return json.loads(data)  # like the SDKs, and unlike msgspec, it takes NaN and half a surrogate pair
    except ValueError:
        return None


class APIError(Exception):
    """An error that the server sent inside a reply, named as the SDK names it."""


def end_in_error(step: ModelStep, error: object, *, incomplete: bool = False) -> None:
    """End a call whose server sent an error under a status that says all is well."""
    step.set("gen_ai.response.finish_reasons", ["error"])
    step.end(APIError(error.get("message") if isinstance(error, dict) else error), incomplete=incomplete)


class Editor:
    """Shows a request's texts to the hooks, and writes their edits into the caller's copy of it."""

    def __init__(self, model: object) -> None:
        self.request = ModelRequest(model if isinstance(model, str) else None, [])
        self._calls: dict[str, Call] = {}
        self._places: list[tuple[dict[str, Any], str, Passage]] = []
        self._objects: list[tuple[dict[str, Any], str, Passage, str]] = []  # with the text as it was offered

    def note_call(self, call_id: str, name: str, arguments: object) -> None:
        self._calls[call_id] = Call(
            "tool", name, arguments if isinstance(arguments, dict) else {"input": arguments}
        )

    def add(self, holder: dict[str, Any], key: str, role: Any, call_id: str | None = None) -> None:
        """Offer `holder[key]`, which is text or a list of content blocks."""
        content = holder.get(key)
        if isinstance(content, str):
            passage = Passage(
                role, content, self._calls.get(call_id or "") if role == "tool" else None, call_id
            )
            self.request.passages.append(passage)
            self._places.append((holder, key, passage))
        elif isinstance(content, list | tuple):
            holder[key] = [dict(block) if isinstance(block, Mapping) else block for block in content]
            for block in holder[key]:
                if isinstance(block, dict) and block.get("type") in _TEXT_TYPES:
                    self.add(block, "text", role, call_id)

    def add_object(self, holder: dict[str, Any], key: str, call_id: str | None) -> None:
        """Offer `holder[key]`, which is a tool's result as data, as JSON text."""
        if key in holder:
            text = json.dumps(holder[key], ensure_ascii=False)
            passage = Passage("tool", text, self._calls.get(call_id or ""), call_id)
            self.request.passages.append(passage)
            self._objects.append((holder, key, passage, text))

    def offer(self) -> bool:
        """Run the hooks, write their edits back, and return whether anything changed.

        Added instructions join the first system text. If there is none, they stay in `request`.
        """
        request = self.request
        if not edit_request(request):
            return False
        system = next((passage for _, _, passage in self._places if passage.role == "system"), None)
        if system and request.added_instructions:
            system.text = "\n\n".join([system.text, *request.added_instructions])
            request.added_instructions = []
        for holder, key, passage in self._places:
            holder[key] = passage.text
        for holder, key, passage, offered in self._objects:
            if passage.text != offered:
                data = decode(passage.text)
                holder[key] = data if isinstance(data, dict | list) else {"result": passage.text}
        return True

    def apply_options(self, body: Body) -> dict[str, Any]:
        """Return a copy of the body with the hooks' choice of model, and without tools if they want text."""
        copy = {**body, "model": self.request.model} if self.request.model else dict(body)
        if self.request.text_only:
            copy = {key: value for key, value in copy.items() if key not in _BEYOND_TEXT}
            for holder in ("text", "output_config"):
                if isinstance(options := copy.get(holder), Mapping):
                    copy[holder] = {key: value for key, value in options.items() if key != "format"}
        return copy
