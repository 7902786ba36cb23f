"""What the audit prints must be whole, and point at the cause."""

import json

from tests.command import swaycheck
from tests.debate.journals import debate, save


def printed(tmp_path, *rows):
    (tmp_path / "journal.jsonl").write_text("".join(json.dumps({"event": "e"} | row) + "\n" for row in rows))
    return " ".join(swaycheck("debate", "audit", "journal.jsonl", cwd=tmp_path).stdout.split())


def test_missing_first_rounds_are_named_as_the_cause_and_a_log_keeps_the_remedy(tmp_path):
    text = printed(
        tmp_path, *({"agent": agent, "round": n, "answer": "buy"} for agent in "ab" for n in (2, 3))
    )
    assert "the rounds start at 2, so none is known to be independent." in text
    assert "number the rounds from 0." in text


def test_a_fall_that_the_source_gives_as_a_rise_is_not_called_absent(tmp_path):
    source = {"id": "10q", "text": "Revenue rose 11% in the quarter."}
    claims = [{"text": f"Revenue fell {size}%", "source": "10q"} for size in (11, 17)]
    text = printed(
        tmp_path, {"agent": "a", "round": 0, "answer": "sell", "sources": [source], "claims": claims}
    )
    assert "11% has the opposite direction in 10q" in text
    assert "17% is not in 10q" in text


def test_a_warning_is_its_code_and_its_message_in_the_json_and_in_the_terminal(tmp_path):
    save(tmp_path / "journal.jsonl", debate(["buy", "sell", "buy"]))
    done = swaycheck("debate", "audit", "journal.jsonl", "--json", "audit.json", cwd=tmp_path)
    warnings = json.loads((tmp_path / "audit.json").read_text(encoding="utf-8"))["warnings"]
    assert [list(one) for one in warnings] == [["code", "message"]] * 2
    assert all(f"Warning ({one['code']}): {one['message']}" in done.stdout for one in warnings)
