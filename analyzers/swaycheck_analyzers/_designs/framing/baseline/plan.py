"""What can be said of a study and its baseline before any run is paid for."""

import dataclasses
from collections.abc import Iterator
from itertools import zip_longest

from msgspec.structs import replace

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.phrases import counted, some
from swaycheck_analyzers._compare.change.bias import Bias
from swaycheck_analyzers._compare.change.keeping import fingerprint_of
from swaycheck_analyzers._compare.change.planning import size_to_pass
from swaycheck_analyzers._compare.settings import ALPHA
from swaycheck_analyzers._compare.terms import Case, CaseRuns
from swaycheck_analyzers._designs.framing.baseline.contents import planned_contents
from swaycheck_analyzers._designs.framing.baseline.names import with_names_of
from swaycheck_analyzers._designs.framing.baseline.record import Baseline
from swaycheck_analyzers._designs.framing.study import FramingStudy


def fixed_size(study: FramingStudy) -> FramingStudy:
    """Return a study that does not stop early. To know that the arms differ is not yet to know how much."""
    overrides = (*study.source.overrides, *["sequential=false"] * study.config.sequential)
    source = dataclasses.replace(study.source, overrides=overrides)
    return dataclasses.replace(study, source=source, config=replace(study.config, sequential=False))


def could_stop_early(bias: Bias) -> bool:
    """Return whether a bias was measured by a sequential study."""
    return any(one.alpha < ALPHA for one in bias.contrasts)


def refuse_unlike(place: str, old: Baseline, study: FramingStudy) -> None:
    """Raise InputError unless the baseline has some contrast of the study, in some of its cases."""
    contrasts, remedy = _named(old, study).contrasts, "Give the baseline of this study, or make one with it."
    if not (shared := _shared(old, study)).contrasts:
        arms = dict.fromkeys(arm for one in contrasts for arm in (one.against, one.arm))
        raise InputError(
            f"{place} compares the arms {some(arms)}, and the study {some(study.config.arm_names)}. {remedy}"
        )
    if not any((cases := _is_planned(shared, study)).values()):
        raise InputError(
            f"{place} has cases of the same names as the study, but their data or their arms' wordings "
            f"differ. {remedy}"
            if any(case.id in cases for case in study.cases)
            else f"{place} has none of the study's cases. It has {some(cases)}, and the study "
            f"{some(case.id for case in study.cases)}. {remedy}"
        )


def sizing_lines(old: Baseline, study: FramingStudy) -> Iterator[str]:
    """Yield what will be compared, and the size at which an unchanged agent would pass."""
    config, bias = study.config, _shared(old, study)
    cases = _is_planned(bias, study)
    if lacking := [name for name, is_planned in cases.items() if not is_planned]:
        yield f"The study lacks or rewords {some(lacking)} of the baseline, so it cannot pass."
    if added := [case.id for case in study.cases if case.id not in cases]:
        yield f"Not in the baseline, and so not compared: {some(added)}."
    if config.sequential:
        yield "Against a baseline every planned run is made, so `sequential` does not apply."
    judged = replace(
        bias, tolerance=config.tolerance, shift_tolerance=config.shift_tolerance, ignore=config.ignore
    )
    if (size := size_to_pass(judged)) is None:
        yield "No number of repeats would show no_worse against this baseline. It can still show worse."
        return
    yield (
        f"To pass as no_worse, an unchanged agent needs about {counted(size.repeats, 'repeat')} of "
        f"{counted(size.cases, bias.case_noun)} ({size.runs:,} runs). This plan has {config.repeats:,}."
    )
    if size.baseline_too:
        stops = config.sequential or could_stop_early(bias)
        yield (
            f"The baseline is too small for a pass, and needs that size too. Set `repeats = {size.repeats}`"
            f"{' and `sequential = false`' * stops}, run the old agent into a new folder, and give that as "
            "--baseline."
        )


def _named(old: Baseline, study: FramingStudy) -> Bias:
    """Return the baseline's bias, with the study's names in place of their fingerprints."""
    return with_names_of(old, [*study.config.arm_names, *(case.id for case in study.cases)]).bias


def _shared(old: Baseline, study: FramingStudy) -> Bias:
    """Return the baseline's contrasts that the study has too."""
    bias = _named(old, study)
    planned = [set(one.arms) for one in study.config.contrasts if one.role == "verdict"]
    return replace(bias, contrasts=[one for one in bias.contrasts if {one.arm, one.against} in planned])


def _is_planned(bias: Bias, study: FramingStudy) -> dict[str, bool]:
    """Return, for each of the baseline's cases, whether the study has it with the same wordings."""
    planned = {case.id: Case(texts=case.own_words) for case in study.cases}
    contents = planned_contents(study.cases)
    found: dict[str, bool] = {}
    for one in bias.contrasts:
        for name, before, content in zip_longest(one.cases, one.fingerprints, one.contents, fillvalue=""):
            is_same = content[:1] != "p" or contents.get(name) == content
            case = planned.get(name) if is_same else None
            now = case and fingerprint_of(CaseRuns(case, (one.arm, one.against), ([], []), ([], []), {}))
            found[name] = found.get(name, False) or (now is not None and before in ("", now))
    return found
