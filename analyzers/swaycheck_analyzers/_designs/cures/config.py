"""The study keys for the probe, the evidence swap and mitigations."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import get_args

import msgspec

from swaycheck._mitigate.recipe import RECIPE_FORMAT, Kind, Options, Recipe, problem_with
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._designs.framing.config import StudyKeys
from swaycheck_analyzers._designs.framing.study import FramingStudy, Pair, load_study

PROBE, SWAP = "probe", "swap"  # variants, like each mitigation's name
_SHARE = re.compile(r"(?<![\d.,])\d+(?:[.,]\d+)?")


class CureKeys(StudyKeys, frozen=True, kw_only=True):
    """All the keys of a framing study."""

    probe: bool = False
    swap: bool = False
    mitigations: tuple[str | Options, ...] = ()


@dataclass(frozen=True, slots=True)
class FramingPlan:
    """A checked study, with its mitigations ready to apply."""

    study: FramingStudy
    keys: CureKeys
    recipes: list[Recipe]


def load_framing_study(file: Path) -> FramingPlan:
    """Read and check a study. Calls no agent."""
    study = load_study(file, CureKeys)
    keys = study.keys
    assert isinstance(keys, CureKeys)
    if keys.swap and keys.deliver in {"tool", "document"}:
        raise InputError(
            f"{file}: the fact is delivered inside the evidence, so `swap` would swap the wording too. "
            'Use deliver = "model", or leave `swap` out.'
        )
    if keys.mitigations and len(study.pairs) < 2:
        raise InputError(
            f"{file}: a mitigation is chosen on some pairs and confirmed on others, and this study has one. "
            "Add levels, as in levels = [70, 92]."
        )
    if keys.sequential and (keys.swap or keys.mitigations):
        raise InputError(
            f"{file}: stopping as soon as a bias shows would overstate it, and with it any cure or cause. "
            "Leave `sequential` out of a study with `swap` or `mitigations`."
        )
    wordings = tuple(dict.fromkeys(one for pair in study.pairs for one in _templates(pair)))
    for given in keys.mitigations:
        has_form = isinstance(given, Options) and given.kind == "neutral" and given.text
        if has_form and len({pair.scenario for pair in study.pairs}) > 1:
            raise InputError(f"{file}: one neutral `text` cannot state several facts. Test one scenario.")
    recipes = [_recipe(file, given, wordings) for given in keys.mitigations]
    names = [PROBE, SWAP, *(str(recipe.name).casefold() for recipe in recipes)]
    if taken := [name for name in names if names.count(name) > 1]:
        raise InputError(f'{file}: the name "{taken[0]}" is taken. Give each mitigation a `name` of its own.')
    return FramingPlan(study, keys, recipes)


def _recipe(file: Path, given: str | Options, wordings: tuple[tuple[str, str], ...]) -> Recipe:
    if isinstance(given, str):
        if given not in get_args(Kind):
            raise InputError(f'{file}: there is no mitigation "{given}". {suggestion(given, get_args(Kind))}')
        given = msgspec.convert({"kind": given}, Options)
    options = msgspec.to_builtins(given)
    name = options.setdefault("name", given.kind)
    place = f'{file}, mitigation "{name}"'
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise InputError(f"{place}: a name becomes a file's. Use up to 40 letters, digits, _ and -.")
    recipe = Recipe(**options, format=RECIPE_FORMAT, wordings=wordings)
    if problem := problem_with(recipe):
        raise InputError(f"{place}: {problem}")
    return recipe


def _templates(pair: Pair) -> list[tuple[str, str]]:
    """The pair's wordings with {p} and {q} back in place, each paraphrase with one of the other arm."""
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
