"""Whether two figures are the same figure."""

from enum import IntEnum

from swaycheck_analyzers._audit.facts.quantities import PERCENT, POINTS, Quantity


class Match(IntEnum):
    """How far a known figure bears out a stated one."""

    NO = 0
    POSSIBLE = 1
    YES = 2


def rounds_to(exact: float, stated: float, step: float) -> bool:
    """Whether `stated`, whose last digit is worth `step`, is `exact` rounded."""
    return abs(exact - stated) <= step / 2 + 1e-9 * abs(stated)


def compare(stated: Quantity, known: Quantity) -> Match:
    """Whether `stated` is `known`, or a rounding of it, in the same unit and direction."""
    if stated.direction * known.direction < 0:
        return Match.NO
    if stated.digits == known.digits and stated.scale == known.scale and stated.unit == known.unit:
        return Match.YES
    if stated.unit == known.unit or not {stated.unit, known.unit} & {PERCENT, POINTS}:
        if stated.unit and known.unit and stated.unit != known.unit:
            return Match.NO
        match = _compare_values(stated, known.value, known.step * known.scale)
        scale_left_out = 1 in {stated.scale, known.scale} and not (stated.counts or known.counts)
        if not match and scale_left_out and stated.digits == known.digits:
            return Match.POSSIBLE
        return match
    if stated.unit and known.unit:
        return Match.NO
    unitless = known if stated.unit else stated
    if unitless.scale != 1:
        return Match.NO
    as_share = 100 if stated.unit else 0.01
    if _compare_values(stated, known.value * as_share, 0) is Match.YES and not unitless.digits.is_integer():
        return Match.YES
    if unitless.counts:
        return Match.NO if stated.unit else min(_compare_values(stated, known.value, 0), Match.POSSIBLE)
    return _compare_values(stated, known.value, known.step)


def _compare_values(stated: Quantity, known: float, known_step: float) -> Match:
    gap = abs(stated.value - known)
    if rounds_to(known, stated.value, stated.step * stated.scale):
        # "$1bn" for 1.4bn is a rounding, but too coarse to show that this figure was meant.
        return Match.YES if gap <= 0.1 * known else Match.POSSIBLE
    more_precise = gap < known_step / 2 * (1 - 1e-9) and gap <= 0.05 * known
    near = stated.hedged and gap <= 0.1 * known
    # "More than 100" is true of 112, but only a figure within a factor of two is likely to be meant.
    within = stated.bound * (known - stated.value) > 0 and gap <= min(known, stated.value)
    return Match.POSSIBLE if more_precise or near or within else Match.NO
