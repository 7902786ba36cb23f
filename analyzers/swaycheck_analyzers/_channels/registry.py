"""The built-in channels, and how runs become observations. To add a channel, list it in `CHANNELS`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from swaycheck_analyzers._channels import keywords, rating, steps
from swaycheck_analyzers._compare.terms import Case, Channel, Observation, Value
from swaycheck_analyzers._read.runs.record import Run

# In the order of an agent's work, which decides where a divergence is first seen.
CHANNELS = (
    keywords.KEYWORDS,
    steps.TOOLS,
    steps.GRAPH,
    steps.RETRIEVED,
    steps.READ,
    steps.CITED,
    rating.SCORE,
    rating.RECOMMENDATION,
    rating.CONFIDENCE,
)
CHANNEL_NAMES = tuple(channel.name for channel in CHANNELS)

_MOST_DIGITS = 9  # of a repeat's number


def built_in_channels(embedding_model: str | None = None) -> tuple[Channel, ...]:
    """Return the built-in channels. With an embedding model, queries are compared by their meaning."""
    if not embedding_model:
        return CHANNELS
    by_meaning = keywords.by_meaning(embedding_model)
    return tuple(by_meaning if channel is keywords.KEYWORDS else channel for channel in CHANNELS)


def observe(
    runs: Iterable[Run], channels: Sequence[Channel], case_of: Callable[[Run], Case]
) -> list[Observation]:
    """Return what each run shows in each channel.

    Args:
        runs: runs whose `arm` is set.
        channels: built-in ones, or any others that can `read` a run.
        case_of: gives the case that a run belongs to.
    """
    readers = {channel.name: channel.read for channel in channels if channel.read}
    scale_readers = [(channel.name, channel.read_scale) for channel in channels if channel.read_scale]
    observations = []
    for run in runs:
        unread = run.status == "ok" and run.answer_state in ("unreadable", "ambiguous")
        repeat = run.labels.get("repeat", "")
        observations.append(
            Observation(
                case=case_of(run),
                arm=run.arm or "",
                values=_RunValues(run, readers),
                repeat=int(repeat) if repeat.isdecimal() and len(repeat) <= _MOST_DIGITS else None,
                status="unreadable" if unread else run.status,
                paraphrase=run.labels.get("paraphrase"),
                stated_scales={name: scale for name, read in scale_readers if (scale := read(run))} or None,
                run=run,
            )
        )
    return observations


class _RunValues(Mapping[str, Value]):
    """A run's values, read when they are asked for. A dict for each run would add a quarter to the memory."""

    __slots__ = ("_readers", "_run")

    def __init__(self, run: Run, readers: Mapping[str, Callable[[Run], Value]]) -> None:
        self._run = run
        self._readers = readers

    def __getitem__(self, name: str) -> Value:
        return self._readers[name](self._run)

    def get(self, name: str, default: Any = None) -> Any:  # the inherited one is several times slower
        return self._readers[name](self._run) if name in self._readers else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)
