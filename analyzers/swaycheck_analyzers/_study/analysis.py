"""From a study's folder to its comparison. Nothing else is needed, so anyone can recompute it."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from swaycheck_analyzers._framing.compare import compare
from swaycheck_analyzers._framing.result import Comparison
from swaycheck_analyzers._framing.scales import fit_to_scales
from swaycheck_analyzers._framing.settings import Settings
from swaycheck_analyzers._problems import InputError, Notice
from swaycheck_analyzers._readers.steps import Step
from swaycheck_analyzers._runner.folder import MANIFEST, StudyFolder
from swaycheck_analyzers._runner.jobs import Outcome
from swaycheck_analyzers._runner.mcp_guard import MCP_PREFIX
from swaycheck_analyzers._runs.load import load_runs, load_traces
from swaycheck_analyzers._runs.record import Run, RunSet
from swaycheck_analyzers._study import environment
from swaycheck_analyzers._study.answer_checks import OtherFields, identical_repeats
from swaycheck_analyzers._study.plan import Cell
from swaycheck_analyzers._study.reach import reach_notices
from swaycheck_analyzers._study.spec import ARMS, Pair, unchecked_notice

KIND = "framing"
_FILES_AT_ONCE = 500
_PLANNED_SETTINGS = ("seed", "tolerance", "shift_tolerance", "accept_below", "embedding_model")


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """What a folder holds, ready to compare."""

    manifest: dict[str, Any]  # with the environment and the counts as the traces show them
    runs: RunSet  # of the study itself
    variant_runs: dict[str, list[Run]]
    settings: Settings


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis(Evidence):
    """The evidence and its verdict."""

    comparison: Comparison


def analyse(
    folder: Path, *, fields: Mapping[str, str] | None = None, overrides: Mapping[str, Any] | None = None
) -> Analysis:
    """Compare a study's arms by its plan. `overrides` replace fields of Settings, and are warned of."""
    evidence = gather(folder, fields=fields)
    settings = dataclasses.replace(evidence.settings, **(overrides or {}))
    runs = evidence.runs
    if changed := [
        n for n in overrides or () if n != "arms" and getattr(settings, n) != getattr(evidence.settings, n)
    ]:
        notice = Notice(
            "settings_changed", f"Set after the runs, and not as the study planned: {', '.join(changed)}."
        )
        runs = dataclasses.replace(runs, notices=[*runs.notices, notice])
    return Analysis(
        manifest=evidence.manifest,
        runs=runs,
        variant_runs=evidence.variant_runs,
        settings=settings,
        comparison=compare(runs, settings),
    )


def gather(path: Path, *, fields: Mapping[str, str] | None = None, repeats: int | None = None) -> Evidence:
    """Read a study's runs, or only its first `repeats`. Every finished job is a run, traced or not."""
    folder = StudyFolder(path)
    manifest = folder.manifest()
    if manifest is None or manifest.get("kind") != KIND:
        raise InputError(f"{path} holds no framing study. Give a folder that `swaycheck run` wrote.")
    plan = manifest["plan"]
    try:
        pairs = msgspec.convert(manifest["pairs"], list[Pair])
        repeats = int(repeats or manifest.get("stopped_after") or plan["repeats"])
    except (KeyError, TypeError, ValueError, msgspec.ValidationError) as error:
        raise InputError(
            f"{path / MANIFEST} is damaged ({error}). Repeat `swaycheck run` to restore it."
        ) from error
    cells = {c.id: c for p in pairs for arm in ARMS for c in (Cell(p, arm, r) for r in range(repeats))}
    outcomes = folder.finished()
    if not folder.traces.is_dir() or not any(folder.traces.iterdir()):
        raise InputError(f"{path}: no run has finished yet. Repeat `swaycheck run` to resume the study.")
    fields = {**plan.get("fields", {}), **(fields or {})}
    loaded = load_runs(folder.traces, fields=fields)

    traced: dict[str, Run] = {}
    variant_runs: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(loaded.runs, key=lambda run: run.start_ns or 0):
        if "run" in run.labels:
            traced.setdefault(run.labels["run"], run)
    for job_id in sorted(traced):
        if variant := traced[job_id].labels.get("variant"):
            variant_runs[variant].append(_as_settled(traced[job_id], outcomes.get(job_id)))
    runs = [
        _as_settled(traced.get(job_id) or _untraced(cell), outcomes.get(job_id))
        for job_id, cell in cells.items()
        if job_id in traced or job_id in outcomes
    ]

    own_outcomes = [outcome for job_id, outcome in outcomes.items() if job_id in cells]
    counts = sum((Counter(outcome.counts) for outcome in own_outcomes), Counter[str]())
    facts = {run.labels["run"]: _facts(cells[run.labels["run"]]) for run in runs if run.status == "ok"}
    settings, other_fields = _settings(plan, pairs, repeats), OtherFields()
    notices = [
        *identical_repeats(runs),
        *loaded.notices,
        *_plan_notices(manifest, pairs, len(cells) - len(runs), counts),
        *_unseen_blocks(plan, runs),
        *environment.notices_on(manifest, runs),
        *reach_notices(
            other_fields.watching(_traces_in(folder.traces)), facts, by_prompt="deliver" not in plan
        ),
        *other_fields.notices(runs, facts, tolerance=settings.tolerance, seed=settings.seed),
    ]
    on_scale = fit_to_scales(runs, settings).runs  # as the verdict counts them
    observed: dict[str, Any] = {
        "environment": environment.describe(manifest, runs),
        "counts": {arm: _arm_counts(arm, on_scale, outcomes, len(pairs) * repeats) for arm in ARMS},
    }
    if "snapshot" in plan:
        observed["snapshot"] = {name: counts[f"snapshot_{name}"] for name in ("hits", "misses", "unfrozen")}
    return Evidence(
        manifest={**manifest, **observed},
        runs=RunSet(runs, notices, loaded.assumptions),
        variant_runs=dict(variant_runs),
        settings=settings,
    )


def _traces_in(folder: Path) -> Iterator[Sequence[Step]]:
    """A few files at a time, to bound memory. The runner writes each trace to one file."""
    files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
    for start in range(0, len(files), _FILES_AT_ONCE):
        yield from load_traces(files[start : start + _FILES_AT_ONCE])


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


def _facts(cell: Cell) -> tuple[str, str]:
    return cell.fact, dataclasses.replace(cell, arm=ARMS[cell.arm == ARMS[0]]).fact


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


def _settings(plan: Mapping[str, Any], pairs: Sequence[Pair], repeats: int) -> Settings:
    scales = {pair.scenario: pair.scale for pair in pairs if pair.scale}
    has_one_scale = len({pair.scale for pair in pairs}) == 1
    return Settings(
        arms=ARMS,
        scale=pairs[0].scale if has_one_scale else None,
        scenario_scales={} if has_one_scale else scales,
        require=tuple(plan["require"]) if "require" in plan else None,
        wordings={pair.pair: {arm: pair.wordings(arm) for arm in ARMS} for pair in pairs},
        planned=dict.fromkeys(ARMS, len(pairs) * repeats),
        sequential_repeats=plan["repeats"] if plan.get("sequential") else None,
        **{name: plan[name] for name in _PLANNED_SETTINGS if name in plan},
    )


def _plan_notices(
    manifest: Mapping[str, Any], pairs: Sequence[Pair], missing: int, counts: Counter[str]
) -> Iterator[Notice]:
    plan = manifest["plan"]
    if unchecked := unchecked_notice(pairs):
        yield unchecked
    if missing:
        message = f"{missing:,} planned runs have not finished. Repeat `swaycheck run` to resume the study."
        yield Notice("unfinished", message, bars_invariant=True)
    if plan.get("isolation") == "none":
        yield Notice(
            "no_isolation", "Isolation was off, so a run could see what earlier ones left in memory."
        )
    if manifest.get("reset_overlaps"):
        message = "Runs went side by side, so the reset hook of one could clear, or leave, another's state."
        yield Notice("reset_overlaps", message)
    if counts["blocked_calls"]:
        yield Notice("blocked_tool", f"Calls to blocked tools, all stopped: {counts['blocked_calls']:,}.")
    if "snapshot" in plan:
        yield from _snapshot_notices(counts, reused=bool(manifest.get("snapshot_reused")))


def _unseen_blocks(plan: Mapping[str, Any], runs: Sequence[Run]) -> Iterator[Notice]:
    """A block that no run put to the test may still be misspelt."""
    seen = {
        tool
        for run in runs
        for tool in (*(run.tools or ()), *(run.environment.tools if run.environment else ()))
    }
    for name in plan.get("block", ()):
        if name.startswith(MCP_PREFIX) and name.removeprefix(MCP_PREFIX) not in seen:
            yield Notice(
                "block_unverified", f'No run offered or called the blocked tool "{name}". Check its name.'
            )


def _snapshot_notices(counts: Counter[str], *, reused: bool) -> Iterator[Notice]:
    misses, calls = counts["snapshot_misses"], counts["snapshot_misses"] + counts["snapshot_hits"]
    if not calls:
        message = (
            "No tool or HTTP call was seen, so the snapshot froze nothing. Put @swaycheck.tool on the tools."
        )
        yield Notice("snapshot_unused", message)
    if misses and reused:
        yield Notice("snapshot_misses", f"{misses:,} of {calls:,} calls were not in the earlier snapshot.")
    if unfrozen := counts["snapshot_unfrozen"]:
        yield Notice(
            "snapshot_unfrozen",
            f"{unfrozen:,} of {calls:,} results stayed live: a model helped to make them, they cannot be "
            "stored, they quote the fact, or they were passing errors.",
        )
