"""Stopping a study once its verdict is settled, with the false-alarm rate kept.

Run every pair and arm up to the first of `looks(repeats)`, in shuffled order, and ask `settled`; then go on
to the next. Set `Settings.sequential_repeats` for `settled` and for the final comparison alike.
"""

from swaycheck_analyzers._compare.budget import looks
from swaycheck_analyzers._compare.compare import compare
from swaycheck_analyzers._compare.sample import TooFewRunsError
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._read.runs.record import RunSet

__all__ = ["looks", "settled"]


def settled(runs: RunSet, settings: Settings) -> bool:
    """Whether the runs so far diverge or are invariant, on this look's part of the budget."""
    if settings.sequential_repeats is None:
        raise ValueError("Looking early spends the false-alarm budget: set Settings.sequential_repeats.")
    try:
        return compare(runs, settings, explain=False).verdict != "inconclusive"
    except TooFewRunsError:
        return False
