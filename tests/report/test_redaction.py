"""Credentials and media in another tool's traces or tables reach no report and no receiver."""

import base64
import json
import random

import pytest

from swaycheck._contract.media import media_marker
from swaycheck_analyzers._export.batches import json_line
from swaycheck_analyzers._read.runs.extract import Extractor
from tests.command import swaycheck
from tests.extract.spans import Trace, text
from tests.servers.loopback import Reply, serving

KEY, KNOWN = "Zq7madeUp4Value9xyz", "known9madeUp4Value"
IMAGE = b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(600)
BASE64 = base64.b64encode(IMAGE).decode()
PLANTED = f"password: {KEY} {KNOWN} data:image/png;base64,{BASE64}"


def assert_clean(*outputs):
    for output in outputs:
        assert output
        assert "madeup" not in output.lower()
        assert BASE64[16:40].lower() not in output.lower()


def foreign_trace(arm):
    labels = {"arm": arm, "pair": f"db://u:{KEY}@a", "api_key": KEY, "gen_ai.operation.name": "invoke_agent"}
    trace = Trace(labels, resource={"service.name": "a", "db.password": KEY})
    trace.retrieval(
        f"{arm} {PLANTED}" if arm == "a" else "churn", [{"id": f"ftp://u:{KEY}@a/{arm}", "content": PLANTED}]
    )
    trace.tool("order", {"size": 1, "api_key": KEY}, PLANTED, failed=True, status_message=PLANTED)
    trace.model(f"{PLANTED} Score: {2 if arm == 'a' else 4}/5", [text("user", f"{PLANTED} {arm}")])
    return trace


def as_console_json(span):
    return {
        "name": span.name,
        "context": {"trace_id": f"0x{span.trace_id}", "span_id": f"0x{span.span_id}"},
        "parent_id": span.parent_id and f"0x{span.parent_id}",
        "start_time": f"2025-01-01T00:00:00.{span.start_ns:06}Z",
        "end_time": f"2025-01-01T00:00:00.{min(span.end_ns, 999_999):06}Z",
        "status": {"status_code": "ERROR" if span.failed else "UNSET", "description": span.status_message},
        "attributes": span.attributes,
        "resource": {"attributes": span.resource},
    }


@pytest.mark.slow
def test_no_output_of_any_command_holds_what_the_input_held(tmp_path):
    spans = [span for arm in "ab" * 8 for span in foreign_trace(arm).spans]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(as_console_json(one)) + "\n" for one in spans))
    rows = [
        {"event": "e", "agent": name, "round": n, "answer": "yes", "text": PLANTED,
         "claims": [f"{PLANTED} 5%"], "sources": [f"ftp://u:{KEY}@a/{name}"]}
        for name in ("bull", KNOWN) for n in (0, 1)
    ]  # fmt: skip
    (tmp_path / "debate.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    bodies, jaeger = [], f"https://bob:{KEY}@jaeger.test"
    with serving(lambda request: bodies.append(request.body.decode("latin-1")) or Reply()) as url:
        for command in (
            f"diff in.jsonl --json out/a.json --html out/a.html --markdown out/a.md --jaeger {jaeger}",
            "show in.jsonl --json out/b.json --table out/b.csv",
            "debate audit debate.jsonl --json out/c.json --html out/c.html",
            f"export in.jsonl --to {url}",
        ):
            done = swaycheck(*command.split(), cwd=tmp_path, SEARCH_API_KEY=KNOWN)
            assert done.returncode == 0, done.stderr
            assert_clean(done.stdout + done.stderr)
    assert_clean(*bodies, *(file.read_text() for file in (tmp_path / "out").iterdir()))
    assert 'href="https://jaeger.test/trace/' in (tmp_path / "out/a.html").read_text()


def test_an_exported_span_keeps_all_but_its_credentials_and_media():
    span = Trace({"http.request.header.authorization": [KEY], "page": IMAGE, "max_tokens": 5}).root
    sent = json_line([span]).decode()
    assert_clean(sent)
    assert media_marker(IMAGE) in sent
    assert '"intValue":"5"' in sent


def test_runs_that_were_shown_different_images_differ():
    def prompt(image):
        trace = Trace.ours("Buy")
        trace.model("Buy", [{"role": "user", "parts": [{"type": "blob", "content": media_marker(image)}]}])
        (run,) = Extractor().runs(trace.spans)
        return run.prompt, run.context

    assert prompt(IMAGE) == prompt(IMAGE) != prompt(IMAGE[1:])
