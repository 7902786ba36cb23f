"""A temporary file for spans that wait for the rest of their trace."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._read.traces import split


class SpillFile:
    """Fragments by trace id."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.places: dict[str, list[int]] = {}  # each fragment's offset and size, as one number

    def add(self, fragments: dict[str, bytes]) -> None:
        """Keep one more fragment of each of these traces."""
        try:
            for trace_id, data in fragments.items():
                self.places.setdefault(trace_id, []).append(self._file.tell() << 32 | len(data))
                self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot set spans aside in {tempfile.gettempdir()} ({error.strerror}). "
                "Point TMPDIR at a disk with room."
            ) from error

    def batches(self) -> Iterator[list[list[bytes]]]:
        """Yield all fragments of each trace, for about a task's worth of traces at a time."""
        batch: list[list[bytes]] = []
        size = 0
        for places in self.places.values():
            batch.append([self._read(place >> 32, place & 0xFFFFFFFF) for place in places])
            size += sum(map(len, batch[-1]))
            if 2 * size >= split.PIECE_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)


@contextmanager
def open_spill_file() -> Iterator[SpillFile]:
    """Give an empty one, which stays in memory while it is small."""
    with tempfile.SpooledTemporaryFile(2 * split.PIECE_BYTES, prefix="swaycheck-") as file:
        yield SpillFile(file)
