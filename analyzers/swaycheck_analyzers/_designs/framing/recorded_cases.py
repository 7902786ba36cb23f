"""Finds the arms and the cases of a comparison in the labels of its runs."""

import math
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import did_you_mean, runs_of, some
from swaycheck_analyzers._channels.rating import SCORE
from swaycheck_analyzers._compare.settings import MOST_INVALID
from swaycheck_analyzers._compare.terms import UNNAMED, Case, Contrast, Scale
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._read.runs.record import Run, RunSet

_LOWEST_LEVEL = 10
_LEVEL_IN_NAME = re.compile(r"[-_ @](\d+(?:\.\d+)?)%?$")
_CONTROL_NAME = re.compile(r"(?i)control|baseline|original")  # only for the example in an error
_HOW_TO_LABEL = (
    "Label each run with `swaycheck.labels(arm=...)`, or name the attribute or column that holds the arm "
    "with --field arm=NAME."
)


def choose_arms(given: RunSet, options: DiffOptions) -> tuple[tuple[Contrast, ...], RunSet]:
    """Return the contrasts that the options ask for, and their runs. Whatever is left out is noted."""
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
    contrasts = _contrasts(counts, options)
    arms = {arm for contrast in contrasts for arm in contrast.arms}

    if unlabelled := [run for run in runs if not run.arm]:
        message = f"Left out {runs_of(len(unlabelled))} with no arm. {_HOW_TO_LABEL}"
        labelled = [run for run in runs if run.arm]
        notices.append(Notice("unlabelled_runs", message, tolerated=not _are_missed(unlabelled, labelled)))
    if others := sorted(counts.keys() - arms):
        left_out = runs_of(sum(counts[arm] for arm in others))
        assumptions.append(f"Left out {left_out} of {some(others)}; choose other arms with --arms.")
    if options.varies:
        assumptions.append(f"The arms are meant to differ in {some(options.varies)}, as --varies says.")
    if options.randomised:
        assumptions.append("Chance gave each run its arm, as --randomised says. The runs cannot show that.")
    return contrasts, RunSet([run for run in runs if run.arm in arms], notices, assumptions)


def _contrasts(counts: Counter[str], options: DiffOptions) -> tuple[Contrast, ...]:
    """Return every arm against the control, or else the two arms with `positive` first."""
    arms = [_named(name, counts, "--arms") for name in options.arms] if options.arms else sorted(counts)
    if len(counts) == 1:
        raise InputError(
            f"Only one arm was found: {some(arms)}, with {runs_of(counts.total())}. A comparison needs two. "
            "Add the runs of another, or name the attribute or column that holds the arm with "
            "--field arm=NAME."
        )
    if len(set(arms)) == 1:
        raise InputError(f"--arms names {some(arms[:1])} twice. Choose two of {some(sorted(counts))}.")
    if options.control:
        control = _named(options.control, counts, "--control")
    elif len(arms) == 2:
        control = arms[arms[1].casefold() != "positive"]
    else:
        usual = [name for name in arms if _CONTROL_NAME.search(name)] or [counts.most_common(1)[0][0]]
        raise InputError(
            f"{len(arms):,} arms were found ({some(arms)}). Name the one to compare all others with, as in "
            f"--control {shlex.quote(usual[0])}, and any that should change nothing with --placebo A,B. "
            "Or choose two with --arms A,B."
        )
    placebos = [_named(name, counts, "--placebo") for name in options.placebo]
    if control in placebos or set(arms) <= {control, *placebos}:
        raise InputError(
            f"--placebo names {some(placebos)}. Leave the control, {some([control])}, and at least one other "
            "arm out of it."
        )
    varies = frozenset(options.varies)
    return tuple(
        Contrast(arm, control, "placebo" if arm in placebos else "verdict", varies, options.randomised)
        for arm in sorted({*arms, *placebos} - {control})
    )


def _named(name: str, counts: Counter[str], option: str) -> str:
    alike = {arm.strip().casefold(): arm for arm in sorted(counts)}
    if found := name if name in counts else alike.get(name.strip().casefold()):
        return found
    remedy = did_you_mean(name, counts, otherwise=f"Add the missing runs, or name another with {option}.")
    raise InputError(f"No run has the arm {some([name])}; the runs have {some(sorted(counts))}. {remedy}")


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
    name = run.pair or run.scenario or UNNAMED
    texts, marks = options.wordings.get(name, {}), options.marks.get(name, {})
    return Case(id=run.pair or None, group=run.scenario or None, texts=texts, marks=marks)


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
