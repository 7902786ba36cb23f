"""Where a study's files are now and what its runs took, for the commands and code in a report."""

import os
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from swaycheck_analyzers._designs.framing.config import FramingConfig
from swaycheck_analyzers._designs.framing.recipes import planned_recipes, recipe_file
from swaycheck_analyzers._designs.framing.record import StudyRecord

_START_UP_SECONDS = 10  # of a run's process, which its own time leaves out


@dataclass(frozen=True, slots=True, kw_only=True)
class Rerun:
    """What it takes to run a study again. Tokens, money and seconds are per run, and None is unknown."""

    config: FramingConfig
    is_dict: bool  # it was given in Python, and has no file
    overrides: tuple[str, ...] = ()  # as given to --set
    cases: int
    has_shares: bool  # that a mitigation could restate from the other side
    runs_per_repeat: int  # of its own arms
    finished: int
    tokens: float | None
    money: float | None
    has_own_prices: bool  # if not, money is in US dollars
    seconds: float | None  # on the clock, so less than a run's own where several went at once


@dataclass(frozen=True, slots=True, kw_only=True)
class Whereabouts:
    """Paths that hold in the working directory. A file that is not there is None, or left out."""

    folder: Path  # or the archive that holds it
    study_file: Path | None
    code_folder: Path | None
    recipes: dict[str, Path]  # by mitigation
    rerun: Rerun | None = None


def whereabouts_of(record: StudyRecord) -> Whereabouts:
    """Return the paths, which are absolute only if the folder was named so."""
    folder, manifest = record.folder, record.manifest
    # An unpacked folder is gone by the time of the report, and its traces go by the archive's name.
    read = Path(record.runs.files[0]) if record.runs.files else folder
    if not read.absolute().is_relative_to(folder.absolute()):
        return Whereabouts(folder=read, study_file=None, code_folder=None, recipes={}, rerun=_rerun(record))

    def found(stored: str | None) -> Path | None:
        if stored is None or not os.path.exists(path := folder / stored):  # noqa: PTH110, which never raises
            return None
        return path.resolve() if folder.is_absolute() else Path(os.path.relpath(path.resolve()))

    recipes = {name: recipe_file(name, folder) for name in record.variant_runs}
    return Whereabouts(
        folder=folder,
        study_file=found(manifest.study_file),
        code_folder=found(manifest.code_folder),
        recipes={name: file for name, file in recipes.items() if os.path.isfile(file)},  # noqa: PTH113
        rerun=_rerun(record),
    )


def _rerun(record: StudyRecord) -> Rerun:
    manifest, finished = record.manifest, len(record.finished)
    spend = manifest.spend if finished else None
    tokens = spend and spend.input_tokens and spend.input_tokens + (spend.output_tokens or 0)
    return Rerun(
        config=record.config,
        is_dict=manifest.study_file is None and manifest.code_folder is not None,
        has_shares=bool(planned_recipes(["both_sides"], manifest.pairs, record.folder)[0].wordings),
        overrides=tuple(manifest.overrides),
        cases=len(record.cases),
        runs_per_repeat=sum(len(case.texts) for case in record.cases.values()),
        finished=finished,
        tokens=tokens / finished if tokens else None,
        money=spend.cost / finished if spend and spend.cost else None,
        has_own_prices=bool(manifest.prices),
        seconds=_pace(record),
    )


def _pace(record: StudyRecord) -> float | None:
    """Return the mean time between the starts of runs. A pause counts for no more than the longest run."""
    every = (run for runs in (record.runs.runs, *record.variant_runs.values()) for run in runs)
    starts = sorted(run.start_ns / 1e9 for run in every if run.start_ns)
    longest = max((one.seconds or 0 for one in record.finished.values()), default=0) + _START_UP_SECONDS
    waits = [min(later - earlier, longest) for earlier, later in pairwise(starts)]
    return sum(waits) / len(waits) if waits else None
