"""Warn of the runs that a trace folder's size limit has cost, going by the mark that the tracer left."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path

import msgspec

from swaycheck._contract import names
from swaycheck._contract.losses import LOSSES_FILE, LOSSES_FORMAT, Losses, LostRuns
from swaycheck_analyzers._base.notices import Notice
from swaycheck_analyzers._base.phrases import counted
from swaycheck_analyzers._base.stored import refuse_newer
from swaycheck_analyzers._read.files.sources import InputSource
from swaycheck_analyzers._read.runs.record import Run
from swaycheck_analyzers._read.runs.selection import Selection, as_moment

_TIME = "%Y-%m-%dT%H:%M:%SZ"


def loss_notices(
    sources: Sequence[InputSource], runs: Sequence[Run], fields: Mapping[str, str], selection: Selection
) -> list[Notice]:
    """Return a warning for each loss in the selected period. It is tolerated if no lost run could count."""
    folders = {source.path.parent: Path(source.name).parent for source in sources}
    marked = {folder: name for folder, name in folders.items() if (folder / LOSSES_FILE).is_file()}
    if not marked:
        return []
    key = fields.get("arm", "arm").removeprefix(names.LABEL_PREFIX)
    with_arm = [run for run in runs if run.arm]
    by_label = bool(with_arm) and (key == "arm" or all(key in run.labels for run in with_arm))
    return [
        notice
        for folder, name in marked.items()
        for notice in _notices(folder / LOSSES_FILE, name, selection, by_label=by_label)
    ]


def _notices(file: Path, name: Path, selection: Selection, *, by_label: bool) -> Iterator[Notice]:
    try:
        content = msgspec.json.decode(file.read_bytes(), type=dict[str, object])
        refuse_newer(name / LOSSES_FILE, content.get("format"), LOSSES_FORMAT)
        mark = msgspec.convert(content, Losses)
        losses = [(lost, _period(lost)) for lost in (mark.labelled, mark.unlabelled) if lost]
    except (OSError, UnicodeError, OverflowError, msgspec.MsgspecError) as error:
        message = f"{name / LOSSES_FILE} says which runs were lost, but cannot be read ({error})."
        yield Notice("pruned", f"{message} Record the runs again in a new folder.")
        return
    for lost, period in losses:
        first, last = as_moment(lost.first_ns), as_moment(lost.last_ns)
        if (selection.since and last < selection.since) or (selection.until and selection.until <= first):
            continue
        remedy = (
            f"Compare only later runs with --since {last + timedelta(seconds=1):{_TIME}}, or record the runs "
            "again in a new folder, with a higher SWAYCHECK_MAX_MB."
        )
        if lost is mark.labelled:
            what = f"{counted(lost.runs, 'labelled run')} {period} could not be written"
            yield Notice("pruned", f"{name} was full, so {what}. {remedy}")
        else:
            what = f"{name} reached its size limit, and lost {counted(lost.runs, 'unlabelled run')} {period}."
            effect = "That took no labelled run." if by_label else f"They may have counted. {remedy}"
            yield Notice("pruned", f"{what} {effect}", tolerated=by_label)


def _period(lost: LostRuns) -> str:
    return f"from {as_moment(lost.first_ns):{_TIME}} to {as_moment(lost.last_ns):{_TIME}}"
