import pytest

from swaycheck_analyzers._read.traces import split


@pytest.fixture
def save(tmp_path):
    def write(content, name="input"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def small_pieces(monkeypatch):
    """Make a small file take the path of a large one."""
    monkeypatch.setattr(split, "PIECE_BYTES", 40_000)
