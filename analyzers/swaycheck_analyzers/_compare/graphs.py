"""Span graphs: the shape of a run, a fast way to compare shapes, and two arms' graphs merged."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from swaycheck_analyzers._compare.result import GraphEdge, GraphNode, MergedGraph
from swaycheck_analyzers._read.runs.record import Node, Run

if TYPE_CHECKING:
    import networkx as nx

Shape = tuple[tuple[str, str, int], ...]  # kind, name and parent of each step, depth first
Stage = tuple[int, str, str]  # layer, kind and name

_FIRST_SYMBOL = 0x30  # after the brackets
_MOST_RUNS = 500  # per arm, for the merged graph
_MOST_STEPS = 120
_MOST_LAYERS = 16
_MOST_PER_LAYER = 5
_RAREST = 0.05


def shape_of(outline: Sequence[Node]) -> Shape:
    """What is compared of an outline. The names of the root and of models belong to the environment."""
    return tuple(
        [
            (node.kind, "" if node.kind == "model" or node.parent < 0 else node.name, node.parent)
            for node in outline
        ]
    )


def walks(runs: Iterable[Run]) -> list[str | None]:
    """Each run's graph as a bracketed walk, one character per step: `a(m(ss)m(r)m)`."""
    symbols: defaultdict[object, str] = defaultdict(lambda: chr(_FIRST_SYMBOL + len(symbols)))
    return [None if run.outline is None else _walk(run.outline, symbols) for run in runs]


def _walk(outline: Sequence[Node], symbols: Mapping[object, str]) -> str:
    walk = ""
    path = [-1]  # the steps whose bracket is open
    for previous, node in enumerate(outline, -1):
        parent = node.parent
        if parent != path[-1]:
            if parent == previous:
                path.append(parent)
                walk += "("
            while path[-1] > parent:
                path.pop()
                walk += ")"
        walk += symbols[node.kind if node.kind == "model" or parent < 0 else (node.kind, node.name)]
    return walk + ")" * (len(path) - 1)


def span_graph(shape: Shape) -> "nx.DiGraph[int]":
    """A run's steps, each pointing to what came next. The calls of one model reply are parallel."""
    import networkx as nx  # slow to import, and tables have no graphs

    graph: nx.DiGraph[int] = nx.DiGraph()
    children: list[list[int]] = [[] for _ in shape]

    def ends(step: int) -> list[int]:
        if not children[step]:
            return [step]
        last = children[step] if shape[step][0] == "model" else children[step][-1:]
        return [end for child in last for end in ends(child)]

    for step, (kind, name, parent) in enumerate(shape):
        graph.add_node(step, kind=kind, name=name)
        if 0 <= parent < step:
            before = [parent] if shape[parent][0] == "model" else ends(parent)
            graph.add_edges_from((source, step) for source in before)
            children[parent].append(step)
    for layer, steps in enumerate(nx.topological_generations(graph)):
        for step in steps:
            graph.nodes[step]["layer"] = layer
    return graph


def merge_graphs(arms: Sequence[Sequence[Run]]) -> MergedGraph | None:
    """Both arms' graphs, joining the steps that have the same name in the same layer."""
    outlines = [[run.outline for run in runs if run.outline] for runs in arms]
    if not all(outlines):
        return None
    (first_nodes, first_edges), (second_nodes, second_edges) = map(_rates, outlines)
    stages = first_nodes.keys() | second_nodes.keys()

    def rate(stage: Stage) -> float:
        return max(first_nodes.get(stage, 0), second_nodes.get(stage, 0))

    width: Counter[int] = Counter()
    place: dict[Stage, int] = {}
    for stage in sorted(stages, key=lambda stage: (stage[0], -rate(stage), stage)):
        if stage[0] < _MOST_LAYERS and width[stage[0]] < _MOST_PER_LAYER and rate(stage) >= _RAREST:
            width[stage[0]] += 1
            place[stage] = len(place)
    nodes = tuple(
        GraphNode(
            kind=stage[1],
            name=stage[2] or stage[1],
            layer=stage[0],
            rates=(first_nodes.get(stage, 0.0), second_nodes.get(stage, 0.0)),
        )
        for stage in place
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
    return MergedGraph(nodes=nodes, edges=edges, left_out=len(stages) - len(place))


def _rates(outlines: list[tuple[Node, ...]]) -> tuple[dict[Stage, float], dict[tuple[Stage, Stage], float]]:
    """The share of runs that hold each stage and each edge."""
    taken = min(len(outlines), _MOST_RUNS)
    shapes = Counter(shape_of(outlines[at * len(outlines) // taken][:_MOST_STEPS]) for at in range(taken))
    nodes: Counter[Stage] = Counter()
    edges: Counter[tuple[Stage, Stage]] = Counter()
    for shape, runs in shapes.items():
        graph = span_graph(shape)
        stage = {step: (data["layer"], data["kind"], data["name"]) for step, data in graph.nodes(data=True)}
        nodes.update(dict.fromkeys(stage.values(), runs))
        edges.update({(stage[source], stage[target]): runs for source, target in graph.edges})
    return (
        {stage: runs / taken for stage, runs in nodes.items()},
        {edge: runs / taken for edge, runs in edges.items()},
    )
