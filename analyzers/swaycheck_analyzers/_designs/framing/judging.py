"""How the runs of a framing study are compared."""

from swaycheck_analyzers._compare.planning import plan as plan_power
from swaycheck_analyzers._compare.scales import fit_to_scales
from swaycheck_analyzers._compare.sequential import looks, settled
from swaycheck_analyzers._compare.settings import Settings as DiffOptions
from swaycheck_analyzers._read.runs.record import Run

__all__ = ["DiffOptions", "looks", "on_scale", "plan_power", "settled"]


def on_scale(runs: list[Run], options: DiffOptions) -> list[Run]:
    """Return the runs as the verdict counts them: an answer off its scale is unreadable."""
    return fit_to_scales(runs, options).runs
