import swaycheck
from swaycheck_analyzers._read.runs.load import load_runs


def test_an_answer_with_more_fields_than_are_compared_is_not_fully_seen(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path))
    wide = swaycheck.agent(lambda count: {f"part_{at}": at for at in range(count)}, name="wide")
    wide(50)
    wide(51)
    assert [run.unseen for run in load_runs(tmp_path).runs] == [(), ("fields",)]
