"""Draws both arms' span graphs over each other, top to bottom.

The steps are HTML in a grid, so that the browser wraps names in any script. Each row of the grid has an SVG
that stretches with it, and holds the pieces of the lines that cross that row.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from swaycheck_analyzers._compare.result import MergedGraph
from swaycheck_analyzers._report.page import render_page

_Place = tuple[int, int]  # a step's row, and how many half columns it lies to the right of the middle


def draw_graph(graph: MergedGraph, arms: tuple[str, str]) -> Markup:
    """Return the graph, with each edge once per arm, as thick as the share of runs that take it."""
    layers: dict[int, list[int]] = defaultdict(list)
    for index, node in enumerate(graph.nodes):
        layers[node.layer].append(index)
    if not layers:
        return Markup()
    rows = [row for _, members in sorted(layers.items()) for row in (members, [])][:-1]  # with gaps between
    widths = [len(members) for members in rows]
    places = {
        index: (row, 2 * column + 1 - len(members))
        for row, members in enumerate(rows)
        for column, index in enumerate(members)
    }
    pieces = defaultdict(list)
    for edge in graph.edges:
        for row, start, end in _route(places[edge.source], places[edge.target], widths):
            pieces[row].append((start, end, edge.rates))
    return Markup(
        render_page(
            "comparison/graph.html", graph=graph, arms=arms, places=places, pieces=pieces, widest=max(widths)
        )
    )


def _route(source: _Place, target: _Place, widths: Sequence[int]) -> Iterator[tuple[int, float, float]]:
    """Yield where a line enters and leaves each row. It passes outside the steps that it skips."""
    (top, start), (bottom, end) = source, target
    rows = range(top + 1, bottom)
    lane = (max(widths[row] for row in rows) + 0.25) * (1 if start + end >= 0 else -1)
    for row in rows:
        yield row, start if row == rows[0] else lane, end if row == rows[-1] else lane
