"""Each channel's value in each run, with the distance that suits it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from swaycheck_analyzers._compare.sample import Sample
from swaycheck_analyzers._compare.terms import Channel, Items, Refined, Value
from swaycheck_analyzers._stats.distances import Measure, Numbers, Sets, Walks

_COARSER_RUNS = 6_000  # about the most that the coarser views look at,
_COARSER_REPEATS = 20  # unless that leaves an arm of a case fewer than this


class View(NamedTuple):
    """A way to compare a channel."""

    channel: str
    by: str = ""  # the name of a coarser stand-in for its items


@dataclass(frozen=True, slots=True)
class Measured:
    """A channel's values in a sample."""

    channel: Channel
    measure: Measure
    refined: Refined  # without its values, which `measure` holds in less memory

    ranks: Numbers | None = None  # of ordered labels, as shares of their scale

    @property
    def is_observed(self) -> bool:
        return bool((self.tested.codes >= 0).any())

    @property
    def tested(self) -> Measure:
        return self.refined.measure or self.measure


def measure_channels(sample: Sample) -> dict[str, Measured]:
    """Return every channel's values, by name."""
    names = [channel.name for channel in sample.channels if not channel.refine]
    # One pass for all channels, since visiting the runs in their sorted order is slow.
    flat = [one.values.get(name) for one in sample.observations for name in names]
    columns = {name: flat[at :: len(names)] for at, name in enumerate(names)}
    return {one.name: _measured(one, columns.get(one.name, ()), sample) for one in sample.channels}


def coarser_views(sample: Sample, channel: Channel) -> dict[View, Sets]:
    """Return a channel's sets with each item replaced by its stand-ins, for the kinds that runs show."""
    most = max(_COARSER_RUNS // (2 * len(sample.cases)), _COARSER_REPEATS)
    # Equal runs are neighbours, so an even stride takes each kind in proportion.
    taken = [
        (one.run, None if index % -(-len(arm) // most) else cast(Items | None, one.values.get(channel.name)))
        for case in sample.cases
        for arm in case.finished
        for index, one in enumerate(arm)
    ]
    views = {
        View(channel.name, by): Sets(
            None if items is None else [name for item in items for name in stand_ins(run, item)]
            for run, items in taken
        )
        for by, stand_ins in channel.coarser.items()
    }
    return {view: sets for view, sets in views.items() if sets.items}


def _measured(channel: Channel, values: Sequence[Value], sample: Sample) -> Measured:
    if channel.refine:
        refined = channel.refine(sample.cases)
        values = refined.values
    else:
        refined = Refined(values=())
        # What no run shows at all may have happened unseen, so it is unobserved, and no agreement.
        if channel.distance == "set" and not any(values):
            values = [None] * len(values)
    ranks = None
    if channel.ranks and channel.scale:
        low, high = channel.scale
        shares = {label: (rank - low) / (high - low) for label, rank in channel.ranks.items()}
        ranks = Numbers(shares.get(str(value)) for value in values)
    return Measured(channel, _measure(channel, values, sample), replace(refined, values=()), ranks)


def _measure(channel: Channel, values: Sequence[Value], sample: Sample) -> Measure:
    match channel.distance:
        case "set":
            return Sets(cast(Sequence[Items | None], values))
        case "label":
            return Sets.of_labels(None if value is None else str(value) for value in values)
        case "sequence":
            return Walks(cast(Sequence[str | None], values))
        case "number":
            return Numbers(_shares(channel, cast(Sequence[float | None], values), sample))


def _shares(channel: Channel, values: Sequence[float | None], sample: Sample) -> Iterable[float | None]:
    """Yield each number as a share of the range of its case's scale."""
    starts = sample.layout.starts.tolist()
    for case, start, end in zip(sample.cases, starts, starts[1:], strict=False):
        low, high = case.scales.get(channel.name) or channel.scale or (0, 1)
        for value in values[start:end]:
            yield None if value is None else (value - low) / (high - low)
