"""The `check_*.py` files here each need an environment of their own: `.ci/frameworks` runs them."""

import threading

import pytest

from swaycheck._record import guard
from tests.frameworks.server import Server

pytest.register_assert_rewrite("tests.frameworks.desk")


@pytest.fixture
def desk(tmp_path, monkeypatch):
    from tests.frameworks.desk import Desk

    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path))
    monkeypatch.setattr(guard, "strict", True)
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Desk(server, tmp_path)
        server.shutdown()
