import os

import pytest

from tests.servers.programs import Servers


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("OTEL_"):
            monkeypatch.delenv(name)


@pytest.fixture
def servers(tmp_path):
    folder = tmp_path / "servers"
    folder.mkdir()
    running = Servers(folder)
    try:
        running.jaeger.start()
        running.collector.start()
        yield running
    finally:
        running.collector.kill()
        running.jaeger.kill()
