"""Take a `Bias` from the estimates that a comparison has made."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import reduce
from hashlib import blake2b
from heapq import nsmallest
from operator import and_, or_

import msgspec
import numpy as np

from swaycheck_analyzers._compare.change.bias import (
    ArmMeans,
    Bias,
    ChannelBias,
    ContrastBias,
    ItemDifferences,
    Variances,
)
from swaycheck_analyzers._compare.measures import Measured, View
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.scales import SHARES
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._compare.terms import CaseRuns, Contrast
from swaycheck_analyzers._compare.validity import Validity
from swaycheck_analyzers._stats.distances import Sets
from swaycheck_analyzers._stats.items import ItemCounts
from swaycheck_analyzers._stats.layout import Floats, Ints, ratio
from swaycheck_analyzers._stats.scan import Scan

MOST_ITEMS = 8  # that are kept for the whole study, and as many again for single groups
_MOST_LABELS = 8
_MOST_PROMPTS = 32
_RUN_DIGESTS = 8
_DIGITS = 5
_WORD = re.compile(r"[^\W\d_\u0e00-\u0eff\u3000-\u9fff]+|\d+|\S")  # scripts without spaces, by the letter


def bias_of(
    comparison: Comparison, kept: ContrastBias | None = None, saturated: Collection[str] = ()
) -> Bias:
    """Return one contrast's estimates, rounded, with what its comparison says of them."""
    arm, against = comparison.arms
    kept = kept or ContrastBias(arm=arm, against=against, alpha=comparison.alpha)
    kept = msgspec.structs.replace(
        kept,
        channels={
            name: msgspec.structs.replace(one, accepted=comparison.channels[name].accepted)
            for name, one in kept.channels.items()
        },
        unmet=sorted({notice.code for notice in comparison.bars if notice.against != "precise"}),
        saturated=list(saturated),
    )
    return as_bias(msgspec.convert(_rounded(msgspec.to_builtins(kept)), ContrastBias), comparison.settings)


def as_bias(contrast: ContrastBias, settings: Settings) -> Bias:
    """Return one contrast's estimates with the rules that they are judged by."""
    return Bias(
        contrasts=[contrast],
        tolerance=settings.tolerance,
        shift_tolerance=settings.shift_tolerance,
        ignore=settings.ignore,
        case_noun=settings.nouns.case,
    )


def contrast_bias(
    sample: Sample,
    measured: Mapping[str, Measured],
    scans: Mapping[View, Scan],
    validity: Validity,
    contrast: Contrast,
) -> ContrastBias:
    """Return the estimates of each case, in the channels that any case shows."""
    runs = validity.by_case.sum(axis=1)
    ids = {f"{one.run.trace_id} {one.run.start_ns}" for one in sample.observations if one.run.trace_id}
    return ContrastBias(
        arm=sample.arms[0],
        against=sample.arms[1],
        cases=[case.case.name for case in sample.cases],
        groups=[case.case.group or "" for case in sample.cases],
        fingerprints=["" if contrast.randomised else fingerprint_of(case) for case in sample.cases],
        runs=runs.tolist(),
        lost=(runs - validity.by_case[:, 0]).tolist(),
        failed_cases=[case.case.name for case in sample.every_case if not sample.compares(case)],
        channels={
            view.channel: _channel_bias(sample, measured[view.channel], found)
            for view, found in scans.items()
            if not view.by and found.excess.runs.any()
        },
        alpha=sample.settings.alpha,
        run_digests=nsmallest(_RUN_DIGESTS, (_digest(one, 8) for one in ids)),
    )


def _channel_bias(sample: Sample, measured: Measured, found: Scan) -> ChannelBias:
    channel, excess, values = measured.channel, found.excess, measured.tested
    name, is_conclusion, is_number = channel.name, channel.part == "conclusion", channel.distance == "number"
    scales = [case.scales.get(name) or channel.scale or SHARES for case in sample.cases] * is_number
    is_known = channel.scale or any(
        name in one.case.scales or name in (one.stated_scales or ()) for one in sample.observations
    )
    counts = np.bincount(values.codes[values.codes >= 0])
    has_labels = is_conclusion and channel.distance == "label"
    return ChannelBias(
        about=channel.about,
        is_conclusion=is_conclusion,
        runs=tuple(excess.runs.astype(int).tolist()),
        varied=tuple(excess.varied.astype(int).tolist()),
        excess=excess.value.tolist(),
        variance=_variances(excess.variance),
        null_variance=excess.null_variance.tolist(),
        within=excess.within.tolist(),
        changed=excess.changed.tolist() if excess.single.any() else [],
        means=_arm_means(found.shift.means, found.shift.variance) if found.shift else None,
        scales=scales[:1] if len(set(scales)) == 1 else scales,
        is_scale_observed=is_number and not is_known,
        items=_items(found.items, sample.layout.scenario) if found.items else None,
        labels=_labels(found.items, values)
        if has_labels and found.items and isinstance(values, Sets)
        else {},
        commonest=float(counts.max() / counts.sum()) if is_conclusion else None,
    )


def _items(counts: ItemCounts, group: Ints) -> ItemDifferences:
    """Return the items that may differ most overall, and those that differ most surely in some group."""
    whole, local = counts.differences(np.zeros_like(group)), counts.differences(group)
    farthest = whole.item[np.argsort(-(np.abs(whole.value) + 2 * whole.deviation).round(9), kind="stable")]
    surest = dict.fromkeys(local.item[np.argsort(local.p.round(12), kind="stable")].tolist())
    kept = np.union1d(farthest[:MOST_ITEMS], list(surest)[:MOST_ITEMS])
    shares, noise = counts.shares()
    value = shares[0] - shares[1]
    entries = np.isin(counts.item, kept) & ((value != 0) | (noise > 0))
    varying = int((whole.deviation > whole.deviation.max(initial=0) / 2).sum())
    return ItemDifferences(
        count=varying if varying > 2 or (varying and counts.are_sets) else 1,  # two labels mirror each other
        case=counts.pair[entries].tolist(),
        item=np.searchsorted(kept, counts.item[entries]).tolist(),
        value=value[entries].tolist(),
        variance=noise[entries].tolist(),
    )


def _labels(counts: ItemCounts, labels: Sets) -> dict[str, ArmMeans]:
    shares, _ = counts.shares()
    kept = {}
    for item in np.argsort(-np.bincount(counts.item, shares.sum(axis=0)), kind="stable")[:_MOST_LABELS]:
        value = np.zeros_like(counts.sizes)
        value[:, counts.pair[counts.item == item]] = shares[:, counts.item == item]
        variance = np.where(counts.sizes == 1, np.nan, ratio(value * (1 - value), counts.sizes - 1))
        kept[_digest(labels.items[item], 2)] = _arm_means(value, variance)
    return kept


def _arm_means(value: Floats, variance: Floats) -> ArmMeans:
    return ArmMeans(value=tuple(value.tolist()), variance=_variances(variance))


def _variances(values: Floats) -> Variances:
    first, second = ([None if math.isnan(one) else one for one in arm] for arm in values.tolist())
    return first, second


def fingerprint_of(case: CaseRuns) -> str:
    """Return a digest of the words that one arm has more of, so the text round them is free to change."""
    first, second = (_words(case, arm) for arm in (0, 1))
    if not (first and second):
        return ""
    own = sorted(" ".join(sorted(words.elements())) for words in (first - second, second - first))
    return _digest("\n".join(own), 4)


def _words(case: CaseRuns, arm: int) -> Counter[str]:
    """Return the words of an arm's paraphrases. A clock or an id in its recorded prompts drops out."""
    texts: dict[str | None, set[str]] = defaultdict(
        set, {one: {one} for one in case.case.texts.get(case.arms[arm], ())}
    )
    for one in () if texts else case.finished[arm]:
        if len(texts[one.paraphrase]) < _MOST_PROMPTS:
            texts[one.paraphrase].add(one.run.prompt or "")
    shared = (
        reduce(and_, (Counter(_WORD.findall(one.casefold())) for one in same)) for same in texts.values()
    )
    return reduce(or_, shared, Counter())


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _rounded(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(part) for part in value]
    return float(f"{round(value, 12):.{_DIGITS}g}") + 0.0 if isinstance(value, float) else value
