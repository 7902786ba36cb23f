"""Follows each page of the manual in an empty folder, against a simulated model.

`sh` and `python` blocks run in order. A block that starts with a comment naming a file is written there.
Each line of an `output` block must have been printed by the block that ran last, but for what `…` leaves out.
A `console` block needs something that a test lacks, so only its commands and options are checked.
"""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import pytest
import typer
import yaml

from swaycheck_analyzers._cli.main import app
from swaycheck_analyzers._demo.model_server import serving
from swaycheck_analyzers._demo.simulated_analyst import SimulatedAnalyst

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CI = ROOT / "docs/guides/ci.md"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w/-]+\.\w+)\n")
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
PARSERS = {"toml": tomllib.loads, "yaml": yaml.safe_load, "json": json.loads}
NEEDS_MORE = re.compile(r"docker |://|pip install|make |\.ci/|benchmarks/|examples/")  # a server, or a clone


def blocks_of(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


RUNNABLE = [page for page in PAGES if any(language in INTERPRETERS for language, _ in blocks_of(page))]


def run_block(language, text, folder, base_url, **variables):
    """Return the exit code and all that was printed. Nothing that the block starts outlives it."""
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "SWAYCHECK_"))},
        **{f"GIT_{who}_{part}": "test" for who in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "OPENAI_BASE_URL": base_url,
        "OPENAI_API_KEY": "unused",
        "GIT_CONFIG_GLOBAL": os.devnull,
        **variables,
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        text = re.sub(r"(?<=--port )8000|(?<=127\.0\.0\.1:)8000", str(free.getsockname()[1]), text)
    with TemporaryFile("w+", encoding="utf-8") as printed:
        command = [*INTERPRETERS[language], text]
        block = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=printed, stderr=printed, process_group=0
        )
        try:
            block.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(block.pid, signal.SIGKILL)
        printed.seek(0)
        return block.returncode, printed.read()


def follow(page, folder, base_url):
    printed = ""
    for language, text in blocks_of(page):
        if named := FILE_NAME.match(text):
            (folder / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / named[1]).write_text(text, encoding="utf-8")
        elif language in INTERPRETERS:
            code, printed = run_block(language, text, folder, base_url)
            print(text, printed, sep="\n")
            assert code == 0, text
        elif language == "output":
            for part in re.split("[\n…]", text):
                assert " ".join(part.split()) in " ".join(printed.split())


@pytest.mark.slow
@each([page for page in RUNNABLE if page != CI])
def test_every_snippet_runs_and_prints_what_the_page_quotes(page, tmp_path):
    with serving(SimulatedAnalyst()) as base_url:
        follow(page, tmp_path, base_url)


@each(PAGES)
def test_every_snippet_is_well_formed(page):
    for language, text in blocks_of(page):
        assert language in {*INTERPRETERS, *PARSERS, "console", "output", "csv", "text"}, text
        if language in PARSERS:
            assert PARSERS[language](text)
        elif language == "python":
            compile(text, page.name, "exec")
        elif language == "console":
            assert NEEDS_MORE.search(text), f"this could run, so make it an `sh` block:\n{text}"
            for line in re.findall(r"(?:^|\s)swaycheck (.*)", text.replace("\\\n", " ")):
                assert unknown_options(line) == [], line


def unknown_options(line):
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)
    while hasattr(command, "commands") and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]
    known = {"--help", *(name for one in command.params for name in (*one.opts, *one.secondary_opts))}
    return [word for word in words if word.startswith("--") and word.partition("=")[0] not in known]


def test_an_option_of_another_command_is_unknown():
    assert unknown_options("debate audit x --html a --out b  # --note") == ["--out"]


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
            codes.append(run_block("sh", step["run"], checkout, base_url, **variables)[0])
    return codes, summary.read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_ci_job_is_green_for_an_unchanged_agent_and_red_for_a_regressed_one(tmp_path):
    fair, swayed = SimulatedAnalyst("none"), SimulatedAnalyst("judgment")

    def model(request):
        return (swayed if "Trust your gut." in request["messages"][0]["content"] else fair)(request)

    work, checkout = tmp_path / "work", tmp_path / "checkout"
    work.mkdir()
    with serving(model) as base_url:
        follow(CI, work, base_url)
        assert "results" not in run_block("sh", "git status --short", work, base_url)[1]
        assert run_block("sh", "git clone work checkout", tmp_path, base_url)[0] == 0

        codes, summary = run_job(checkout, tmp_path / "unchanged", base_url)
        assert (codes, summary.splitlines()[0]) == ([0, 0], "### swaycheck: no_worse")
        new, old = run_block("sh", "git log --format=%h", checkout, base_url)[1].split()
        assert re.search(f"Baseline: .*commit {old}.*\n\nNew: .*commit {new}", summary)

        agent = checkout / "my_agent.py"
        agent.write_text(agent.read_text().replace("Weigh the facts.", "Trust your gut."))
        codes, summary = run_job(checkout, tmp_path / "regressed", base_url)
        assert (codes, summary.splitlines()[0]) == ([1, 0], "### swaycheck: worse")
        assert "\n-Weigh the facts.\n+Trust your gut.\n" in summary


@each(PAGES)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}
