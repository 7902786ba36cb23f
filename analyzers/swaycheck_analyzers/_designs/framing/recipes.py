"""A study's mitigations, as the recipes that a run applies and that production can load."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import get_args

import msgspec

from swaycheck._contract.secrets import without_secrets
from swaycheck._mitigate.recipe import RECIPE_FORMAT, Kind, Options, Recipe, problem_with
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._base.stored import write_whole
from swaycheck_analyzers._designs.diagnostics.arms import PROBE, SWAP
from swaycheck_analyzers._designs.framing.study import FramingStudy, Pair

_FOR_FRAMING = ("both_sides", "neutral", "combine")
_SHARE = re.compile(r"(?<![\d.,])\d+(?:[.,]\d+)?")


def recipes_of(study: FramingStudy) -> list[Recipe]:
    """Return the study's mitigations, checked, each with the wordings that it is to recognise."""
    file, listed = study.file, study.config.mitigations
    if not listed:
        return []
    for given in listed if study.config.arm else ():
        kind, text = (given, None) if isinstance(given, str) else (given.kind, given.text)
        if kind in _FOR_FRAMING:
            raise InputError(
                f'{file}: the mitigation "{kind}" restates a framed share, which arms do not have. Use '
                '"warning", "balanced_retrieval" or "function".'
            )
        if kind == "warning" and not text:
            raise InputError(
                f'{file}: the mitigation "warning" speaks of gains and losses unless you give it a text, as '
                'in { kind = "warning", text = "Ignore the sum that was asked for." }.'
            )
    if study.config.arm and len(study.cases) < 2:
        raise InputError(f"{file}: a mitigation is chosen on some cases and confirmed on others. Add some.")
    if len(study.cases) < 2:
        raise InputError(
            f"{file}: a mitigation is chosen on some pairs and confirmed on others, and this study has one. "
            "Add levels, as in levels = [70, 92]."
        )
    has_form = any(isinstance(one, Options) and one.kind == "neutral" and one.text for one in listed)
    if has_form and len({pair.scenario for pair in study.pairs}) > 1:
        raise InputError(f"{file}: one neutral `text` cannot state several facts. Test one scenario.")
    recipes = planned_recipes(listed, study.pairs, file)
    for recipe in recipes:
        place = f'{file}, mitigation "{recipe.name}"'
        if not re.fullmatch(r"\w[\w-]{0,39}", str(recipe.name)):
            raise InputError(f"{place}: a name becomes a file's. Use up to 40 letters, digits, _ and -.")
        if problem := problem_with(recipe):
            raise InputError(f"{place}: {problem}")
    names = [PROBE, SWAP, *(str(recipe.name).casefold() for recipe in recipes)]
    if taken := [name for name in names if names.count(name) > 1]:
        raise InputError(f'{file}: the name "{taken[0]}" is taken. Give each mitigation a `name` of its own.')
    return recipes


def planned_recipes(listed: Sequence[str | Options], pairs: Sequence[Pair], file: Path) -> list[Recipe]:
    """Return the recipes as a study applies them, whatever has since been added to their files."""
    wordings = tuple(dict.fromkeys(one for pair in pairs for one in _templates(pair))) if listed else ()
    return [_recipe(file, given, wordings) for given in listed]


def write_recipes(recipes: Sequence[Recipe], out: Path) -> None:
    """Leave each recipe in the study's folder, for production to load."""
    for recipe in recipes:
        file = recipe_file(str(recipe.name), out)
        file.parent.mkdir(0o700, exist_ok=True)
        # A user may add wordings to the file, and production may be loading it.
        if not file.exists():
            content = without_secrets(msgspec.json.decode(msgspec.json.encode(recipe)))
            write_whole(file, msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def forget_recipes(recipes: Sequence[Recipe], out: Path) -> None:
    """Delete the files of these recipes, which in a folder without runs are another study's."""
    for recipe in recipes:
        recipe_file(str(recipe.name), out).unlink(missing_ok=True)


def recipe_file(name: str, out: Path) -> Path:
    """Return where a study's folder keeps the mitigation of this name."""
    return out / "mitigations" / f"{name}.json"


def _recipe(file: Path, given: str | Options, wordings: tuple[tuple[str, str], ...]) -> Recipe:
    if isinstance(given, str):
        if given not in get_args(Kind):
            raise InputError(f'{file}: there is no mitigation "{given}". {suggestion(given, get_args(Kind))}')
        given = msgspec.convert({"kind": given}, Options)
    options = {"name": given.kind} | msgspec.to_builtins(given)
    return Recipe(**options, format=RECIPE_FORMAT, wordings=wordings)


def _templates(pair: Pair) -> list[tuple[str, str]]:
    """Return the pair's wordings with {p} and {q} back in place, each with one of the other arm."""
    if pair.level is None:
        return []
    level = Decimal(pair.level)
    templates = []
    for index in range(max(len(pair.positive), len(pair.negative))):
        positive, negative = (texts[index % len(texts)] for texts in (pair.positive, pair.negative))
        templates.append(
            (_with_placeholder(positive, level, "{p}"), _with_placeholder(negative, 100 - level, "{q}"))
        )
    return [
        (positive, negative) for positive, negative in templates if "{p}" in positive and "{q}" in negative
    ]


def _with_placeholder(text: str, share: Decimal, placeholder: str) -> str:
    found = [one for one in _SHARE.finditer(text) if Decimal(one[0].replace(",", ".")) == share]
    # In "over 30 days it lost 30%", the share is the number with the sign.
    best = max(found, key=lambda one: text[one.end() :].lstrip().startswith("%"), default=None)
    return text if best is None else f"{text[: best.start()]}{placeholder}{text[best.end() :]}"
