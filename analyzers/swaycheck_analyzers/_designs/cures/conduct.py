"""Runs a framing study with its probe, mitigations and evidence swap."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from swaycheck._mitigate.applying import mitigated
from swaycheck._mitigate.recipe import Recipe
from swaycheck_analyzers._designs.cures.config import PROBE, SWAP, FramingPlan
from swaycheck_analyzers._designs.cures.probe import Probe
from swaycheck_analyzers._designs.cures.recorded_evidence import Playback, Tape
from swaycheck_analyzers._designs.framing.conduct import run_study
from swaycheck_analyzers._designs.framing.delivery import mitigated_with_delivery
from swaycheck_analyzers._designs.framing.plan import Cell, Extension, Planner
from swaycheck_analyzers._designs.framing.preview import preview
from swaycheck_analyzers._engine.config import for_manifest
from swaycheck_analyzers._engine.engine import Engine
from swaycheck_analyzers._engine.jobs import Job, file_stem
from swaycheck_analyzers._engine.stored_results import check_format, make_store

if TYPE_CHECKING:
    from swaycheck_analyzers._designs.framing.record import StudyRecord


def preview_lines(plan: FramingPlan, out: Path | None) -> Iterator[str]:
    """The lines of `--dry-run`, counting every call of the agent."""
    return preview(plan.study, out, _CureRuns(plan, out or Path()))


def conduct(plan: FramingPlan, out: Path, cluster: str | None) -> "StudyRecord":
    """Run whatever `out` lacks of the study, and read it. Raises StoppedError if cut short."""
    return run_study(plan.study, out, _CureRuns(plan, out), cluster=cluster, progress=True)


class _CureRuns(Extension):
    """Probes and mitigated runs are shuffled in among the study's own; the swap follows them."""

    def __init__(self, plan: FramingPlan, out: Path) -> None:
        self._keys, self._recipes = plan.keys, plan.recipes
        self._tapes = out.resolve() / "evidence"
        self.functions = [recipe.function for recipe in plan.recipes if recipe.function]
        mitigated_calls = sum(2 if recipe.kind == "combine" else 1 for recipe in plan.recipes)
        self.calls_per_cell = 1 + plan.keys.probe + plan.keys.swap + mitigated_calls

    def before(self, engine: Engine) -> None:
        if self._keys.swap:
            check_format(self._tapes)
            make_store(self._tapes)
            engine.require_shared(self._tapes)
        if self._recipes:
            engine.note(prices=msgspec.to_builtins(self._keys.prices))  # for their added cost
        if not engine.finished:  # any such file is of another study
            for recipe in self._recipes:
                self._file_of(recipe).unlink(missing_ok=True)

    def jobs(self, planner: Planner, cell: Cell) -> Iterator[Job]:
        own = planner.job(cell)
        yield _with_tape(own, Tape(self._tape_of(cell), self._keys.fields)) if self._keys.swap else own
        wrap = mitigated_with_delivery if self._keys.deliver in {"tool", "document"} else mitigated
        for recipe in self._recipes:
            yield dataclasses.replace(planner.job(cell, variant=recipe.name), wrapper=partial(wrap, recipe))
        if self._keys.probe:
            job, probe = planner.job(cell, variant=PROBE), Probe(cell.fact, cell.pair.scale)
            yield dataclasses.replace(job, hooks=(*job.hooks, probe), wrapper=probe.wrap)

    def after(self, engine: Engine, planner: Planner, *, progress: bool) -> None:
        self._write_recipes()
        # Without a tape, no search or read was seen, which the report says.
        if self._keys.swap and any(self._tapes.glob("*.jsonl")):
            swapped = partial(self._swapped_jobs, engine)
            engine.run(planner.blocks(self._keys.repeats, swapped), progress=progress)

    def _swapped_jobs(self, engine: Engine, planner: Planner, cell: Cell) -> Iterator[Job]:
        """The run again, with the evidence of the other arm's run of the same pair and repeat."""
        if engine.finished[cell.opposite.id].status == "ok":
            playback = Playback(self._tape_of(cell.opposite), self._keys.fields)
            yield _with_tape(planner.job(cell, variant=SWAP), playback)

    def _tape_of(self, cell: Cell) -> Path:
        return self._tapes / f"{file_stem(cell.id)}.jsonl"

    def _file_of(self, recipe: Recipe) -> Path:
        return self._tapes.with_name("mitigations") / f"{recipe.name}.json"

    def _write_recipes(self) -> None:
        for recipe in self._recipes:
            file = self._file_of(recipe)
            file.parent.mkdir(exist_ok=True)
            # A user may add wordings to the file, and production may be loading it.
            if not file.exists():
                file.write_bytes(msgspec.json.format(msgspec.json.encode(for_manifest(recipe))) + b"\n")


def _with_tape(job: Job, tape: Tape) -> Job:
    nearest, last = tape.hooks()
    return dataclasses.replace(job, hooks=(nearest, *job.hooks, last))
