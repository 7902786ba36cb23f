"""Delete a folder's oldest unlabelled runs, and leave a mark. What is labelled is read from the files."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from swaycheck._contract import names
from swaycheck._contract.losses import LOSSES_FILE, LOSSES_FORMAT, Losses, LostRuns
from swaycheck._record.locks import set_lock

_KEPT = "-labelled.jsonl"  # ends the name of a file that has nothing left to delete
_OUR_FILE = re.compile(r"spans-\d{8}T\d{6,12}-\d+-[0-9a-f]{8}(?:-labelled)?\.jsonl").fullmatch
# An agent's own text cannot match these, since its quotes are escaped.
_TRACE_ID = re.compile(rb'"traceId":"(\w+)"').search
_START = re.compile(rb'"startTimeUnixNano":"(\d+)"').search
_USERS_LABEL = f'{names.LABEL_PREFIX}(?!{names.MITIGATED}")'  # we put that one on ordinary traffic
_FACTS = re.compile(
    rf'"key":"(?:({_USERS_LABEL})|({names.START_RECORD})"|{names.SPAN_COUNT}"\D*(\d+))'.replace(
        ".", r"\."
    ).encode()
).findall


@dataclass(slots=True)
class _Tally:
    """What the files read so far hold of one trace."""

    first_ns: int
    last_ns: int
    size: int = 0
    is_spared: bool = False
    is_labelled: bool = False
    started: int = 0
    ended: int = 0
    missing: int = 0  # spans that its roots count, less those found

    @property
    def is_whole(self) -> bool:
        """Whether all of it was read, so that no label can lie in another file or be yet to come."""
        return 0 < self.ended >= self.started and self.missing <= 0


class _Survey:
    """The traces of the files read so far, the oldest first."""

    def __init__(self) -> None:
        self.traces: dict[bytes, _Tally] = {}
        self.files: dict[Path, set[bytes]] = {}  # those that may be changed, with their traces
        self.whole = self.doubtful = 0  # bytes of the traces that are not spared

    def read(self, path: Path, *, spare: bool = False) -> bool:
        """Count a file in and return True, unless it is still being written. With `spare`, count any."""
        with suppress(FileNotFoundError), path.open("rb") as file:
            if not spare and not set_lock(file.fileno(), held=True):
                return False
            set_lock(file.fileno(), held=False)
            found = {self._count(line, spare=spare) for line in file}
            if not spare:
                self.files[path] = found
        return True

    def _count(self, line: bytes, *, spare: bool) -> bytes:
        trace_id, start = _trace_of(line), int(found[1]) if (found := _START(line)) else 0
        trace = self.traces.get(trace_id) or self.traces.setdefault(trace_id, _Tally(start, start))
        self._weigh(trace, -trace.size)
        trace.size += len(line)
        trace.first_ns, trace.last_ns = min(trace.first_ns, start), max(trace.last_ns, start)
        trace.missing -= 1
        for label, start_record, spans in _FACTS(line):
            if label:
                trace.is_labelled = True
            elif start_record:
                trace.started += 1
                trace.missing += 1
            else:
                trace.ended += 1
                trace.missing += int(spans)
        trace.is_spared |= spare or trace.is_labelled
        self._weigh(trace, trace.size)
        return trace_id

    def _weigh(self, trace: _Tally, size: int) -> None:
        if trace.is_spared:
            return
        if trace.is_whole:
            self.whole += size
        else:
            self.doubtful += size


def prune(folder: Path, target: int) -> tuple[int, int]:
    """Shrink the trace files to `target` bytes if unlabelled runs allow. Return the bytes left and freed."""
    sizes = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                # An empty file may be too new to be locked.
                if _OUR_FILE(entry.name) and (size := entry.stat().st_size):
                    sizes[entry.name] = size
    total = sum(sizes.values())
    if total <= target:
        return total, 0
    survey = _Survey()
    doomed = _choose(survey, [folder / name for name in sorted(sizes)], total - target, target)
    if lost := [survey.traces[trace_id] for trace_id in doomed]:
        first, last = min(trace.first_ns for trace in lost), max(trace.last_ns for trace in lost)
        note_loss(folder, LostRuns(len(lost), first, last), labelled=False)  # first, in case we are killed
    freed = 0
    for path, trace_ids in survey.files.items():
        kept = trace_ids - doomed
        with suppress(OSError):
            if kept != trace_ids:
                freed += sizes[path.name] - _keep_only(path, kept)
            if kept and all(survey.traces[trace_id].is_labelled for trace_id in kept):
                path.rename(path.with_name(path.stem + _KEPT))
    return total - freed, freed


def _choose(survey: _Survey, paths: list[Path], needed: int, target: int) -> set[bytes]:
    """Return the oldest unlabelled traces that take up `needed` bytes, reading as few files as will do."""

    def whole_runs_will_do() -> bool:
        return survey.whole >= needed and survey.doubtful <= target // 4

    unread = [
        path for path in paths if whole_runs_will_do() or path.name.endswith(_KEPT) or not survey.read(path)
    ]
    # A run that was killed never becomes whole. Only reading every file shows that it has no label.
    takes_parts = not whole_runs_will_do() and survey.doubtful > target // 64
    if takes_parts:
        for path in unread:
            survey.read(path, spare=True)
        takes_parts = not whole_runs_will_do()
    doomed = set()
    for trace_id, trace in survey.traces.items():
        if needed > 0 and not trace.is_spared and (takes_parts or trace.is_whole):
            doomed.add(trace_id)
            needed -= trace.size
    return doomed


def note_loss(folder: Path, lost: LostRuns, *, labelled: bool) -> None:
    """Add to the folder's mark. One that is damaged or newer is left as it is, since readers heed it."""
    path = folder / LOSSES_FILE
    with suppress(msgspec.MsgspecError):
        mark = msgspec.json.decode(path.read_bytes(), type=Losses) if path.exists() else Losses(LOSSES_FORMAT)
        if labelled:
            mark.labelled = lost.plus(mark.labelled)
        else:
            mark.unlabelled = lost.plus(mark.unlabelled)
        if mark.format == LOSSES_FORMAT:
            _replace(path, msgspec.json.encode(mark))


def _trace_of(line: bytes) -> bytes:
    return found[1] if (found := _TRACE_ID(line)) else b""


def _keep_only(path: Path, trace_ids: set[bytes]) -> int:
    """Remove a file's other traces, and return its new size."""
    if not trace_ids:
        path.unlink()
        return 0
    with path.open("rb") as file:
        content = b"".join(line for line in file if _trace_of(line) in trace_ids)
    _replace(path, content)
    return len(content)


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(".draft")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
    draft.replace(path)
