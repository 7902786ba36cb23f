"""A study's plan: all that affects an answer, as JSON, with every default spelled out.

The engine never looks inside a plan. It stores it, hashes it, and resumes a folder only under the same one.
Defaults are named by their dotted path, as in `snapshot.on_miss`.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import inspect as types

from swaycheck._contract.secrets import SETTING_MARKER, without_secrets

Plan = dict[str, Any]
_KEY_VARIABLE = "api_key_env"  # where a key is kept changes no answer


def as_stored(value: object) -> Any:
    """Return a value as JSON without secrets, and with every field of its records."""
    return without_secrets(msgspec.json.decode(msgspec.json.encode(spelled_out(value))))


def spelled_out(value: object) -> object:
    """Return a value with each record as a table of all its fields."""
    if isinstance(value, msgspec.Struct):
        return {name: spelled_out(item) for name, item in msgspec.structs.asdict(value).items()}
    if isinstance(value, dict):
        return {name: spelled_out(item) for name, item in value.items()}
    return [spelled_out(item) for item in value] if isinstance(value, tuple) else value


def redacted(plan: Plan) -> Plan:
    """Return a stored plan without the secrets that this release knows. A module's hash is no secret."""
    return {key: value if key == "code" else without_secrets(value) for key, value in plan.items()}


def plan_hash(plan: Plan) -> str:
    """Return the hash that a manifest keeps beside its plan. Stored folders hold it: the formula is fixed."""
    return hashlib.sha256(json.dumps(plan, sort_keys=True).encode()).hexdigest()


def inner_types(kind: types.Type) -> Iterator[types.Type]:
    """Yield the types that a key may hold, alone or as the items of a list or a table."""
    if isinstance(kind, types.UnionType):
        for option in kind.types:
            yield from inner_types(option)
    elif inner := getattr(kind, "item_type", None) or getattr(kind, "value_type", None):
        yield from inner_types(inner)
    else:
        yield kind


def defaults_of(schema: type[msgspec.Struct]) -> Plan:
    """Return the defaults of a schema's keys, and of those in its tables."""
    defaults = {}
    for key in msgspec.structs.fields(schema):
        if not key.required:
            default = key.default_factory() if key.default is msgspec.NODEFAULT else key.default
            defaults[key.name] = as_stored(default)
        kind = types.type_info(key.type)
        prefix = (
            f"{key.name}.*" if isinstance(kind, types.DictType) else key.name
        )  # tables that the user names
        for table in inner_types(kind):
            if isinstance(table, types.StructType):
                defaults |= {f"{prefix}.{name}": value for name, value in defaults_of(table.cls).items()}
    return defaults


def with_defaults(content: Any, defaults: Mapping[str, Any]) -> Any:
    """Return a table, or a list of tables, with a default for each key that it lacks."""
    if isinstance(content, list):
        return [with_defaults(item, defaults) for item in content]
    if not isinstance(content, dict) or not defaults:
        return content
    given = {key: with_defaults(value, _within(defaults, key)) for key, value in content.items()}
    return given | {key: value for key, value in defaults.items() if "." not in key and key not in given}


def without_defaults(content: Any, defaults: Mapping[str, Any]) -> Any:
    """Return a table, or a list of tables, without the keys that are at these defaults."""
    if isinstance(content, list):
        return [without_defaults(item, defaults) for item in content]
    if not isinstance(content, dict) or not defaults:
        return content
    return {
        key: without_defaults(value, _within(defaults, key))
        for key, value in content.items()
        if key not in defaults or defaults[key] != value
    }


def _within(defaults: Mapping[str, Any], table: str) -> Plan:
    return {
        name.removeprefix(prefix): value
        for prefix in ("*.", f"{table}.")
        for name, value in defaults.items()
        if name.startswith(prefix)
    }


def changes_between(stored: Plan, plan: Plan) -> dict[str, str]:
    """Return, by dotted name, how each key that differs has changed."""
    before, now = dict(_flat(redacted(stored))), dict(_flat(redacted(plan)))
    changed = [name for name in before | now if not _may_be(before.get(name), now.get(name))]
    tables = {name.rpartition(".")[0] for name in changed}  # an empty one that gained a key is no news
    return {
        name: f"was {_shown(before.get(name))}, now {_shown(now.get(name))}"
        for name in changed
        if name not in tables
    }


def _may_be(stored: Any, now: Any) -> bool:
    """Return whether a value is the stored one, in which another release may have hidden more."""
    if isinstance(stored, list) and isinstance(now, list):
        return len(stored) == len(now) and all(map(_may_be, stored, now))
    if isinstance(stored, dict) and isinstance(now, dict):
        return all(_may_be(stored.get(key), now.get(key)) for key in (stored | now).keys() - {_KEY_VARIABLE})
    if isinstance(stored, str) and isinstance(now, str) and SETTING_MARKER in stored:
        return re.fullmatch(r"\S+".join(map(re.escape, stored.split(SETTING_MARKER))), now) is not None
    return bool(stored == now)


def _flat(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            if key != _KEY_VARIABLE:
                yield from _flat(item, f"{path}.{key}" if path else key)
    else:
        yield path, value


def _shown(value: Any) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)
