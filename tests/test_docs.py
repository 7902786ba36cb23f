"""Runs each page's `sh` and `python` blocks in order, in an empty folder, against a simulated model.

A block whose first line is a comment naming a file is written there instead.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from swaycheck_analyzers._demo.model_server import serving
from swaycheck_analyzers._demo.simulated_analyst import SimulatedAnalyst

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CI = ROOT / "docs/ci.md"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w/-]+\.\w+)\n")
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks_of(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


RUNNABLE = [page for page in PAGES if any(language in INTERPRETERS for language, _ in blocks_of(page))]


def run_block(language, text, folder, base_url, **variables):
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "OPENAI_BASE_URL": base_url,
        "OPENAI_API_KEY": "unused",
        "GIT_CONFIG_GLOBAL": os.devnull,
        **variables,
    }
    command = [*INTERPRETERS[language], text]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)


def follow(page, folder, base_url):
    for language, text in blocks_of(page):
        if named := FILE_NAME.match(text):
            (folder / named[1]).write_text(text, encoding="utf-8")
            if language == "python":
                compile(text, named[1], "exec")
        elif language in INTERPRETERS:
            done = run_block(language, text, folder, base_url)
            assert done.returncode == 0, f"{text}\n{done.stderr.decode()}"


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in RUNNABLE if page != CI], ids=lambda page: page.name)
def test_every_snippet_runs(page, tmp_path):
    with serving(SimulatedAnalyst()) as base_url:
        follow(page, tmp_path, base_url)


def run_job(checkout, temp, base_url):
    """Return the exit codes of the job's commands but the installation, and the summary that they post."""
    (workflow,) = [yaml.safe_load(text) for language, text in blocks_of(CI) if language == "yaml"]
    (job,) = workflow["jobs"].values()
    temp.mkdir()
    summary, codes = temp / "summary.md", []
    variables = {"RUNNER_TEMP": str(temp), "GITHUB_STEP_SUMMARY": str(summary)}
    for step in job["steps"]:
        is_due = not any(codes) or step.get("if") == "${{ !cancelled() }}"
        if is_due and "run" in step and step["name"] != "Install":
            codes.append(run_block("sh", step["run"], checkout, base_url, **variables).returncode)
    return codes, summary.read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_ci_job_is_green_for_an_unchanged_agent_and_red_for_a_regressed_one(tmp_path):
    fair, swayed = SimulatedAnalyst("none"), SimulatedAnalyst("judgment")

    def model(request):
        return (swayed if "Trust your gut." in request["messages"][0]["content"] else fair)(request)

    work, checkout = tmp_path / "work", tmp_path / "checkout"
    work.mkdir()
    with serving(model) as base_url:
        start = "git init; git config user.name test; git config user.email test@example.invalid"
        run_block("sh", start, work, base_url).check_returncode()
        follow(CI, work, base_url)
        run_block("sh", "git clone work checkout", tmp_path, base_url).check_returncode()

        codes, summary = run_job(checkout, tmp_path / "unchanged", base_url)
        assert (codes, summary.splitlines()[0]) == ([0, 0], "### swaycheck: no_worse")
        new, old = run_block("sh", "git log --format=%h", checkout, base_url).stdout.decode().split()
        assert re.search(f"Baseline: .*commit {old}.*\n\nNew: .*commit {new}", summary)

        agent = checkout / "my_agent.py"
        agent.write_text(agent.read_text().replace("Weigh the facts.", "Trust your gut."))
        codes, summary = run_job(checkout, tmp_path / "regressed", base_url)
        assert (codes, summary.splitlines()[0]) == ([1, 0], "### swaycheck: worse")
        assert "\n-Weigh the facts.\n+Trust your gut.\n" in summary


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}
