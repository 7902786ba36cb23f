"""Reading a study's folder. Nothing outside it is needed, so anyone can recompute the report."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._compare.looks import Schedule, repeats_needed
from swaycheck_analyzers._compare.settings import Nouns
from swaycheck_analyzers._designs.answering.apply import STANCE, with_declared
from swaycheck_analyzers._designs.answering.declaration import AnswerOption, Declaration, declaration_of
from swaycheck_analyzers._designs.answering.readings import Readings
from swaycheck_analyzers._designs.arms import Cell, cells_of
from swaycheck_analyzers._designs.framing import environment
from swaycheck_analyzers._designs.framing.arm_changes import argument_notices, with_what_varies
from swaycheck_analyzers._designs.framing.baseline.place import refuse_baseline
from swaycheck_analyzers._designs.framing.cases import StudyCase, last_look, schedule_of, skip_notices
from swaycheck_analyzers._designs.framing.caveats import (
    block_notices,
    changed_notice,
    file_notices,
    look_notices,
    plan_notices,
)
from swaycheck_analyzers._designs.framing.config import FramingConfig
from swaycheck_analyzers._designs.framing.delivery_check import FramedFact, check_delivery
from swaycheck_analyzers._designs.framing.diff_options import DiffOptions
from swaycheck_analyzers._designs.framing.judging import on_scale
from swaycheck_analyzers._designs.framing.manifest import KIND, ArmCounts, FramingManifest, SnapshotCounts
from swaycheck_analyzers._designs.framing.system_template import with_template
from swaycheck_analyzers._designs.sways.apply import with_options_restored
from swaycheck_analyzers._engine.folder import StudyFolder, is_study_folder
from swaycheck_analyzers._engine.jobs import Outcome
from swaycheck_analyzers._engine.manifest import Manifest, read_manifest
from swaycheck_analyzers._engine.results import Results
from swaycheck_analyzers._read.runs.load import load_runs
from swaycheck_analyzers._read.runs.record import Run, RunSet


@dataclass(frozen=True, slots=True, kw_only=True)
class StudyRecord:
    """What a folder holds, ready to compare."""

    folder: Path
    manifest: FramingManifest  # with the environment and the counts as the traces show them
    config: FramingConfig  # as planned
    cases: Mapping[str, StudyCase]  # by id
    finished: Mapping[str, Outcome]  # by job
    runs: RunSet  # of the study's own arms
    variant_runs: dict[str, list[Run]]  # of the diagnostic arms
    settings: DiffOptions
    delivered: Mapping[str, bool | None]  # by job: whether a model was given its fact
    made_runs: bool  # in this command
    capped: str | None  # why this command ended before the next look

    @property
    def every_run(self) -> list[Run]:
        """The runs of the study's own arms, and then those of the diagnostic arms."""
        return [run for runs in (self.runs.runs, *self.variant_runs.values()) for run in runs]


def read_study(
    path: Path,
    *,
    fields: Mapping[str, str] | None = None,
    answer: AnswerOption | None = None,
    stance: str | os.PathLike[str] | None = None,
) -> StudyRecord:
    """Return the record of the study in a folder. The options add to those of its plan, and are warned of.

    Only a field or a stance that is given here may import code or call a model.
    """
    folder, manifest = StudyFolder(path), read_manifest(path, FramingManifest)
    if manifest is None or manifest.kind != KIND:
        raise InputError(f"{path} holds no framing study. Give a folder that `swaycheck run` wrote.")
    config = manifest.planned_config(path)
    planned = config.fields
    if not folder.traces.is_dir() or not any(folder.traces.iterdir()):
        refuse_baseline(path)
        raise InputError(f"{path}: no run has finished yet. Repeat `swaycheck run` to resume the study.")
    fields = planned | dict(fields or {})
    as_planned = config.declaration(path, manifest.stances)
    declared = declaration_of(answer, stance, planned=as_planned)
    given = [name for name, spec in declared.fields.items() if spec is not as_planned.fields.get(name)]
    record = record_of(
        Results(folder, manifest, fields),
        load_runs(folder.traces, fields=fields, with_calls=True),
        declared,
        Readings(path, live=[*given, *[STANCE] * bool(stance)]),
    )
    changes = {"fields": fields != planned, "answer": declared.fields != as_planned.fields, "stance": stance}
    if changed := [name for name, is_changed in changes.items() if is_changed]:
        record.runs.notices.append(changed_notice(changed))
    return record


def studied_runs(path: Path) -> list[Run]:
    """Return a study's runs as its plan reads them, and none for any other input."""
    manifest = read_manifest(path, Manifest) if is_study_folder(path) else None
    if manifest is None or manifest.kind != KIND:
        return []
    return read_study(path).every_run


def record_of(
    results: Results[FramingManifest],
    loaded: RunSet,
    declared: Declaration,
    readings: Readings,
    *,
    look: int | None = None,
) -> StudyRecord:
    """Return a study's record at a look, by default its last, and note in its manifest what was observed.

    Every finished job is a run, whether `loaded` holds its trace or not.
    """
    manifest, outcomes = results.manifest, results.finished
    config = manifest.planned_config(results.folder.path)
    listed = manifest.cases or [pair.case for pair in manifest.pairs]
    cases = {case.id: case for case in listed}
    schedule = schedule_of(config, listed, manifest.looks, manifest.settled)
    is_report, look = look is None, last_look(schedule, outcomes) if look is None else look
    needed = repeats_needed(schedule.at(look))
    cells = {cell.id: cell for cell in cells_of([case.case for case in listed], config.arm_names, needed)}
    loaded = replace(loaded, runs=[as_in_control(run, cases) for run in loaded.runs])
    loaded = with_declared(loaded, declared, readings)
    loaded = with_template(loaded, config.environment.system_prompt if config.environment else None)
    runs, variant_runs = _runs_of(loaded.runs, cells, outcomes)
    settings = _settings(config, listed, schedule, look, Counter(cell.arm for cell in cells.values()))
    contrasts = with_what_varies(settings.contrasts, config, listed, runs)
    settings = replace(settings, contrasts=contrasts, declared=declared.fields)
    counts: Counter[str] = Counter()
    for job_id in cells.keys() & outcomes.keys():
        counts.update(outcomes[job_id].counts)
    delivered, on_delivery = check_delivery(
        loaded.runs,
        {job_id: _fact_of(cell, config.control) for job_id, cell in cells.items() if cell.text},
        succeeded={run.labels["run"] for run in runs if run.status == "ok"},
        by_prompt=config.deliver == "prompt",
        is_remote=bool(config.remotes),
        given="the prompt" if config.arm else "the framed fact",
    )
    notices = [
        *loaded.notices,
        *plan_notices(manifest, config, len(cells) - len(runs), counts),
        *file_notices(outcomes.values()),
        *block_notices(config, runs),
        *environment.notices_on(manifest, config, runs),
        *on_delivery,
        *argument_notices(contrasts, cases, runs),
        *skip_notices(listed),
        *(look_notices(schedule, look) if is_report and len(runs) == len(cells) else ()),
    ]
    counted = on_scale(runs, settings)
    manifest.environment = environment.describe(manifest, config, runs)
    manifest.counts = {
        arm: _arm_counts(arm, counted, outcomes, planned) for arm, planned in settings.planned.items()
    }
    if config.snapshot:
        manifest.snapshot = SnapshotCounts(
            *(counts[f"snapshot_{name}"] for name in ("hits", "misses", "unfrozen"))
        )
    return StudyRecord(
        folder=results.folder.path,
        manifest=manifest,
        config=config,
        cases=cases,
        finished=outcomes,
        runs=replace(loaded, runs=runs, notices=notices),
        variant_runs=variant_runs,
        settings=settings,
        delivered=delivered,
        made_runs=results.made_runs,
        capped=results.capped,
    )


def as_in_control(run: Run, cases: Mapping[str, StudyCase]) -> Run:
    """Return a run whose answer names each option as the control's prompt does."""
    case = cases.get(run.pair or "")
    options = case and case.options.get(run.arm or "")
    return with_options_restored(run, options) if options else run


def _runs_of(
    loaded: Sequence[Run], cells: Mapping[str, Cell], outcomes: Mapping[str, Outcome]
) -> tuple[list[Run], dict[str, list[Run]]]:
    """Return one run for each finished job: those of the study itself, and those of each variant."""
    traced: dict[str, Run] = {}
    for run in sorted(loaded, key=lambda run: run.start_ns or 0):
        if "run" in run.labels:
            traced.setdefault(run.labels["run"], run)
    variant_runs: dict[str, list[Run]] = defaultdict(list)
    for job_id in sorted(traced):
        variant = traced[job_id].labels.get("variant")
        if variant and job_id.removesuffix(f"/{variant}") in cells:
            variant_runs[variant].append(_as_settled(traced[job_id], outcomes.get(job_id)))
    runs = [
        _as_settled(traced.get(job_id) or _untraced(cell), outcomes.get(job_id))
        for job_id, cell in cells.items()
        if job_id in traced or job_id in outcomes
    ]
    return runs, dict(variant_runs)


def _fact_of(cell: Cell, control: str) -> FramedFact:
    others = (arm for arm in (control, *cell.case.texts) if arm != cell.arm)
    return FramedFact(cell.text, opposite=replace(cell, arm=next(others)).text)


def _untraced(cell: Cell) -> Run:
    labels = {"run": cell.id, "repeat": str(cell.repeat)}
    return Run(scenario=cell.case.group, pair=cell.case.id, arm=cell.arm, status="incomplete", labels=labels)


def _as_settled(run: Run, outcome: Outcome | None) -> Run:
    """Return the run as the ledger settled it, since the trace of one that was killed cannot say why."""
    if outcome is None or outcome.status == "ok":
        return run
    return msgspec.structs.replace(run, status="failed", error=outcome.error)


def _arm_counts(arm: str, runs: Sequence[Run], outcomes: Mapping[str, Outcome], planned: int) -> ArmCounts:
    counts: Counter[str] = Counter()
    for run in runs:
        if run.arm != arm:
            continue
        outcome = outcomes.get(run.labels["run"])
        if run.status != "ok":
            counts["late" if outcome and outcome.status == "late" else run.status] += 1
        else:
            counts["unreadable" if run.answer_state in {"unreadable", "ambiguous"} else "valid"] += 1
    return ArmCounts(planned=planned, **counts)


def _settings(
    config: FramingConfig, cases: Sequence[StudyCase], schedule: Schedule, look: int, planned: Counter[str]
) -> DiffOptions:
    scales = {case.scenario or "": case.scale for case in cases if case.scale}
    has_one_scale = len({case.scale for case in cases}) == 1
    # One that has all of the control's runs goes by `planned`, which a selection can lower.
    contrasts = tuple(
        replace(one, cases=None, repeats=None) if planned[one.arm] == planned[one.against] else one
        for one in schedule.at(look)
    )
    options = DiffOptions(
        contrasts=contrasts,
        scale=cases[0].scale if has_one_scale else None,
        scenario_scales={} if has_one_scale else scales,
        require=config.require,
        ignore=config.ignore,
        wordings={case.id: case.own_words for case in cases},
        marks={case.id: case.options for case in cases if case.options},
        planned={arm: planned[arm] for arm in config.arm_names if planned[arm]},
        alpha=schedule.looks[look].alpha,
        seed=config.seed,
        tolerance=config.tolerance,
        shift_tolerance=config.shift_tolerance,
        accept_below=config.accept_below,
        embedding_model=config.embedding_model,
    )
    return replace(options, nouns=Nouns(group="scenario")) if config.arm else options
