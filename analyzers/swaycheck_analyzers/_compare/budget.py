"""How a sequential study divides the false-alarm budget among its looks at the data."""

import math

from swaycheck_analyzers._compare.settings import ALPHA

_EARLY_LOOKS = (0.25, 0.4, 0.6)  # shares of the planned repeats
_EARLY_ALPHA = 0.01
_LEAST_REPEATS = 4


def looks(repeats: int) -> tuple[int, ...]:
    """The repeats per arm after which the data are looked at. The last is the plan's own."""
    early = {max(math.ceil(round(share * repeats, 9)), _LEAST_REPEATS) for share in _EARLY_LOOKS}
    return (*sorted(look for look in early if look < repeats), repeats)


def alpha_at(done: int, repeats: int | None) -> float:
    """What the look after `done` repeats may spend. The parts sum to the budget (Bonferroni)."""
    if repeats is None:
        return ALPHA
    early = looks(repeats)[:-1]
    return _EARLY_ALPHA if early and done <= early[-1] else ALPHA - _EARLY_ALPHA * len(early)
