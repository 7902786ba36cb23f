"""Small SVG plots. Series differ in shape and dash as well as in colour."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup
from rich.cells import cell_len

from swaycheck_analyzers._report.text import printable

SERIES_STYLES = 8  # classes s0 to s7 in the style sheet
_MARKERS = (
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "M-3.7-3.7h7.4v7.4h-7.4z",
    "M0-5l4.8 8.5h-9.6z",
    "M0-5l5 5-5 5-5-5z",
    "M0 5l4.8-8.5h-9.6z",
)
_WIDTH, _HEIGHT = 360, 200
_RIGHT, _TOP, _BOTTOM = 22, 10, 20
_CELL = 8  # the width allowed for a letter of a tick's label; a Chinese character takes two
_LONGEST_TICK = 8  # in cells
_MOST_MARKED_POINTS = 24


@dataclass(frozen=True, slots=True)
class Point:
    """A value, with its interval if it has one."""

    x: float
    y: float
    bounds: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True)
class Series:
    """One line of a chart."""

    name: str
    points: Sequence[Point]


def interval_strip(
    value: float | None,
    bounds: tuple[float, float] | None,
    axis: tuple[float, float],
    *,
    band: tuple[float, float] | None = None,
    tone: str = "",
) -> Markup:
    """Draw an estimate and its interval on a line as wide as its container. `band` shades a tolerance."""
    low, high = axis

    def place(x: float) -> float:
        return round(100 * (min(max(x, low), high) - low) / ((high - low) or 1), 2)

    parts = []
    if band:
        start, end = place(band[0]), place(band[1])
        parts.append(f'<rect class="band" x="{start}%" width="{end - start:.2f}%" height="22"/>')
    parts.append('<line class="grid" x2="100%" y1="11" y2="11"/>')
    if low <= 0 <= high:
        parts.append(f'<line class="axis" x1="{place(0)}%" x2="{place(0)}%" y2="22"/>')
    if bounds:
        parts.append(
            f'<line class="range" x1="{place(bounds[0])}%" x2="{place(bounds[1])}%" y1="11" y2="11"/>'
        )
    if value is not None:
        parts.append(f'<circle cx="{place(value)}%" cy="11" r="5"/>')
    return Markup('<svg class="strip {}" aria-hidden="true">{}</svg>').format(tone, Markup("".join(parts)))


def key(index: int) -> Markup:
    """Draw the mark of a series, for legends and table headings."""
    return Markup(
        f'<svg class="key s{index % SERIES_STYLES}" viewBox="-12 -6 24 12" aria-hidden="true">'
        f'<path class="line" d="M-12 0H12"/><path d="{_MARKERS[index % len(_MARKERS)]}"/></svg>'
    )


def line_chart(
    series: Sequence[Series],
    *,
    title: str,
    x_label: str,
    y_label: str,
    x_ticks: Sequence[tuple[float, str]] | None = None,
    y_ticks: Sequence[tuple[float, str]] | None = None,
    y_range: tuple[float, float] | None = None,
    side_by_side: bool = True,
) -> Markup:
    """Draw a chart with a caption and a legend. Ticks are chosen from the data unless given.

    Only the ticks' labels are SVG, which cannot wrap. Long ones become letters, explained below the chart.
    """
    points = [point for one in series for point in one.points]
    if not points:
        return Markup()
    xs = [point.x for point in points]
    ys = list(y_range or (y for point in points for y in (point.y, *(point.bounds or ()))))
    x_ticks, y_ticks = x_ticks or _ticks(xs), y_ticks or _ticks(ys)
    names = {}
    if any(cell_len(label) > _LONGEST_TICK for _, label in x_ticks):
        names = {chr(ord("A") + at): label for at, (_, label) in enumerate(x_ticks)}
        x_ticks = [(x, letter) for (x, _), letter in zip(x_ticks, names, strict=True)]
    left = 5 + _CELL * max(3, *(cell_len(label) for _, label in y_ticks))
    to_x = _scale([*xs, *(x for x, _ in x_ticks)], left + 12, _WIDTH - _RIGHT - 12)
    to_y = _scale([*ys, *(y for y, _ in y_ticks)], _HEIGHT - _BOTTOM - 6, _TOP)

    parts = []
    for y, label in y_ticks:
        parts.append(Markup(f'<path class="grid" d="M{left} {to_y(y)}H{_WIDTH - _RIGHT}"/>'))
        parts.append(_text(left - 5, to_y(y) + 4, label, "end"))
    taken = -math.inf
    for x, label in sorted(x_ticks):
        reach = _CELL * cell_len(label) / 2
        if to_x(x) - reach >= taken:  # on a number line, a tick too near the last can go without a label
            parts.append(_text(to_x(x), _HEIGHT - 6, label, "middle"))
            taken = to_x(x) + reach + 2
    for index, one in enumerate(series):
        # Side by side, so that equal values do not hide each other.
        nudge = (index - (len(series) - 1) / 2) * min(7, 20 / len(series)) * side_by_side
        parts.append(_draw_series(one, index, to_x, to_y, nudge))
    legend = [*names.items(), *((key(index), one.name) for index, one in enumerate(series))]
    return Markup(
        '<figure class="chart"><figcaption>{0}</figcaption><small>↑ {1}</small>'
        '<svg viewBox="0 0 {3} {4}" role="img" aria-label="{1} against {2}">{5}</svg>'
        '<small class="across">{2} →</small><div class="legend">{6}</div></figure>'
    ).format(
        *map(printable, (title, y_label, x_label)),
        _WIDTH,
        _HEIGHT,
        Markup().join(parts),
        Markup(" ").join(
            Markup("<span><strong>{}</strong> {}</span>").format(mark, printable(name))
            for mark, name in legend
        ),
    )


def _draw_series(
    series: Series, index: int, to_x: Callable[[float], float], to_y: Callable[[float], float], nudge: float
) -> Markup:
    marked = len(series.points) <= _MOST_MARKED_POINTS
    placed = [
        (round(to_x(point.x) + nudge * marked, 1), to_y(point.y), point.bounds) for point in series.points
    ]
    parts = [f'<polyline class="line" points="{" ".join(f"{x},{y}" for x, y, _ in placed)}"/>']
    for x, y, bounds in placed if marked else ():
        if bounds:
            parts.append(f'<path class="whisker" d="M{x} {to_y(bounds[0])}V{to_y(bounds[1])}"/>')
        parts.append(f'<path transform="translate({x} {y})" d="{_MARKERS[index % len(_MARKERS)]}"/>')
    return Markup(f'<g class="s{index % SERIES_STYLES}">{"".join(parts)}</g>')


def _text(x: float, y: float, content: str, anchor: str) -> Markup:
    return Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>').format(x, y, anchor, printable(content))


def _scale(values: Sequence[float], start: float, end: float) -> Callable[[float], float]:
    low, high = min(values), max(values)
    if low == high:
        return lambda _: (start + end) / 2
    return lambda value: round(start + (end - start) * (min(max(value, low), high) - low) / (high - low), 1)


def _ticks(values: Iterable[float]) -> list[tuple[float, str]]:
    """Return about five round numbers that span the values, with their labels."""
    ordered = sorted(values)
    low, high = ordered[0], ordered[-1]
    if math.isclose(low, high):
        return [(low, _tick_label(low, abs(low) or 1))]
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (unit * factor) <= 5)
    steps = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    return [(count * step, _tick_label(count * step, step)) for count in steps]


def _tick_label(value: float, step: float) -> str:
    for size, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if value and (step >= size or abs(value) >= 10 * size):
            return f"{value / size:.5g}{suffix}"
    return f"{round(value, 12):z.5g}"
