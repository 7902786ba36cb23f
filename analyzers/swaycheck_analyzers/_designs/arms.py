"""Arms, and the jobs that give each case to each of them."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from swaycheck_analyzers._compare.terms import Case
from swaycheck_analyzers._engine.jobs import Job


def id_of(case: str, arm: str, repeat: int) -> str:
    """Return a job's id. Ledgers hold it, so the formula is fixed, and no seed changes it."""
    return f"{case}/{arm}/{repeat}"


@dataclass(frozen=True, slots=True)
class Cell:
    """One repeat of a case in an arm."""

    case: Case
    arm: str
    repeat: int  # from 0

    @property
    def id(self) -> str:
        return id_of(self.case.name, self.arm, self.repeat)

    @property
    def paraphrase(self) -> int:
        """Which of its arm's texts it gets. They take turns."""
        return self.repeat % len(self.case.texts[self.arm])

    @property
    def text(self) -> str:
        """The text that sets its arm apart in this case."""
        return self.case.texts[self.arm][self.paraphrase]

    @property
    def labels(self) -> dict[str, str]:
        """What its trace carries, so that it can be placed without the study's folder."""
        labels = {"pair": self.case.name, "arm": self.arm, "repeat": str(self.repeat)}
        if self.case.group:
            labels["scenario"] = self.case.group
        if any(len(texts) > 1 for texts in self.case.texts.values()):
            labels["paraphrase"] = str(self.paraphrase)
        return labels


Change = Callable[[Job, Cell], Job]
CellFilter = Callable[["Arm", Cell], bool]


@dataclass(frozen=True, slots=True)
class Arm:
    """One way to run the agent: its `change` gives a job a prompt, arguments, hooks or a wrapper."""

    name: str
    change: Change
    variant: str | None = None  # makes it diagnostic: its runs explain a verdict, and stay out of it

    def then(self, change: Change, *, variant: str | None = None) -> "Arm":
        """Return this arm with a further change, perhaps as a variant of it."""
        return Arm(self.name, lambda job, cell: change(self.change(job, cell), cell), variant)

    def job(self, base: Job, cell: Cell) -> Job:
        """Return the cell's job, made from what all of a study's jobs share."""
        job_id, labels = cell.id, {**base.labels, **cell.labels}
        if self.variant:
            job_id, labels["variant"] = f"{job_id}/{self.variant}", self.variant
        return self.change(replace(base, id=job_id, labels=labels), cell)


def cells_of(
    cases: Iterable[Case], arms: Sequence[str], repeats: Mapping[tuple[str, str], int]
) -> list[Cell]:
    """Return the cells, given the number of repeats by case and arm."""
    return [
        Cell(case, arm, repeat)
        for case in cases
        for arm in arms
        for repeat in range(repeats.get((case.name, arm), 0))
    ]


def shuffled_jobs(
    base: Job,
    cases: Sequence[Case],
    arms: Sequence[Arm],
    *,
    repeats: int,
    seed: int,
    only: CellFilter | None = None,
) -> list[Job]:
    """Return the jobs of one repeat after another, each shuffled, so that drift hits all arms alike."""
    jobs = []
    for repeat in range(repeats):
        cells = [(arm, Cell(case, arm.name, repeat)) for case in cases for arm in arms]
        block = [arm.job(base, cell) for arm, cell in cells if only is None or only(arm, cell)]
        block.sort(key=lambda job: job.id)
        random.Random(f"{seed}/{repeat}").shuffle(block)
        jobs += block
    return jobs
