"""`--set KEY=VALUE`: a study's keys, changed for one command."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from swaycheck._contract.secrets import redact
from swaycheck_analyzers._base.errors import InputError


def with_overrides(content: Mapping[str, Any], overrides: Iterable[str]) -> dict[str, Any]:
    """Return a study's keys with each line of TOML applied. A table keeps the keys that no line names."""
    changed = dict(content)
    for line in overrides:
        try:
            keys = tomllib.loads(line)
        except (ValueError, RecursionError):
            keys = {}
        if not keys:
            raise InputError(
                f"--set {redact(line)}: write KEY=VALUE as in the study file, with text in quotes, "
                "as in --set repeats=20 or --set 'arguments.model=\"small\"'."
            )
        changed = _merged(changed, keys)
    return changed


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key in new if isinstance(new[key], dict) and isinstance(old.get(key), dict))
    return old | new | {key: _merged(old[key], new[key]) for key in tables}
