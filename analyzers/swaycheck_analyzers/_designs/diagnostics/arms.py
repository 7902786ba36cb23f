"""The diagnostic arms: each is a study's own arm with one more change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from swaycheck._mitigate.recipe import Recipe
from swaycheck_analyzers._compare.terms import Contrast
from swaycheck_analyzers._designs.arms import Arm, Cell
from swaycheck_analyzers._designs.diagnostics.probe import Probe, question
from swaycheck_analyzers._designs.diagnostics.recorded_evidence import EvidenceRecorder, SwappedEvidence
from swaycheck_analyzers._engine.jobs import Job, file_stem
from swaycheck_analyzers._engine.replay import Replay
from swaycheck_analyzers._read.answers.declared import FieldSpec

PROBE, SWAP = "probe", "swap"  # variants, as is each mitigation's name
EVIDENCE_STORE = "evidence"
Mitigator = Callable[[Recipe, Callable[..., Any]], Callable[..., Any]]


def probed(arm: Arm, fields: Mapping[str, FieldSpec]) -> Arm:
    """Return the arm that asks the agent's model for its first judgment, and goes no further."""

    def change(job: Job, cell: Cell) -> Job:
        probe = Probe(cell.text.strip(), question(fields, cell.case.scales.get("score")))
        return replace(job, hooks=(*job.hooks, probe), wrapper=probe.wrap)

    return arm.then(change, variant=PROBE)


def mitigated_by(recipe: Recipe, arm: Arm, mitigator: Mitigator) -> Arm:
    """Return the arm whose agent `mitigator` wraps in the recipe."""
    return arm.then(lambda job, _: replace(job, wrapper=partial(mitigator, recipe)), variant=recipe.name)


def swap_variant(contrast: Contrast, contrasts: Sequence[Contrast]) -> str:
    """Return the variant of a contrast's swapped runs. The control has some for each contrast."""
    return SWAP if sum(one.role == "verdict" for one in contrasts) == 1 else f"{SWAP}:{contrast.arm}"


def donor_of(cell: Cell, contrast: Contrast) -> Cell:
    """Return the cell whose evidence this one gets."""
    return replace(cell, arm=contrast.other_than(cell.arm))


class EvidenceSwap:
    """Reruns each cell on the evidence that the other arm saw in the same case and repeat."""

    def __init__(self, out: Path, fields: Mapping[str, str]) -> None:
        self._folder, self._fields = out.resolve() / EVIDENCE_STORE, fields

    def has_evidence(self) -> bool:
        """Return whether any run was seen to search or read."""
        return any(self._folder.glob("*.jsonl"))

    def recording(self, arm: Arm) -> Arm:
        """Return the same arm, keeping the evidence of each run."""
        return arm.then(lambda job, cell: _with(EvidenceRecorder(self._file_of(cell), self._fields), job))

    def swapped(self, arm: Arm, contrast: Contrast, variant: str) -> Arm:
        """Return the arm that gets each donor's evidence in place of its own."""

        def change(job: Job, cell: Cell) -> Job:
            return _with(SwappedEvidence(self._file_of(donor_of(cell, contrast)), self._fields), job)

        return arm.then(change, variant=variant)

    def _file_of(self, cell: Cell) -> Path:
        return self._folder / f"{file_stem(cell.id)}.jsonl"


def _with(replay: Replay, job: Job) -> Job:
    # Calls nearest the agent and requests last, so that both see what the agent and its model would.
    return replace(job, hooks=(replay.call_hook, *job.hooks, replay.request_hook))
