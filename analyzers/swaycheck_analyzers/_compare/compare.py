"""Compare two arms in every channel and give the verdict, or only estimate how far they differ."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.keeping import as_bias, bias_of, contrast_bias
from swaycheck_analyzers._compare.controls import control_notices
from swaycheck_analyzers._compare.explain import explained, origin_of
from swaycheck_analyzers._compare.independence import copy_notices, sameness_notices
from swaycheck_analyzers._compare.measures import Measured, View, coarser_views, measure_channels
from swaycheck_analyzers._compare.outcomes import TestFamily
from swaycheck_analyzers._compare.paraphrases import paraphrase_notices, summarise_paraphrases
from swaycheck_analyzers._compare.planning import FIRST_REPEATS, fresh_study
from swaycheck_analyzers._compare.result import ChannelResult, Comparison
from swaycheck_analyzers._compare.sample import (
    Grouped,
    Sample,
    TooFewRunsError,
    count_runs,
    group_by_case,
    take_sample,
)
from swaycheck_analyzers._compare.settings import ALPHA, SATURATED, Nouns, Settings
from swaycheck_analyzers._compare.single_runs import is_single
from swaycheck_analyzers._compare.terms import Channel, Contrast, Observation
from swaycheck_analyzers._compare.unread_columns import column_notices
from swaycheck_analyzers._compare.validity import (
    Validity,
    coverage_notices,
)
from swaycheck_analyzers._compare.verdicts import Verdicts, first_divergence, is_saturated, judge
from swaycheck_analyzers._compare.visibility import channel_notices, gap_notices, lacks_content
from swaycheck_analyzers._read.runs.unseen import HOW_TO_GET_CONTENT
from swaycheck_analyzers._stats.arrangements import Arrangements
from swaycheck_analyzers._stats.pairing import with_mates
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
        notices: warnings from planning, running and reading. Each counts against its condition here.
        assumptions: sentences on what reading the runs took for granted.
        explain: whether to add what only illustrates the verdict: leaning items, steps and typical runs.

    Raises:
        TooFewRunsError: if the cases and their repeats are both too few, unless failures or copies are why.
    """
    if contrast.role == "diagnostic":
        settings = replace(settings, require=None)
    grouped = group_by_case(observations, contrast, channels, settings)
    validity = Validity(grouped)
    if not grouped.cases and (grouped.copies or (validity.failures and validity.failures.differs)):
        return nothing_compared(grouped, validity, notices, assumptions)
    sample, measured, left_out = _measured_sample(grouped)
    arrangements = Arrangements(
        sample.layout,
        seed=settings.seed,
        permutations=settings.permutations,
        least_p=sample.settings.alpha / settings.shared_by,
    )
    scans = _scan_channels(sample, measured, arrangements)
    saturated = [
        view.channel for view, one in scans.items() if is_saturated(one.excess, sample.layout.scenario)
    ]
    coarser = [coarser_views(sample, measured[name].channel) for name in saturated]
    scans |= scan({view: sets for views in coarser for view, sets in views.items()}, arrangements)

    alpha = sample.settings.alpha
    tests = TestFamily(scans, sample.layout, settings, alpha)
    verdicts = Verdicts(sample, measured, tests, saturated)
    results = verdicts.whole()
    paraphrases = summarise_paraphrases(sample, measured)
    caveats = (measured[name].refined.caveat for name in results if results[name].verdict == "diverges")
    differs = first_divergence(results) is not None
    is_precise = all(one.verdict in {"invariant", "not_observed"} for one in results.values())
    runs = [one.run for one in sample.observations]
    warnings = _merged(
        *control_notices(sample, contrast.may_differ),
        *copy_notices(sample, settled=differs or is_precise),
        *sameness_notices(sample),
        *validity.notices(),
        *coverage_notices(sample, measured),
        *channel_notices(
            (one.channel for one in results.values() if one.verdict != "not_observed"),
            settings,
            runs,
        ),
        *gap_notices(runs, settings.ignore),
        *column_notices(sample, contrast.may_differ),
        *_method_notices(sample, arrangements, saturated, scans),
        *_doubt_notices(results, settings.nouns),
        *paraphrase_notices(paraphrases, settings.nouns),
        *notices,
        *sample.notices,
        *filter(None, caveats),
    )
    verdict, conditions = judge(results.values(), warnings)
    fresh = None
    if verdict == "inconclusive" and not differs and not grouped.copies:
        codes = {notice.code for notice in warnings}
        open_tests = (result for result in tests.whole if result.test.view.channel not in saturated)
        fresh = fresh_study(open_tests, len(sample.cases), settings, too_few_to_test="too_few_runs" in codes)
    first, second = (counts.valid + counts.unreadable for counts in validity.compared.values())
    comparison = Comparison(
        verdict=verdict,
        conditions=conditions,
        first_divergence=first_divergence(results) if verdict == "diverges" else None,
        arms=sample.arms,
        runs=validity.counts,
        compared=validity.compared,
        left_out=count_runs(sample.every_case) - count_runs(sample.cases),
        finished=(first, second),
        cases=len(sample.cases),
        settings=settings,
        channels=results,
        groups=verdicts.groups(warnings, results),
        warnings=warnings,
        assumptions=(*assumptions, *left_out, *_assumptions(sample, measured, scans)),
        paired=sample.layout.mate is not None,
        failures=validity.failures,
        paraphrases=paraphrases,
        fresh_study=fresh,
        permutations=arrangements.count - (not arrangements.exact),
        exact=arrangements.exact,
        alpha=alpha,
    )
    if settings.keep_bias:
        kept = contrast_bias(sample, measured, scans, validity, contrast)
        comparison = replace(comparison, bias=bias_of(comparison, kept, saturated))
    return explained(comparison, sample, measured, scans) if explain else comparison


def estimate(
    observations: Iterable[Observation],
    contrast: Contrast,
    channels: Sequence[Channel],
    settings: Settings = _DEFAULTS,
) -> Bias | None:
    """Return how far two arms differ, without tests or controls, or None if the runs are too few.

    The arguments are those of `compare`.
    """
    try:
        sample, measured, _ = _measured_sample(group_by_case(observations, contrast, channels, settings))
        # The upper end of a gap's interval needs the spread of the excess where there is no effect.
        noise = Arrangements(sample.layout, seed=settings.seed, permutations=_ARRANGEMENTS_FOR_NOISE)
        scans = _scan_channels(sample, measured, noise)
    except TooFewRunsError:
        return None
    return as_bias(contrast_bias(sample, measured, scans, Validity(sample), contrast), settings)


def _measured_sample(grouped: Grouped) -> tuple[Sample, dict[str, Measured], list[str]]:
    """Return the sample, its channels' values, and any word on optional channels that say nothing."""
    sample = take_sample(grouped)
    every = measure_channels(sample)
    measured = {name: one for name, one in every.items() if one.is_observed or not one.channel.optional}
    repeat = np.array([-1 if one.repeat is None else one.repeat for one in sample.observations])
    sample = replace(
        sample,
        channels=[one.channel for one in measured.values()],
        layout=with_mates(
            sample.layout, repeat, (one.tested for one in measured.values() if one.is_observed)
        ),
    )
    notes = (one.refined.assumption for name, one in every.items() if name not in measured)
    return sample, measured, list(filter(None, notes))


def _merged(*notices: Notice) -> tuple[Notice, ...]:
    """Return the warnings that fail a condition, and then the others, less those that they say again."""
    failing = [notice for notice in dict.fromkeys(notices) if notice.against]
    said = {notice.code for notice in failing if notice.against == "seen"}
    return (*failing, *(one for one in dict.fromkeys(notices) if not one.against and one.code not in said))


def nothing_compared(
    grouped: Grouped, validity: Validity, notices: Iterable[Notice], assumptions: Iterable[str]
) -> Comparison:
    """Report that one arm's runs fail, or that the runs are copies, although nothing can be compared."""
    warnings = _merged(*validity.notices(), *copy_notices(grouped, settled=False), *notices, *grouped.notices)
    verdict, conditions = judge((), warnings)
    comparison = Comparison(
        verdict=verdict,
        conditions=conditions,
        first_divergence=None,
        arms=grouped.arms,
        runs=validity.counts,
        compared=validity.counts,
        left_out=0,
        finished=(0, 0),
        cases=len(grouped.every_case),
        settings=grouped.settings,
        channels={
            one.name: ChannelResult(channel=one, verdict="not_observed")
            for one in grouped.channels
            if not one.optional
        },
        warnings=warnings,
        assumptions=tuple(assumptions),
        failures=validity.failures,
        origin=origin_of(grouped),
    )
    return replace(comparison, bias=bias_of(comparison)) if grouped.settings.keep_bias else comparison


def _scan_channels(
    sample: Sample, measured: Mapping[str, Measured], arrangements: Arrangements
) -> dict[View, Scan]:
    """Estimate and permute the channels that were observed, or raise TooFewRunsError if none can be."""
    observed = {View(name): one.tested for name, one in measured.items() if one.is_observed}
    ranks = {View(name): one.ranks for name, one in measured.items() if one.ranks}
    scans = scan(observed, arrangements, ranks=ranks)
    if not any(one.excess.runs.any() for one in scans.values()):
        if lacks_content([one.run for one in sample.observations]):
            raise TooFewRunsError(f"These traces have no prompts or answers. {HOW_TO_GET_CONTENT}.")
        raise TooFewRunsError(
            f"Not enough data: no {sample.settings.nouns.case} shows a step or a readable answer in "
            f"{runs_of(sample.least_runs)} of each arm. See what was read with `swaycheck show`, and say "
            "what an answer looks like with --answer FILE, or name any column or attribute that was missed "
            "with --field."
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
            + "For a pass, fix what varies, as a snapshot of searches does, or name it under `ignore`."
        )
        yield Notice("saturated", message)
    # An arrangement of equal arms ties with its mirror image.
    first, least_p = sample.layout.first, sample.settings.alpha / sample.settings.shared_by
    if arrangements.exact and arrangements.count * least_p < 1 + (2 * first.sum() == len(first)):
        message = (
            f"The runs can be arranged in only {arrangements.count} ways, too few to show even a complete "
            f"difference. {FIRST_REPEATS} repeats are a good start."
        )
        yield Notice("too_few_runs", message)


def _doubt_notices(results: Mapping[str, ChannelResult], nouns: Nouns) -> Iterator[Notice]:
    if doubtful := [name for name, result in results.items() if result.doubts]:
        groups = dict.fromkeys(group for name in doubtful for group in results[name].doubts)
        message = (
            f"The average is within the tolerance, but in {some(groups)} the arms may differ by more, in "
            f"{', '.join(doubtful)}. Run a fresh study of that {nouns.group} alone."
        )
        yield Notice("unsettled", message)


def _assumptions(
    sample: Sample, measured: Mapping[str, Measured], scans: Mapping[View, Scan]
) -> Iterator[str]:
    nouns = sample.settings.nouns
    if single := sum(map(is_single, sample.cases)):
        yield (
            f"An arm has one run in {single:,} of {len(sample.cases):,} {nouns.case}s, so their noise is "
            "unknown. There a gap is the net push in one direction, and its interval reaches up to all that "
            "changed."
        )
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
    if sample.layout.mate is not None:
        yield "The two runs of a repeat are alike, as under a shared seed or drift, so they were paired."
    if sample.settings.ignore:
        yield f"Set aside by `ignore`, so not judged: {some(sample.settings.ignore)}."
    if (alpha := sample.settings.alpha) < ALPHA:
        yield (
            f"The study could stop early, so this look spends {alpha:.0%} of the {ALPHA:.0%} budget, "
            f"and its intervals are {1 - alpha:.0%} ones."
        )
