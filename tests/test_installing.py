"""What the two distributions require, and what users are told to install."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def floors(folder):
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return dict(line.split(">=") for line in project["dependencies"])


def test_the_tracer_alone_has_the_floors_that_are_tested():
    tested, alone = floors(ROOT), floors(ROOT / "tracer")
    tested["opentelemetry-exporter-otlp-proto-http"] = tested["opentelemetry-exporter-otlp"]
    assert alone
    assert alone.items() <= tested.items()


def test_nobody_is_told_to_install_a_name_that_we_have_not_published():
    files = [*ROOT.glob("*.md")]
    for folder in ("analyzers", "collector-config", "docs", "examples", "tracer"):
        files += [
            file for file in (ROOT / folder).rglob("*") if file.suffix in (".md", ".py", ".toml", ".yaml")
        ]
    advice = re.compile(
        r"swaycheck\[|(?:pipx? install|uv add|uv tool install|uvx) +(?:-\S+ +)*['\"]?swaycheck"
    )
    assert len(files) > 100
    assert [file.name for file in files if advice.search(file.read_text(encoding="utf-8"))] == []
