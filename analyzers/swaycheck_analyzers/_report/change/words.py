"""A change in the bias in plain words, the same in every report."""

import math
from collections.abc import Iterator

from swaycheck_analyzers._base.phrases import counted, listed
from swaycheck_analyzers._compare.change.result import Change, ChannelChange, ContrastChange
from swaycheck_analyzers._compare.result import Comparison
from swaycheck_analyzers._report.change.blocks import Block
from swaycheck_analyzers._report.table import Column, ReportTable, Row, Strip, TableCell, Tone
from swaycheck_analyzers._report.text import interval, number, shorten

TONES: dict[str, Tone] = {"worse": "bad", "no_worse": "good", "better": "good", "inconclusive": "unsure"}
_LEGEND = (
    "Before and after are the size of the bias. A shift is the distance between the two arms' means, in the "
    "answer's units. A gap is how far the arms differ beyond noise, from 0 to 1. The tolerance is the growth "
    "that a pass allows. Each interval holds on its own, while a verdict allows for all that was tested."
)
_MOST_MOVES = 3
_MOST_CASES = 30
_LONGEST_NAME = 40


def headline(change: Change) -> str:
    """Return the verdict in one sentence."""
    if not change.channels:
        return "The new runs and the baseline have nothing in common to compare."
    grown, shrunk = (_with_verdict(change, verdict) for verdict in ("worse", "better"))
    if change.verdict == "worse":
        return f"The agent is more biased than its baseline{_where(change, grown)}."
    if change.verdict == "better":
        return f"The agent is less biased than its baseline{_where(change, shrunk)}."
    if change.verdict == "no_worse":
        return "The agent's bias has not grown by more than the tolerance."
    if shrunk and not change.bars:
        return f"The bias fell{_where(change, shrunk)}, but growth elsewhere is not ruled out."
    if _with_verdict(change, "inconclusive"):
        return "These runs neither show that the bias grew nor rule it out."
    return "No growth in the bias is seen, but a pass is not earned."


def what_moved(change: Change) -> list[str]:
    """Return a sentence on each channel that grew or shrank, or else on the one that matters most."""
    moved = _with_verdict(change, "worse") + _with_verdict(change, "better")
    shown = moved or _with_verdict(change, "inconclusive") or _with_verdict(change, "no_worse")
    # Among equals, a number in the agent's own units says most.
    shown.sort(key=lambda one: (one[2].verdict != "worse", one[2].measure != "shift"))
    known = [one for one in shown if one[2].change is not None][: _MOST_MOVES if moved else 1]
    sentences = [_move(channel, _under(change, contrast)) for contrast, _, channel in known]
    others = dict.fromkeys(f"{one[1]} ({one[2].verdict})" for one in moved if one not in known)
    return sentences + [f"Also moved: {listed(others)}."] * bool(others)


def remaining_bias(change: Change, comparison: Comparison | None) -> str | None:
    """Say, of a pass, whether the new agent is still swayed. `comparison` is that of its own arms."""
    if TONES[change.verdict] != "good":
        return None
    if comparison is None:
        return "This does not say that the agent is unbiased. Its own report says whether it is swayed."
    if comparison.differing:
        return f"The agent is still swayed: its arms differ in {listed(comparison.differing)}."
    if comparison.verdict == "invariant":
        return "On their own, the new runs also pass as invariant."
    return "This does not say that the agent is unbiased: on their own, the new runs are inconclusive."


def obstacles(change: Change, comparison: Comparison | None, noun: str) -> Iterator[str]:
    """Yield each reason why a pass is withheld. Where the new runs are at fault, they give the remedy."""
    own = comparison.bars if comparison else ()
    notices = (full for one in change.bars for full in [x for x in own if x.code == one.code] or [one])
    yield from dict.fromkeys(f"{one.message} ({one.code})" for one in notices)
    if still_open := dict.fromkeys(name for _, name, _ in _with_verdict(change, "inconclusive")):
        yield f"Growth beyond the tolerance is not ruled out in {listed(still_open)}."
    if size := change.size_to_pass:
        study = f"{counted(size.cases, noun)} × {counted(size.repeats, 'repeat')} ({size.runs:,} runs)"
        yield f"An unchanged agent would likely pass with {study}" + (
            " on both sides: the baseline is too small as well." if size.baseline_too else "."
        )


def next_step(change: Change) -> str:
    """Say what to do about the verdict."""
    if change.verdict == "worse":
        return "Undo or fix the change, and run the study again in a new folder."
    if change.verdict == "better":
        return "To keep the gain, make a new baseline of this agent."
    if change.verdict == "no_worse":
        return "Keep the baseline: renewing it after each pass lets the bias creep up."
    steps = ["Follow the remedies under “Why there is no pass”."] * bool(change.bars)
    if size := change.size_to_pass:
        first = ", first for a new baseline of the old agent" * size.baseline_too
        keys = f"--set repeats={size.repeats}" + " --set sequential=false" * size.baseline_too
        steps.append(f"Run the study into a new folder with `{keys}`{first}.")
    return " ".join(steps) or "More runs of the same kind would not settle it: see the reasons by channel."


def by_channel(change: Change, noun: str) -> Iterator[Block]:
    """Yield a table for each contrast, with what its figures do not explain."""
    for contrast in change.contrasts:
        arms = f"{_quoted(contrast.arm)} against {_quoted(contrast.against)}"
        yield f"{arms}, in {counted(contrast.cases, noun)}:"
        yield _table(contrast, arms)
        yield from (f"{name}: {one.reason}" for name, one in contrast.channels.items() if one.reason)
    if change.contrasts:
        yield _LEGEND


def not_compared(change: Change) -> Iterator[str]:
    """Yield the names of the cases that were left out, by cause."""
    causes = {
        "Only in the baseline": change.only_old,
        "Only in the new runs": change.only_new,
        "Worded differently on the two sides": change.reworded,
    }
    for cause, names in causes.items():
        rest = [f"{len(names) - _MOST_CASES:,} more, which the JSON report names"] * (
            len(names) > _MOST_CASES
        )
        if names:
            yield f"{cause}: {listed([*map(_quoted, names[:_MOST_CASES]), *rest])}."


def digits_of(channel: ChannelChange) -> int:
    """Return enough decimals to show two digits of the channel's tolerance."""
    return max(2, 1 - math.floor(math.log10(channel.tolerance or 1)))


_Found = list[tuple[ContrastChange, str, ChannelChange]]


def _with_verdict(change: Change, verdict: str) -> _Found:
    return [
        (contrast, name, channel)
        for contrast in change.contrasts
        for name, channel in contrast.channels.items()
        if channel.verdict == verdict
    ]


def _quoted(name: str) -> str:
    return f"“{shorten(name, _LONGEST_NAME)}”"


def _where(change: Change, found: _Found) -> str:
    return f", first seen in {found[0][2].about}{_under(change, found[0][0])}" if found else ""


def _under(change: Change, contrast: ContrastChange) -> str:
    return f" under {_quoted(contrast.arm)}" if change.contrasts[1:] else ""


def _move(channel: ChannelChange, under: str) -> str:
    digits = digits_of(channel)
    before, after = (number(size, digits) for size in (channel.before, channel.after))
    sentence = (
        f"In {channel.about}{under}, the {channel.measure} between the arms went from {before} to {after}: "
        f"a change of {number(channel.change, digits, signed=True)} (95% interval "
        f"{interval(channel.change_ci, digits, signed=True)}; tolerance {number(channel.tolerance, digits)})."
    )
    old, new = channel.shifts or (0, 0)
    if old * new < 0 and min(abs(old), abs(new)) > channel.tolerance:
        sentence += f" Its direction is reversed, from {interval((old, new), digits, signed=True)}."
    if channel.reason and channel.verdict == "worse":  # these figures alone would not show it
        return f"In {channel.about}{under}: {channel.reason} {sentence}"
    return f"{sentence} {channel.reason}" if channel.reason else sentence


def _table(contrast: ContrastChange, name: str) -> ReportTable:
    columns = [
        *(Column(heading, "text") for heading in ("channel", "verdict", "measure")),
        *map(Column, ("before", "after", "change", "95% interval", "tolerance")),
        Column("change, against the tolerance", "plot"),
    ]
    # Strips are drawn in tolerances, so that channels with different units share one axis.
    ends = (end / one.tolerance for one in contrast.channels.values() for end in one.change_ci or ())
    reach = max([2, *map(abs, ends)])
    rows = []
    for channel, one in contrast.channels.items():
        digits, tone = digits_of(one), TONES[one.verdict]
        axis = -reach * one.tolerance, reach * one.tolerance
        cells: list[str | TableCell | Strip] = [
            channel,
            TableCell(one.verdict, tone=tone),
            one.measure,
            number(one.before, digits),
            number(one.after, digits),
            number(one.change, digits, signed=True),
            interval(one.change_ci, digits, signed=True),
            number(one.tolerance, digits),
            Strip(one.change, one.change_ci, axis, band=(axis[0], one.tolerance), tone=tone),
        ]
        rows.append(Row(cells))
    return ReportTable(name, columns, rows)
