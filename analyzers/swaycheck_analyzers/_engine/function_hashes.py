"""Hashes of the caller's functions and of all that they use, which are the same after a restart.

A pickle's own bytes are not: they hold line numbers, the order of sets, and what a client has cached.
"""

import dis
import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from swaycheck._contract.secrets import without_secrets
from swaycheck_analyzers._base.digest import digest
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._engine.copying import home_of, is_importable, pickled, reference_to, renewed
from swaycheck_analyzers._engine.given import MODULE, GivenCode
from swaycheck_analyzers._engine.user_code import loaded_modules

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_SCHEMA = ("__doc__", "__annotations__", "__pydantic_fields__")  # a model may be shown these


def given_code(functions: Mapping[str, Callable[..., Any]], import_path: tuple[str, ...]) -> GivenCode:
    """Return the functions, copied and hashed, or raise InputError naming what cannot be copied."""
    hasher = _Hasher()
    try:
        for name, function in functions.items():
            hasher.add(MODULE, name, function)
        return GivenCode(import_path, pickled(functions) if functions else b"", hasher.hashes)
    except Exception as error:  # the user's objects raise what they like
        what = next(iter(hasher.uncopyable), "a function uses something")
        raise InputError(
            f"study: {what} that cannot be copied to the new process of each run ({error}). Create it inside "
            "the function, or in a module of your own, and use it as `module.name`."
        ) from error


class _Hasher:
    def __init__(self) -> None:
        self.hashes: dict[str, str] = {}  # by "module:name", so that a refusal to resume can name the edit
        self.uncopyable: list[str] = []
        self._known: dict[int, tuple[object, str]] = {}  # holds each object, so that no id is used twice
        self._trail: list[str] = []

    def add(self, module: str, name: str, value: object) -> None:
        if (key := f"{module}:{name}") not in self.hashes:
            self.hashes[key] = ""
            self.hashes[key] = self._variable(name, value)

    def _variable(self, name: str, value: object) -> str:
        self._trail.append(name)
        hashed = self._hash({name: value})
        self._trail.pop()
        return hashed

    def _hash(self, value: Any) -> str:
        if value is None or type(value) in {bool, int, float, str}:
            return repr(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, "itself"
            self._known[id(value)] = value, digest(self._parts(value))
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> object:
        kind = type(value)
        if kind in {bytes, bytearray}:
            return hashlib.sha256(value).hexdigest()
        if kind is dict:
            # A key to an API must be free to change on resuming.
            texts = without_secrets({k: v for k, v in value.items() if type(k) is str and type(v) is str})
            return [[self._hash(key), self._hash(texts.get(key, item))] for key, item in value.items()]
        if kind in {list, tuple}:
            return [self._hash(item) for item in value]
        if kind in {set, frozenset}:
            return sorted(map(self._hash, value))
        if kind is CodeType:
            names = (value.co_name, value.co_names, value.co_varnames)
            return self._hash((value.co_code, value.co_exceptiontable, value.co_consts, names))
        if issubclass(kind, ModuleType):
            return value.__name__
        if isinstance(value, FunctionType):
            return reference_to(value) or self._function(value)
        if issubclass(kind, type):
            return reference_to(value) or self._class(value)
        return self._instance(value)

    def _function(self, function: Any) -> object:
        code, home = function.__code__, home_of(function)
        if not is_importable(home):
            for name in _globals_in(code):
                if name in function.__globals__:
                    self.add(function.__module__, name, function.__globals__[name])
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        held = [self._variable(name, cell.cell_contents) for name, cell in cells.items() if _is_filled(cell)]
        # A library's wrapper may keep counts on itself, and its code changes with its release.
        own = code.co_qualname if _is_library(home) else (code, vars(function))
        return [held, self._hash((own, function.__defaults__, function.__kwdefaults__)), _schema_of(function)]

    def _class(self, kind: type) -> object:
        members = {
            name: member
            for name, member in vars(kind).items()
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        return [kind.__qualname__, self._hash((kind.__bases__, members)), _schema_of(kind)]

    def _instance(self, value: Any) -> object:
        kind = type(value)
        if kind.__module__.startswith("pandas") and hasattr(value, "to_csv"):
            return value.to_csv()
        # A client changes as it is used. Like a file's client, its address and key are no part of the plan.
        inner = getattr(value, "__dict__", {}).get("_client")
        if _is_library(kind.__module__) and (_is_http_client(value) or _is_http_client(inner)):
            return kind.__qualname__
        try:
            reducer = cloudpickle.Pickler.dispatch_table.get(kind)
            reduced = renewed(value) or (reducer(value) if reducer else value.__reduce_ex__(4))
        except Exception:  # the copy then fails too, unless it has no need of this
            self.uncopyable.append(f"`{self._trail[0]}` uses `{self._trail[-1]}`, with a {kind.__qualname__}")
            return kind.__qualname__
        if isinstance(reduced, str):
            return reduced
        parts = (list(part) if isinstance(part, Iterator) else part for part in reduced)
        return [self._hash(_without_cached(kind, part)) for part in parts]


def _without_cached(kind: type, state: object) -> object:
    """Return an object's state without its cached properties, which appear as it is used."""
    if type(state) is not dict:
        return state
    return {
        name: _without_cached(kind, value) if name == "__dict__" else value  # where pydantic keeps them
        for name, value in state.items()
        if not isinstance(inspect.getattr_static(kind, str(name), None), cached_property)
    } or None


def _is_library(module: str | None) -> bool:
    return bool(module and loaded_modules((), [module])[0])


def _is_http_client(value: object) -> bool:
    modules = filter(None, map(sys.modules.get, ("httpx", "httpx2")))
    return any(isinstance(value, httpx.Client | httpx.AsyncClient) for httpx in modules)


def _is_filled(cell: Any) -> bool:
    try:
        _ = cell.cell_contents
    except ValueError:
        return False
    return True


def _schema_of(thing: object) -> str:
    return _ADDRESS.sub("", repr([getattr(thing, name, None) for name in _SCHEMA]))


def _globals_in(code: CodeType) -> Iterator[str]:
    yield from (
        one.argval for one in dis.get_instructions(code) if one.opname in {"LOAD_GLOBAL", "LOAD_NAME"}
    )
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_in(inner)
