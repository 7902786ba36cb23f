import pytest

from tests.debate.journals import audit_files, save


@pytest.fixture
def audit(tmp_path):
    return lambda rows, **options: audit_files(save(tmp_path / "journal.jsonl", rows), **options)
