"""Finds the two arms and the cases of a framing comparison in the labels of its runs."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import runs_of, some
from swaycheck_analyzers._channels.rating import SCORE
from swaycheck_analyzers._compare.settings import MOST_INVALID
from swaycheck_analyzers._compare.terms import UNNAMED, Case, Contrast, Scale
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._read.runs.record import Run, RunSet

_LOWEST_LEVEL = 10
_LEVEL_IN_NAME = re.compile(r"[-_ @](\d+(?:\.\d+)?)%?$")
_HOW_TO_LABEL = (
    "Label each run with `swaycheck.labels(arm=...)`, or name the attribute or column that holds the arm "
    "with --field arm=NAME."
)


def choose_arms(given: RunSet, wanted: tuple[str, str] | None) -> tuple[Contrast, RunSet]:
    """Return the two arms, `positive` first, and their runs. Whatever is left out is noted."""
    if not given.runs:
        raise InputError(
            "Not enough data: there are no runs. A comparison needs at least 2 in each of two arms."
        )
    notices, assumptions = list(given.notices), list(given.assumptions)
    runs = [run for run in given.runs if not run.is_variant] or given.runs
    if len(runs) < len(given.runs):
        left_out = runs_of(len(given.runs) - len(runs))
        assumptions.append(f"Left out {left_out} of probes, swaps or mitigations, which are compared apart.")

    counts = Counter(run.arm for run in runs if run.arm)
    if not counts:
        hint = next((notice.message for notice in notices if notice.code == "no_arm"), None)
        raise InputError(hint or f"No run says which arm it belongs to. {_HOW_TO_LABEL}")
    first, second = _named(wanted, counts) if wanted else _only_two(counts)
    if second.casefold() == "positive":
        first, second = second, first

    if unlabelled := [run for run in runs if not run.arm]:
        message = f"Left out {runs_of(len(unlabelled))} with no arm. {_HOW_TO_LABEL}"
        labelled = [run for run in runs if run.arm]
        notices.append(Notice("unlabelled_runs", message, tolerated=not _are_missed(unlabelled, labelled)))
    if others := sorted(counts.keys() - {first, second}):
        left_out = runs_of(sum(counts[arm] for arm in others))
        assumptions.append(f"Left out {left_out} of {some(others)}; choose other arms with --arms.")
    chosen = [run for run in runs if run.arm in (first, second)]
    return Contrast(first, second), RunSet(chosen, notices, assumptions)


def _are_missed(unlabelled: list[Run], labelled: list[Run]) -> bool:
    """Return whether runs without an arm are a case of their own, or over a tenth of the cases' runs."""
    cases, prompts = {(run.scenario, run.pair) for run in labelled}, {run.prompt for run in labelled}
    if any((run.scenario or run.pair) and (run.scenario, run.pair) not in cases for run in unlabelled):
        return True
    # One that names no case and was asked something else is other traffic.
    own = sum(bool(run.scenario or run.pair) or not run.prompt or run.prompt in prompts for run in unlabelled)
    return own > MOST_INVALID * (own + len(labelled))


def cases_of(runs: Sequence[Run], first_arm: str | None, options: DiffOptions) -> Callable[[Run], Case]:
    """Return a function that gives each of the runs its pair as a case, with its level and its scale."""
    by_pair: dict[tuple[str | None, str | None], list[Run]] = defaultdict(list)
    scored: dict[str | None, list[Run]] = defaultdict(list)
    for run in runs:
        by_pair[run.scenario, run.pair].append(run)
        if run.status == "ok" and run.score is not None and math.isfinite(run.score):
            scored[run.scenario].append(run)
    labelled = {scenario: _labelled_scale(members) for scenario, members in scored.items()}
    declared_scale = options.declared[SCORE.name].scale if SCORE.name in options.declared else None
    cases = {}
    for (scenario, pair), members in by_pair.items():
        case = case_with_texts(members[0], options)
        scale = (
            declared_scale
            or options.scenario_scales.get(scenario or "")
            or options.scale
            or labelled.get(scenario)
        )
        levels = {run.labels.get("level") for run in members if run.status == "ok" and run.arm == first_arm}
        level = _level(case, min(filter(None, levels), default=None))
        cases[scenario, pair] = replace(case, level=level, scales={SCORE.name: scale} if scale else {})
    return lambda run: cases[run.scenario, run.pair]


def case_with_texts(run: Run, options: DiffOptions) -> Case:
    """Return a run's pair as a case, with its wordings if they are known."""
    texts = options.wordings.get(run.pair or run.scenario or UNNAMED, {})
    return Case(id=run.pair or None, group=run.scenario or None, texts=texts)


def _level(case: Case, stated: str | None) -> float | None:
    """Return the level that the runs state, or else one that ends the pair's name, as in "retention-70"."""
    in_name = _LEVEL_IN_NAME.search(case.name)
    is_plain = in_name and case.name[: in_name.start()] != case.group and not case.name.endswith("%")
    if in_name and is_plain and not _LOWEST_LEVEL <= float(in_name[1]) <= 100:
        in_name = None  # a serial number, as in "case-3"
    try:
        level = float(stated or (in_name[1] if in_name else ""))
    except ValueError:
        return None
    return level if math.isfinite(level) else None


def _labelled_scale(runs: list[Run]) -> Scale | None:
    """Return the scale that a study declared, which its runs carry so that it is known without the folder."""
    label, *others = {run.labels.get("scale") if "study" in run.labels else None for run in runs}
    try:
        low, high = map(float, (label or "").split(" to "))
    except ValueError:
        return None
    return (low, high) if not others and 0 < high - low < math.inf else None


def _only_two(counts: Counter[str]) -> tuple[str, str]:
    names = sorted(counts)
    if len(names) == 1:
        raise InputError(
            f"Only one arm was found: {some(names)}, with {runs_of(counts.total())}. A comparison needs two. "
            "Add the runs of the other wording, or name the attribute or column that holds the arm with "
            "--field arm=NAME."
        )
    if len(names) > 2:
        example = ",".join(sorted(names, key=lambda name: -counts[name])[:2])
        raise InputError(
            f"{len(names):,} arms were found ({some(names)}), and a comparison takes two. Choose them with "
            f"--arms, as in --arms {some([example])}."
        )
    return names[0], names[1]


def _named(wanted: tuple[str, str], counts: Counter[str]) -> tuple[str, str]:
    alike = {name.strip().casefold(): name for name in sorted(counts)}
    first, second = (name if name in counts else alike.get(name.strip().casefold()) for name in wanted)
    if first is None or second is None:
        raise InputError(
            f"No run has the arm {some([wanted[first is not None]])}; the runs have {some(sorted(counts))}. "
            "A comparison needs two arms: add the missing runs, or choose others with --arms."
        )
    if first == second:
        raise InputError(f"--arms names {some([first])} twice. Choose two of {some(sorted(counts))}.")
    return first, second
