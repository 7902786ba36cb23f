import json

from typer.testing import CliRunner

from swaycheck_analyzers._cli.main import app
from tests.extract.test_stacks import RECORDINGS


def show(*arguments):
    result = CliRunner().invoke(app, ["show", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_json_has_the_fixed_shape_and_needs_no_labels():
    written = json.loads(show(RECORDINGS / "smolagents.jsonl.gz", "--json", "-"))
    run = written["runs"][0]
    assert (written["format"], written["warnings"], len(run.pop("trace_id"))) == (1, [], 32)
    started, prompt, text = map(run.pop, ("started", "prompt", "text"))
    assert (started[-6:], prompt[:9], "buy" in text.lower()) == ("+00:00", "New task:", True)
    assert run == {
        "agent": None,
        "model": "scripted",
        "labels": {},
        "answer": {"score": 4, "recommendation": "buy", "confidence": 0.8},
        "scenario": None,
        "pair": None,
        "arm": None,
        "status": "ok",
        "queries": ["loyalty", "renewal"],
        "tools": ["find_notes", "find_notes", "open_note"],
        "retrieved": ["note-1", "note-2"],
        "read": ["note-1"],
        "cited": ["note-1"],
        "score": 4,
        "recommendation": "buy",
        "confidence": 0.8,
        "model_calls": 3,
        "input_tokens": 300,
        "output_tokens": 60,
        "answer_state": "read",
        "unsupported": [],
    }


def test_the_terminal_shows_the_tree_the_assumptions_and_what_was_not_observed():
    printed = show(RECORDINGS / "anthropic-no-content.jsonl.gz", "--field", "arm=test.arm")
    assert "Run 2  negative  ok" in printed
    assert "│  └─ open_note" in printed
    assert "queries         not observed" in printed
    assert "--field search=" in printed


def test_users_text_stays_text(tmp_path):
    call = {
        "id": "1",
        "function": {"name": "search", "arguments": json.dumps({"query": "[red]отток\x1b[2J"})},
    }
    messages = [{"role": "user", "content": "Go."}, {"role": "assistant", "tool_calls": [call]}]
    path = tmp_path / "chats.jsonl"
    path.write_text(json.dumps({"messages": messages}) + "\n")
    printed = show(path)
    assert "[red]отток" in printed
    assert "\x1b" not in printed
