"""What a study would cost and what it could show, before anything is spent."""

from collections.abc import Iterator
from pathlib import Path

from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._compare.settings import LEAST_RUNS_TO_PASS
from swaycheck_analyzers._designs.framing.judging import plan_power
from swaycheck_analyzers._designs.framing.plan import Extension, Planner, plan_of
from swaycheck_analyzers._designs.framing.study import FramingStudy
from swaycheck_analyzers._engine.preview import cost_lines, dry_inspect


def preview(study: FramingStudy, out: Path | None, extension: Extension) -> Iterator[str]:
    """The lines of `--dry-run`. The agent is imported but not called, and nothing is written."""
    keys = study.keys
    setup = keys.setup(study.file, keys.agent, *extension.functions)
    inspection, finished = dry_inspect(setup, plan_of(study), out)
    jobs = Planner(study, inspection.signatures[keys.agent]).blocks(1, extension.jobs)
    total = study.planned_runs * extension.calls_per_cell
    left = max(total - len(finished), 0)
    yield (
        f"{'At most ' if keys.sequential else ''}{study.planned_runs:,} runs of {keys.agent}: "
        f"{counted(len(study.pairs), 'pair')} × 2 arms × {keys.repeats:,} repeats, "
        f"{keys.limits().concurrency} at a time." + (f" {len(finished):,} have finished." if finished else "")
    )
    if total > study.planned_runs:
        yield f"Probes, swaps and mitigations bring the bill to that of about {total:,} runs."
    model = (keys.environment and keys.environment.model) or jobs[0].kwargs.get("model")
    yield from cost_lines(keys, left, finished, model if isinstance(model, str) else None)
    yield from power_lines(study)
    first = study.pairs[0]
    yield f"The first pair, {first.pair}:"
    yield f"  positive: {first.positive[0]}"
    yield f"  negative: {first.negative[0]}"
    if first.task:
        yield f"  task: {first.task}"


def power_lines(study: FramingStudy) -> Iterator[str]:
    """What the plan can detect, and what a pass would take."""
    keys = study.keys
    scenarios = len({pair.scenario for pair in study.pairs})
    power = plan_power(
        len(study.pairs),
        keys.repeats,
        scenarios=scenarios,
        tolerance=keys.tolerance,
        shift_tolerance=keys.shift_tolerance,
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
        f"about {repeats:,} ({2 * pairs * repeats:,} runs). This plan has {keys.repeats:,}."
    )
    if keys.require is None:
        yield 'It must also be seen to search, read and cite. If yours does not, set require = ["score"].'
