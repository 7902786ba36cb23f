"""From a debate study to its reports."""

import os
from pathlib import Path

from swaycheck_analyzers._designs.debate.design import DebateDesign
from swaycheck_analyzers._designs.debate.own.config import SystemConfig
from swaycheck_analyzers._designs.debate.own.design import SystemDesign
from swaycheck_analyzers._designs.debate.result import Experiment
from swaycheck_analyzers._designs.debate.study import load_study
from swaycheck_analyzers._engine.design import run_design
from swaycheck_analyzers._report.experiment.page import render_experiment
from swaycheck_analyzers._report.files import save_reports
from swaycheck_analyzers._report.overwriting import refuse_taken_folder


def design_of(file: Path, out: Path | None, *, held_out: bool, progress: bool = False) -> DebateDesign:
    """Return the design that a study file asks for: our protocol, or the user's own debate."""
    study = load_study(file, out)
    design = SystemDesign if isinstance(study.config, SystemConfig) else DebateDesign
    return design(study, out, held_out=held_out, progress=progress)


def run_experiment(
    study: str | os.PathLike[str],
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
    design = design_of(Path(study), folder, held_out=held_out, progress=progress)
    refuse_taken_folder(folder)
    result = run_design(design, folder, cluster=cluster, progress=progress)
    save_reports(folder, result.to_dict(), {"report.html": render_experiment(result)}, kept="answers")
    return result
