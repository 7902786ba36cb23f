"""A mitigation as a study lists it and as production loads it, and the function or model that it names."""

import importlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from swaycheck._contract.hooks import active_hooks

RECIPE_FORMAT = 1
Kind = Literal["both_sides", "neutral", "warning", "balanced_retrieval", "combine", "function"]
_OPTIONS_BY_KIND = {
    "both_sides": (),
    "neutral": ("text", "model", "base_url", "api_key_env"),
    "warning": ("text",),
    "balanced_retrieval": ("opposites",),
    "combine": ("function", "model", "base_url", "api_key_env"),
    "function": ("function",),
}
_PLACEHOLDER = re.compile(r"\{[pq]\}")


class Options(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a user chooses."""

    kind: Kind
    name: str | None = None
    text: str | None = None  # warning: the instruction; neutral: the form, with {p} and {q}
    model: str | None = None  # neutral and combine: leave the work to this OpenAI-compatible model
    base_url: str | None = None
    api_key_env: str | None = None  # the variable that holds the key for `base_url`
    function: str | None = None  # function and combine: "module:name"
    opposites: dict[str, str] = {}  # balanced_retrieval: more pairs of words


class Recipe(Options, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The options, with the facts that the mitigation is to recognise."""

    format: Annotated[int, msgspec.Meta(ge=1)]
    wordings: tuple[tuple[str, str], ...] = ()  # a positive wording with {p}, and its negative with {q}


def problem_with(recipe: Recipe) -> str | None:
    """Return why the recipe cannot work and what to do about it, or None if it can."""
    given = msgspec.to_builtins(recipe).keys() - {"kind", "name", "format", "wordings"}
    if unused := sorted(given - set(_OPTIONS_BY_KIND[recipe.kind])):
        return f"{recipe.kind} takes no `{unused[0]}`. Remove it."
    needs_function = recipe.kind == "function" or recipe.function
    if needs_function and not re.fullmatch(r"[\w.]+:[\w.]+", recipe.function or ""):
        return f'name it, as in {{kind = "{recipe.kind}", function = "my_agent:calmer"}}.'
    if recipe.kind == "neutral" and recipe.text and not _PLACEHOLDER.search(recipe.text):
        return "`text` must keep the fact. Put {p} or {q} where the number goes."
    if recipe.kind in {"both_sides", "neutral", "combine"} and not recipe.wordings and not recipe.model:
        return "it needs wordings whose shares add up to 100, such as 77% and 23%."
    for pair in recipe.wordings:
        if [_PLACEHOLDER.findall(text) for text in pair] != [["{p}"], ["{q}"]]:
            return f"of the wordings {list(pair)}, the first must hold {{p}} once, and the second {{q}} once."
    return None


def load_recipe(path: Path) -> Recipe:
    """Read a mitigation's file, or raise a ValueError that names the file and the cause."""
    try:
        content = msgspec.json.decode(path.read_text(encoding="utf-8-sig"))
        found = content.get("format") if isinstance(content, dict) else None
        is_newer = isinstance(found, int) and found > RECIPE_FORMAT
        recipe = None if is_newer else msgspec.convert(content, Recipe)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise ValueError(
            f"{path} is not a usable mitigation ({error}). Give a file from a study's mitigations folder."
        ) from None
    if recipe is None:
        raise ValueError(f"{path} has format {found}, from a newer swaycheck. Upgrade swaycheck.")
    if problem := problem_with(recipe):
        raise ValueError(f"{path}: {problem}")
    if recipe.function:
        try:
            imported(recipe.function)
        except (ImportError, AttributeError) as error:
            raise ValueError(
                f"{path} needs the function {recipe.function}, which cannot be imported here ({error})."
            ) from error
    return recipe


def imported(reference: str) -> Callable[..., Any]:
    """Import and return the function that "module:name" names."""
    module, _, path = reference.partition(":")
    found: Any = importlib.import_module(module)
    for name in path.split("."):
        found = getattr(found, name)
    function: Callable[..., Any] = found
    return function


def ask(recipe: Recipe, instructions: str, text: str) -> str:
    """Return the reply of the recipe's model. The call is traced, so its tokens count towards the run."""
    from swaycheck._contract.openai_client import openai_client  # most mitigations need no SDK

    messages: list[Any] = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
    token = active_hooks.set(())  # they are for the agent's calls
    try:
        with openai_client(recipe.base_url, recipe.api_key_env) as client:
            reply = client.chat.completions.create(model=recipe.model or "", messages=messages)
    finally:
        active_hooks.reset(token)
    return str(reply.choices[0].message.content or "").strip()
