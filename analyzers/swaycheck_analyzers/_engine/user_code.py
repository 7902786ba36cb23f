"""Finding the user's functions, and telling their modules from libraries. Runs in workers."""

import importlib
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable
from functools import cache
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import did_you_mean

_OUR_PACKAGES = frozenset({"swaycheck", "swaycheck_analyzers", "__main__", "__mp_main__"})


def resolve(reference: str) -> Callable[..., Any]:
    """Return the callable that "module:name" or "module:object.method" names."""
    module_name, _, path = reference.partition(":")
    found: Any = _import(module_name, reference)
    for name in path.split("."):
        if not hasattr(found, name):
            known = [n for n in dir(found) if not n.startswith("_") and callable(getattr(found, n, None))]
            hint = did_you_mean(name, known, otherwise=f"It has: {', '.join(known[:12]) or 'none'}.")
            raise InputError(f'"{reference}": {module_name} has no function named "{name}". {hint}')
        found = getattr(found, name)
    if isinstance(found, type) or not callable(found):
        if callable(getattr(found, "invoke", None)) and not isinstance(found, type):
            raise InputError(
                f'"{reference}" is a {type(found).__name__}, not a function. Name a function that takes the '
                f'prompt and calls it, or "{reference}.invoke" with its `input` under [arguments], as in '
                'input = {messages = [{role = "user", content = "{prompt}"}]}.'
            )
        what = "class" if isinstance(found, type) else type(found).__name__
        raise InputError(
            f'"{reference}" is a {what}, not a function. Name a function, or a method of an object that '
            f'the module makes, as in "{module_name}:assistant.run".'
        )
    function: Callable[..., Any] = found
    return function


def _import(name: str, reference: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name and f"{name}.".startswith(f"{error.name}."):
            beside = [path.stem for path in Path(sys.path[0]).glob("*.py")]
            file = name.replace(".", "/")
            fix = did_you_mean(name, beside, otherwise=f"Put {file}.py there, or install its package.")
            top = name.partition(".")[0]
            if top == error.name and any(Path(sys.path[0], "src", top + end).exists() for end in ("", ".py")):
                fix = "It is under src: install the project with `pip install -e .`, or set PYTHONPATH=src."
            raise InputError(
                f'cannot import "{reference}": there is no module {name} in {sys.path[0]}, '
                f"and none is installed. {fix}"
            ) from error
        raise InputError(
            f'cannot import "{reference}": {_place(error)}{error}. '
            f"Install it for the Python that runs swaycheck ({sys.executable})."
        ) from error
    except (Exception, SystemExit) as error:
        raise InputError(
            f'cannot import "{reference}": {_place(error)}{type(error).__name__}: {error}\n'
            f'Fix that, so that `python -c "import {name}"` works in {sys.path[0]}.'
        ) from error


def _place(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    frames = [f for f in frames if not f.filename.startswith(library_roots())] or frames
    return f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""


@cache
def library_roots() -> tuple[str, ...]:
    """Return the folders where Python and installed packages live."""
    paths = sysconfig.get_paths()
    # The path also has those of an environment that this one is layered on, as by `uv run --with`.
    installed = [path for path in (*site.getsitepackages(), *sys.path[1:]) if path.endswith("-packages")]
    return (paths["stdlib"], paths["purelib"], paths["platlib"], site.getusersitepackages(), *installed)


def last_import() -> str:
    """Return the name to give `imported_since` later."""
    return next(reversed(sys.modules))


def imported_since(last: str) -> list[str]:
    """Return the modules loaded after this one. Looking at the earlier ones would copy a fork's pages."""
    return list(takewhile(last.__ne__, reversed(sys.modules)))[::-1]


def loaded_modules(targets: Iterable[str], names: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """Return the libraries among these modules, and the file of each that is the user's own.

    A target's own package is never a library, even when it is installed like one.
    """
    packages = {target.partition(":")[0].partition(".")[0] for target in targets}
    roots = library_roots()
    libraries, own = [], {}
    for name in list(names):
        module = sys.modules.get(name)
        # Not getattr, which makes lazy modules load.
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        package = name.partition(".")[0]
        if not isinstance(file, str) or package.startswith("__"):
            continue
        if package in _OUR_PACKAGES or (package not in packages and file.startswith(roots)):
            libraries.append(name)
        else:
            own[name] = file
    return libraries, own
