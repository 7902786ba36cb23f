"""Runs each page's `sh` and `python` blocks in order, in an empty folder, against a simulated model.

A block whose first line is a comment naming a file is written there instead.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from swaycheck_analyzers._demo.model_server import serving
from swaycheck_analyzers._demo.simulated_analyst import SimulatedAnalyst

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w/-]+\.\w+)\n")
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks_of(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


RUNNABLE = [page for page in PAGES if any(language in INTERPRETERS for language, _ in blocks_of(page))]


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_every_snippet_runs(page, tmp_path):
    with serving(SimulatedAnalyst()) as base_url:
        environment = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "OPENAI_BASE_URL": base_url,
            "OPENAI_API_KEY": "unused",
        }
        for language, text in blocks_of(page):
            if named := FILE_NAME.match(text):
                (tmp_path / named[1]).write_text(text, encoding="utf-8")
                if language == "python":
                    compile(text, named[1], "exec")
            elif language in INTERPRETERS:
                command = [*INTERPRETERS[language], text]
                done = subprocess.run(
                    command, cwd=tmp_path, env=environment, capture_output=True, check=False
                )
                assert done.returncode == 0, f"{text}\n{done.stderr.decode()}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}
