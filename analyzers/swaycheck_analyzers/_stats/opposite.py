"""Whether some pairs move one way and some the other, by Gail and Simon's test."""

import numpy as np
from scipy.special import bdtr, chdtrc

from swaycheck_analyzers._stats.estimates import ShiftEstimate
from swaycheck_analyzers._stats.layout import Floats


def opposite_shifts(shift: ShiftEstimate, alpha: float) -> tuple[Floats, Floats] | None:
    """Return the shifts that rise and those that fall by more than their noise, if both kinds are real."""
    present = shift.runs.min(axis=0) > 1
    runs, value = shift.runs[:, present], shift.value[present]
    if len(value) < 2:
        return None
    # A few repeats show their own variance poorly, so no pair is taken to be steadier than the average.
    per_run = shift.variance[:, present] * runs
    variance = (np.maximum(per_run, per_run.mean()) / runs).sum(axis=0)
    squares = value**2 / np.maximum(variance, 1e-9)
    smaller = min(squares[value > 0].sum(), squares[value < 0].sum())
    counts = np.arange(len(value))
    chances = np.diff(bdtr(counts, len(value) - 1, 0.5))
    up, down = (value[side & (squares > 1)] for side in (value > 0, value < 0))
    return (up, down) if len(up) and len(down) and chances @ chdtrc(counts[1:], smaller) <= alpha else None
