"""Compare two arms in every channel and give the verdict, or only estimate how far they differ."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._compare.answer_checks import answer_notices
from swaycheck_analyzers._compare.controls import CONFOUNDED, control_notices
from swaycheck_analyzers._compare.explain import explained, origin_of
from swaycheck_analyzers._compare.measures import Measured, View, coarser_views, measure_channels
from swaycheck_analyzers._compare.outcomes import TestFamily, gap_of
from swaycheck_analyzers._compare.paraphrases import paraphrase_notices, summarise_paraphrases
from swaycheck_analyzers._compare.planning import FIRST_REPEATS, fresh_study
from swaycheck_analyzers._compare.result import ChannelEstimate, ChannelResult, Comparison, Figure
from swaycheck_analyzers._compare.sample import (
    Grouped,
    Sample,
    TooFewRunsError,
    count_runs,
    group_by_case,
    take_sample,
)
from swaycheck_analyzers._compare.scales import shared_scale
from swaycheck_analyzers._compare.settings import ALPHA, SATURATED, Settings, alpha_at
from swaycheck_analyzers._compare.terms import Channel, Contrast, Observation
from swaycheck_analyzers._compare.validity import (
    Validity,
    coverage_notices,
    required_channels,
    unobserved_notices,
)
from swaycheck_analyzers._compare.verdicts import Verdicts, first_divergence, is_saturated, verdict_of
from swaycheck_analyzers._stats.arrangements import Arrangements
from swaycheck_analyzers._stats.intervals import gap_interval, pool, shift_interval
from swaycheck_analyzers._stats.scan import Scan, scan

_DEFAULTS = Settings()
_ARRANGEMENTS_FOR_NOISE = 19


def compare(
    observations: Iterable[Observation],
    contrast: Contrast,
    channels: Sequence[Channel],
    settings: Settings = _DEFAULTS,
    *,
    notices: Iterable[Notice] = (),
    assumptions: Iterable[str] = (),
    explain: bool = True,
) -> Comparison:
    """Test whether two arms differ in any channel by more than repeats of one arm do.

    The result depends on the observations and the seed, and never on the observations' order.

    Args:
        observations: those of other arms than the contrast's are ignored.
        contrast: the two arms.
        channels: what to compare, in the order of the agent's work.
        settings: the tolerances and the seed.
        notices: warnings from planning, running and reading. One that bars a pass does so here.
        assumptions: sentences on what reading the runs took for granted.
        explain: whether to add what only illustrates the verdict: leaning items, steps and typical runs.

    Raises:
        TooFewRunsError: if no case has two finished runs of each arm, unless one arm fails more often.
    """
    grouped = group_by_case(observations, contrast, channels, settings)
    validity = Validity(grouped)
    if not grouped.cases and validity.failures and validity.failures.differs:
        return _failures_alone(grouped, validity, notices, assumptions)
    sample = take_sample(grouped)
    required = required_channels(sample) if contrast.role == "verdict" else ()
    measured = measure_channels(sample)
    arrangements = Arrangements(sample.layout, seed=settings.seed, permutations=settings.permutations)
    scans = _scan_channels(sample, measured, arrangements)
    saturated = [
        view.channel for view, one in scans.items() if is_saturated(one.excess, sample.layout.scenario)
    ]
    coarser = [coarser_views(sample, measured[name].channel) for name in saturated]
    scans |= scan({view: sets for views in coarser for view, sets in views.items()}, arrangements)

    alpha = _alpha(sample)
    tests = TestFamily(scans, sample.layout, settings, alpha)
    verdicts = Verdicts(sample, measured, tests, saturated)
    results = verdicts.whole()
    paraphrases = summarise_paraphrases(sample, measured)
    caveats = (measured[name].refined.caveat for name in results if results[name].verdict == "diverges")
    warnings = [
        *control_notices(sample),
        *answer_notices(sample),
        *validity.notices(),
        *coverage_notices(sample, measured),
        *unobserved_notices(results, required),
        *_method_notices(sample, arrangements, saturated, scans),
        *paraphrase_notices(paraphrases, settings.nouns),
        *notices,
        *sample.notices,
        *filter(None, caveats),
    ]
    codes = {notice.code for notice in warnings}
    barred = any(notice.bars_invariant for notice in warnings)
    verdict = verdict_of(results.values(), barred=barred)
    fresh = None
    if verdict == "inconclusive":
        open_tests = (result for result in tests.whole if result.test.view.channel not in saturated)
        fresh = fresh_study(open_tests, len(sample.cases), settings, too_few_to_test="too_few_runs" in codes)
    first, second = (counts.valid + counts.unreadable for counts in validity.compared.values())
    comparison = Comparison(
        verdict=verdict,
        first_divergence=first_divergence(results),
        arms=sample.arms,
        runs=validity.counts,
        compared=validity.compared,
        left_out=count_runs(sample.every_case) - count_runs(sample.cases),
        finished=(first, second),
        cases=len(sample.cases),
        settings=settings,
        channels=results,
        groups=verdicts.groups(barred=barred, required=required),
        warnings=tuple(sorted(dict.fromkeys(warnings), key=lambda notice: not notice.bars_invariant)),
        assumptions=(*assumptions, *_assumptions(sample, measured, scans)),
        confounded=not codes.isdisjoint((CONFOUNDED, "prompts_differ")),
        failures=validity.failures,
        paraphrases=paraphrases,
        fresh_study=fresh,
        permutations=arrangements.count - (not arrangements.exact),
        exact=arrangements.exact,
        alpha=alpha,
    )
    return explained(comparison, sample, measured, scans.values()) if explain else comparison


def estimate(
    observations: Iterable[Observation],
    contrast: Contrast,
    channels: Sequence[Channel],
    settings: Settings = _DEFAULTS,
) -> dict[str, ChannelEstimate]:
    """Estimate the gap and any shift between two arms, with intervals but without tests or controls.

    The arguments are those of `compare`. The result is by channel, and lacks any channel that no case shows
    in two runs of each arm.
    """
    try:
        sample = take_sample(group_by_case(observations, contrast, channels, settings))
        # The upper end of a gap's interval needs the spread of the excess where there is no effect.
        noise = Arrangements(sample.layout, seed=settings.seed, permutations=_ARRANGEMENTS_FOR_NOISE)
        scans = _scan_channels(sample, measure_channels(sample), noise)
    except TooFewRunsError:
        return {}
    return {
        view.channel: _estimate(sample, view.channel, one)
        for view, one in scans.items()
        if one.excess.runs.any()
    }


def _estimate(sample: Sample, name: str, found: Scan) -> ChannelEstimate:
    alpha, everything = _alpha(sample), np.zeros(len(sample.cases), dtype=np.intp)
    pooled = pool(found.excess, everything)
    low, high = gap_interval(found.excess, pooled, alpha)
    gap = Figure(gap_of(pooled, 0), (float(low[0]), float(high[0])))
    if found.shift is None:
        return ChannelEstimate(gap, None)
    pooled = pool(found.shift, everything)
    low, high = shift_interval(found.shift, pooled, alpha)
    bottom, top = shared_scale(case.scales.get(name) for case in sample.cases)
    share = Figure(float(pooled.value[0]), (float(low[0]), float(high[0])))
    return ChannelEstimate(gap, share.scaled(top - bottom))


def _alpha(sample: Sample) -> float:
    """Return the part of the false-alarm budget that this look at the data may spend."""
    done = max(len(arm) for case in sample.every_case for arm in case.every)
    return alpha_at(done, sample.settings.sequential_repeats)


def _failures_alone(
    grouped: Grouped, validity: Validity, notices: Iterable[Notice], assumptions: Iterable[str]
) -> Comparison:
    """Report that one arm's runs fail, which is a finding although nothing else can be compared."""
    return Comparison(
        verdict="inconclusive",
        first_divergence=None,
        arms=grouped.arms,
        runs=validity.counts,
        compared=validity.counts,
        left_out=0,
        finished=(0, 0),
        cases=len(grouped.every_case),
        settings=grouped.settings,
        channels={one.name: ChannelResult(channel=one, verdict="not_observed") for one in grouped.channels},
        warnings=(*validity.notices(), *notices, *grouped.notices),
        assumptions=tuple(assumptions),
        failures=validity.failures,
        origin=origin_of(grouped),
    )


def _scan_channels(
    sample: Sample, measured: Mapping[str, Measured], arrangements: Arrangements
) -> dict[View, Scan]:
    """Estimate and permute the channels that were observed, or raise TooFewRunsError if none can be."""
    observed = {View(name): one.tested for name, one in measured.items() if (one.tested.codes >= 0).any()}
    scans = scan(observed, arrangements)
    if not any(one.excess.runs.any() for one in scans.values()):
        example = next((f", as in {one.option}" for one in sample.channels if one.option), "")
        raise TooFewRunsError(
            f"Not enough data: no {sample.settings.nouns.case} shows a step or a readable answer in 2 runs "
            "of each arm. See what was read with `swaycheck show`, and name any column or attribute that was "
            f"missed with --field{example}."
        )
    return scans


def _method_notices(
    sample: Sample, arrangements: Arrangements, saturated: list[str], scans: Mapping[View, Scan]
) -> Iterator[Notice]:
    if saturated:
        views = list(dict.fromkeys(view.by for view in scans if view.by))
        message = (
            f"Repeats of one {sample.settings.nouns.change} share almost nothing in {', '.join(saturated)} "
            f"(distance over {SATURATED}), so a difference could go unseen there. "
            + (f"The runs were also compared by {' and by '.join(views)}. " if views else "")
            + "For a pass, let the agent search a fixed snapshot."
        )
        yield Notice("saturated", message, bars_invariant=True)
    # An arrangement of equal arms ties with its mirror image.
    first = sample.layout.first
    if arrangements.exact and arrangements.count * _alpha(sample) < 1 + (2 * first.sum() == len(first)):
        message = (
            f"The runs can be arranged in only {arrangements.count} ways, too few to show even a complete "
            f"difference. {FIRST_REPEATS} repeats are a good start."
        )
        yield Notice("too_few_runs", message)


def _assumptions(
    sample: Sample, measured: Mapping[str, Measured], scans: Mapping[View, Scan]
) -> Iterator[str]:
    nouns = sample.settings.nouns
    for name in measured:
        if len({case.scales[name] for case in sample.cases if name in case.scales}) > 1:
            yield (
                f"The {nouns.group}s' scales differ, so the overall {name} shift is a share of the scale's "
                "range."
            )
    if sampled := [view.channel for view, one in scans.items() if one.sampled and not view.by]:
        yield (
            f"In large {nouns.case}s, {', '.join(sampled)} compared each run with a random block of the "
            "others."
        )
    yield from filter(None, (one.refined.assumption for one in measured.values()))
    if (alpha := _alpha(sample)) < ALPHA:
        yield (
            f"The study could stop early, so this look spends {alpha:.0%} of the {ALPHA:.0%} budget, "
            f"and its intervals are {1 - alpha:.0%} ones."
        )
