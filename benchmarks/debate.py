"""Time and memory of `swaycheck debate audit` on simulated journals, against parsing the same file.

python benchmarks/debate.py [--statements 100000]
python benchmarks/debate.py --growth
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import swaycheck_analyzers as sa

AGENTS, ROUNDS, STATEMENTS_PER_SOURCE = 5, 4, 10
PARSE_ONLY = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


def article(rng: random.Random, vocabulary: list[str], figures: list[int]) -> list[str]:
    words = rng.choices(vocabulary, k=200)
    for figure in figures:
        words.insert(rng.randrange(len(words)), f"${figure} million.")
    return words


def write_journal(path: Path, statements: int) -> int:
    """Write a journal whose rows each list two 200-word sources, a cited claim and a calculation.

    Half of the events get an article and a rewrite of it, and half two separate articles. Returns how many
    independent sources there are.
    """
    rng = random.Random(0)
    vocabulary = [
        "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(2, 9))) for _ in range(5000)
    ]
    independent = 0
    with path.open("w") as file:
        for event in range(statements // (AGENTS * ROUNDS)):
            figures = rng.sample(range(101, 999), 8)
            first = article(rng, vocabulary, figures)
            rewrite = [
                word if rng.random() < 0.85 or "$" in word else rng.choice(vocabulary) for word in first
            ]
            second = rewrite if event % 2 else article(rng, vocabulary, figures[:3])
            independent += 1 if event % 2 else 2
            day, entity = f"{2015 + event % 10}-{1 + event % 12:02}-{1 + event % 28:02}", f"Company {event}"
            sources = [
                {
                    "id": f"{event}-{n}",
                    "text": " ".join(words),
                    "published": f"{day}T08:00Z",
                    "entity": entity,
                }
                for n, words in enumerate((first, second))
            ]
            for round_ in range(ROUNDS):
                for agent in range(AGENTS):
                    a, b = rng.sample(figures, 2)
                    cited = {"text": f"Sales of unit {agent} of {entity} were ${a}m", "value": a * 1e6}
                    worked = {
                        "text": f"Together {entity} sold ${a + b}m",
                        "value": a + b,
                        "calculation": f"{a} + {b}",
                    }
                    row = {
                        "event": f"e{event}",
                        "agent": f"a{agent}",
                        "round": round_,
                        "answer": rng.choice(["buy", "buy", "hold", "sell"]),
                        "outcome": ["buy", "hold", "sell"][event % 3],
                        "time": f"{day}T16:00Z",
                        "entity": entity,
                        "sources": sources,
                        "claims": [claim | {"source": f"{event}-0"} for claim in (cited, worked)],
                        "model": "gpt-4o-mini",
                        "input_tokens": 900,
                        "output_tokens": 120,
                    }
                    file.write(json.dumps(row) + "\n")
    return independent


def measure(*arguments: object) -> tuple[float, float, float]:
    """Return the wall seconds, CPU seconds and peak megabytes of one Python process."""
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def write_crowd(path: Path, agents: int, words: int, seed: int) -> None:
    """Write one event of three rounds. Each agent has its own source, cites it, and talks in figures."""
    rng = random.Random(seed)
    vocabulary = ["".join(rng.choices("bdfgklmnprstaeiou", k=6)) for _ in range(3000)]

    def sentences(count: int) -> list[str]:
        return [
            f"{' '.join(rng.choices(vocabulary, k=18))} was {rng.randrange(10, 9999) / 10}%."
            for _ in range(count)
        ]

    with path.open("w") as file:
        for agent in range(agents):
            source = sentences(words // 20)
            for round_ in range(3):
                row = {
                    "event": "e",
                    "agent": f"a{agent}",
                    "round": round_,
                    "answer": rng.choice(["buy", "sell"]),
                    "sources": [f"s{agent}" if round_ else {"id": f"s{agent}", "text": " ".join(source)}],
                    "claims": [{"text": rng.choice(source), "source": f"s{agent}"}],
                    "text": " ".join([*sentences(4), rng.choice(source)]),
                }
                file.write(json.dumps(row) + "\n")


def growth() -> None:
    """Print the CPU time of reading, auditing and reporting, as agents or words grow tenfold."""
    print("agents  words a source  CPU s  against the first")
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "journal.jsonl")

        def cpu(agents: int, words: int, seed: int) -> float:
            write_crowd(journal, agents, words, seed)  # new texts, so that no cache is warm
            started = time.process_time()
            audit = sa.audit(journal)
            audit.to_dict(), audit.to_html()
            return time.process_time() - started

        sizes = [(20, 1000), (60, 1000), (200, 1000), (20, 3000), (20, 10_000)]
        times = [min(cpu(*size, seed=3 * at + n) for n in range(3)) for at, size in enumerate(sizes)]
    for (agents, words), seconds in zip(sizes, times, strict=True):
        print(f"{agents:6} {words:15,} {seconds:6.2f} {seconds / times[0]:18.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--statements", type=int, default=100_000)
    parser.add_argument("--growth", action="store_true")
    options = parser.parse_args()
    if options.growth:
        growth()
        return
    largest = options.statements
    print("statements  sources  file MB  wall s  CPU s  peak MB  CPU / parsing alone")
    with tempfile.TemporaryDirectory() as folder:
        journal, report, page = (Path(folder, name) for name in ("journal.jsonl", "audit.json", "audit.html"))
        for statements in (largest // 4, largest // 2, largest):
            independent = write_journal(journal, statements)
            audit = (
                "-m",
                "swaycheck_analyzers",
                "debate",
                "audit",
                journal,
                "--json",
                report,
                "--html",
                page,
            )
            wall, cpu, peak = measure(*audit)
            parsing = measure("-c", PARSE_ONLY, journal)[1]
            print(
                f"{statements:10,} {statements // STATEMENTS_PER_SOURCE:8,} "
                f"{journal.stat().st_size / 2**20:8.0f} "
                f"{wall:7.1f} {cpu:6.1f} {peak:8.0f} {cpu / parsing:20.1f}",
                flush=True,
            )
        events = json.loads(report.read_bytes())["events"]
    found = sum(one["independent_sources"] for one in events)
    print(f"Independent sources: {found:,} found, {independent:,} made.")


if __name__ == "__main__":
    main()
