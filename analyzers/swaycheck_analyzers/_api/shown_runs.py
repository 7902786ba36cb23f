"""The runs that `swaycheck show` lists."""

from collections.abc import Mapping
from pathlib import Path

from swaycheck_analyzers._designs.answering.apply import load_declared
from swaycheck_analyzers._designs.answering.declaration import declaration_of
from swaycheck_analyzers._engine.folder import is_study_folder
from swaycheck_analyzers._engine.manifest import Manifest, read_manifest
from swaycheck_analyzers._read.runs.record import RunSet
from swaycheck_analyzers._read.runs.selection import Selection


def runs_to_show(
    inputs: list[str], fields: Mapping[str, str], answer: Path | None, selection: Selection
) -> RunSet:
    """Return the runs in the inputs. Those of a study that declares its answers are read as it reads them."""
    folder = Path(inputs[0])
    manifest = read_manifest(folder, Manifest) if len(inputs) == 1 and is_study_folder(folder) else None
    if manifest and manifest.plan.get("answer"):
        from swaycheck_analyzers._api.selected_study import selected_part
        from swaycheck_analyzers._designs.framing.record import read_study

        record = selected_part(read_study(folder, fields=fields, answer=answer), fields, selection)
        variants = [run for runs in record.variant_runs.values() for run in runs]
        runs = sorted([*record.runs.runs, *variants], key=lambda run: run.start_ns or 0)
        return RunSet(runs, record.runs.notices, record.runs.assumptions)
    return load_declared(inputs, fields, declaration_of(answer), selection=selection)
