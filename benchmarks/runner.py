"""The runner's overhead: 200 runs of an agent that sleeps 1 s, 20 at a time, each in its own process.

    python benchmarks/runner.py [--isolation fork|spawn|none]

The peer is a bare thread pool that sleeps the same way, with no isolation, trace or report.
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

RUNS, CONCURRENCY, SECONDS = 200, 20, 1.0
TARGET = 1.5
AGENT = f"""
import time

def analyst(prompt):
    time.sleep({SECONDS})
    return {{"score": 3}}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isolation", choices=["fork", "spawn", "none"], default="fork")
    isolation = parser.parse_args().isolation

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
        command = [sys.executable, "-m", "swaycheck_analyzers", "run", "study.toml", "--out", "out"]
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
