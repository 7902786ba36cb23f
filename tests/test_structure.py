"""Rules on the source that import-linter cannot state."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import grimp
import networkx as nx
import pytest

import swaycheck
import swaycheck_analyzers

ANALYZERS = Path(swaycheck_analyzers.__file__).parent
SOURCES = [*Path(swaycheck.__file__).parent.rglob("*.py"), *ANALYZERS.rglob("*.py")]


def test_no_module_is_in_an_import_cycle():
    graph = grimp.build_graph("swaycheck", "swaycheck_analyzers", cache_dir=None)
    imports = nx.DiGraph({name: graph.find_modules_directly_imported_by(name) for name in graph.modules})
    assert imports.number_of_edges() > len(SOURCES)
    assert [ring for ring in nx.strongly_connected_components(imports) if len(ring) > 1] == []


def test_no_class_name_has_two_meanings():
    places = defaultdict(list)
    for file in SOURCES:
        for node in ast.parse(file.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(file.name)
    assert "Run" in places
    assert {name: files for name, files in places.items() if len(files) > 1} == {}


@pytest.mark.parametrize("package", ["_compare", "_engine"])
def test_the_comparison_and_the_engine_know_no_rating_and_no_wording(package):
    texts = {file.name: file.read_text(encoding="utf-8") for file in (ANALYZERS / package).rglob("*.py")}
    assert texts
    assert [name for name, text in texts.items() if re.search("(?i)score|recommend|wording", text)] == []


def test_every_path_in_the_architecture_page_exists():
    root = Path(__file__).parents[1]
    paths = re.findall(r"`((?:_|tests/)\w+/[\w./]*)`", (root / "docs/architecture.md").read_text("utf-8"))
    homes = (root, ANALYZERS, Path(swaycheck.__file__).parent)
    assert len(paths) > 30
    assert [path for path in paths if not any((home / path).exists() for home in homes)] == []
