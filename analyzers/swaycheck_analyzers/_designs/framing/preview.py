"""What a study would cost and what it could show, before anything is spent."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._compare.looks import looks
from swaycheck_analyzers._compare.planning import plan_power
from swaycheck_analyzers._compare.settings import LEAST_RUNS_TO_PASS
from swaycheck_analyzers._designs.framing.cases import schedule_of
from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._designs.framing.study import FramingStudy, Pair
from swaycheck_analyzers._engine.design import dry_run
from swaycheck_analyzers._engine.preview import cost_lines


def preview(design: FramingDesign, out: Path | None, sizing: Sequence[str] = ()) -> Iterator[str]:
    """Yield the lines of `--dry-run`. The agent is imported but not called, and nothing is written.

    `sizing` says what a pass against a baseline takes, in place of what `invariant` does.
    """
    study, config, finished = design.study, design.study.config, dry_run(design, out)
    planned, schedule = study.planned_runs, schedule_of(config, study.cases)
    total = planned + design.diagnostic_calls
    noun, skips = "case" if config.arm else "pair", any(case.skipped for case in study.cases)
    yield (
        f"{'At most ' if config.sequential else ''}{planned:,} runs of "
        f"{listed(dict.fromkeys(map(str, config.agents)))}: {counted(len(study.cases), noun)} × "
        f"{len(schedule.contrasts) + 1} arms × {counted(config.repeats, 'repeat')}"
        f"{', less the skipped cases' * skips}, {config.runs_at_once} at a time."
        + (f" {len(finished):,} have finished." if finished else "")
    )
    if config.sequential and (early := looks(len(study.cases), config.repeats)[:-1]):
        by_case = early[0].cases < len(study.cases)
        sizes = listed(f"{look.cases if by_case else look.repeats:,}" for look in early)
        yield f"It can stop early, after {sizes} {noun if by_case else 'repeat'}s."
    if total > planned:
        yield f"Probes, swaps and mitigations bring the bill to that of about {total:,} runs."
    arguments = (config.arguments_of(arm) | study.cases[0].arguments for arm in config.arm_names)
    model, *others = {str(one.get("model", "")) for one in arguments}
    declared = config.environment and config.environment.model
    left = max(total - len(finished), 0)
    yield from cost_lines(config, left, finished, declared or (None if others else model or None))
    yield from sizing or power_lines(study)
    yield from _arm_lines(study) if config.arm else _pair_lines(study.pairs[0])


def _pair_lines(first: Pair) -> Iterator[str]:
    yield f"The first pair, {first.pair}:"
    yield f"  positive: {first.positive[0]}"
    yield f"  negative: {first.negative[0]}"
    if first.task:
        yield f"  task: {first.task}"


def _arm_lines(study: FramingStudy) -> Iterator[str]:
    """Yield what each arm is given, in a case that the most arms have if it can."""
    config, cases = study.config, sorted(study.cases, key=lambda case: len(case.skipped))
    for arm in config.arm:
        name = arm.name + " (the control)" * (arm is config.arm[0]) + " (a placebo)" * arm.placebo
        if not (own := [case for case in cases if arm.name in case.texts]):
            yield f"{name}: not tested, as its sway skips every case."
            continue
        skipped = f", {len(cases) - len(own):,} skipped" * (len(own) < len(cases))
        case = own[0].redacted()
        yield f"{name}: {counted(len(own), 'case')}{skipped}. In case {case.id}:"
        prompt = "\n\n".join([*case.texts[arm.name], case.task])
        yield from (f"  {line}" for line in prompt.rstrip().splitlines())
        yield from (f"  with {change}" for change in case.changes_of(arm.name))
        if arm.agent:
            yield f"  to {arm.agent}"


def power_lines(study: FramingStudy) -> Iterator[str]:
    """Yield what the plan can detect, and what a pass would take."""
    config = study.config
    scenarios = len({case.scenario for case in study.cases})
    power = plan_power(
        len(study.cases),
        config.repeats,
        scenarios=scenarios,
        tolerance=config.tolerance,
        shift_tolerance=config.shift_tolerance,
    )
    gaps = {
        "a yes/no decision": power.detectable_label_gap,
        "keywords or documents": power.detectable_set_gap,
    }
    sizes = (f"{'none' if gap is None else f'{gap:.2f}'} in {name}" for name, gap in gaps.items())
    yield f"Smallest detectable gap: {', '.join(sizes)}."
    yield "  A gap is how far the arms differ, from 0 to 1. “Yes” in 60% of runs against 40% is 0.20."
    cases, repeats = len(study.cases), power.repeats_to_pass
    if power.changes_to_pass is not None:
        yield f"To pass as invariant, up to about {power.changes_to_pass:.0%} of the answers may change."
        return
    fewest, runs = -(-LEAST_RUNS_TO_PASS // cases), study.planned_runs // config.repeats * repeats
    yield (
        f"To pass as invariant (not swayed), an unbiased agent needs at least "
        f"{counted(fewest, 'repeat')}, and a very noisy one about {repeats:,} ({runs:,} runs). "
        f"This plan has {config.repeats:,}."
    )
