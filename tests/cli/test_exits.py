import pytest

from swaycheck_analyzers._api import framing
from swaycheck_analyzers._cli.main import main
from tests.command import swaycheck

TABLE = "arm,score\npositive,4\npositive,5\nnegative,2\nnegative,1\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["show", "--table", "runs.csv"], "is an input"),
        (["show", "--json", "./runs.csv"], "is an input"),
        (["diff", "--json", "out", "--html", "out"], "named for two outputs"),
    ],
)
def test_no_output_replaces_an_input_or_another_output(tmp_path, options, cause):
    (tmp_path / "runs.csv").write_text(TABLE)
    done = swaycheck(*options, "runs.csv", cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("runs.csv", TABLE)]


def test_a_crash_is_not_read_as_a_verdict(monkeypatch, capsys):
    monkeypatch.setattr(framing, "diff", lambda *_, **__: 1 / 0)
    monkeypatch.setattr("sys.argv", ["swaycheck", "diff", "runs.csv", "--gate"])
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == 70
    assert "no verdict was reached" in capsys.readouterr().err
