"""Where a study's files are now, for the commands and the code that a report prints."""

import os
from dataclasses import dataclass
from pathlib import Path

from swaycheck_analyzers._designs.framing.recipes import recipe_file
from swaycheck_analyzers._designs.framing.record import StudyRecord


@dataclass(frozen=True, slots=True, kw_only=True)
class Whereabouts:
    """Paths that hold in the working directory. A file that is not there is None, or left out."""

    folder: Path  # or the archive that holds it
    study_file: Path | None
    code_folder: Path | None
    recipes: dict[str, Path]  # by mitigation


def whereabouts_of(record: StudyRecord) -> Whereabouts:
    """Return the paths, which are absolute only if the folder was named so."""
    folder, manifest = record.folder, record.manifest
    # An unpacked folder is gone by the time of the report, and its traces go by the archive's name.
    read = Path(record.runs.files[0]) if record.runs.files else folder
    if not read.absolute().is_relative_to(folder.absolute()):
        return Whereabouts(folder=read, study_file=None, code_folder=None, recipes={})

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
    )
