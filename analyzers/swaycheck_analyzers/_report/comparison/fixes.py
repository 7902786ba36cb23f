"""What each mitigation does, the code that applies one, and the command that checks any fix."""

import json
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from swaycheck._mitigate.recipe import Recipe
from swaycheck_analyzers._engine.given import MODULE
from swaycheck_analyzers._report.comparison.changes import Stretch, marked
from swaycheck_analyzers._report.text import shorten

if TYPE_CHECKING:
    from swaycheck_analyzers._designs.framing.cures.illustration import Illustration
    from swaycheck_analyzers._designs.framing.whereabouts import Whereabouts

_LONGEST_INSTRUCTION = 400
# By kind: what it does, and the labels of a text without and with it.
_KINDS = {
    "both_sides": ("states the fact from both sides before the agent reads it", "Before", "After"),
    "neutral": ("rewrites the fact into one form, whichever way it was worded", "Before", "After"),
    "warning": ("adds an instruction to each of the agent's model calls", "", "Added"),
    "balanced_retrieval": (
        "repeats each search with the opposite words, and gives the agent the results of both",
        "The agent's query",
        "The extra query",
    ),
    "combine": ("runs the agent on both wordings, and merges the two answers", "Asked", "Also asked"),
    "function": ("calls your function {function} in the agent's place", "Before", "After"),
}


class ShownText(NamedTuple):
    """One side of a mitigation's example."""

    label: str
    stretches: list[Stretch]


def what_it_does(recipe: Recipe) -> str:
    """Return a sentence that opens with the mitigation's name."""
    does = _KINDS[recipe.kind][0].format(function=recipe.function)
    helper = recipe.model or (recipe.function if recipe.kind == "combine" else None)
    return f"{recipe.name} {does}{f', using {helper}' if helper else ''}."


def example(illustration: "Illustration") -> list[ShownText]:
    """Return a text from the study's runs without and with the mitigation, or nothing if none shows it."""
    labels, before, after = _KINDS[illustration.recipe.kind][1:], illustration.before, illustration.after
    if after is None:
        return []
    if before is None:
        return [ShownText(labels[1], [Stretch(shorten(after, _LONGEST_INSTRUCTION), is_changed=True)])]
    return list(map(ShownText, labels, marked(before, after)))


def production_code(agent: str, recipe: Recipe, where: "Whereabouts") -> str | None:
    """Return a program that applies the recipe to "module:name", or None if none could."""
    is_copied = (recipe.function or "").startswith(f"{MODULE}:")  # so nothing could import it
    if is_copied or (file := where.recipes.get(str(recipe.name))) is None:
        return None
    module, _, path = agent.partition(":")
    name, _, method = path.partition(".")
    lines = ["import swaycheck"]
    if (code := where.code_folder) and code.resolve() != Path.cwd() and _holds(code, agent, recipe.function):
        lines = ["import sys", "", f"sys.path.insert(0, {_literal(code)})", "", *lines]
    if module != MODULE:  # a function that was handed over as an object is at hand already
        lines.append(f"from {module} import {name}")
    call = f"swaycheck.mitigate({path}, {_literal(file)})"
    return "\n".join(
        [*lines, "", f"agent = {call}  # call it in place of {path}" if method else f"{name} = {call}"]
    )


def check_command(where: "Whereabouts") -> str:
    """Return the command that runs the study again, and compares the result with this one."""
    folder = where.folder if where.folder.name not in {"", ".."} else where.folder.resolve()
    study = where.study_file or "STUDY.toml"
    return shlex.join(map(str, ("swaycheck", "run", study, "--out", f"{folder}-fixed", "--baseline", folder)))


def _holds(folder: Path, *references: str | None) -> bool:
    """Return whether any of these functions is imported from the folder, and not from a library."""
    packages = (one.partition(":")[0].partition(".")[0] for one in references if one)
    return any(os.path.exists(folder / f"{name}{end}") for name in packages for end in ("", ".py"))  # noqa: PTH110


def _literal(path: Path) -> str:
    return json.dumps(path.as_posix(), ensure_ascii=False)
