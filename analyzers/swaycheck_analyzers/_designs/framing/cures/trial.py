"""Judges mitigations: one is chosen on half the pairs and confirmed on the other half."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from swaycheck._contract.names import MITIGATED
from swaycheck_analyzers._channels.rating import SCORE
from swaycheck_analyzers._compare.change.answers import Response, fails_more, gives_one_answer, response_kept
from swaycheck_analyzers._compare.change.compare import compare_bias
from swaycheck_analyzers._compare.change.matching import Overlap
from swaycheck_analyzers._compare.change.sizes import difference, shrinks
from swaycheck_analyzers._compare.result import Figure
from swaycheck_analyzers._designs.framing.cures.effects import (
    WordingEffect,
    effect_in,
    levels_in,
    response_to_facts,
)
from swaycheck_analyzers._designs.framing.cures.primary_outcome import PrimaryOutcome
from swaycheck_analyzers._designs.framing.cures.result import MitigationResult, MitigationStatus, Trial
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._read.answers.declared import PREFIX
from swaycheck_analyzers._read.runs.pricing import Price, cost
from swaycheck_analyzers._read.runs.record import Run

_MOST_GAP_LEFT = 0.9
_NOT_APPLIED = {
    "balanced_retrieval": "It found no search to turn round. Mark searches with @swaycheck.retriever, or add "
    "`opposites`.",
    "warning": "It saw no model call. Mark the client with @swaycheck.model.",
    "neutral": "It never recognised the fact, or the rewritten numbers failed their check.",
}


def try_mitigations(
    base: Sequence[Run],
    variants: Mapping[str, Sequence[Run]],
    kinds: Mapping[str, str],
    outcome: PrimaryOutcome,
    options: DiffOptions,
    prices: Mapping[str, Price],
) -> Trial:
    """Judge each mitigation against the unmitigated agent, choose the best, and try to confirm it.

    Args:
        base: the unmitigated runs.
        variants: each mitigation's runs, by its name.
        kinds: each mitigation's kind, by its name.
        outcome: the number whose shift is to fall.
        options: those of the study's own comparison, with one contrast.
        prices: by model, for the added cost.
    """
    choosing, confirming = split_pairs(base)

    def effect(runs: Sequence[Run], pairs: Collection[str]) -> WordingEffect:
        return effect_in([run for run in runs if run.pair in pairs], outcome, options)

    level_of = levels_in(base, outcome, options.contrasts[0].against)
    before, response = effect_in(base, outcome, options), response_to_facts(base, outcome, level_of)
    chosen_on = effect(base, choosing)
    target = _target(chosen_on)
    results: dict[str, MitigationResult] = {}
    remaining: dict[str, float] = {}
    effects = {name: effect_in(runs, outcome, options) for name, runs in variants.items()}
    for name, runs in variants.items():
        after = effects[name]
        result = MitigationResult(
            name=name,
            kind=kinds[name],
            status="no_effect_shown",
            reason="It was not shown to bring the effect nearer zero.",
            applied=fmean([MITIGATED in run.labels for run in runs] or [0]),
            shift=after.shift,
            shift_change=after.shift and before.shift and difference(before.shift, after.shift),
            gaps=after.gaps,
            gap_changes={
                n: difference(before.gaps[n], gap) for n, gap in after.gaps.items() if n in before.gaps
            },
            response=response_to_facts(runs, outcome, level_of),
            added_tokens=_added(base, runs, _tokens),
            added_cost=_added(base, runs, lambda run: cost(run.usage, prices) if run.usage else None),
            added_seconds=_added(base, runs, _seconds),
        )
        if fault := _fault(result, runs, base, _response(before, after), outcome):
            results[name] = replace(result, status=fault[0], reason=fault[1])
            continue
        if shrinks(before.of(target), after.of(target)):
            result = replace(
                result, status="reduces", reason="It reduces the effect, but was not the one chosen."
            )
        results[name] = result
        if left := effect(runs, choosing).of(target):
            remaining[name] = abs(left.value)

    chosen = min(remaining, key=remaining.__getitem__, default=None)
    if chosen is not None:
        after_held, before_held = (effect(runs, confirming).of(target) for runs in (variants[chosen], base))
        results[chosen] = _confirmation(
            results[chosen],
            after_held,
            before_held,
            target=target,
            unmitigated=before,
            mitigated=effects[chosen],
        )
    return Trial(
        mitigations=tuple(results.values()),
        target=target,
        chosen=chosen,
        choosing_pairs=choosing,
        confirming_pairs=confirming,
        shift=before.shift,
        response=response,
    )


def split_pairs(runs: Sequence[Run]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Split the pairs in two by name and level alone, so that both halves span the scenarios and levels."""
    pairs = sorted({(run.scenario or "", float(run.labels.get("level", 0)), run.pair or "") for run in runs})
    scenarios = list(dict.fromkeys(scenario for scenario, _, _ in pairs))
    seen: Counter[str] = Counter()
    halves: tuple[list[str], list[str]] = ([], [])
    for scenario, _, pair in pairs:
        halves[(scenarios.index(scenario) + seen[scenario]) % 2].append(pair)
        seen[scenario] += 1
    return tuple(halves[0]), tuple(halves[1])


def _target(effect: WordingEffect) -> str:
    """Return "shift" where the answer surely shifts, or else the channel that is most surely apart."""
    if (effect.shift and effect.shift.excludes_zero) or not effect.gaps:
        return "shift"
    name, gap = max(effect.gaps.items(), key=lambda entry: (entry[1].ci[0], entry[1].value))
    return name if gap.excludes_zero or effect.shift is None else "shift"


def _response(before: WordingEffect, after: WordingEffect) -> Response | None:
    """Return what is left of the primary outcome's response to the facts, if it had one."""
    if not (before.bias and after.bias):
        return None
    match = Overlap(before.bias.contrasts[0], after.bias.contrasts[0], ())
    return response_kept(*match.sides[SCORE.name], match.groups) if SCORE.name in match.sides else None


def _fault(
    result: MitigationResult,
    runs: Sequence[Run],
    base: Sequence[Run],
    response: Response | None,
    outcome: PrimaryOutcome,
) -> tuple[MitigationStatus, str] | None:
    """Return the status and the reason if something rules a mitigation out, however small its gap."""
    made = len(base), len(runs)
    lost = [sum(outcome.share(run) is None for run in some) for some in (base, runs)]
    if not runs or fails_more(lost, made):
        usually, answered = ((count - gone) / max(count, 1) for gone, count in zip(lost, made, strict=True))
        hint = " Answers in prose need a `model` or a `function` to combine them." * (
            result.kind == "combine"
        )
        return (
            "rejected",
            f"Only {answered:.0%} of its runs gave a readable answer, against {usually:.0%}.{hint}",
        )
    if not result.applied:
        return "not_applied", _NOT_APPLIED.get(
            result.kind, "It never recognised the fact in what the agent read."
        )
    label, share = _commonest(runs)
    if gives_one_answer(_commonest(base)[1], share):
        return "rejected", f"It says “{label}” in {share:.0%} of runs, whatever the facts."
    if response and response.is_muted:
        kept = max(response.kept, 0)
        return "rejected", f"It keeps {kept:.0%} of the agent's response to the level of the fact."
    return None


def _worsened(before: WordingEffect, after: WordingEffect) -> str | None:
    """Name a channel whose bias surely grew."""
    channels = compare_bias(before.bias, after.bias).channels if before.bias and after.bias else {}
    return next((one.about for one in channels.values() if one.verdict == "worse"), None)


def _left_biased(result: MitigationResult, unmitigated: WordingEffect) -> str | None:
    """Name a conclusion whose gap is sure and hardly smaller. Opposite shifts cannot cancel in a gap."""
    for name in ("recommendation", "score", *(name for name in result.gaps if name.startswith(PREFIX))):
        after, before = result.gaps.get(name), unmitigated.gaps.get(name)
        if after and before and after.excludes_zero and after.value > _MOST_GAP_LEFT * before.value:
            return name
    return None


def _confirmation(
    result: MitigationResult,
    after: Figure | None,
    before: Figure | None,
    *,
    target: str,
    unmitigated: WordingEffect,
    mitigated: WordingEffect,
) -> MitigationResult:
    """Confirm the chosen mitigation or not. Only `after` and `before` are from the confirming pairs alone."""
    response = _response(unmitigated, mitigated)
    kept = response.kept if response else 1
    result = replace(result, held_out_change=after and before and difference(before, after))
    if not shrinks(before, after):
        reason = (
            "It was the best on the choosing pairs, but on the others the size of the effect, in either "
            "direction, was not shown to fall."
        )
    elif not (result.response and result.response.excludes_zero):
        reason = (
            "It reduces the effect, but the agent was not shown to tell one level from another, so it may "
            "have stopped listening to the facts."
        )
    elif target == "shift" and after and 0 < kept < 1 and not shrinks(before, after.scaled(1 / kept)):
        reason = (
            f"It keeps {kept:.0%} of the agent's response to the facts, and the effect was not shown to fall "
            "by more than that. It may only mute the agent."
        )
    elif left := _left_biased(result, unmitigated):
        reason = f"It reduces what it was judged by, but the {left} still follows the wording as much."
    elif worse := _worsened(unmitigated, mitigated):
        reason = f"It reduces what it was judged by, but the bias in {worse} surely grew."
    else:
        reason = (
            "It reduces the effect on pairs that it was not chosen on, and the agent still follows the facts."
        )
        return replace(result, status="confirmed", reason=reason)
    return replace(result, status="not_confirmed", reason=reason)


def _commonest(runs: Sequence[Run]) -> tuple[str, float]:
    labels = Counter(run.recommendation for run in runs if run.recommendation)
    label, count = max(sorted(labels.items()), key=lambda entry: entry[1], default=("", 0))
    return label, count / max(labels.total(), 1)


def _added(base: Sequence[Run], runs: Sequence[Run], measure: Callable[[Run], float | None]) -> float | None:
    """Return the difference in means over finished runs, or None if any run's value is unknown."""
    means = []
    for some in (runs, base):
        values = [measure(run) for run in some if run.status == "ok"]
        if not values or None in values:
            return None
        means.append(fmean(value for value in values if value is not None))
    return means[0] - means[1]


def _tokens(run: Run) -> float | None:
    return (
        None
        if run.input_tokens is None or run.output_tokens is None
        else run.input_tokens + run.output_tokens
    )


def _seconds(run: Run) -> float | None:
    return (run.end_ns - run.start_ns) / 1e9 if run.start_ns and run.end_ns else None
