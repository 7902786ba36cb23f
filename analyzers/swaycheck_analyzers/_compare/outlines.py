"""Two arms' span graphs, merged for a report."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from swaycheck_analyzers._compare.result import GraphEdge, GraphNode, MergedGraph
from swaycheck_analyzers._read.runs.record import Node, Run

if TYPE_CHECKING:
    import networkx as nx

Shape = tuple[tuple[str, str, int], ...]  # kind, name and parent of each step, depth first
_Placed = tuple[int, str, str]  # layer, kind and name

_MOST_RUNS = 500  # per arm, for the merged graph
_MOST_STEPS = 120
_MOST_LAYERS = 16
_MOST_PER_LAYER = 5
_RAREST = 0.05


def shape_of(outline: Sequence[Node]) -> Shape:
    """Return an outline without the names of its root and its models, which belong to the environment."""
    return tuple(
        [
            (node.kind, "" if node.kind == "model" or node.parent < 0 else node.name, node.parent)
            for node in outline
        ]
    )


def span_graph(shape: Shape) -> "nx.DiGraph[int]":
    """Return a run's steps, each pointing to what came next. The calls of one model reply are parallel."""
    import networkx as nx  # slow to import, and tables have no graphs

    graph: nx.DiGraph[int] = nx.DiGraph()
    children: list[list[int]] = [[] for _ in shape]

    def ends(step: int) -> list[int]:
        if not children[step]:
            return [step]
        last = children[step] if shape[step][0] == "model" else children[step][-1:]
        return [end for child in last for end in ends(child)]

    layers: list[int] = []
    edges: list[tuple[int, int]] = []
    for step, (_, _, parent) in enumerate(shape):
        before: list[int] = []
        if 0 <= parent < step:
            before = [parent] if shape[parent][0] == "model" else ends(parent)
            children[parent].append(step)
        edges += [(source, step) for source in before]
        layers.append(max([layers[source] + 1 for source in before], default=0))
    graph.add_nodes_from(
        (step, {"kind": kind, "name": name, "layer": layers[step]})
        for step, (kind, name, _) in enumerate(shape)
    )
    graph.add_edges_from(edges)
    return graph


def merge_graphs(arms: Sequence[Sequence[Run]]) -> MergedGraph | None:
    """Merge both arms' graphs, joining the steps that have the same name in the same layer."""
    outlines = [[run.outline for run in runs if run.outline] for runs in arms]
    if not all(outlines):
        return None
    (first_nodes, first_edges), (second_nodes, second_edges) = map(_rates, outlines)
    steps = first_nodes.keys() | second_nodes.keys()

    def rate(placed: _Placed) -> float:
        return max(first_nodes.get(placed, 0), second_nodes.get(placed, 0))

    width: Counter[int] = Counter()
    place: dict[_Placed, int] = {}
    for placed in sorted(steps, key=lambda placed: (placed[0], -rate(placed), placed)):
        if placed[0] < _MOST_LAYERS and width[placed[0]] < _MOST_PER_LAYER and rate(placed) >= _RAREST:
            width[placed[0]] += 1
            place[placed] = len(place)
    nodes = tuple(
        GraphNode(
            kind=placed[1],
            name=placed[2] or placed[1],
            layer=placed[0],
            rates=(first_nodes.get(placed, 0.0), second_nodes.get(placed, 0.0)),
        )
        for placed in place
    )
    edges = tuple(
        GraphEdge(
            source=place[edge[0]],
            target=place[edge[1]],
            rates=(first_edges.get(edge, 0.0), second_edges.get(edge, 0.0)),
        )
        for edge in sorted(first_edges.keys() | second_edges.keys())
        if edge[0] in place and edge[1] in place
    )
    return MergedGraph(nodes=nodes, edges=edges, left_out=len(steps) - len(place))


def _rates(
    outlines: list[tuple[Node, ...]],
) -> tuple[dict[_Placed, float], dict[tuple[_Placed, _Placed], float]]:
    """Return the share of runs that hold each step and each edge."""
    taken = min(len(outlines), _MOST_RUNS)
    shapes = Counter(shape_of(outlines[at * len(outlines) // taken][:_MOST_STEPS]) for at in range(taken))
    nodes: Counter[_Placed] = Counter()
    edges: Counter[tuple[_Placed, _Placed]] = Counter()
    for shape, runs in shapes.items():
        graph = span_graph(shape)
        placed = {step: (data["layer"], data["kind"], data["name"]) for step, data in graph.nodes(data=True)}
        nodes.update(dict.fromkeys(placed.values(), runs))
        edges.update({(placed[source], placed[target]): runs for source, target in graph.edges})
    return (
        {placed: runs / taken for placed, runs in nodes.items()},
        {edge: runs / taken for edge, runs in edges.items()},
    )
