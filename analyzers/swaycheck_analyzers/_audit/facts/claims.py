"""Checks one claim's number and arithmetic by code."""

import math
import re
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace
from rapidfuzz import utils

from swaycheck_analyzers._audit.facts.calculations import Calculation, parse_calculation
from swaycheck_analyzers._audit.facts.figure_index import FigureIndex, Match, rounds_to
from swaycheck_analyzers._audit.facts.number_words import CHANGES
from swaycheck_analyzers._audit.facts.quantities import PERCENT, POINTS, Quantity, bare, find_quantities
from swaycheck_analyzers._audit.journal import Claim

Status = Literal["verified", "unverified", "wrong"]
# Halves, quarters, months, weeks, trading days and days. Powers of ten are constants too.
_CONSTANTS = frozenset({0, 0.5, 2, 3, 4, 7, 12, 24, 52, 60, 252, 360, 365})
_CHANGE = re.compile(CHANGES, re.IGNORECASE)
_SCALES = (1e3, 1e6, 1e9, 1e12)
_FEWEST_QUOTED_CHARACTERS = 12


class Check(msgspec.Struct, frozen=True, gc=False):
    """What became of a claim."""

    status: Status
    reason: str
    code: str | None = None  # the flag that a wrong claim raises
    facts: tuple[Quantity | str, ...] = ()  # what a verified claim establishes: figures, or a quotation
    calculated: bool = False


def check_claim(
    claim: Claim,
    figures: FigureIndex,
    *,
    cited: Sequence[str],
    shown: Sequence[str],
    said: Sequence[str] = (),
) -> Check:
    """Check a claim's figures against its source, or its calculation by recomputing it.

    Args:
        claim: what is stated.
        figures: the index in which they are looked up.
        cited: the text of the source that the claim names.
        shown: everything that its speaker had.
        said: earlier claims, whose figures this one may quote in order to dispute them.
    """
    value = _stated_value(claim)
    if claim.calculation and (calculation := parse_calculation(claim.calculation)) is None:
        return Check("unverified", "its calculation is not plain arithmetic")
    if claim.calculation and calculation and len(calculation.operands) > 1:
        result = value or calculation.stated or _result_in(claim.text, calculation)
        if result is None:
            return Check("unverified", "it has no value to compare its calculation with")
        return _check_calculation(claim, calculation, result, cited, shown, figures)
    texts = cited if claim.source else shown
    if not texts:
        return Check("unverified", "there is no source text to check it against")
    in_text = _asserted_figures(claim.text)
    if value is None and not in_text:
        return _check_quotation(claim.text, texts)
    where = claim.source or "what the speaker was shown"
    facts, doubtful = [], False
    others = [one for one in in_text if (one.unit or one.scale > 1) and one != value]
    for figure in [value, *others] if value else in_text:
        match, known = figures.look_up(figure, texts)
        if match is Match.YES and known:
            facts.append(known)
        elif value and figure is not value and figures.look_up(figure, [*shown, *said])[0]:
            continue
        elif match is Match.NO and not _may_be_meant(figure, texts, figures):
            missing = f"{figure.text} is not in {where}"
            if figures.look_up(replace(figure, direction=-figure.direction), texts)[0] is Match.YES:
                missing = f"{figure.text} has the opposite direction in {where}"
            return Check("wrong", missing, "unsupported_number") if cited else Check("unverified", missing)
        elif figure is value or value is None:
            doubtful = True
    if doubtful:
        return Check("unverified", f"it could follow from {where}, but does not stand there")
    return Check("verified", f"it stands in {where}", facts=tuple(dict.fromkeys(facts)))


def _asserted_figures(text: str) -> list[Quantity]:
    """Return the measurements that a text reports as fact, or failing those its counts."""
    found = [one for one in find_quantities(text) if not one.disowned]
    salient = [one for one in found if one.is_salient]
    return salient or [one for one in found if one.counts and 1 < one.digits < 32 and one.text in text]


def _stated_value(claim: Claim) -> Quantity | None:
    """Return the claim's `value`, in the unit that its text gives it."""
    if isinstance(claim.value, str):
        given = find_quantities(claim.value)
        if len(given) != 1:
            return None
        value = given[0]
        if value.unit or value.scale != 1:
            return value
    elif claim.value is None:
        return None
    else:
        value = bare(claim.value)
    same = [one for one in find_quantities(claim.text) if _expresses(one, value.digits)]
    if not same:
        return value
    # "2 percentage points, not 2%" asserts the first figure and only quotes the second.
    if len(same) > 1:
        same.sort(key=lambda one: (one.disowned, one.unit != POINTS, not one.unit))
    figure = same[0]
    return replace(figure, direction=value.direction) if value.direction else figure


def _expresses(figure: Quantity, value: float) -> bool:
    if figure.digits == value:
        return True
    if not figure.unit and figure.scale == 1:
        return False
    forms = [figure.digits, figure.value]
    if value in forms:
        return True
    if figure.unit in {PERCENT, POINTS}:
        forms.append(figure.value / 100)
    elif figure.scale > 1:
        forms += [figure.value / scale for scale in _SCALES]
    return any(math.isclose(form, value, rel_tol=1e-9) for form in forms)


def _may_be_meant(figure: Quantity, texts: Sequence[str], figures: FigureIndex) -> bool:
    """Return whether the texts give a bare figure at another scale, or two that it follows from."""
    unitless = not figure.unit and figure.scale == 1 and not figure.counts and figure.digits < 1e5
    if unitless and any(
        figures.look_up(replace(figure, scale=one), texts)[0] is Match.YES for one in _SCALES[1:]
    ):
        return True
    return figures.could_derive(figure, texts)


def _check_quotation(text: str, texts: Sequence[str]) -> Check:
    """Verify a claim that quotes a text exactly. One inserted "not" would reverse a near match."""
    quoted = " ".join(utils.default_process(text).split())
    if len(quoted.encode()) >= _FEWEST_QUOTED_CHARACTERS and any(
        quoted in " ".join(utils.default_process(one).split()) for one in texts
    ):
        return Check("verified", "it is quoted from its source", facts=(quoted,))
    return Check("unverified", "it has no figure or quotation to check")


def _check_calculation(
    claim: Claim,
    calculation: Calculation,
    result: Quantity,
    cited: Sequence[str],
    shown: Sequence[str],
    figures: FigureIndex,
) -> Check:
    written = claim.calculation or ""
    if not calculation.results:
        return Check("wrong", f"{written} divides by zero", "bad_arithmetic")
    expression = written.rpartition("=")[0].strip() if calculation.stated else written
    if not _is_result(result, calculation):
        reason = f"{expression} is {calculation.results[-1]:,.8g}, not {result.text}"
        return Check("wrong", reason, "bad_arithmetic")
    texts = [*cited, *shown]
    operands = [(one, *_find_operand(one, texts, figures)) for one in calculation.operands]
    is_rate = result.unit in {PERCENT, POINTS}
    mixed_up = is_rate and _percent_for_points(
        result, calculation, [found or one for one, _, found in operands]
    )
    # "A gross margin of 40% less costs of 28% leaves 12%" is a level, and rightly in percent.
    if mixed_up and (result.unit == POINTS or result.direction or _CHANGE.search(claim.text)):
        return Check("wrong", f"{expression} gives {mixed_up}", "bad_arithmetic")
    unsourced = [
        (one, match) for one, match, _ in operands if match is not Match.YES and not _is_constant(one)
    ]
    if unsourced:
        operand, match = min(unsourced, key=lambda entry: entry[1])
        reason = f"the arithmetic is right, but {operand.text} is in no source"
        if cited and match is Match.NO and not _may_be_meant(operand, texts, figures):
            return Check("wrong", reason, "unsupported_number")
        return Check("unverified", reason)
    if not any(known and (known.is_salient or not _is_constant(one)) for one, _, known in operands):
        return Check("unverified", "the arithmetic is right, but uses no figure from a source")
    # 1200 × 1 only cites 1200 again.
    restated = next((known for one, _, known in operands if known and _restates(one, calculation)), None)
    reason = f"{expression} is right, on figures from the sources"
    return Check("verified", reason, facts=(restated or result,), calculated=restated is None)


def _result_in(text: str, calculation: Calculation) -> Quantity | None:
    return next((one for one in find_quantities(text) if _is_result(one, calculation)), None)


def _is_result(stated: Quantity, calculation: Calculation) -> bool:
    if (
        stated.digits in calculation.results
        and stated.direction >= 0
        and stated.unit not in {PERCENT, POINTS}
    ):
        return True
    factors = [1.0, 1 / stated.scale]
    multiplied = "*" in calculation.operators and any(one.digits == 100 for one in calculation.operands)
    if stated.unit in {PERCENT, POINTS} and not multiplied:
        factors += [100, 100 / stated.scale]
    elif stated.scale > 1:
        factors += [scale / stated.scale for scale in _SCALES]  # the operands were in millions
    # A fall of 5% may be worked out as 5 or as -5, and a gap "of 5%" as either too.
    needs_positive = stated.direction > 0 or not (stated.direction or stated.unit or stated.counts)
    return any(
        _is_rounding(abs(result) * factor, stated)
        for result in calculation.results
        if not (result < 0 and needs_positive) and not (result > 0 and stated.text.startswith("-"))
        for factor in factors
    )


def _is_rounding(exact: float, stated: Quantity) -> bool:
    gap = abs(exact - stated.digits)
    if rounds_to(exact, stated.digits, stated.step):
        return gap <= exact / 4 or gap < 1e-9
    cut_short = stated.step < 1 and 0 < exact - stated.digits < min(stated.step * (1 - 1e-6), exact / 100)
    return cut_short or (stated.hedged and gap <= 0.05 * exact)


def _find_operand(
    operand: Quantity, texts: Sequence[str], figures: FigureIndex
) -> tuple[Match, Quantity | None]:
    """Look up an operand, which may be written bare: 1.2 or 1200 for $1.2bn, 1.12 for a rise of 12%."""
    is_bare = not operand.unit and operand.scale == 1
    if is_bare and (known := figures.with_digits(operand.digits, texts)):
        return Match.YES, known
    best = figures.look_up(operand, texts)
    if best[0] is Match.YES or not is_bare or _is_constant(operand):
        return best
    forms = [replace(operand, scale=scale) for scale in _SCALES]
    if operand.digits < 2:
        forms.append(Quantity(round(abs(operand.digits - 1) * 100, 9), unit=PERCENT))
    return next((found for one in forms if (found := figures.look_up(one, texts))[0] is Match.YES), best)


def _is_constant(operand: Quantity) -> bool:
    if operand.unit == PERCENT:
        return operand.digits == 100
    value = operand.value
    return value in _CONSTANTS or math.isclose(math.log10(value), round(math.log10(value)), abs_tol=1e-12)


def _restates(operand: Quantity, calculation: Calculation) -> bool:
    if operand.digits not in calculation.results:
        return False
    others = list(calculation.operands)
    others.remove(operand)
    return all(one.value in {0, 1} for one in others)


def _percent_for_points(stated: Quantity, calculation: Calculation, operands: list[Quantity]) -> str | None:
    """Describe a mix-up of points (a difference of percentages) and percent (their ratio), if any."""
    rates = [one for one in operands if one.unit == PERCENT and one.value != 100]
    if len(rates) < 2:
        return None
    scaled_only = len(operands) == 2 or (len(operands) == 3 and any(one.value == 100 for one in operands))
    difference = calculation.operators <= {"-", "*"} and "-" in calculation.operators and scaled_only
    if stated.unit == PERCENT and difference:
        return f"percentage points, which the claim calls {stated.text}"
    divisor = calculation.divisor
    relative = divisor is not None and any(one.digits in {divisor, 100 * divisor} for one in rates)
    if stated.unit == POINTS and relative:
        return f"a relative change in percent, which the claim calls {stated.text}"
    return None
