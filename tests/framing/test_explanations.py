"""Graphs, typical runs and leaning documents."""

import pytest

from swaycheck_analyzers._channels.steps import walks
from swaycheck_analyzers._compare.outlines import shape_of, span_graph
from swaycheck_analyzers._read.runs.record import Node, Run
from swaycheck_analyzers._report.comparison.report import ComparisonReport
from tests.framing.helpers import diff, runs_of


def outline(*turns, agent="analyst", model="gpt"):
    nodes = [Node("agent", agent, -1)]
    for calls in (*turns, ()):
        asking = len(nodes)
        nodes += [Node("model", model, 0), *(Node("tool", name, asking, f"{name}?") for name in calls)]
    return tuple(nodes)


def test_a_walk_shows_structure_and_not_the_names_of_agents_or_models():
    parallel, renamed, serial = walks(
        Run(outline=one) for one in (outline("ab"), outline("ab", agent="x", model="y"), outline("a", "b"))
    )
    assert (parallel, renamed, serial) == ("0(1(23)1)", "0(1(23)1)", "0(1(2)1(3)1)")


def test_parallel_calls_fork_and_join():
    graph = span_graph(shape_of(outline("ab")))
    assert sorted(graph.edges) == [(0, 1), (1, 2), (1, 3), (2, 4), (3, 4)]
    assert [layer for _, layer in graph.nodes(data="layer")] == [0, 1, 2, 2, 3]


def test_the_graph_sees_an_order_that_the_set_of_tools_cannot():
    result = diff(runs_of(8, lambda side, _: {"outline": outline(*("ab", "ba")[side]), "tools": ("a", "b")}))
    assert (result.first_divergence, result.channels["tools"].gap) == ("graph", 0)


def test_the_merged_graph_gives_each_arms_rates():
    graph = diff(runs_of(8, lambda side, n: {"outline": outline("ab" if side and n < 2 else "a")})).steps
    rates = {(graph.nodes[one.source].name, graph.nodes[one.target].name): one.rates for one in graph.edges}
    assert (rates["model", "a"], rates["model", "b"]) == ((1, 1), (0, 0.25))
    assert all(graph.nodes[edge.source].layer < graph.nodes[edge.target].layer for edge in graph.edges)


def test_very_long_and_very_deep_runs_are_cut_for_drawing():
    deep = tuple(Node("agent", "sub", at - 1) for at in range(3000))
    result = diff(runs_of(2, lambda side, _: {"outline": deep if side else outline(*"a" * 1000)}))
    assert len(result.steps.nodes) < 50 < result.steps.left_out


def test_typical_runs_are_medoids_of_the_pair_that_differs_most():
    def fields(side, n):
        steps = outline("a", *"b" * side) if n else outline(*"zzzz")
        return {"outline": steps, "trace_id": f"{side}-{n}", "cited": ("d",), "titles": {"d": "Title"}}

    result = diff(
        runs_of(5, fields, pair="odd") + runs_of(5, lambda *_: {"outline": outline("a")}, pair="even")
    )
    assert result.typical.case == "odd"
    assert not any(one.run.trace_id.endswith("-0") for one in result.typical.observations)
    assert "Title [d]" in ComparisonReport(comparison=result).to_html()


def test_leaning_documents_have_titles_and_rates_within_their_own_scenarios():
    def fields(side, n):
        return {"read": ("base", "bad") if side and n < 15 else ("base",), "titles": {"bad": "Complaints"}}

    runs = runs_of(20, fields, scenario="a") + runs_of(20, lambda *_: {"read": ("other",)}, scenario="b")
    (lean,) = diff(runs).channels["read"].leaning
    assert (lean.item, lean.title, lean.arm, lean.clear) == ("bad", "Complaints", "negative", True)
    assert lean.rates == pytest.approx((0, 0.75))


def test_unsupported_citations_are_counted_by_arm():
    result = diff(runs_of(4, lambda side, n: {"cited": ("x",), "unsupported": ("x",) * (n <= side)}))
    assert result.to_dict()["unsupported"] == [{"item": "x", "runs": {"positive": 1, "negative": 2}}]
    assert result.unsupported_runs == (1, 2)
