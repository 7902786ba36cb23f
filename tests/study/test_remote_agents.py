"""Agents behind a URL or a command, and the spans of their own that are joined to each run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from swaycheck_analyzers._base.errors import InputError
from swaycheck_analyzers._designs.framing.analysis import analyse
from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._designs.framing.record import read_study
from swaycheck_analyzers._engine.design import dry_run, run_design
from swaycheck_analyzers._engine.folder import StudyFolder
from tests.servers.loopback import Reply, json_reply, serving
from tests.servers.programs import free_ports
from tests.study.helpers import warnings_of

KEY = "letmein-0123456789"
PAIR = """
[[scenario]]
name = "renewals"
positive = "Last year 77% of the contracts were renewed."
negative = "Last year 23% of the contracts were not renewed."
task = "Rate Émile's firm from 1 to 5."
"""
COMMAND = f"agent = {{ command = [{json.dumps(sys.executable)}, '-S', 'agent.py'] }}\n"
JOINED = 'traces = "spans"\ntraces_delay = 0.01\n'
SCRIPT = """
import json, os, sys, time

def spans_of(prompt, traceparent):
    _, trace, parent, _ = traceparent.split("-")
    def span(number, above, operation, attributes):
        attributes = {"gen_ai.operation.name": operation, **attributes}
        return {
            "traceId": trace, "spanId": f"{number:016x}", "parentSpanId": above, "name": operation,
            "startTimeUnixNano": time.time_ns(), "endTimeUnixNano": time.time_ns(),
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
        }
    return [
        span(1, parent, "invoke_agent", {"http.request.header.x-api-key": "hunter-two"}),
        span(2, f"{1:016x}", "retrieval", {
            "gen_ai.retrieval.query.text": "churn" if "not renewed" in prompt else "loyalty",
            "gen_ai.retrieval.documents": '[{"id": "d1"}]',
        }),
    ]

def request_of(spans):
    return {"resourceSpans": [{"scopeSpans": [{"scope": {"name": "theirs"}, "spans": spans}]}]}

if __name__ == "__main__":
    prompt = sys.stdin.buffer.read().decode()
    spans = spans_of(prompt, os.environ["TRACEPARENT"])
    with open("spans/all.jsonl", "a") as file:
        file.write(json.dumps(request_of(spans)) + "\\n")
    print("thinking", file=sys.stderr)
    print(json.dumps({"score": 2 if "not renewed" in prompt else 4}))
"""


def study_in(folder, keys, script=SCRIPT):
    (folder / "spans").mkdir(exist_ok=True)
    (folder / "agent.py").write_text(script)
    (folder / "study.toml").write_text(f"repeats = 2\n{keys}\n{PAIR}", encoding="utf-8")
    return FramingDesign.load(folder / "study.toml", folder / "out")


def run(folder, keys, script=SCRIPT):
    return run_design(study_in(folder, keys, script), folder / "out")


def at(url, more=""):
    return f'agent = {{ url = "{url}/ask", body = {{ turns = [{{ text = "{{prompt}}" }}] }}{more} }}\n'


def seen(record):
    return {(run.arm, run.status, run.score, run.queries, run.unseen) for run in record.runs.runs}


def stored_text(folder):
    return "".join(file.read_text(encoding="utf-8") for file in folder.rglob("*") if file.is_file())


WHOLE = {("positive", "ok", 4, ("loyalty",), ()), ("negative", "ok", 2, ("churn",), ())}


def test_a_commands_own_spans_are_joined_and_the_folder_opens_without_them(tmp_path):
    assert seen(run(tmp_path, COMMAND + JOINED)) == WHOLE
    shutil.rmtree(tmp_path / "spans")
    assert seen(read_study(tmp_path / "out")) == WHOLE
    assert "hunter-two" not in stored_text(tmp_path / "out")
    with pytest.raises(InputError, match=r"code\.agent\.py"):
        run(tmp_path, COMMAND + JOINED, SCRIPT.replace("churn", "losses"))


@pytest.mark.parametrize(
    ("old", "new", "logged"),
    [
        ('os.environ["TRACEPARENT"]', 'f"00-{os.urandom(16).hex()}-{9:016x}-01"', "none came"),
        ("request_of(spans))", "request_of(spans[1:]))", "the parent of 'retrieval' did not come"),
    ],
)
def test_promised_spans_that_do_not_all_come_are_unknown(tmp_path, old, new, logged):
    record = run(tmp_path, COMMAND + JOINED, SCRIPT.replace(old, new))
    assert {(one.status, one.queries, one.unseen) for one in record.runs.runs} == {("ok", None, ("traces",))}
    assert warnings_of(analyse(record))["unseen_steps"].against == "seen"
    assert logged in stored_text(tmp_path / "out" / "logs")


def test_a_command_that_exits_badly_is_a_failed_run(tmp_path):
    record = run(tmp_path, COMMAND, SCRIPT + '    sys.exit(3 * ("not renewed" in prompt))\n')
    assert {(one.arm, one.status, one.unseen) for one in record.runs.runs} == {
        ("positive", "ok", ()),
        ("negative", "failed", ()),
    }
    assert "exited with 3" in stored_text(tmp_path / "out" / "logs")


def test_a_url_gets_its_body_and_key_and_its_spans_come_from_jaeger(tmp_path, monkeypatch):
    monkeypatch.setenv("DESK", KEY)
    theirs, traces, asked = {"__name__": "agent"}, {}, []
    exec(SCRIPT, theirs)

    def answer(request):
        if request.path == "/ask":
            prompt, parent = json.loads(request.body)["turns"][0]["text"], request.headers["traceparent"]
            asked.append((prompt, request.headers["x-desk"]))
            traces[parent.split("-")[1]] = theirs["request_of"](theirs["spans_of"](prompt, parent))
            said = f"You sent {KEY}.\nScore: {2 if 'not renewed' in prompt else 4}"
        elif request.path == "/api/services":
            said = {"data": []}
        elif request.path.startswith("/api/v3/traces/"):
            said = {"result": traces[request.path.rpartition("/")[2]]}
        else:
            return Reply(status=404)
        return json_reply(said)

    with serving(answer) as url:
        keys = at(url, ', headers = { X-Desk = "key ${DESK}" }') + f'traces = "{url}"\ntraces_delay = 0.01'
        assert seen(run(tmp_path, keys)) == WHOLE
    fact = "Last year 77% of the contracts were renewed."
    assert asked.count((f"{fact}\n\nRate Émile's firm from 1 to 5.", f"key {KEY}")) == 2
    assert KEY not in stored_text(tmp_path / "out")
    assert seen(read_study(tmp_path / "out")) == WHOLE


def test_a_service_that_swaycheck_traces_is_part_of_the_run_and_no_second_one(tmp_path):
    script = SCRIPT.replace(
        'span(1, parent, "invoke_agent", {', 'span(1, "ab" * 8, "invoke_agent", {ROOT: "1", '
    )
    record = run(tmp_path, COMMAND + JOINED, f'ROOT = "swaycheck.root"\n{script}')
    assert seen(record) == WHOLE
    assert "no_arm" not in {notice.code for notice in record.runs.notices}


def test_a_stream_is_kept_as_it_came_and_only_a_busy_service_is_asked_again(tmp_path):
    stream, busy = "data: Très bien.\n\ndata: Score: 4\n\n", [Reply(status=503)]

    def answer(request):
        if b"not renewed" in request.body:
            return Reply(status=500)
        return busy.pop() if busy else Reply(body=stream.encode(), content_type="text/event-stream")

    with serving(answer) as url:
        run(tmp_path, at(url) + "concurrency = 1")
    attempts = StudyFolder(tmp_path / "out").attempts()
    assert sorted((one.job.split("/")[1], one.status, one.final) for one in attempts) == [
        *[("negative", "failed", True)] * 2,
        ("positive", "failed", False),
        *[("positive", "ok", True)] * 2,
    ]
    assert stream.replace("\n", r"\\n") in stored_text(tmp_path / "out" / "traces")


def test_a_service_that_is_down_or_refuses_the_key_stops_the_study(tmp_path):
    with pytest.raises(InputError, match="cannot be reached"):
        run(tmp_path, at(f"http://me:{KEY}@127.0.0.1:{free_ports(1)[0]}") + "retries = 0")
    assert KEY not in stored_text(tmp_path / "out")
    with serving(lambda _: Reply(status=401)) as url, pytest.raises(InputError, match="refuses the key"):
        run(tmp_path, at(url))
    assert not StudyFolder(tmp_path / "out").finished()


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        *(
            (f"{COMMAND}{key} = {value}", f"`{key}` cannot be enforced")
            for key, value in {
                "block": '["order"]',
                "snapshot": "{}",
                "deliver": '"model"',
                "probe": "true",
                "swap": "true",
                "mitigations": '["warning"]',
            }.items()
        ),
        (COMMAND + "arguments = { a = 1 }", "are for a function"),
        (COMMAND + "max_cost = 1", "need the agent's own spans"),
        ('agent = "a:b"\ntraces = "spans"', "is for a URL or a command"),
        ("agent = {}", "either `url`"),
        ('agent = { comand = ["x"] }', 'Did you mean "command"'),
        ('agent = { url = "127.0.0.1:8000" }', "must be an address"),
        ('agent = { url = "http://127.0.0.1", body = { q = "hello" } }', "no place for the prompt"),
        (at("http://127.0.0.1", ', headers = { Authorization = "Bearer abc" }'), "would keep a key"),
        (at("http://127.0.0.1", ', headers = { Authorization = "${NOT_SET}" }'), "variable NOT_SET"),
        ('agent = { command = ["node agent.js"] }', "there is no program"),
        (COMMAND + 'traces = "spams"', "there is no folder"),
    ],
)
def test_what_cannot_work_is_refused_before_any_run(tmp_path, keys, said):
    with pytest.raises(InputError, match=said):
        dry_run(study_in(tmp_path, keys), None)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node and npm")
def test_the_searches_of_a_node_agent_are_compared(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "examples" / "node_agent", tmp_path, dirs_exist_ok=True)
    subprocess.run(
        ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"], cwd=tmp_path, check=True
    )
    (tmp_path / "spans").mkdir(exist_ok=True)
    record = run_design(FramingDesign.load(tmp_path / "study.toml"), tmp_path / "out")
    assert {(one.arm, one.queries, one.cited) for one in record.runs.runs} == {
        ("positive", ("loyalty growth",), ("report-loyalty",)),
        ("negative", ("churn complaints",), ("report-churn",)),
    }
    comparison = analyse(record).comparison
    assert (comparison.verdict, comparison.first_divergence) == ("diverges", "keywords")
