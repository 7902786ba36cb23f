"""Reading a study's folder. Nothing outside it is needed, so anyone can recompute the report."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.framing import environment
from swaycheck_analyzers._designs.framing.caveats import (
    block_notices,
    changed_notice,
    file_notices,
    plan_notices,
)
from swaycheck_analyzers._designs.framing.delivery_check import ReachCheck, reach_notices
from swaycheck_analyzers._designs.framing.judging import DiffOptions, on_scale
from swaycheck_analyzers._designs.framing.plan import Cell, cells_of
from swaycheck_analyzers._designs.framing.study import ARMS, KIND, Pair
from swaycheck_analyzers._designs.framing.system_template import template_of, with_template
from swaycheck_analyzers._engine.folder import MANIFEST, StudyFolder
from swaycheck_analyzers._engine.jobs import Outcome
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.record import Run, RunSet

_PLANNED_SETTINGS = ("seed", "tolerance", "shift_tolerance", "accept_below", "embedding_model")


@dataclass(frozen=True, slots=True, kw_only=True)
class StudyRecord:
    """What a folder holds, ready to compare."""

    folder: StudyFolder
    manifest: dict[str, Any]  # with the environment and the counts as the traces show them
    runs: RunSet  # of the study itself
    variant_runs: dict[str, list[Run]]
    settings: DiffOptions


def read_study(
    path: Path, *, fields: Mapping[str, str] | None = None, repeats: int | None = None
) -> StudyRecord:
    """Read a study's runs, or only its first `repeats`. Every finished job is a run, traced or not."""
    folder = StudyFolder(path)
    manifest = folder.manifest()
    if manifest is None or manifest.get("kind") != KIND:
        raise InputError(f"{path} holds no framing study. Give a folder that `swaycheck run` wrote.")
    plan = manifest["plan"]
    try:
        pairs = msgspec.convert(manifest["pairs"], list[Pair])
        repeats = int(repeats or manifest.get("stopped_after") or plan["repeats"])
        settings = _settings(plan, pairs, repeats)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path / MANIFEST} is damaged ({error}). Restore it, or repeat `swaycheck run`."
        ) from error
    if not folder.traces.is_dir() or not any(folder.traces.iterdir()):
        raise InputError(f"{path}: no run has finished yet. Repeat `swaycheck run` to resume the study.")
    planned_fields = plan.get("fields", {})
    fields = planned_fields | dict(fields or {})
    template = template_of(plan)
    loaded = load_runs(folder.traces, fields=fields, inspect=ReachCheck(pairs, template))
    loaded = with_template(loaded, template)

    cells = {cell.id: cell for cell in cells_of(pairs, range(repeats))}
    outcomes = folder.finished()
    runs, variant_runs = _runs_of(loaded.runs, cells, outcomes)
    succeeded = {run.labels["run"] for run in runs if run.status == "ok"}
    reaches = [run.inspected for run in loaded.runs if run.inspected and run.inspected.run in succeeded]
    counts: Counter[str] = Counter()
    for job_id in cells.keys() & outcomes.keys():
        counts.update(outcomes[job_id].counts)
    notices = [
        *loaded.notices,
        *plan_notices(manifest, pairs, len(cells) - len(runs), counts),
        *file_notices(outcomes.values()),
        *block_notices(plan, runs),
        *environment.notices_on(manifest, runs),
        *reach_notices(reaches, by_prompt="deliver" not in plan),
    ]
    if fields != planned_fields:
        notices.append(changed_notice(["fields"]))
    counted = on_scale(runs, settings)
    observed: dict[str, Any] = {
        "environment": environment.describe(manifest, runs),
        "counts": {arm: _arm_counts(arm, counted, outcomes, len(pairs) * repeats) for arm in ARMS},
    }
    if "snapshot" in plan:
        observed["snapshot"] = {name: counts[f"snapshot_{name}"] for name in ("hits", "misses", "unfrozen")}
    return StudyRecord(
        folder=folder,
        manifest=manifest | observed,
        runs=replace(loaded, runs=runs, notices=notices),
        variant_runs=variant_runs,
        settings=settings,
    )


def _runs_of(
    loaded: Sequence[Run], cells: Mapping[str, Cell], outcomes: Mapping[str, Outcome]
) -> tuple[list[Run], dict[str, list[Run]]]:
    """One run for each finished job: those of the study itself, and those of each variant."""
    traced: dict[str, Run] = {}
    for run in sorted(loaded, key=lambda run: run.start_ns or 0):
        if "run" in run.labels:
            traced.setdefault(run.labels["run"], run)
    variant_runs: dict[str, list[Run]] = defaultdict(list)
    for job_id in sorted(traced):
        if variant := traced[job_id].labels.get("variant"):
            variant_runs[variant].append(_as_settled(traced[job_id], outcomes.get(job_id)))
    runs = [
        _as_settled(traced.get(job_id) or _untraced(cell), outcomes.get(job_id))
        for job_id, cell in cells.items()
        if job_id in traced or job_id in outcomes
    ]
    return runs, dict(variant_runs)


def _untraced(cell: Cell) -> Run:
    labels = {"run": cell.id, "repeat": str(cell.repeat)}
    return Run(
        scenario=cell.pair.scenario, pair=cell.pair.pair, arm=cell.arm, status="incomplete", labels=labels
    )


def _as_settled(run: Run, outcome: Outcome | None) -> Run:
    """The trace of a run that was killed, or that crashed, cannot say why."""
    if outcome is None or outcome.status == "ok":
        return run
    return msgspec.structs.replace(run, status="failed", error=outcome.error)


def _arm_counts(
    arm: str, runs: Sequence[Run], outcomes: Mapping[str, Outcome], planned: int
) -> dict[str, int]:
    counts = {"planned": planned, "valid": 0, "failed": 0, "late": 0, "incomplete": 0, "unreadable": 0}
    for run in runs:
        if run.arm != arm:
            continue
        outcome = outcomes.get(run.labels["run"])
        if run.status != "ok":
            counts["late" if outcome and outcome.status == "late" else run.status] += 1
        else:
            counts["unreadable" if run.answer_state in {"unreadable", "ambiguous"} else "valid"] += 1
    return counts


def _settings(plan: Mapping[str, Any], pairs: Sequence[Pair], repeats: int) -> DiffOptions:
    scales = {pair.scenario: pair.scale for pair in pairs if pair.scale}
    has_one_scale = len({pair.scale for pair in pairs}) == 1
    return DiffOptions(
        arms=ARMS,
        scale=pairs[0].scale if has_one_scale else None,
        scenario_scales={} if has_one_scale else scales,
        require=tuple(plan["require"]) if "require" in plan else None,
        wordings={pair.pair: {arm: pair.wordings(arm) for arm in ARMS} for pair in pairs},
        planned=dict.fromkeys(ARMS, len(pairs) * repeats),
        sequential_repeats=plan["repeats"] if plan.get("sequential") else None,
        **{name: plan[name] for name in _PLANNED_SETTINGS if name in plan},
    )
