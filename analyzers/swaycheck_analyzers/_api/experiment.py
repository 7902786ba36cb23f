"""From a debate study to its reports."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swaycheck_analyzers._designs.debate.design import DebateDesign
from swaycheck_analyzers._designs.debate.own.config import SystemConfig
from swaycheck_analyzers._designs.debate.own.design import SystemDesign
from swaycheck_analyzers._designs.debate.result import Advice, Experiment
from swaycheck_analyzers._designs.debate.study import load_study
from swaycheck_analyzers._designs.study_source import StudyInput
from swaycheck_analyzers._engine.design import run_design
from swaycheck_analyzers._engine.progress import is_watched
from swaycheck_analyzers._report.experiment.page import render_experiment
from swaycheck_analyzers._report.experiment.tables import summary_of
from swaycheck_analyzers._report.files import save_reports
from swaycheck_analyzers._report.overwriting import refuse_taken_folder
from swaycheck_analyzers._report.page import in_frame

if TYPE_CHECKING:
    import pandas as pd


class Debate:
    """The result of `debate`. It prints as its advice and the reason, and a notebook shows its report."""

    def __init__(self, found: Experiment) -> None:
        self._found = found

    @property
    def advice(self) -> Advice:
        """Whether to keep the debate or drop it, or that neither was shown."""
        return self._found.advice

    def to_dict(self) -> dict[str, Any]:
        """Return what report.json holds."""
        return self._found.to_dict()

    def to_html(self) -> str:
        """Return the page in report.html."""
        return render_experiment(self._found)

    def contrasts(self) -> "pd.DataFrame":
        """Return a row for each arm against another at each budget, with the figures of the JSON report."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["contrasts"])

    def __repr__(self) -> str:
        return f"<Debate: {self.advice}{' (simulated)' * self._found.simulated}>"

    def __str__(self) -> str:
        return f"{self.advice.upper()}{' (simulated)' * self._found.simulated}: {summary_of(self._found)}"

    def _repr_html_(self) -> str:
        return in_frame(self.to_html())


def debate(
    study: StudyInput, out: str | os.PathLike[str], *, held_out: bool = False, cluster: str | None = None
) -> Debate:
    """Test whether a debate is worth its bill, as `swaycheck debate run` does.

    Args:
        study: a TOML file, or a dict of the same keys, which may hold functions and DataFrames.
        out: the folder for its traces and reports. One that exists is resumed and scored again.
        held_out: also run and score the held-out period. This is recorded.
        cluster: the address of a Dask scheduler whose workers run the agents.

    Raises:
        InputError: if the study cannot be run, or stopped at a cap and can be resumed.
    """
    return Debate(run_experiment(study, out, held_out=held_out, cluster=cluster, progress=is_watched()))


def design_of(given: StudyInput, out: Path | None, *, held_out: bool, progress: bool = False) -> DebateDesign:
    """Return the design that a study asks for: our protocol, or the user's own debate."""
    study = load_study(given, out)
    design = SystemDesign if isinstance(study.config, SystemConfig) else DebateDesign
    return design(study, out, held_out=held_out, progress=progress)


def run_experiment(
    study: StudyInput,
    out: str | os.PathLike[str],
    *,
    held_out: bool = False,
    cluster: str | None = None,
    progress: bool = False,
) -> Experiment:
    """Run a debate study into the folder `out`, or resume or rescore it, as `swaycheck debate run` does.

    Raises:
        InputError: if the study cannot be run, or stopped at a cap and can be resumed.
    """
    folder = Path(out)
    design = design_of(study, folder, held_out=held_out, progress=progress)
    refuse_taken_folder(folder)
    result = run_design(design, folder, cluster=cluster, progress=progress)
    save_reports(folder, result.to_dict(), {"report.html": render_experiment(result)}, kept="answers")
    return result
