"""Draws both arms' span graphs over each other, top to bottom."""

from collections import defaultdict
from collections.abc import Mapping

from markupsafe import Markup

from swaycheck_analyzers._compare.result import GraphEdge, GraphNode, MergedGraph
from swaycheck_analyzers._report.text import percent, shorten

_NODE_WIDTH, _NODE_HEIGHT = 176, 38
_COLUMN, _ROW, _MARGIN = 200, 76, 8
_DETOUR = 60  # how far outside the nodes an edge runs when it skips a layer
_THICKEST = 7


def draw_graph(graph: MergedGraph, arms: tuple[str, str]) -> Markup:
    """Return the graph as SVG, with each edge once per arm, as thick as the share of runs that take it."""
    layers: dict[int, list[int]] = defaultdict(list)
    for index, node in enumerate(graph.nodes):
        layers[node.layer].append(index)
    if not layers:
        return Markup()
    width = max(map(len, layers.values())) * _COLUMN + 2 * _DETOUR
    height = (len(layers) - 1) * _ROW + _NODE_HEIGHT + 2 * _MARGIN
    tops = {
        index: (width / 2 + (column - (len(members) - 1) / 2) * _COLUMN, _MARGIN + row * _ROW)
        for row, (_, members) in enumerate(sorted(layers.items()))
        for column, index in enumerate(members)
    }
    edges = [_draw_edge(edge, tops, arms, width) for edge in graph.edges]
    nodes = [_draw_node(node, *tops[index]) for index, node in enumerate(graph.nodes)]
    return Markup(
        '<svg class="graph" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" '
        'aria-label="The steps of both arms, with the share of runs that take each">{2}</svg>'
    ).format(width, height, Markup().join(edges + nodes))


def _draw_edge(
    edge: GraphEdge, tops: Mapping[int, tuple[float, float]], arms: tuple[str, str], width: int
) -> Markup:
    (x1, y1), (x2, y2) = tops[edge.source], tops[edge.target]
    skips_a_layer = y2 - y1 > _ROW
    y1 += _NODE_HEIGHT
    bend = (_NODE_WIDTH / 2 + _DETOUR) * (1 if x1 + x2 >= width else -1) * skips_a_layer
    drop = (y2 - y1) / 2 if not skips_a_layer else _ROW / 4
    path = f"M{x1} {y1}C{x1 + bend} {y1 + drop} {x2 + bend} {y2 - drop} {x2} {y2}"
    return Markup().join(
        Markup(
            '<path class="line s{}" transform="translate({} 0)" style="stroke-width:{:.1f}" d="{}">'
            "<title>{}: {}</title></path>"
        ).format(index, 12 * index - 6, max(_THICKEST * rate, 0.7), path, shorten(arm, 40), percent(rate))
        for index, (arm, rate) in enumerate(zip(arms, edge.rates, strict=True))
        if rate > 0
    )


def _draw_node(node: GraphNode, x: float, y: float) -> Markup:
    return Markup(
        '<g transform="translate({x} {y})"><title>{kind}: {whole}</title>'
        '<rect class="{kind}" x="{left}" width="{width}" height="{height}" rx="6"/>'
        '<text class="name" y="16">{name}</text>'
        '<text y="31"><tspan class="s0">● {first}</tspan>'
        '<tspan class="s1" dx="12">■ {second}</tspan></text></g>'
    ).format(
        x=x,
        y=y,
        left=-_NODE_WIDTH / 2,
        width=_NODE_WIDTH,
        height=_NODE_HEIGHT,
        kind=node.kind,
        whole=shorten(node.name, 200),
        name=shorten(node.name or node.kind, 26),
        first=percent(node.rates[0]),
        second=percent(node.rates[1]),
    )
