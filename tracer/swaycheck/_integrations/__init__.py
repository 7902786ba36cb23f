"""Patch each library that we know, whether the agent imports it before or after us. None is imported here."""

import functools
import importlib
import threading
from types import ModuleType

from swaycheck._integrations.libraries import LIBRARIES
from swaycheck._record.guard import report_fault

_first_caller = threading.Lock()


def install() -> None:
    """Watch for the libraries. Only the first call does anything, and a patch is inert outside a run."""
    if _first_caller.acquire(blocking=False):
        import wrapt  # slow to import, so not before it is needed

        for library, ours in LIBRARIES.items():
            wrapt.register_post_import_hook(functools.partial(_patch, ours), library)


def _patch(ours: str, library: ModuleType) -> None:
    try:
        importlib.import_module(f"{__name__}.{ours}").install(library)
    except Exception as error:  # an unknown release must still import
        report_fault(f"the patch for {library.__name__}", error)
