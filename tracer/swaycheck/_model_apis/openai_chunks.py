"""Put a streamed chat reply back together."""

from typing import Any

import msgspec

from swaycheck._model_apis.api import decode


class _Delta(msgspec.Struct, gc=False):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[dict[str, Any]] | None = None
    function_call: dict[str, Any] | None = None
    annotations: list[Any] | None = None


class _Choice(msgspec.Struct, gc=False):
    index: int | None = 0
    delta: _Delta | None = None
    text: str | None = None
    finish_reason: str | None = None


class _Chunk(msgspec.Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: dict[str, Any] | None = None
    citations: Any = None
    error: Any = None


# Five times quicker than `_lenient_chunk`, and decoding is much of what tracing a stream costs.
_decode_chunk = msgspec.json.Decoder(_Chunk).decode


class _Draft:
    """One choice, as its deltas build it."""

    def __init__(self) -> None:
        self.content: list[str] = []
        self.reasoning: list[str] = []
        self.annotations: list[Any] = []
        self.calls: list[dict[str, Any]] = []
        self.latest: dict[Any, dict[str, Any]] = {}  # by index
        self.finish_reason: str | None = None
        self.refused = False

    def add_parts(self, parts: list[dict[str, Any]]) -> None:
        """Add content that comes as a list, as it does from Mistral's reasoning models."""
        for part in parts:
            thought = part.get("thinking") or ""
            self.reasoning += [thought] if isinstance(thought, str) else [p.get("text", "") for p in thought]
            self.content.append(part.get("text") or "")

    def add_rest(self, delta: _Delta) -> None:
        if delta.refusal:
            self.content.append(delta.refusal)
            self.refused = True
        if reasoning := delta.reasoning_content or delta.reasoning:
            self.reasoning.append(reasoning)
        self.annotations += delta.annotations or ()
        for piece in delta.tool_calls or ([{"function": delta.function_call}] if delta.function_call else ()):
            self._add_call(piece)

    def _add_call(self, piece: dict[str, Any]) -> None:
        # Some servers give every call the index 0, so an id outranks the index.
        call_id, index = piece.get("id"), piece.get("index")
        call = next((call for call in self.calls if call["id"] == call_id), None) if call_id else None
        latest = self.latest.get(index)
        if latest and not (call_id and latest["id"] and latest["id"] != call_id):
            call = latest
        if call is None:
            call = {"id": None, "name": "", "arguments": []}
            self.calls.append(call)
        self.latest[index] = call
        call["id"] = call["id"] or call_id
        function = piece.get("function") or piece.get("custom") or {}
        if (name := function.get("name")) and name != call["name"]:
            call["name"] += name
        text = function.get("arguments") or function.get("input") or ""
        call["arguments"].append(text if isinstance(text, str) else msgspec.json.encode(text).decode())

    def as_choice(self) -> dict[str, Any]:
        message = {
            "content": "".join(self.content),
            "reasoning_content": "".join(self.reasoning) or None,
            "annotations": self.annotations,
            "tool_calls": [
                {
                    "id": call["id"],
                    "function": {"name": call["name"], "arguments": "".join(call["arguments"])},
                }
                for call in self.calls
            ],
        }
        return {"message": message, "finish_reason": "refusal" if self.refused else self.finish_reason}


def assemble(events: list[Any]) -> tuple[dict[str, Any], bool]:
    """Return the reply that these chunks (JSON text, or dicts) add up to, and whether it is whole."""
    drafts: dict[int, _Draft] = {}
    reply: dict[str, Any] = {}
    for chunk in _chunks(events):
        for choice in chunk.choices or ():
            draft = drafts.get(choice.index or 0) or drafts.setdefault(choice.index or 0, _Draft())
            delta = choice.delta
            if delta is not None:
                content = delta.content
                if isinstance(content, str):
                    draft.content.append(content)
                elif content:
                    draft.add_parts(content)
                if not content or delta.tool_calls or delta.annotations or delta.reasoning_content:
                    draft.add_rest(delta)
            elif choice.text:
                draft.content.append(choice.text)
            if choice.finish_reason:
                draft.finish_reason = choice.finish_reason
        if chunk.usage or chunk.citations or chunk.error:
            reply |= {
                name: value for name in ("usage", "citations", "error") if (value := getattr(chunk, name))
            }
    # Azure's first chunk has an empty id and model.
    for event in events[:2]:
        if isinstance(first := decode(event) if isinstance(event, str) else event, dict):
            reply |= {key: first[key] for key in ("id", "model", "system_fingerprint") if first.get(key)}
    reply["choices"] = [drafts[index].as_choice() for index in sorted(drafts)]
    finished = bool(drafts) and all(draft.finish_reason for draft in drafts.values())
    return reply, finished or events[-1:] == ["[DONE]"]


def _chunks(events: list[Any]) -> list[_Chunk]:
    texts = events[:-1] if events[-1:] == ["[DONE]"] else events
    try:
        return list(map(_decode_chunk, texts))
    except (ValueError, TypeError):
        return list(map(_lenient_chunk, texts))


def _lenient_chunk(event: object) -> _Chunk:
    try:
        return msgspec.convert(decode(event) if isinstance(event, str) else event, _Chunk, strict=False)
    except ValueError:
        return _Chunk()
