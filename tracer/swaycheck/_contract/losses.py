"""The mark by which a trace folder says which runs its size limit has cost."""

import msgspec

LOSSES_FILE = ".lost-runs.json"
LOSSES_FORMAT = 1


class LostRuns(msgspec.Struct, frozen=True):
    """How many runs were lost, and the earliest and the latest start of a span of theirs."""

    runs: int
    first_ns: int
    last_ns: int

    def plus(self, other: "LostRuns | None") -> "LostRuns":
        if other is None:
            return self
        first, last = min(self.first_ns, other.first_ns), max(self.last_ns, other.last_ns)
        return LostRuns(self.runs + other.runs, first, last)


class Losses(msgspec.Struct, omit_defaults=True):
    """The content of the mark."""

    format: int
    unlabelled: LostRuns | None = None  # deleted, or not written
    labelled: LostRuns | None = None  # not written, since labelled runs filled the folder
