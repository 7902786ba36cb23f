import os

import pytest

from swaycheck._record import guard as _guard
from tests.tracer.model_server import ModelServer
from tests.tracer.spans import Traces


@pytest.fixture(autouse=True)
def traces(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OTEL_", "SWAYCHECK_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "traces"))
    monkeypatch.setattr(_guard, "strict", True)
    monkeypatch.setattr(_guard, "_warned", set())
    return Traces(tmp_path / "traces")


@pytest.fixture(scope="session")
def running_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def server(running_server):
    running_server.reset()
    return running_server


@pytest.fixture
def client(server):
    return server.client
