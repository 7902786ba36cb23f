"""The size that a `no_worse` needs."""

from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.result import SizeToPass


def size_to_pass(old: Bias) -> SizeToPass | None:
    """Return the size at which an unchanged agent would pass against a baseline, or None if none would.

    For other tolerances than the baseline's own, replace them in `old`.
    """
    raise NotImplementedError
