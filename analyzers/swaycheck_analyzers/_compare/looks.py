"""When a study that may stop early looks at its data, and what each look spends of the false-alarm budget."""

import math
from collections import Counter

from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.settings import ALPHA

_EARLY_LOOKS = (0.25, 0.4, 0.6)  # shares of the planned repeats
_EARLY_ALPHA = 0.01
_EARLIEST_LOOK = 4  # repeats


def looks(repeats: int) -> tuple[int, ...]:
    """Return the repeats per arm after which a sequential study looks at its data, ending with `repeats`."""
    early = {max(math.ceil(round(share * repeats, 9)), _EARLIEST_LOOK) for share in _EARLY_LOOKS}
    return (*sorted(look for look in early if look < repeats), repeats)


def alpha_at(done: int, repeats: int | None) -> float:
    """Return the part of the budget for the look after `done` of `repeats`. The parts sum to the whole."""
    if repeats is None:
        return ALPHA
    early = looks(repeats)[:-1]
    return _EARLY_ALPHA if early and done <= early[-1] else ALPHA - _EARLY_ALPHA * len(early)


def alpha_of(sample: Sample) -> float:
    """Return the part of the false-alarm budget that this look at the data may spend."""
    if sample.settings.sequential_repeats is None or sample.settings.alpha:
        return sample.settings.alpha or ALPHA
    copies = Counter((one.case.group, one.case.id, one.arm) for one in sample.copies)
    done = max(
        len(runs) + copies[case.case.group, case.case.id, arm]
        for case in sample.every_case
        for arm, runs in zip(case.arms, case.every, strict=True)
    )
    return alpha_at(done, sample.settings.sequential_repeats)
