"""The real Collector and Jaeger, started with the shipped files on free loopback ports."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

CONFIG = Path(__file__).resolve().parents[2] / "collector-config"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "swaycheck"
PORTS = (
    "COLLECTOR_GRPC_PORT",
    "COLLECTOR_HTTP_PORT",
    "JAEGER_GRPC_PORT",
    "JAEGER_HTTP_PORT",
    "JAEGER_UI_PORT",
    "JAEGER_QUERY_GRPC_PORT",
)


def built(path, script):
    """Return a cached program. Without it a test is skipped, except in CI, where it must fail."""
    if not (CACHE / path).exists():
        stop = pytest.fail if os.environ.get("CI", "").lower() in {"true", "1"} else pytest.skip
        stop(f"needs {CACHE / path}: run {script}")
    return CACHE / path


def clean_environment(**variables):
    """This process's environment, without anything that would send traces elsewhere."""
    prefixes = ("OTEL_", "SWAYCHECK_", "COLLECTOR_", "JAEGER_")
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)} | variables


def swaycheck(*arguments, cwd=None, **variables):
    return subprocess.run(
        [sys.executable, "-m", "swaycheck_analyzers", *map(str, arguments)],
        env=clean_environment(**variables),
        cwd=cwd,
        capture_output=True,
        text=True,
        check=False,
    )


def eventually(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Program:
    def __init__(self, name, config, folder, environment):
        self._command = [built(f"bin/{name}", ".ci/servers"), f"--config={CONFIG / config}"]
        self._environment = clean_environment(**environment)
        self._folder = folder
        self._process = None
        self.log = folder / f"{name}.log"

    def start(self, *options):
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                [*self._command, *options], cwd=self._folder, env=self._environment, stdout=log, stderr=log
            )
        eventually(self._is_ready, self._command[0].name)

    def _is_ready(self):
        assert self._process.poll() is None, self.log.read_text()
        return "Everything is ready" in self.log.read_text()

    def listening_hosts(self):
        connections = psutil.Process(self._process.pid).net_connections()
        return [each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN]

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()


class Servers:
    def __init__(self, folder):
        ports = dict(zip(PORTS, map(str, free_ports(len(PORTS))), strict=True))
        self.collector = Program("otelcol", "collector.yaml", folder, ports)
        self.jaeger = Program("jaeger", "jaeger.yaml", folder, ports)
        self.files = folder / "data" / "traces"
        self.grpc, self.http, _, self.jaeger_http, self.ui, _ = (
            f"http://127.0.0.1:{port}" for port in ports.values()
        )
