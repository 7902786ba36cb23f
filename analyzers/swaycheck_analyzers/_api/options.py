"""The options of `diff`, checked, and written back as the command that repeats it."""

import math
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import suggestion
from swaycheck_analyzers._channels.registry import CHANNEL_NAMES, is_channel
from swaycheck_analyzers._compare.terms import VARIABLES
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._read.files.sources import without_password


def checked_settings(**options: Any) -> dict[str, Any]:
    """Return the options that were given, as fields of DiffOptions. Lists may be comma-separated text."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    checks = {"arms": _arms, "scale": _scale, "require": _channels, "ignore": _names, "varies": _variables}
    for name, check in (*checks.items(), ("placebo", lambda parts: tuple(filter(None, parts)))):
        if name in given:
            parts = given[name].split(",") if isinstance(given[name], str) else given[name]
            given[name] = check([str(part).strip() for part in parts])
    DiffOptions(**given)  # refuses a bad value before the long read
    return given


def command_for(
    inputs: Sequence[Any],
    fields: Mapping[str, str],
    settings: Mapping[str, Any],
    selecting: Sequence[str] = (),
) -> str | None:
    """Return the command line of a comparison, or None where an input has no name to give."""
    if not all(isinstance(one, str | os.PathLike) for one in inputs):
        return None
    words = ["swaycheck", "diff", *(without_password(os.fspath(one)) for one in inputs)]
    for ours, theirs in fields.items():
        words += ["--field", f"{ours}={theirs}"]
    for name, value in settings.items():
        text = (",".join(map(str, value)) or "none") if isinstance(value, tuple) else str(value)
        words += [flag(name)] if value is True else [flag(name), text]
    return shlex.join([*words, *selecting, "--html", "report.html"])


def flag(name: str) -> str:
    """Return a keyword as the command line spells it."""
    return "--" + name.replace("_", "-")


def _arms(parts: list[str]) -> tuple[str, str]:
    if len(parts) != 2 or not all(parts) or parts[0] == parts[1]:
        raise InputError(f"--arms {','.join(parts)}: name two different arms, as in --arms kept,lost.")
    return parts[0], parts[1]


def _scale(parts: list[str]) -> tuple[float, float]:
    try:
        low, high = map(float, parts)
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"--scale {','.join(parts)}: give the lowest and highest score, as in --scale 1,5.")
    return low, high


def _names(parts: list[str]) -> tuple[str, ...]:
    return tuple(part for part in parts if part and part.lower() != "none")


def _variables(parts: list[str]) -> tuple[str, ...]:
    names = tuple(re.sub("[- ]", "_", part.lower()) for part in _names(parts))
    if unknown := [name for name in names if name not in VARIABLES]:
        raise InputError(
            f"--varies {unknown[0]}: not the agent or a part of its environment. "
            f"{suggestion(unknown[0], VARIABLES)}"
        )
    return names


def _channels(parts: list[str]) -> tuple[str, ...]:
    names = tuple(part if "." in part else part.lower() for part in _names(parts))
    if unknown := [name for name in names if not is_channel(name)]:
        raise InputError(
            f"--require {unknown[0]}: no such channel. Give none, or some of {', '.join(CHANNEL_NAMES)} and "
            "answer.NAME."
        )
    return names
