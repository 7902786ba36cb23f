"""Copies the caller's functions for the workers, with all that they use. See `given.py`."""

import functools
import io
import pkgutil
import random
import ssl
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from swaycheck_analyzers._engine.given import globals_of
from swaycheck_analyzers._engine.user_code import loaded_modules

_CACHED: Any = type(functools.cache(len))
_MADE_ANEW: dict[type, Callable[[], object]] = {
    type(make()): make for make in (threading.Lock, threading.RLock, threading.local)
}


def is_importable(name: str | None) -> bool:
    """Return whether a worker can import this module. A notebook, a script and a test file are copied."""
    if name is None or name not in sys.modules or name == "__main__":
        return False
    if not loaded_modules((), [name])[1]:
        return True
    loader = type(getattr(sys.modules[name], "__loader__", None))
    is_found = any(finder.find_spec(name.partition(".")[0], None) for finder in sys.meta_path)
    return is_found and not loader.__module__.startswith("_pytest")


def reference_to(thing: Any) -> str | None:
    """Return the "module:name" by which a worker can import a function or a class, if there is one."""
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", "")
    if not is_importable(module):
        return None
    found: object = sys.modules[str(module)]
    for part in name.split("."):
        found = getattr(found, part, None)
    return f"{module}:{name}" if found is thing else None


def home_of(function: Any) -> str | None:
    """Return the module whose globals a function uses. For a decorator's wrapper, it is the decorator's."""
    name: str = function.__globals__.get("__name__")
    return name if getattr(sys.modules.get(name), "__dict__", None) is function.__globals__ else None


def renewed(thing: Any) -> tuple[Any, ...] | None:
    """Return how a run makes its own lock, cache, random stream or connection pool, as `__reduce__` would."""
    kind = type(thing)
    package = str(kind.__module__).partition(".")[0]
    if kind in _MADE_ANEW:
        return _MADE_ANEW[kind], ()
    if kind is _CACHED and not reference_to(thing):
        return _cached, (thing.__wrapped__, thing.cache_parameters())
    # A copied stream would give every run the same draws.
    if kind is random.Random or (package, kind.__name__) == ("numpy", "RandomState"):
        return kind, ()
    if (package, kind.__name__) == ("numpy", "Generator"):
        return sys.modules["numpy.random"].default_rng, ()
    if issubclass(kind, ssl.SSLContext):
        roots = b"".join(thing.get_ca_certs(binary_form=True)) if kind is ssl.SSLContext else b""
        return _tls, (kind, roots, thing.check_hostname, thing.verify_mode)
    # The pool below httpx, and so below the clients of OpenAI, Anthropic and most others.
    if package in {"httpcore", "httpcore2"} and hasattr(thing, "_connections"):
        return object.__new__, (kind,), vars(thing) | {"_connections": [], "_requests": []}
    return None


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def _tls(kind: type[ssl.SSLContext], roots: bytes, checks_name: bool, mode: ssl.VerifyMode) -> ssl.SSLContext:
    is_plain = kind is ssl.SSLContext
    context = ssl.create_default_context(cadata=roots or None) if is_plain else kind(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = checks_name, mode
    return context


def _function(file: str, module: str, importable: bool, code: CodeType, *others: Any) -> FunctionType:
    """Return a function at home in its module, where `block`, tracebacks and snapshots look for it."""
    return FunctionType(code.replace(co_filename=file), globals_of(module, importable), *others)


def _is_irreplaceable(thing: Any) -> bool:
    """Return whether a module's object has no use as a copy: a marker such as `MISSING`, or a connection."""
    if callable(thing) or isinstance(thing, ModuleType):
        return False
    try:
        return bool(thing.__reduce_ex__(4)[1:] == ((type(thing),), None, None, None))
    except Exception:  # each type refuses in its own way
        return True


class _Copier(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._names = {
            id(value): (name, key)
            for name, module in reversed(sys.modules.copy().items())
            if type(module) is ModuleType and name != "builtins" and is_importable(name)
            for key, value in vars(module).copy().items()
        }

    def reducer_override(self, thing: Any) -> Any:
        if id(thing) in self._names and _is_irreplaceable(thing):
            return pkgutil.resolve_name, (":".join(self._names[id(thing)]),)
        reduced = renewed(thing) or super().reducer_override(thing)
        if reduced is NotImplemented or not isinstance(thing, FunctionType) or not (home := home_of(thing)):
            return reduced
        _, (code, _, *others), (attributes, slots), *rest = reduced
        if importable := is_importable(home):
            slots["__globals__"] = {}
        arguments = (thing.__code__.co_filename, home, importable, code, *others)
        return _function, arguments, (attributes, slots), *rest


def pickled(functions: Mapping[str, Callable[..., Any]]) -> bytes:
    """Return the functions as one pickle, so that their copies share what they share here."""
    own: list[ModuleType] = [sys.modules[name] for name in loaded_modules((), sys.modules)[1]]
    registered = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack, io.BytesIO() as file:
        for module in {one for one in own if sys.modules.get(one.__name__) is one}:
            if module.__name__ not in registered and not is_importable(module.__name__):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        _Copier(file).dump(dict(functions))
        return file.getvalue()
