"""The `{slots}` of a prompt or of an agent's arguments. Other braces, such as those of JSON, are text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_NAME = r"[^\W\d](?:[\w .-]{0,60}\w)?"
_SLOT = re.compile(rf"\{{({_NAME})\}}")
_SLOT_OR_ESCAPE = re.compile(rf"\{{({_NAME})\}}|\{{(\{{{_NAME}\}})\}}")


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each plain value within tables and lists, after its dotted name."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}.{key}".removeprefix("."))
    else:
        yield path, value


def slots_in(value: Any) -> list[str]:
    """Return the names of the slots in a text, or in the texts of tables and lists."""
    texts = (leaf for _, leaf in leaves(value) if isinstance(leaf, str))
    return list(dict.fromkeys(name for text in texts for name, _ in _SLOT_OR_ESCAPE.findall(text) if name))


def filled(value: Any, texts: Mapping[str, str], *, escapes: bool = True) -> Any:
    """Return a copy with these slots filled in. With `escapes`, `{{name}}` becomes `{name}`."""
    if isinstance(value, dict):
        return {key: filled(item, texts, escapes=escapes) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, texts, escapes=escapes) for item in value]
    if not isinstance(value, str):
        return value
    pattern = _SLOT_OR_ESCAPE if escapes else _SLOT
    return pattern.sub(lambda found: texts.get(found[1], found[0]) if found[1] else found[2], value)
