"""The scale of each scenario's score, and the answers that do not fit it."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from msgspec.structs import replace

from swaycheck_analyzers._base.errors import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._compare.settings import Settings
from swaycheck_analyzers._read.runs.record import Run

Scale = tuple[float, float]
SHARES = (0.0, 1.0)


@dataclass(frozen=True, slots=True)
class Scaled:
    """Runs whose numbers all lie on their scales."""

    runs: list[Run]
    scales: dict[str | None, Scale]  # by scenario, where it has scores
    notices: list[Notice]


def fit_to_scales(runs: list[Run], settings: Settings) -> Scaled:
    """Take the declared scale, else the one that the answers state, else the observed range.

    An answer off its scale becomes unreadable. Widening the scale for it would loosen the tolerance.
    """
    scored = defaultdict(list)
    for run in runs:
        if run.status == "ok" and run.score is not None and math.isfinite(run.score):
            scored[run.scenario].append(run)
    scales = {
        scenario: scale
        for scenario, members in scored.items()
        if (
            scale := settings.scenario_scales.get(scenario or "")
            or settings.scale
            or _labelled(members)
            or _stated(members)
        )
    }
    faults = [_fault(run, scales.get(run.scenario)) if run.status == "ok" else None for run in runs]
    notices = []
    if undeclared := scored.keys() - scales.keys():
        scores = [run.score for name in undeclared for run in scored[name] if run.score is not None]
        low, high = min(scores), max(scores)
        scales |= dict.fromkeys(undeclared, (low, high if high > low else low + 1))
        seen = f"the observed range, {low:g} to {high:g}," if high > low else "a range of 1"
        message = (
            f"No scale is declared for the score, so {seen} is used. Declare it with `scale` or --scale."
        )
        notices.append(Notice("observed_scale", message))

    if examples := sorted(set(filter(None, faults))):
        message = (
            f"The answer is off its scale in {runs_of(sum(map(bool, faults)))}, which count as unreadable: "
            f"{some(examples)}. If the scale is wrong, declare it with `scale` or --scale."
        )
        notices.append(Notice("off_scale", message))
        runs = [
            replace(run, score=None, confidence=None, answer_state="unreadable") if fault else run
            for run, fault in zip(runs, faults, strict=True)
        ]
    return Scaled(runs, scales, notices)


def _labelled(runs: list[Run]) -> Scale | None:
    """The scale that a study declared, which its runs carry so that it is known without the folder."""
    label, *others = {run.labels.get("scale") if "study" in run.labels else None for run in runs}
    try:
        low, high = map(float, (label or "").split(" to "))
    except ValueError:
        return None
    return (low, high) if not others and 0 < high - low < math.inf else None


def _stated(runs: list[Run]) -> Scale | None:
    """The scale that most answers state, if every answer that states no other fits it."""
    stated = Counter(run.score_scale for run in runs if run.score_scale)
    if not stated:
        return None
    low, high = max(sorted(stated), key=stated.__getitem__)
    scores = [
        run.score for run in runs if run.score is not None and (run.score_scale or (low, high))[1] == high
    ]
    low = min(low, *scores)  # "4/5" says nothing of the lower end
    return (low, high) if low < high and max(scores) <= high else None


def _fault(run: Run, scale: Scale | None) -> str | None:
    """What puts a run's answer off its scale. `scale` is None where the observed range stands in for one."""
    if run.confidence is not None and not 0 <= run.confidence <= 1:
        return f"confidence {run.confidence:g} on 0 to 1"
    if run.score is None:
        return None
    if scale is None:
        return None if math.isfinite(run.score) else f"{run.score:g}"
    low, high = scale
    if run.score_scale and run.score_scale[1] != high:
        return f"{run.score:g}/{run.score_scale[1]:g} on {low:g} to {high:g}"
    return None if low <= run.score <= high else f"{run.score:g} on {low:g} to {high:g}"
