"""A mitigation as a study lists it, and as the file that production loads."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec

RECIPE_FORMAT = 1
Kind = Literal["both_sides", "neutral", "warning", "balanced_retrieval", "combine", "function"]


class Options(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a user chooses."""

    kind: Kind
    name: str | None = None
    text: str | None = None  # warning: the instruction; neutral: the form, with {p} and {q}
    model: str | None = None  # neutral and combine: leave the work to this OpenAI-compatible model
    base_url: str | None = None
    function: str | None = None  # function and combine: "module:name"
    opposites: dict[str, str] = {}  # balanced_retrieval: more pairs of words


class Recipe(Options, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The options, with the facts that the mitigation is to recognise."""

    format: int
    wordings: tuple[tuple[str, str], ...] = ()  # a positive wording with {p}, and its negative with {q}


def load_recipe(path: Path) -> Recipe:
    """Raises ValueError, naming the file and the cause."""
    try:
        content = msgspec.json.decode(path.read_text(encoding="utf-8-sig"))
        found = content.get("format") if isinstance(content, dict) else None
        if isinstance(found, int) and found > RECIPE_FORMAT:
            raise ValueError(f"it has format {found}, from a newer swaycheck; upgrade swaycheck")
        return msgspec.convert(content, Recipe)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise ValueError(
            f"{path} is not a usable mitigation ({error}). Give a file from a study's mitigations folder."
        ) from None


def imported(reference: str) -> Callable[..., Any]:
    """The function that "module:name" names."""
    module, _, path = reference.partition(":")
    found: Any = importlib.import_module(module)
    for name in path.split("."):
        found = getattr(found, name)
    function: Callable[..., Any] = found
    return function
