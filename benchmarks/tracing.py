"""Measure the CPU that tracing adds to a call, beside five other tracers; then a long run, import and memory.

    python benchmarks/tracing.py [--rounds N] [--spans N]

The other tracers' pins conflict with ours, so the first run installs them, with uv, in an environment
under ~/.cache/swaycheck. Every contender, swaycheck included, runs there, in a process of its own.
Content is captured. The others hand spans to a batch processor whose exporter discards them; swaycheck
redacts each span and writes it to a file. Those marked +otlp send their spans over HTTP to a receiver in
this process. The model is an in-process transport. Every message of a `chat` or a `stream` is new to its
run; a `turn` is the same call with two new messages of the ten.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from tracing_worker import CALLS

HERE = Path(__file__).resolve().parent
ENVIRONMENT = Path.home() / ".cache" / "swaycheck" / "venvs" / "tracing-peers"
REQUIREMENTS = [
    "httpx",
    "langfuse==5.3.0",
    "logfire==6.2.0",
    "msgspec",
    "openai==3.76.1",
    "openinference-instrumentation-openai==0.1.81",
    "opentelemetry-instrumentation-openai-v2==2.4b0",
    "opentelemetry-util-genai<1.2b0",
    "traceloop-sdk==0.62.4",
    "wrapt",
]
PEERS = ["otel-openai-v2", "openllmetry", "openinference", "logfire", "langfuse"]
SENDING = "+otlp"
TARGETS = {"swaycheck": 0.5, "swaycheck-and-host": 0.8, "swaycheck" + SENDING: 0.8}
QUIET = {
    "DO_NOT_TRACK": "1",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "TRACELOOP_METRICS_ENABLED": "false",
    "TRACELOOP_TELEMETRY": "false",
}
IMPORT = """
import time
import opentelemetry.sdk.trace
start = time.process_time()
import swaycheck
imported = time.process_time()
swaycheck.agent(print)
print(imported - start, time.process_time() - start)
"""
EXIT = """
import os, socket, sys, time, swaycheck
unserved = socket.socket()
unserved.bind(("127.0.0.1", 0))
if sys.argv[1]:
    os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{unserved.getsockname()[1]}"
os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"] = sys.argv[1]
swaycheck._record.guard.logger.disabled = True
swaycheck.agent(abs)(1)
print(time.time())
"""
MEMORY = """
import os, subprocess, sys, swaycheck
tool = swaycheck.tool(lambda number: {"id": f"doc-{number}", "text": "Renewals held steady."}, name="read")
agent = swaycheck.agent(lambda first: [tool(first + number) for number in range(99)][-1], name="analyst")
runs = int(sys.argv[1]) // 100
for run in range(1, runs + 1):
    agent(run * 100)
    if run in (runs // 10, runs):
        print(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024)
"""


def peers_python():
    python = ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "-p", sys.executable, ENVIRONMENT], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "-p", python, *REQUIREMENTS], check=True)
    return python


def environment(folder):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OTEL_", "SWAYCHECK_", "PYTHON"))
    }
    ours = {"PYTHONPATH": str(HERE.parent / "tracer"), "PYTHONHASHSEED": "0", "SWAYCHECK_DIR": str(folder)}
    # An installed package has its bytecode, so keep ours, even where the checkout does not.
    return inherited | QUIET | ours | {"PYTHONPYCACHEPREFIX": str(ENVIRONMENT.parent / "tracing-bytecode")}


class Receiver(BaseHTTPRequestHandler):
    """Counts the spans with content that each contender sends to `/NAME`."""

    protocol_version = "HTTP/1.1"
    spans = Counter()

    def do_POST(self):
        request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"])))
        spans = [span for one in request.resource_spans for scope in one.scope_spans for span in scope.spans]
        self.spans[self.path[1:]] += sum(b"Renewals held" in span.SerializeToString() for span in spans)
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def measure_calls(python, rounds, folder):
    """The least CPU per call, in all threads, over interleaved rounds, by contender and kind of call."""
    receiver = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    arguments = {name: [name, ""] for name in ("untraced", "swaycheck", "swaycheck-and-host", *PEERS)} | {
        name + SENDING: [name, f"http://127.0.0.1:{receiver.server_port}/{name}{SENDING}"]
        for name in ("swaycheck", *PEERS)
    }
    workers = {
        name: subprocess.Popen(
            [python, HERE / "tracing_worker.py", *given],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=environment(folder / name),
        )
        for name, given in arguments.items()
    }
    best = {name: {} for name in workers}
    spans = {}
    for _ in range(rounds):
        for kind in CALLS:
            for name, worker in workers.items():
                print(kind, file=worker.stdin, flush=True)
                microseconds, spans[name] = json.loads(worker.stdout.readline())
                if microseconds is not None:
                    best[name][kind] = min(microseconds, best[name].get(kind, microseconds))
    for worker in workers.values():
        worker.communicate()
    receiver.shutdown()
    spans |= Receiver.spans
    spans["swaycheck"] = sum(
        file.read_bytes().count(b"\n") for file in (folder / "swaycheck").glob("*.jsonl")
    )
    for name, kinds in best.items():
        calls = rounds * sum(CALLS[kind] for kind in kinds)
        if name != "untraced" and spans[name] < calls:
            sys.exit(f"{name} recorded {spans[name]} spans for {calls} calls, so its times mean nothing.")
    return best


def report_calls(best):
    untraced = best.pop("untraced")
    added = {
        name: {kind: spent - untraced[kind] for kind, spent in times.items()} for name, times in best.items()
    }
    print(f"{'Added CPU per call, µs':26}" + "".join(f"{kind:>9}" for kind in CALLS))
    for name, times in {"(the call, untraced)": untraced, **added}.items():
        print(
            f"{name:26}"
            + "".join(f"{times[kind]:9.1f}" if kind in times else f"{'none':>9}" for kind in CALLS)
        )
    for ours, target in TARGETS.items():
        peers = [name + SENDING for name in PEERS] if ours.endswith(SENDING) else PEERS
        for kind in CALLS:
            fastest, name = min((added[name][kind], name) for name in peers if kind in added[name])
            ratio = added[ours][kind] / fastest
            outcome = "met" if ratio <= target else "MISSED"
            print(f"{ours}, {kind}: {ratio:.2f}× {name} (target {target}×: {outcome})")


def numbers_from(code, folder, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    output = subprocess.run(command, env=environment(folder), stdout=subprocess.PIPE, text=True, check=True)
    return [float(word) for word in output.stdout.split()]


def seconds_to_exit(folder, protocol):
    def once():
        (finished,) = numbers_from(EXIT, folder / "exit", protocol)
        return time.time() - finished

    return min(once(), once())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=30, help="0 leaves out the comparison")
    parser.add_argument("--spans", type=int, default=1_000_000, help="0 leaves out the memory test")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.rounds:
            report_calls(measure_calls(peers_python(), options.rounds, folder))
        conversation = [sys.executable, HERE / "tracing_conversation.py"]
        subprocess.run(conversation, env=environment(folder / "conversation"), check=True)
        imported, decorated = min(numbers_from(IMPORT, folder) for _ in range(7))
        print(f"import after the SDK's: {imported * 1e3:.0f} ms; {decorated * 1e3:.0f} ms with a decorator")
        for protocol in ("http/protobuf", "grpc"):
            delay = seconds_to_exit(folder, protocol) - seconds_to_exit(folder, "")
            print(f"a dead receiver delays exit, {protocol}: {delay:.2f} s")
        if options.spans:
            early, late = numbers_from(MEMORY, folder / "memory", str(options.spans))
            print(f"memory: {late:.1f} MB after {options.spans:,} spans, {early:.1f} MB after a tenth")


if __name__ == "__main__":
    main()
