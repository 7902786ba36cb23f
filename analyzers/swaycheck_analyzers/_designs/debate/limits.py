"""The limits on positions, which are the same in every arm."""

from swaycheck_analyzers._audit.journal import Weights
from swaycheck_analyzers._designs.debate.config import PortfolioKeys

_ROUNDING = 1e-3  # three weights of 0.3334 are no breach


def within_limits(weights: Weights, rules: PortfolioKeys) -> Weights:
    """Clip each weight, then scale all down until the cash floor holds. What is cut off stays in cash."""
    clipped = {
        asset: min(max(weight, rules.min_weight), rules.max_weight) for asset, weight in weights.items()
    }
    exposure, most = sum(map(abs, clipped.values())), 1 - rules.min_cash
    if exposure <= most:
        return clipped
    return {asset: weight * most / exposure for asset, weight in clipped.items()}


def was_cut(asked: Weights, allowed: Weights) -> bool:
    """Whether the limits changed more than rounding."""
    return any(abs(weight - allowed[asset]) > _ROUNDING for asset, weight in asked.items())
