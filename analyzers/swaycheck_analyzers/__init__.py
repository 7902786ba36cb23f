"""Tell whether an agent's conclusion rests on evidence or was swayed, by wording or by its peers."""

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.imports import call_outside_cwd

TYPE_CHECKING = False  # `typing` could come from the current folder
if TYPE_CHECKING:
    from swaycheck_analyzers._api.compare import compare
    from swaycheck_analyzers._api.compared import Compared
    from swaycheck_analyzers._api.debate import Audit, audit
    from swaycheck_analyzers._api.experiment import Debate, debate
    from swaycheck_analyzers._api.framing import diff, run
    from swaycheck_analyzers._api.result import Diff

__all__ = ["Audit", "Compared", "Debate", "Diff", "InputError", "audit", "compare", "debate", "diff", "run"]

# Loaded on first use, since `--help` and every worker process import this package.
_HOMES = {
    "Audit": "debate",
    "Diff": "result",
    "audit": "debate",
    "diff": "framing",
    "run": "framing",
    "Debate": "experiment",
    "debate": "experiment",
    "Compared": "compared",
    "compare": "compare",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        found = _load(_HOMES[name], name)
        globals()[name] = found if isinstance(found, type) else _load("arguments", "checked")(found)
        return globals()[name]

    def _load(module, name):
        return getattr(call_outside_cwd(__import__, f"{__name__}._api.{module}", fromlist=[name]), name)

    def __dir__():
        return __all__
