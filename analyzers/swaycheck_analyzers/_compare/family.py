"""Compare any number of arms with a control, under one false-alarm budget."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._compare.compare import compare
from swaycheck_analyzers._compare.result import Comparison, ContrastResult
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._compare.terms import Channel, Contrast, Observation

_GRAVEST_FIRST = ("diverges", "inconclusive", "invariant")


def compare_arms(
    observations: Iterable[Observation],
    contrasts: Sequence[Contrast],
    channels: Sequence[Channel],
    settings: Settings,
    *,
    notices: Sequence[Notice] = (),
    assumptions: Sequence[str] = (),
    explain: bool = True,
) -> Comparison:
    """Return the comparison of the strongest contrast that is no placebo, with all of them in `contrasts`.

    The strongest has the gravest verdict, which is therefore that of the whole. The other arguments are
    those of `compare`.
    """
    by_arm: dict[str, list[Observation]] = defaultdict(list)
    for one in observations:
        by_arm[one.arm].append(one)
    shared = replace(settings, shared_by=sum(contrast.role == "verdict" for contrast in contrasts))
    results = [
        ContrastResult(
            contrast=contrast,
            comparison=compare(
                [one for arm in contrast.arms for one in by_arm[arm] if contrast.counts(one)],
                contrast,
                channels,
                _planned_for(contrast, shared),
                notices=notices,
                assumptions=assumptions,
                explain=explain,
            ),
        )
        for contrast in contrasts
    ]
    strongest = min((one.comparison for one in results if one.contrast.role == "verdict"), key=_rank)
    return replace(strongest, contrasts=tuple(results))


def _planned_for(contrast: Contrast, settings: Settings) -> Settings:
    if contrast.cases is not None and contrast.repeats is not None:
        runs = len(contrast.cases) * contrast.repeats
        settings = replace(settings, planned=dict.fromkeys(contrast.arms, runs))
    return replace(settings, alpha=contrast.alpha) if contrast.alpha else settings


def _rank(comparison: Comparison) -> tuple[int, float]:
    gaps = (channel.gap or 0 for channel in comparison.channels.values())
    return _GRAVEST_FIRST.index(comparison.verdict), -max(gaps, default=0)
