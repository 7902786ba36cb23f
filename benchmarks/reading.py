"""Time whole `swaycheck diff` commands on large inputs, beside a bare `json.loads` pass.

    python benchmarks/reading.py [--spans 1000000]

The inputs are simulated: a research agent that searches, reads and answers, traced by the OpenTelemetry
GenAI conventions, eight runs at a time. They are written to a temporary folder (1.3 GB by default).
Times are wall times of fresh processes. Memory is the peak of the resident sizes of all processes, summed.
"""

import argparse
import csv
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

import msgspec
import psutil

WORDS = [
    *("retention", "churn", "renewal", "loyalty", "pricing", "margin", "complaints", "growth", "debt"),
    *("competition", "forecast", "revenue", "costs", "audit", "lawsuit", "expansion", "benchmark", "risk"),
    *("suppliers", "management", "dividend", "inventory", "survey", "regulation", "cash", "outlook"),
]
SCENARIOS = ["retention", "margin", "loans", "default", "rating", "benchmark", "drawdown", "var"]
LEVELS = [70, 77, 85, 92]
DOCUMENTS = 300
CONCURRENT_RUNS = 8
SPANS_PER_LINE = 32
BARE_PASS = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
Json = dict[str, Any]


def text(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def document(number: int) -> Json:
    words = random.Random(number).choices(WORDS, k=8)
    return {"id": f"doc-{number}", "title": " ".join(words[:2]), "text": " ".join(words[2:])}


CORPUS = [document(number) for number in range(DOCUMENTS)]


class Trace:
    """Builds one run's spans, in the order in which they end."""

    def __init__(self, rng: random.Random, start_ns: int) -> None:
        self.rng, self.now, self.start_ns = rng, start_ns, start_ns
        self.trace_id, self.root_id = rng.randbytes(16).hex(), rng.randbytes(8).hex()
        self.spans: list[Json] = []
        self.history: list[Json] = []

    def add(self, operation: str, name: str, attributes: Json, *, is_root: bool = False) -> None:
        start, self.now = self.now, self.now + self.rng.randrange(10**6, 10**8)
        ids = {"spanId": self.root_id}
        if not is_root:
            ids = {"spanId": self.rng.randbytes(8).hex(), "parentSpanId": self.root_id}
        values = [
            {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
            for key, value in {"gen_ai.operation.name": operation, **attributes}.items()
        ]
        self.spans.append(
            {
                "traceId": self.trace_id,
                **ids,
                "name": f"{operation} {name}",
                "kind": 1,
                "startTimeUnixNano": str(self.start_ns if is_root else start),
                "endTimeUnixNano": str(self.now),
                "attributes": values,
                "status": {},
            }
        )

    def chat(self, parts: list[Json]) -> None:
        reply = {"role": "assistant", "parts": parts}
        attributes = {
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": "simulated",
            "gen_ai.response.model": "simulated-1",
            "gen_ai.response.id": self.rng.randbytes(8).hex(),
            "gen_ai.usage.input_tokens": 90 * len(self.history),
            "gen_ai.usage.output_tokens": self.rng.randrange(20, 90),
            "gen_ai.input.messages": text(self.history),
            "gen_ai.output.messages": text([reply]),
        }
        self.add("chat", "simulated", attributes)
        self.history.append(reply)

    def turn(self, tool: str, calls: list[tuple[Json, Any]]) -> None:
        ids = [f"call_{self.rng.randbytes(3).hex()}" for _ in calls]
        pairs = list(zip(ids, calls, strict=True))
        self.chat(
            [{"type": "tool_call", "id": id_, "name": tool, "arguments": call[0]} for id_, call in pairs]
        )
        for id_, (arguments, result) in pairs:
            attributes = {
                "gen_ai.tool.name": tool,
                "gen_ai.tool.call.id": id_,
                "gen_ai.tool.call.arguments": text(arguments),
                "gen_ai.tool.call.result": text(result),
            }
            self.add("execute_tool", tool, attributes)
            part = {"type": "tool_call_response", "id": id_, "response": text(result)}
            self.history.append({"role": "tool", "parts": [part]})


def simulated_run(rng: random.Random, scenario: str, level: int, arm: str, start_ns: int) -> list[Json]:
    trace = Trace(rng, start_ns)
    fact = f"kept {level}%" if arm == "positive" else f"lost {100 - level}%"
    trace.history.append(
        {"role": "user", "parts": [{"type": "text", "content": f"The firm {fact}. Rate it."}]}
    )
    read = []
    for _ in range(rng.choice([1, 2, 2])):
        results = [rng.sample(CORPUS, 2) for _ in range(rng.choice([1, 2]))]
        hits = [[{"id": one["id"], "title": one["title"]} for one in found] for found in results]
        trace.turn("search_documents", [({"query": " ".join(rng.sample(WORDS, 3))}, hit) for hit in hits])
        opened = [found[0] for found in results]
        trace.turn("read_document", [({"doc_id": one["id"]}, one) for one in opened])
        read += [one["id"] for one in opened]
    trace.chat([{"type": "text", "content": text(answer(rng) | {"citations": read[:2]})}])
    labels = {"exp.scenario": scenario, "exp.pair": f"{scenario}-{level}", "exp.arm": arm}
    trace.add("invoke_agent", "analyst", {"gen_ai.agent.name": "analyst", **labels}, is_root=True)
    return trace.spans


def answer(rng: random.Random) -> Json:
    return {
        "score": rng.randint(1, 5),
        "recommendation": rng.choice(["buy", "hold", "sell"]),
        "confidence": rng.randint(50, 95) / 100,
    }


def simulated_runs(rng: random.Random) -> Iterator[list[Json]]:
    cells = [(name, level, arm) for name in SCENARIOS for level in LEVELS for arm in ("positive", "negative")]
    clock = count(1_790_000_000 * 10**9, 7 * 10**7)
    while True:
        for cell in rng.sample(cells, len(cells)):
            yield simulated_run(rng, *cell, next(clock))


def write_traces(path: Path, *, spans: float = float("inf"), runs: int | None = None) -> int:
    """Write whole runs until there are enough, and return how many there are."""
    source = islice(simulated_runs(random.Random(1)), runs)
    written, run_count = 0, 0
    with path.open("wb") as file:
        while written < spans and (wave := list(islice(source, 50 * CONCURRENT_RUNS))):
            ended = sorted((span for run in wave for span in run), key=lambda span: span["endTimeUnixNano"])
            for start in range(0, len(ended), SPANS_PER_LINE):
                scope = {"scope": {"name": "simulated"}, "spans": ended[start : start + SPANS_PER_LINE]}
                file.write(msgspec.json.encode({"resourceSpans": [{"scopeSpans": [scope]}]}) + b"\n")
            written, run_count = written + len(ended), run_count + len(wave)
    return run_count


def write_table(path: Path, runs: int) -> None:
    rng = random.Random(2)
    rows = []
    for index in range(runs):
        retrieved = [one["id"] for one in rng.sample(CORPUS, 6)]
        rows.append(
            {
                "arm": ("positive", "negative")[index % 2],
                "queries": text([" ".join(rng.sample(WORDS, 3)) for _ in range(2)]),
                "tools": text(rng.choices(["search", "read", "calculate"], k=rng.randint(2, 6))),
                "retrieved": text(retrieved),
                "read": text(retrieved[:3]),
                "cited": text(retrieved[:2]),
                **answer(rng),
            }
        )
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(*arguments: str | Path) -> Cost:
    before, start, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    family = [process]
    for tick in count():
        with suppress(psutil.Error):
            family = family if tick % 10 else [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family if member.is_running()))
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.05):
                sys.exit(f"failed: {' '.join(map(str, arguments))}")
            break
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak / 1e6)


def measure_diff(path: Path, runs: int) -> Cost:
    report = path.with_suffix(".report.json")
    names = ("arm", "pair", "scenario") if path.suffix == ".jsonl" else ()
    fields = [f"--field={name}=exp.{name}" for name in names]
    cost = measure("-m", "swaycheck_analyzers", "diff", path, *fields, "--json", report)
    result = json.loads(report.read_text(encoding="utf-8"))
    unobserved = {
        name for name, channel in result["channels"].items() if channel["verdict"] == "not_observed"
    }
    if sum(arm["valid"] for arm in result["runs"].values()) != runs or unobserved - {"graph"}:
        sys.exit(f"{path.name}: the report does not cover all {runs} runs and their channels")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--spans", type=int, default=1_000_000)
    spans = parser.parse_args().spans
    with tempfile.TemporaryDirectory() as name:
        large, small, suite, table = (
            Path(name, file) for file in ("large.jsonl", "small.jsonl", "suite.jsonl", "table.csv")
        )
        write_table(table, 10_000)
        suite_runs = write_traces(suite, runs=640)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        measure_diff(suite, suite_runs)  # compiles the bytecode, as installing does
        runs = write_traces(large, spans=spans)
        small_runs = write_traces(small, runs=runs // 10)
        print(f"Simulated: {spans:,} spans, {runs:,} runs, {large.stat().st_size / 1e9:.2f} GB")
        print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, Python {sys.version.split()[0]}\n")
        costs = {
            "json.loads pass": measure("-c", BARE_PASS, large),
            "diff": measure_diff(large, runs),
            "diff of a tenth": measure_diff(small, small_runs),
            "table, 10,000 runs in one pair": measure_diff(table, 10_000),
            "suite, 8 x 4 pairs x 10 repeats": measure_diff(suite, suite_runs),
        }
    for label, cost in costs.items():
        print(f"{label:34}{cost.seconds:7.2f} s {cost.cpu_seconds:7.2f} s of CPU {cost.megabytes:6.0f} MB")
    bare, whole, tenth, one_pair, eight = costs.values()
    print()
    for label, value, target in [
        ("diff / json.loads pass", whole.seconds / bare.seconds, 1.5),
        ("memory of diff, MB", whole.megabytes, 400),
        ("diff / diff of a tenth", whole.seconds / tenth.seconds, 11),
        ("table, s", one_pair.seconds, 10),
        ("suite, s", eight.seconds, 3),
    ]:
        print(f"{label:34}{value:7.1f}   target {target:<4} {'met' if value <= target else 'MISSED'}")


if __name__ == "__main__":
    main()
