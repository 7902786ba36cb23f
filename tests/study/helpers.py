import json
import subprocess
import sys
import textwrap
import threading
import time
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from swaycheck_analyzers._designs.framing.analysis import analyse
from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._designs.framing.record import read_study
from swaycheck_analyzers._engine.design import run_design
from swaycheck_analyzers._engine.folder import StudyFolder

COMMAND = [sys.executable, "-m", "swaycheck_analyzers"]
ONE_PAIR = 'suite = ["retention"]\nlevels = [77]\n'
PRELUDE = """
import json, os, pathlib, time
import swaycheck

HERE = pathlib.Path(__file__).parent

def note(name, text=""):
    with (HERE / name).open("a") as file:
        file.write(json.dumps(text) + "\\n")

@swaycheck.model
def ask(prompt):
    note("asked", prompt)
    return {"score": 3}
"""


class Project:
    """A folder with a user's agent and study."""

    def __init__(self, folder, code, keys="", *, pairs=ONE_PAIR, repeats=3):
        self.folder, self.file, self.out = folder, folder / "study.toml", folder / "out"
        self.source = folder / "my_agent.py"
        self.source.write_text(PRELUDE + textwrap.dedent(code))
        self.file.write_text(
            f'agent = "my_agent:analyst"\nrepeats = {repeats}\n{pairs}{textwrap.dedent(keys)}'
        )

    def edit(self, old, new, file=None):
        file = file or self.file
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def run(self, **options):
        return analyse(run_design(FramingDesign.load(self.file, self.out), self.out, **options))

    def manifest(self):
        return json.loads((self.out / "manifest.json").read_text())

    def reread(self):
        return analyse(read_study(self.out))

    def command(self, *arguments):
        return subprocess.run(
            [*COMMAND, *arguments], cwd=self.folder, capture_output=True, text=True, check=False
        )

    def start(self):
        arguments = [*COMMAND, "run", "study.toml", "--out", "out"]
        return subprocess.Popen(
            arguments, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    def notes(self, name):
        file = self.folder / name
        return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []

    def attempts(self):
        return StudyFolder(self.out).attempts()

    def finished(self):
        return StudyFolder(self.out).finished()


def warnings_of(analysis):
    return {notice.code: notice for notice in analysis.comparison.warnings}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def completion(message=None, *, model="stub", response_id=None):
    message = message or {"role": "assistant", "content": '{"score": 3}'}
    return {
        "id": response_id or uuid.uuid4().hex,
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 80, "completion_tokens": 20, "total_tokens": 100},
    }


@contextmanager
def serving(answer):
    """A loopback server. `answer(path, body, number)` gives JSON, or a status and JSON."""
    requests, lock = [], threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            with lock:
                requests.append((self.path, body))
                reply = answer(self.path, body, len(requests))
            status, content = reply if isinstance(reply, tuple) else (200, reply)
            data = json.dumps(content).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def do_GET(self):
            self.do_POST()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
