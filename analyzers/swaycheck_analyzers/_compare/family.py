"""Compare any number of arms with a control, under one false-alarm budget."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import msgspec

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import some
from swaycheck_analyzers._compare.compare import compare, nothing_compared
from swaycheck_analyzers._compare.conditions import conditions_of
from swaycheck_analyzers._compare.controls import without_declared_instructions
from swaycheck_analyzers._compare.movements import example_of, movement_of
from swaycheck_analyzers._compare.placebos import Placebos
from swaycheck_analyzers._compare.result import ChannelResult, Comparison, ContrastResult
from swaycheck_analyzers._compare.sample import TooFewRunsError, group_by_case
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._compare.terms import ArmsNotice, Channel, Contrast, Observation
from swaycheck_analyzers._compare.validity import Validity

Check = Callable[[Sequence[Observation], Contrast], Iterable[Notice]]

_GRAVEST_FIRST = ("diverges", "inconclusive", "invariant")


def compare_arms(
    observations: Iterable[Observation],
    contrasts: Sequence[Contrast],
    channels: Sequence[Channel],
    settings: Settings,
    *,
    check: Check = lambda _runs, _contrast: (),
    notices: Sequence[Notice] = (),
    assumptions: Sequence[str] = (),
    explain: bool = True,
) -> Comparison:
    """Return the comparison of the strongest contrast that is no placebo, with all of them in `contrasts`.

    The strongest has the gravest verdict, which is therefore that of the whole. Its warnings and conditions
    are those of every contrast but the placebos. `check` gives a design's own warnings on one contrast's
    runs, and the other arguments are those of `compare`.

    Raises:
        TooFewRunsError: if only placebos can be compared.
    """
    by_arm: dict[str, list[Observation]] = defaultdict(list)
    for one in observations:
        by_arm[one.arm].append(one)
    shared = replace(settings, shared_by=sum(contrast.role == "verdict" for contrast in contrasts))
    runs = {contrast: _runs_of(contrast, by_arm) for contrast in contrasts}
    found, refusals = {}, []
    for contrast, own in runs.items():
        given = (one for one in notices if not isinstance(one, ArmsNotice) or one.arms & {*contrast.arms})
        planned, warnings = _planned_for(contrast, shared), [*check(own, contrast), *given]
        try:
            found[contrast] = compare(
                own, contrast, channels, planned, notices=warnings, assumptions=assumptions, explain=explain
            )
        except TooFewRunsError as error:
            refusals += [error] * (contrast.role == "verdict")
            if len(refusals) == shared.shared_by:
                raise refusals[0] from None
            grouped = group_by_case(own, contrast, channels, planned)
            warnings.insert(0, Notice("pairs_left_out", str(error)))
            found[contrast] = nothing_compared(grouped, Validity(grouped), warnings, assumptions)
    results = [ContrastResult(contrast=contrast, comparison=one) for contrast, one in found.items()]
    results.sort(key=partial(_rank, widths=_widest_scales(found.values())))
    if explain:
        placebos = Placebos({one: own for one, own in runs.items() if one.role == "placebo"}, shared)
        results = [_sized(result, runs[result.contrast], placebos) for result in results]
    return _whole(results)


def _runs_of(contrast: Contrast, by_arm: dict[str, list[Observation]]) -> list[Observation]:
    own, control = ([one for one in by_arm[arm] if contrast.counts(one)] for arm in contrast.arms)
    if contrast.role == "placebo":  # it decides nothing, so the cases that it lacks are not missing
        cases = {(one.case.group, one.case.id) for one in own}
        control = [one for one in control if (one.case.group, one.case.id) in cases]
    return without_declared_instructions([*own, *control], contrast)


def _planned_for(contrast: Contrast, settings: Settings) -> Settings:
    if contrast.cases is not None and contrast.repeats is not None:
        runs = len(contrast.cases) * contrast.repeats
        settings = replace(settings, planned=dict.fromkeys(contrast.arms, runs))
    return replace(settings, alpha=contrast.alpha) if contrast.alpha else settings


def _sized(result: ContrastResult, runs: Sequence[Observation], placebos: Placebos) -> ContrastResult:
    contrast, comparison = result.contrast, result.comparison
    movement = movement_of(comparison, runs)
    return replace(
        result,
        movement=movement,
        example=example_of(comparison, runs, movement) if comparison.differing else None,
        beyond_placebo=placebos.are_exceeded(contrast, comparison, runs),
    )


def _width(result: ChannelResult) -> float:
    is_number = result.channel.distance == "number"
    return result.shift.scale[1] - result.shift.scale[0] if result.shift and is_number else 1


def _widest_scales(comparisons: Iterable[Comparison]) -> dict[str, float]:
    widths: dict[str, float] = defaultdict(float)
    for comparison in comparisons:
        for name, result in comparison.channels.items():
            widths[name] = max(widths[name], _width(result) if result.gap else 0)
    return widths


def _rank(result: ContrastResult, widths: dict[str, float]) -> tuple[object, ...]:
    """Return a key that puts graver verdicts first, then changed conclusions, then wider gaps."""
    comparison = result.comparison
    channels = [comparison.channels[name] for name in comparison.differing or comparison.channels]
    conclusions = [one for one in channels if one.channel.part == "conclusion" and one.gap is not None]
    # An undeclared scale is each contrast's own range, on which a small effect looks as large as any.
    excesses = [
        one.gap**2 * _width(one) / widths[one.channel.name] for one in conclusions or channels if one.gap
    ]
    return (
        result.contrast.role != "verdict",
        _GRAVEST_FIRST.index(comparison.verdict),
        not comparison.differing,
        not conclusions,
        -max(excesses, default=0),
    )


def _whole(ranked: Sequence[ContrastResult]) -> Comparison:
    strongest = replace(ranked[0].comparison, contrasts=tuple(ranked))
    if len(ranked) == 1:
        return strongest
    judged = [one.comparison for one in ranked if one.contrast.role == "verdict"]
    warnings = sorted(_warnings_of(judged), key=lambda notice: not notice.against)
    kept = [contrast for one in judged if one.bias for contrast in one.bias.contrasts]
    is_precise = all(one.conditions["precise"].met for one in judged)
    return replace(
        strongest,
        warnings=tuple(warnings),
        conditions=conditions_of(warnings, within_tolerance=is_precise),
        assumptions=tuple(_assumptions_of(judged)),
        bias=strongest.bias and msgspec.structs.replace(strongest.bias, contrasts=kept),
    )


def _assumptions_of(comparisons: Sequence[Comparison]) -> Iterator[str]:
    """Yield each assumption once. One that holds for only some arms names them, or two may contradict."""
    arms: dict[str, dict[str, None]] = defaultdict(dict)
    for comparison in comparisons:
        for line in comparison.assumptions:
            arms[line][comparison.arms[0]] = None
    everyone = {one.arms[0] for one in comparisons}
    for line, own in arms.items():
        yield line if own.keys() == everyone else f"For {some(own)}: {line}"


def _warnings_of(comparisons: Sequence[Comparison]) -> Iterator[Notice]:
    """Yield each kind of warning as its strongest contrast has it, and say of which arms it is true."""
    kinds: dict[tuple[str, bool], dict[str, list[Notice]]] = defaultdict(lambda: defaultdict(list))
    for comparison in comparisons:
        for notice in comparison.warnings:
            kinds[notice.code, notice.tolerated][comparison.arms[0]].append(notice)
    for by_arm in kinds.values():
        first, *others = by_arm
        for notice in by_arm[first]:
            if sum(notice in own for own in by_arm.values()) == len(comparisons):
                yield notice
            else:
                likewise = f" Likewise for {some(others)}." if others else ""
                yield replace(notice, message=f"For {some([first])}: {notice.message}{likewise}")
