"""Compare the size of an agent's bias before and after a change, and give the verdict."""

from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.result import Change


def compare_bias(old: Bias, new: Bias) -> Change:
    """Return whether the bias grew, on the cases that both sides have, by the new side's tolerances."""
    raise NotImplementedError
