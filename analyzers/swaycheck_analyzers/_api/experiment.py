"""From a debate study to its reports."""

import os
from pathlib import Path

from swaycheck_analyzers._api.report_files import save_reports
from swaycheck_analyzers._designs.debate.result import Experiment
from swaycheck_analyzers._designs.debate.run import run_and_score
from swaycheck_analyzers._designs.debate.study import load_study
from swaycheck_analyzers._report.experiment.page import render_experiment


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
    result = run_and_score(
        load_study(Path(study)), folder, held_out=held_out, cluster=cluster, progress=progress
    )
    save_reports(folder, result.to_dict(), {"report.html": render_experiment(result)}, kept="answers")
    return result
