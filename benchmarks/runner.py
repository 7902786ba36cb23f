"""The runner's overhead, with each run in its own process.

    python benchmarks/runner.py [--isolation fork|spawn|none]
    python benchmarks/runner.py --cpu [--peer OTHER/bin/swaycheck]

The first times 200 runs of an agent that sleeps 1 s, 20 at a time, beside a bare thread pool that sleeps the
same way. The second measures the CPU for each run of the README's agent, on a simulated model. It needs
Linux's `perf`, since the system's own totals leave out processes that nobody waited for.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from swaycheck_analyzers._demo.model_server import serving

RUNS, CONCURRENCY, SECONDS = 200, 20, 1.0
TARGET = 1.5
AGENT = f"""
import time

def analyst(prompt):
    time.sleep({SECONDS})
    return {{"score": 3}}
"""
README_AGENT = """
import swaycheck
from openai import OpenAI

@swaycheck.agent
def analyst(prompt):
    messages = [{"role": "user", "content": prompt}]
    reply = OpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages)
    return reply.choices[0].message.content
"""
OURS = [sys.executable, "-m", "swaycheck_analyzers"]
FEW, MANY = 16, 216


def study_cpu(command: list[str], runs: int) -> float:
    """Return the CPU milliseconds of a whole study, with every process that it started."""
    answer = {"role": "assistant", "content": "Score: 3"}
    with tempfile.TemporaryDirectory() as name, serving(lambda _: answer) as address:
        folder = Path(name)
        (folder / "my_agent.py").write_text(README_AGENT)
        (folder / "study.toml").write_text(
            f'agent = "my_agent:analyst"\nsuite = ["retention"]\nrepeats = {runs // 8}\nsimulated = true\n'
        )
        counted = ["perf", "stat", "-x", ";", "-e", "task-clock", "-o", "cpu"]
        subprocess.run(
            [*counted, *command, "run", "study.toml", "--out", "out"],
            cwd=folder,
            env=os.environ | {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": "unused", "LC_NUMERIC": "C"},
            check=True,
            capture_output=True,
        )
        counts = json.loads((folder / "out" / "manifest.json").read_text())["counts"]
        assert sum(arm["valid"] for arm in counts.values()) == runs
        return float((folder / "cpu").read_text().splitlines()[-1].partition(";")[0])


def compare_cpu(peer: str | None) -> None:
    commands, each = {"this release": OURS, **({"the peer": [peer]} if peer else {})}, []
    with ThreadPoolExecutor() as pool:  # side by side, since the machine's load changes what a run costs
        totals = [
            list(pool.map(study_cpu, commands.values(), [runs] * len(commands))) for runs in (FEW, MANY)
        ]
    for name, few, many in zip(commands, *totals, strict=True):
        each.append((many - few) / (MANY - FEW))
        print(f"{name:13} {each[-1]:5.1f} ms for each further run; {many / 1000:.1f} s for {MANY} in all")
    if peer:
        print(f"ratio         {each[0] / each[1]:5.2f} (target against 0.1.0: at most 0.5)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isolation", choices=["fork", "spawn", "none"], default="fork")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--peer", type=os.path.abspath, help="another installation's `swaycheck`")
    options = parser.parse_args()
    if options.cpu:
        compare_cpu(options.peer)
    else:
        compare_time(options.isolation)


def compare_time(isolation: str) -> None:
    started = time.perf_counter()
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        list(pool.map(time.sleep, [SECONDS] * RUNS))
    ideal = time.perf_counter() - started

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "sleeper.py").write_text(AGENT)
        (folder / "study.toml").write_text(
            f'agent = "sleeper:analyst"\nsuite = ["retention"]\nrepeats = {RUNS // 8}\n'
            f'concurrency = {CONCURRENCY}\nisolation = "{isolation}"\n'
        )
        command = [*OURS, "run", "study.toml", "--out", "out"]
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        whole = time.perf_counter() - started
        counts = json.loads((folder / "out" / "manifest.json").read_text())["counts"]

    valid = sum(arm["valid"] for arm in counts.values())
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{valid} valid runs of {RUNS}, isolation {isolation}, load average {os.getloadavg()[0]:.1f}")
    print(f"bare thread pool   {ideal:5.1f} s")
    print(f"swaycheck run      {whole:5.1f} s, start-up and reports included")
    print(f"its main process   {usage.ru_utime + usage.ru_stime:5.1f} s of CPU")
    print(f"ratio              {whole / ideal:5.2f} (target: at most {TARGET})")


if __name__ == "__main__":
    main()
