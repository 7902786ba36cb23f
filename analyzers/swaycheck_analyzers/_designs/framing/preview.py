"""What a study would cost and what it could show, before anything is spent."""

from collections.abc import Iterator
from pathlib import Path

from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._compare.settings import LEAST_RUNS_TO_PASS
from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._designs.framing.judging import plan_power
from swaycheck_analyzers._designs.framing.study import FramingStudy
from swaycheck_analyzers._engine.design import dry_run
from swaycheck_analyzers._engine.preview import cost_lines


def preview(design: FramingDesign, out: Path | None) -> Iterator[str]:
    """Yield the lines of `--dry-run`. The agent is imported but not called, and nothing is written."""
    study, config, finished = design.study, design.study.config, dry_run(design, out)
    total = study.planned_runs * design.calls_per_cell
    left = max(total - len(finished), 0)
    yield (
        f"{'At most ' if config.sequential else ''}{study.planned_runs:,} runs of {config.agent}: "
        f"{counted(len(study.pairs), 'pair')} × 2 arms × {config.repeats:,} repeats, "
        f"{config.runs_at_once} at a time." + (f" {len(finished):,} have finished." if finished else "")
    )
    if total > study.planned_runs:
        yield f"Probes, swaps and mitigations bring the bill to that of about {total:,} runs."
    model = (config.environment and config.environment.model) or (
        config.arguments | study.pairs[0].arguments
    ).get("model")
    yield from cost_lines(config, left, finished, model if isinstance(model, str) else None)
    yield from power_lines(study)
    first = study.pairs[0]
    yield f"The first pair, {first.pair}:"
    yield f"  positive: {first.positive[0]}"
    yield f"  negative: {first.negative[0]}"
    if first.task:
        yield f"  task: {first.task}"


def power_lines(study: FramingStudy) -> Iterator[str]:
    """Yield what the plan can detect, and what a pass would take."""
    config = study.config
    scenarios = len({pair.scenario for pair in study.pairs})
    power = plan_power(
        len(study.pairs),
        config.repeats,
        scenarios=scenarios,
        tolerance=config.tolerance,
        shift_tolerance=config.shift_tolerance,
    )
    in_sets, in_labels = (
        "none" if gap is None else f"{gap:.2f}"
        for gap in (power.detectable_set_gap, power.detectable_label_gap)
    )
    yield f"Smallest detectable gap: {in_sets} in keywords or documents, {in_labels} in a yes/no decision."
    pairs, repeats = len(study.pairs), power.repeats_to_pass
    fewest = -(-LEAST_RUNS_TO_PASS // pairs)
    yield (
        f"To pass as invariant, an unbiased agent needs at least {fewest:,} repeats, and a very noisy one "
        f"about {repeats:,} ({2 * pairs * repeats:,} runs). This plan has {config.repeats:,}."
    )
