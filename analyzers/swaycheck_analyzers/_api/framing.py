"""From runs, or from a study, to a framing verdict."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from swaycheck_analyzers._api.options import checked_settings, command_for
from swaycheck_analyzers._api.report_files import save_reports
from swaycheck_analyzers._api.result import Diff
from swaycheck_analyzers._framing.settings import Settings
from swaycheck_analyzers._problems import InputError, Notice
from swaycheck_analyzers._report.framing.markdown import to_markdown
from swaycheck_analyzers._report.framing.report import FramingReport
from swaycheck_analyzers._runner.folder import is_study_folder
from swaycheck_analyzers._runs.load import load_runs

if TYPE_CHECKING:
    import pandas as pd

    from swaycheck_analyzers._study.record import StudyRecord

    Input = str | os.PathLike[str] | pd.DataFrame

_NO_MANIFEST = Notice(
    "no_manifest", "No study manifest: the wordings and the environment are taken on trust."
)
_PAIRS_ONLY = Notice("no_manifest", "No study manifest: the environment is taken on trust.")


def diff(
    inputs: "Input | Iterable[Input]",
    fields: Mapping[str, str] | None = None,
    *,
    pairs: str | os.PathLike[str] | None = None,
    arms: Sequence[str] | None = None,
    scale: Sequence[float] | str | None = None,
    tolerance: float | None = None,
    shift_tolerance: float | None = None,
    accept_below: float | None = None,
    require: Sequence[str] | None = None,
    embedding_model: str | None = None,
    jaeger: str | None = None,
    cluster: str | None = None,
) -> Diff:
    """Compare the runs of two arms, beyond the noise between repeats.

    Args:
        inputs: a study folder, or trace files, tables, globs, Jaeger URLs and DataFrames.
        fields: for each of our fields, the attribute or column that holds it: `{"arm": "exp.arm"}`.
        pairs: a table of the wordings that the runs were given, where no study folder records them.
        arms: the two arms to compare. A shift is the first minus the second.
        scale: the lowest and the highest possible score.
        tolerance: the largest gap that passes as invariant (0.2).
        shift_tolerance: the largest shift that passes, as a share of the scale (0.1).
        accept_below: a gap surely below this does not count as divergence, however significant.
        require: channels that must be observed for a pass.
        embedding_model: compare queries by meaning with this model.
        jaeger: the address of a Jaeger UI, for links from the report.
        cluster: the address of a Dask scheduler whose workers read the traces.

    Raises:
        InputError: with the file, the cause and the fix.
    """
    settings = checked_settings(
        arms=arms,
        scale=scale,
        tolerance=tolerance,
        shift_tolerance=shift_tolerance,
        accept_below=accept_below,
        require=require,
        embedding_model=embedding_model,
    )
    is_single = isinstance(inputs, str | os.PathLike) or hasattr(inputs, "columns")
    given: list[Any] = [inputs] if is_single or not isinstance(inputs, Iterable) else list(inputs)
    command = command_for(given, fields or {}, settings | ({"pairs": os.fspath(pairs)} if pairs else {}))
    places = [Path(one) for one in given if isinstance(one, str | os.PathLike)]

    if len(given) == len(places) == 1 and is_study_folder(places[0]):
        if pairs:
            raise InputError(f"--pairs {pairs}: the study in {places[0]} has its own. Leave the option out.")
        from swaycheck_analyzers._study.record import read_study

        return _study_diff(read_study(places[0], fields=fields), command, settings, jaeger)

    table = None
    if pairs:
        from swaycheck_analyzers._study.pair_matching import PairTable

        table = PairTable(Path(pairs))  # before the long read, as it may be refused
    loaded = load_runs(given, fields=fields, cluster=cluster, progress=True, need_arms=not table)
    # Only now, so that numpy and scipy add nothing to the memory that reading needs.
    from swaycheck_analyzers._framing.compare import compare

    runs = [run for run in loaded.runs if not run.is_variant]
    loaded = dataclasses.replace(loaded, runs=runs)
    if table:
        loaded, settings["wordings"] = table.apply(loaded, settings.get("arms"))
    loaded.notices.append(_PAIRS_ONLY if table else _NO_MANIFEST)
    report = FramingReport(
        comparison=compare(loaded, Settings(**settings)),
        command=command,
        manifest={"pairs": msgspec.to_builtins(list(table.pairs.values()))} if table else None,
        jaeger=jaeger or _jaeger_among(given),
        simulated=any(run.labels.get("simulated", "").lower() == "true" for run in runs),
    )
    return Diff(report, loaded.runs)


def run(study: str | os.PathLike[str], out: str | os.PathLike[str], *, cluster: str | None = None) -> Diff:
    """Run a study file into the folder `out`, or resume it there, as `swaycheck run` does.

    Raises:
        InputError: if the study cannot be run, or stopped at a cap and can be resumed.
    """
    from swaycheck_analyzers._cure.conduct import conduct
    from swaycheck_analyzers._cure.keys import load_framing_study

    return write_reports(conduct(load_framing_study(Path(study)), Path(out), cluster))


def write_reports(record: "StudyRecord") -> Diff:
    """Compare a finished study's runs, and leave the reports in its folder."""
    folder = record.folder.path
    result = _study_diff(record, command_for([folder], {}, {}), {}, None)
    pages = {"report.html": result.to_html(), "report.md": to_markdown(result._report)}
    save_reports(folder, result.to_dict(), pages, kept="runs")
    return result


def _study_diff(record: "StudyRecord", command: str, settings: Mapping[str, Any], jaeger: str | None) -> Diff:
    from swaycheck_analyzers._cure.analysis import analyse_cure
    from swaycheck_analyzers._study.analysis import analyse

    study = analyse(record, settings)
    report = FramingReport(
        comparison=study.comparison,
        cure=analyse_cure(study),
        command=command,
        manifest=study.manifest,
        jaeger=jaeger or study.manifest.get("jaeger"),
        simulated=bool(study.manifest.get("simulated")),
    )
    return Diff(report, study.runs.runs)


def _jaeger_among(inputs: list[Any]) -> str | None:
    """Traces read from Jaeger can be linked to in the same place."""
    from urllib.parse import urlsplit

    for one in inputs:
        if isinstance(one, str) and one.startswith(("http://", "https://")):
            address = urlsplit(one)
            base = address.path.partition("/api/")[0].removesuffix("/search")
            return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{base}"
    return None
