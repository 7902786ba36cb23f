"""Store what this version writes, for every later one to open: `python -m tests.stored.record`.

Run it for a release that changes a stored format. What an earlier release stored is never rewritten.
"""

import os
import shutil
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import swaycheck as tracer
from swaycheck_analyzers._demo.model_server import serving
from swaycheck_analyzers._demo.simulated_analyst import SimulatedAnalyst
from swaycheck_analyzers.agents import researcher
from tests.command import swaycheck

HERE = Path(__file__).parent
WORDINGS = {"positive": "Acme kept 77% of its customers.", "negative": "Acme lost 23% of its customers."}


def command(*arguments, cwd, status=0, **environment):
    done = swaycheck(*arguments, cwd=cwd, **environment)
    assert done.returncode == status, done.stderr


def record_trace(scratch, stored):
    os.environ["SWAYCHECK_DIR"] = str(scratch / "traces")
    with serving(SimulatedAnalyst()) as base_url:
        for arm, prompt in [*WORDINGS.items()] * 2:
            with tracer.labels(pair="retention-77", arm=arm, simulated="true"):
                researcher(prompt, model="simulated-analyst", base_url=base_url)
    del os.environ["SWAYCHECK_DIR"]
    (trace,) = (scratch / "traces").glob("*.jsonl")
    shutil.copyfile(trace, stored / "trace.jsonl")
    command("show", "trace.jsonl", "--json", "runs.json", "--table", "runs.csv", cwd=stored)


def record_study(folder):
    command("run", "study.toml", "--out", "finished", cwd=folder)
    command("run", "study.toml", "--out", "stopped", cwd=folder, status=2, KEY_EXPIRES="1")


def record_experiment(folder, stored):
    command("debate", "run", "study.toml", "--out", "finished", cwd=folder)
    shutil.copyfile(folder / "finished/journals/debate.jsonl", stored / "journal.jsonl")
    command("debate", "audit", "journal.jsonl", "--json", "audit.json", cwd=stored)


def without_local_details(member):
    # The tracebacks in logs name this machine's folders.
    if Path(member.name).name in {"logs", "__pycache__", ".lock"}:
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    stored = HERE / version("swaycheck")
    if stored.exists():
        sys.exit(f"{stored} is there already. Raise the version in pyproject.toml first.")
    stored.mkdir()
    with TemporaryDirectory() as name:
        scratch = Path(shutil.copytree(HERE / "inputs", Path(name, "inputs")))
        record_trace(scratch, stored)
        record_study(scratch / "study")
        record_experiment(scratch / "experiment", stored)
        for kind in ("study", "experiment"):
            with tarfile.open(stored / f"{kind}.tar.xz", "w:xz") as archive:
                archive.add(scratch / kind, kind, filter=without_local_details)


if __name__ == "__main__":
    main()
