"""The runs that `swaycheck show` lists."""

from collections.abc import Mapping
from pathlib import Path

from swaycheck_analyzers._api.archive import archive_of
from swaycheck_analyzers._designs.answering.apply import load_declared
from swaycheck_analyzers._designs.answering.declaration import declaration_of
from swaycheck_analyzers._engine.folder import is_study_folder
from swaycheck_analyzers._engine.manifest import Manifest, read_manifest
from swaycheck_analyzers._read.runs.ids import with_rows
from swaycheck_analyzers._read.runs.record import RunSet
from swaycheck_analyzers._read.runs.selection import Selection
from swaycheck_analyzers._report.whole_runs import RunArchive


def runs_to_show(
    inputs: list[str], fields: Mapping[str, str], answer: Path | None, selection: Selection, *, whole: bool
) -> tuple[RunSet, RunArchive]:
    """Return the runs in the inputs, and the way to read them whole.

    A study's runs are read as its report reads them, if it declares its answers or they are wanted `whole`.
    """
    folder = Path(inputs[0])
    manifest = read_manifest(folder, Manifest) if len(inputs) == 1 and is_study_folder(folder) else None
    if manifest and manifest.kind == "framing" and (whole or manifest.plan.get("answer")):
        from swaycheck_analyzers._api.selected_study import selected_part
        from swaycheck_analyzers._designs.framing.record import read_study

        record = selected_part(read_study(folder, fields=fields, answer=answer), fields, selection)
        runs = sorted(record.every_run, key=lambda run: run.start_ns or 0)
        archive = archive_of(runs, record.runs.sources, {**record.config.fields, **fields})
        return RunSet(runs, record.runs.notices, record.runs.assumptions), archive
    declared = declaration_of(answer)
    loaded = with_rows(load_declared(inputs, fields, declared, selection=selection))
    return loaded, archive_of(loaded.runs, loaded.sources, {**fields, **declared.columns}, selection)
