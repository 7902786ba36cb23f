"""Westfall and Young's single-step max-T method, over a family of permuted statistics."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from swaycheck_analyzers._stats.layout import Floats
from swaycheck_analyzers._stats.permutation import tail_share, unadjusted


class Statistic(Protocol):
    """A statistic under every arrangement."""

    def scores(self) -> Floats: ...


def family_p_values(family: Iterable[Statistic]) -> Iterator[tuple[Floats, Floats]]:
    """Yield each statistic's own and adjusted p-values: for the whole study, and then any by scenario."""
    maximum, found = np.array([-np.inf]), []
    for permuted in family:
        standardised = permuted.scores()
        maximum = np.maximum(maximum, standardised.max(axis=0))
        found.append((unadjusted(standardised), standardised[:, 0].copy()))
    for own, observed in found:
        yield own, tail_share(maximum, observed)
