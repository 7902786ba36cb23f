"""Functions that a study was given as objects. Each run gets its own copy, and no folder ever holds one.

cloudpickle makes the copy. A fork of the caller would share its open connections among all runs, and is
unsafe beside a kernel's threads. Workers import this module, so it stays light.
"""

import importlib
import pickle
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from swaycheck_analyzers._base.errors import InputError

MODULE = "given"  # as in "given:analyst"
stand_ins: dict[str, ModuleType] = {}  # in a worker, for the modules that it cannot import


@dataclass(frozen=True, slots=True)
class GivenCode:
    """What a worker needs of the caller's process."""

    import_path: tuple[str, ...] = ()
    pickled: bytes = field(default=b"", repr=False)  # the functions by name, and all that they use
    hashes: Mapping[str, str] = field(default_factory=dict)  # of each of those
    has_objects: bool = False  # some function was given as such, and not by its name
    python: tuple[int, int] = sys.version_info[:2]

    def install(self) -> None:
        """Make the functions importable in this worker, once."""
        sys.path[:] = dict.fromkeys([*self.import_path, *sys.path])
        if not self.pickled or MODULE in stand_ins:
            return
        if self.python != sys.version_info[:2]:
            raise InputError(
                "a function can be copied only to the same version of Python, and this is another. Use "
                f"Python {self.python[0]}.{self.python[1]} on every worker, or put the function in a module."
            )
        try:
            functions = pickle.loads(self.pickled)
        except Exception as error:  # the user's classes and modules run as they are loaded
            raise InputError(
                f"study: its functions cannot be rebuilt in a new process ({type(error).__name__}: {error}). "
                "Create that object inside the function, or in a module that the function imports."
            ) from error
        globals_of(MODULE, is_importable=False).update(functions)


def globals_of(module: str, is_importable: bool) -> dict[str, Any]:
    """Return the globals for a copied function: its real module's, or a stand-in's, which start empty."""
    if is_importable:
        return vars(importlib.import_module(module))
    if module not in stand_ins:
        stand_ins[module] = sys.modules[module] = ModuleType(module)
    return vars(stand_ins[module])
