"""CPU of a process's first traced call among many trace files, against that in an empty folder.

python benchmarks/first_call.py [--files 100000] [--rounds 5]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FIRST_CALL = """
import time, swaycheck
agent = swaycheck.agent(lambda prompt: "Score: 4/5")
start = time.process_time()
agent("Rate it.")
print(1000 * (time.process_time() - start))
"""


def first_call_ms(folder: Path) -> float:
    variables = os.environ | {"SWAYCHECK_DIR": str(folder)}
    return float(subprocess.check_output([sys.executable, "-c", FIRST_CALL], env=variables))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        place, full = Path(scratch), Path(scratch, "full")
        first_call_ms(place / "sample")
        (sample,) = (place / "sample").glob("*.jsonl")
        full.mkdir()
        for number in range(options.files):
            if number % 50_000 == 0:  # a file can have only so many links
                (seed := place / f"seed-{number}").write_bytes(sample.read_bytes())
            (full / f"spans-20260101T000000-1-{number:08x}.jsonl").hardlink_to(seed)
        times = []
        for number in range(options.rounds):
            (full / ".usage").unlink(missing_ok=True)  # as if no process had measured the folder yet
            times.append((first_call_ms(place / f"empty-{number}"), first_call_ms(full)))
    empty, among = map(min, zip(*times, strict=True))
    print(f"Least of {options.rounds} rounds: {empty:.1f} ms in an empty folder")
    print(f"{among:.1f} ms among {options.files:,} files, which is {among / empty:.2f} times as much")


if __name__ == "__main__":
    main()
