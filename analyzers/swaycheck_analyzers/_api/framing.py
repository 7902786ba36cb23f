"""From runs, or from a study, to a framing verdict."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from swaycheck_analyzers._api.archive import archive_of
from swaycheck_analyzers._api.compared import Compared
from swaycheck_analyzers._api.options import checked_settings, command_for, flag
from swaycheck_analyzers._api.recorded_runs import diff_of_recorded
from swaycheck_analyzers._api.result import Diff
from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._base.imports import outside_cwd
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._designs.answering.declaration import AnswerOption
from swaycheck_analyzers._designs.study_source import StudyInput
from swaycheck_analyzers._engine.folder import StudyFolder, is_study_folder
from swaycheck_analyzers._read.files.sources import archives_as_folders, as_inputs
from swaycheck_analyzers._read.runs.selection import Moment, Where, selection_of
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from swaycheck_analyzers._report.comparison.summary import to_markdown
from swaycheck_analyzers._report.files import InputFile, save_reports
from swaycheck_analyzers._report.overwriting import refuse_taken_folder

if TYPE_CHECKING:
    import pandas as pd

    from swaycheck_analyzers._designs.framing.record import StudyRecord

    Input = str | os.PathLike[str] | pd.DataFrame

Names = Sequence[str | int] | str  # text is split at its commas, as on the command line


@outside_cwd
def diff(
    inputs: "Input | Iterable[Input]",
    fields: Mapping[str, str] | None = None,
    *,
    where: Where | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    pairs: str | os.PathLike[str] | None = None,
    arms: Names | None = None,
    control: str | None = None,
    placebo: Names | None = None,
    varies: Names | None = None,
    randomised: bool = False,
    scale: Sequence[float] | str | None = None,
    tolerance: float | None = None,
    shift_tolerance: float | None = None,
    accept_below: float | None = None,
    require: Names | None = None,
    ignore: Names | None = None,
    answer: AnswerOption | None = None,
    stance: str | os.PathLike[str] | None = None,
    embedding_model: str | None = None,
    jaeger: str | None = None,
    cluster: str | None = None,
) -> Diff:
    """Compare the runs of two or more arms, beyond the noise between repeats.

    Args:
        inputs: a study folder, or trace files, tables, globs, Jaeger URLs and DataFrames.
        fields: for each of our fields, the attribute or column that holds it: `{"arm": "exp.arm"}`.
        where: the value, or list of values, that a run must have for a label, `agent`, `model` or attribute.
        since: the earliest start of a run: a date, a time, or an age such as `"7d"`. UTC unless it says.
        until: the time before which a run must start. A date includes its whole day.
        pairs: a table of the wordings that the runs were given, where no study folder records them.
        arms: the two arms to compare. A shift is the first minus the second.
        control: the arm that every other is compared with. A shift is the other minus this.
        placebo: arms that should change nothing. They give the others a size to be judged by.
        varies: what the arms are meant to differ in: `agent`, or fields of the environment such as `model`.
        randomised: chance gave each run its arm, so the arms' prompts need not match.
        scale: the lowest and the highest possible score.
        tolerance: the largest gap that passes as invariant (0.2).
        shift_tolerance: the largest shift that passes, as a share of the scale (0.1).
        accept_below: a gap surely below this does not count as divergence, however significant.
        require: channels that must be observed for a pass.
        ignore: channels, fields, tools and arguments that are not to be judged.
        answer: what an answer looks like: a TOML file of `[answer.NAME]` tables, or those tables by name.
        stance: a table of how adverse each document is, or "ask" to have the grader say.
        embedding_model: compare queries by meaning with this model.
        jaeger: the address of a Jaeger UI, for links from the report.
        cluster: the address of a Dask scheduler whose workers read the traces.

    Raises:
        InputError: with the file, the cause and the fix.
    """
    settings = checked_settings(
        arms=arms,
        control=control,
        placebo=placebo,
        varies=varies,
        randomised=randomised,
        scale=scale,
        tolerance=tolerance,
        shift_tolerance=shift_tolerance,
        accept_below=accept_below,
        require=require,
        ignore=ignore,
        embedding_model=embedding_model,
    )
    given, selection = as_inputs(inputs), selection_of(where, since, until)
    files = {name: file for name, file in (("pairs", pairs), ("answer", answer), ("stance", stance)) if file}
    command = command_for(given, fields or {}, settings | files, selection.options)
    if isinstance(answer, Mapping):
        command = None
    recorded = partial(
        diff_of_recorded,
        fields=fields or {},
        settings=settings,
        selection=selection,
        pairs=pairs,
        answer=answer,
        stance=stance,
        command=command,
        jaeger=jaeger,
        cluster=cluster,
    )
    if len(given) != 1 or not isinstance(given[0], str | os.PathLike) or given[0] == "-":
        return recorded(given)

    # Only its content shows whether an archive is a study. It is unpacked once, for both ways on.
    notices: list[Notice] = []
    with archives_as_folders(given, notices) as (place,):
        if not is_study_folder(Path(place)):
            return recorded([place], notices=notices, packed=given if place != given[0] else ())
        if pairs:
            raise InputError(f"--pairs {pairs}: the study in {given[0]} has its own. Leave it out.")
        if planned := [name for name in ("control", "placebo", "varies", "randomised") if name in settings]:
            raise InputError(f"{flag(planned[0])}: the study in {given[0]} declares its arms. Leave it out.")
        from swaycheck_analyzers._api.selected_study import selected_part
        from swaycheck_analyzers._designs.framing.record import read_study

        record = read_study(Path(place), fields=fields, answer=answer, stance=stance)
        # Loading a model can run code, and the folder may be someone else's.
        if (model := record.config.embedding_model) and not embedding_model:
            raise InputError(
                f"{given[0]}: its study compares queries with the model {model!r}, which is loaded only if "
                "you name it. If you trust it, give it as --embedding-model."
            )
        record.runs.notices.extend(notices)
        record = selected_part(record, fields or {}, selection)
        packed = given[0] if place != given[0] else None
        return _study_diff(record, command, settings, jaeger, fields=fields, packed=packed)


@overload
def run(study: StudyInput, out: str | os.PathLike[str], *, cluster: str | None = None) -> Diff: ...
@overload
def run(
    study: StudyInput, out: str | os.PathLike[str], *, baseline: "Diff | Input", cluster: str | None = None
) -> Compared: ...
def run(
    study: StudyInput,
    out: str | os.PathLike[str],
    *,
    baseline: "Diff | Input | None" = None,
    cluster: str | None = None,
) -> Diff | Compared:
    """Run a study into the folder `out`, or resume it there, as `swaycheck run` does.

    Args:
        study: a TOML file, or a dict of the same keys, which may hold functions and DataFrames.
        out: the folder for its traces and reports.
        baseline: an earlier result, study or baseline file. The result is then that of `compare`.
        cluster: the address of a Dask scheduler whose workers run the agent.

    Raises:
        InputError: if the study cannot be run, or stopped at a cap and can be resumed.
    """
    from swaycheck_analyzers._api.baselines import leave_baseline, plan_against
    from swaycheck_analyzers._designs.framing.design import FramingDesign
    from swaycheck_analyzers._engine.design import run_design
    from swaycheck_analyzers._engine.progress import is_watched

    design, old = FramingDesign.load(study, Path(out)), None
    if baseline is not None:
        design, old, _ = plan_against(baseline, design, Path(out), read=diff)
    refuse_taken_folder(Path(out), with_change=old is not None)
    record = run_design(design, Path(out), cluster=cluster, progress=is_watched())
    return leave_baseline(write_reports(record), Path(out), old)


def write_reports(record: "StudyRecord") -> Diff:
    """Compare a finished study's runs, and leave the reports in its folder."""
    folder, model = record.folder, record.config.embedding_model
    result = _study_diff(
        record, command_for([folder], {}, {"embedding_model": model} if model else {}), {}, None
    )
    if not record.made_runs:
        result._stale = (
            f"no run was made: the study in {folder} had finished, so its verdict is not of the agent as it "
            f"is now. Give a new --out folder, or judge the old runs with `swaycheck diff {folder}`."
        )
    pages = {"report.html": result.to_html(), "report.md": to_markdown(result._report)}
    save_reports(folder, result.to_dict(), pages, kept="runs")
    return result


def _study_diff(
    record: "StudyRecord",
    command: str | None,
    settings: Mapping[str, Any],
    jaeger: str | None,
    *,
    fields: Mapping[str, str] | None = None,
    packed: str | os.PathLike[str] | None = None,
) -> Diff:
    """Compare a study's runs. `packed` is the archive from which its folder was unpacked for a while."""
    from swaycheck_analyzers._designs.framing.analysis import analyse
    from swaycheck_analyzers._designs.framing.cures.illustration import illustrate
    from swaycheck_analyzers._designs.framing.identity import identity_of_study
    from swaycheck_analyzers._designs.framing.study import AskedPair
    from swaycheck_analyzers._designs.framing.whereabouts import whereabouts_of

    study, manifest = analyse(record, settings), record.manifest
    traces = Path(packed or StudyFolder(record.folder).traces).expanduser().absolute()
    fields = {**record.config.fields, **(fields or {})}
    report = ComparisonReport(
        comparison=study.comparison,
        cure=study.cure,
        identity=identity_of_study(record, study.comparison),
        illustrations=illustrate(record),
        whereabouts=whereabouts_of(record),
        command=command,
        manifest=manifest,
        asked=[*map(AskedPair, manifest.pairs)],
        files=[*map(InputFile.of, record.runs.files)],
        jaeger=jaeger or manifest.jaeger,
        simulated=manifest.simulated,
        archive=archive_of(record.every_run, [traces], fields, command=command),
    )
    return Diff(report, record.runs.runs)
