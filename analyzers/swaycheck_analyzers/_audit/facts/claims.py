"""Checks one claim's number and arithmetic by code."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import msgspec
from msgspec.structs import replace
from rapidfuzz import utils

from swaycheck_analyzers._audit.facts.calculations import Calculation, parse_calculation
from swaycheck_analyzers._audit.facts.figure_index import (
    Figures,
    could_derive,
    equal_figures,
    like_figure,
    may_hold,
    rounds_to,
    supporting_figure,
)
from swaycheck_analyzers._audit.facts.number_words import CHANGES
from swaycheck_analyzers._audit.facts.quantities import (
    PERCENT,
    POINTS,
    Quantity,
    bare,
    find_quantities,
    plain,
)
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
    results: tuple[float, ...] = ()  # what a wrong calculation really comes to


def check_claim(
    claim: Claim, *, cited: Sequence[Figures], shown: Sequence[Figures], said: Sequence[Figures] = ()
) -> Check:
    """Check a claim's figures against its source, or its calculation by recomputing it.

    Args:
        claim: what is stated.
        cited: the text of the source that the claim names.
        shown: everything that its speaker had.
        said: earlier claims, whose figures this one may quote in order to dispute them.
    """
    value = stated_value(claim)
    if claim.calculation and (calculation := parse_calculation(claim.calculation)) is None:
        return Check("unverified", "its calculation is not plain arithmetic")
    if claim.calculation and calculation and len(calculation.operands) > 1:
        result = value or calculation.stated or _result_in(claim.text, calculation)
        if result is None:
            return Check("unverified", "it has no value to compare its calculation with")
        return _check_calculation(claim, calculation, result, cited, shown)
    texts = cited if claim.source else shown
    if not texts:
        return Check("unverified", "there is no source text to check it against")
    in_text = asserted_figures(claim.text)
    if value is None and not in_text:
        return _check_quotation(claim.text, texts)
    where = claim.source or "what the speaker was shown"
    facts, doubt = [], None
    others = [one for one in in_text if (one.unit or one.scale > 1) and one != value]
    for figure in [value, *others] if value else in_text:
        if known := supporting_figure(figure, texts):
            facts.append(known)
        elif any(equal_figures(figure, texts)):
            doubt = unsupported(figure, texts, where)
        elif value and figure is not value and may_hold(figure, [*shown, *said]):
            continue
        elif not cited:
            return Check("unverified", f"{figure.text} is not in {where}")
        elif not _may_be_meant(figure, texts):
            reversed_ = any(equal_figures(replace(figure, direction=-figure.direction), texts))
            fault = "has the opposite direction" if reversed_ else "is not"
            return Check("wrong", f"{figure.text} {fault} in {where}", "unsupported_number")
        elif figure is value or value is None:
            doubt = Check("unverified", f"it could follow from {where}, but does not stand there")
    return doubt or Check("verified", f"it stands in {where}", facts=tuple(dict.fromkeys(facts)))


def unsupported(figure: Quantity, texts: Sequence[Figures], where: str) -> Check:
    """Return the check of a figure that the texts give under another name, or not at all."""
    if like_figure(figure, texts) is None:
        return Check("unverified", f"{figure.text} was not found in {where}")
    return Check("unverified", f"{figure.text} is in {where}, but is not named there as the same quantity")


def asserted_figures(text: str) -> list[Quantity]:
    """Return the measurements that a text reports as fact, or failing those its counts."""
    found = [one for one in find_quantities(text) if not one.disowned]
    salient = [one for one in found if one.is_salient]
    return salient or [one for one in found if one.counts and 1 < one.digits < 32 and one.text in text]


def stated_value(claim: Claim) -> Quantity | None:
    """Return the claim's `value`, in the unit that its text gives it."""
    if claim.value is None:
        return None
    given = find_quantities(claim.value) if isinstance(claim.value, str) else [bare(claim.value)]
    if len(given) != 1:
        return None
    value = given[0]
    if value.unit or value.scale != 1:
        same = [
            one for one in find_quantities(claim.text) if (one.value, one.unit) == (value.value, value.unit)
        ]
    else:
        same = [one for one in find_quantities(claim.text) if _expresses(one, value.digits)]
    if not same:  # the text only names it
        name = plain(claim.text).rstrip(". ")
        return replace(value, passage=name, start=len(name), end=len(name))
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


def _may_be_meant(figure: Quantity, texts: Sequence[Figures]) -> bool:
    """Return whether the texts give a figure nearly or at another scale, or two that it follows from."""
    unitless = not figure.unit and figure.scale == 1 and not figure.counts and figure.digits < 1e5
    if unitless and any(any(equal_figures(replace(figure, scale=one), texts)) for one in _SCALES[1:]):
        return True
    return may_hold(figure, texts) or could_derive(figure, texts)


def _check_quotation(text: str, texts: Sequence[Figures]) -> Check:
    """Verify a claim that quotes a text exactly. One inserted "not" would reverse a near match."""
    quoted = _wording(text)
    if len(quoted.encode()) >= _FEWEST_QUOTED_CHARACTERS and any(
        quoted in _wording(whole) for one in texts for whole in one.texts
    ):
        return Check("verified", "it is quoted from its source", facts=(quoted,))
    return Check("unverified", "it has no figure or quotation to check")


@lru_cache(maxsize=1024)
def _wording(text: str) -> str:
    return " ".join(utils.default_process(text).split())


def _check_calculation(
    claim: Claim,
    calculation: Calculation,
    result: Quantity,
    cited: Sequence[Figures],
    shown: Sequence[Figures],
) -> Check:
    written = claim.calculation or ""
    if not calculation.results:
        return Check("wrong", f"{written} divides by zero", "bad_arithmetic")
    expression = written.rpartition("=")[0].strip() if calculation.stated else written
    if not _is_result(result, calculation):
        reason = f"{expression} is {calculation.results[-1]:,.8g}, not {result.text}"
        return Check("wrong", reason, "bad_arithmetic", results=calculation.results)
    texts = [*cited, *shown]
    operands = [(one, find_operand(one, texts)) for one in calculation.operands]
    is_rate = result.unit in {PERCENT, POINTS}
    mixed_up = is_rate and _percent_for_points(result, calculation, [found or one for one, found in operands])
    # "A gross margin of 40% less costs of 28% leaves 12%" is a level, and rightly in percent.
    if mixed_up and (result.unit == POINTS or result.direction or _CHANGE.search(claim.text)):
        return Check("wrong", f"{expression} gives {mixed_up}", "bad_arithmetic")
    if unsourced := [one for one, known in operands if not known and not is_constant(one)]:
        invented = [one for one in unsourced if cited and not _may_be_meant(one, texts)]
        reason = f"the arithmetic is right, but {(invented or unsourced)[0].text} is in no source"
        return Check("wrong", reason, "unsupported_number") if invented else Check("unverified", reason)
    if not any(known and (known.is_salient or not is_constant(one)) for one, known in operands):
        return Check("unverified", "the arithmetic is right, but uses no figure from a source")
    # 1200 × 1 only cites 1200 again.
    restated = next((known for one, known in operands if known and _restates(one, calculation)), None)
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


def find_operand(operand: Quantity, texts: Sequence[Figures]) -> Quantity | None:
    """Look up an operand, which may be written bare: 1.2 or 1200 for $1.2bn, 1.12 for a rise of 12%."""
    forms = [operand]
    if not operand.unit and operand.scale == 1:
        for text in texts:
            if found := text.by_digits.get(operand.digits):
                return found[0]
        if not is_constant(operand):
            forms += [replace(operand, scale=scale) for scale in _SCALES]
            if operand.digits < 2:
                forms.append(Quantity(round(abs(operand.digits - 1) * 100, 9), unit=PERCENT))
    return next((known for form in forms for known in equal_figures(form, texts)), None)


def is_constant(operand: Quantity) -> bool:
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
