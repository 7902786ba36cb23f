"""Labels given during a run or above it, and selecting runs by them."""

import json
import shlex
import threading
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest
import requests
from typer.testing import CliRunner

import swaycheck
import swaycheck_analyzers as sa
from swaycheck._contract import names
from swaycheck_analyzers._cli.main import app
from swaycheck_analyzers._export.readable import readable_spans
from swaycheck_analyzers._read.runs.extract import Extractor
from swaycheck_analyzers._read.runs.selection import selection_of
from swaycheck_analyzers._read.span import Span

WORDINGS = {"positive": "Acme kept {}% of its customers.", "negative": "Acme lost {}% of its customers."}


@swaycheck.agent
def analyst(question, region, arm):
    with swaycheck.labels(ignored="yes"):
        swaycheck.agent(lambda: swaycheck.label(region=region, arm=arm, unset=None))()
    score = 2 if region == "eu" and arm == "negative" else 4
    return swaycheck.model(lambda prompt: f"Score: {score}/5", name=f"{region}-model")(question)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "runs"))
    return tmp_path / "runs"


@pytest.fixture
def traffic(folder, monkeypatch):
    for region, kept in (("eu", 77), ("us", 85)):
        monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", f"service.version={region}-1")
        for arm, share in [("positive", kept), ("negative", 100 - kept)] * 8:
            with swaycheck.labels(pair=region):
                analyst(WORDINGS[arm].format(share), region, arm)
    return folder


def shown(*arguments):
    done = CliRunner().invoke(app, ["show", *map(str, arguments), "--json", "-"], catch_exceptions=False)
    return json.loads(done.stdout)


def test_label_reaches_the_run_from_a_sub_agent_and_the_new_columns_show_it(folder):
    swaycheck.label(outside="nothing")
    before = datetime.now(UTC)
    analyst("Rate Acme.", "eu", "negative")
    (run,) = shown(folder)["runs"]
    assert before <= datetime.fromisoformat(run["started"]) <= datetime.now(UTC)
    assert [run[key] for key in ("arm", "labels", "agent", "model", "text")] == [
        *("negative", {"region": "eu"}, "analyst", "eu-model", "Score: 2/5")
    ]
    assert "Rate Acme." in run["prompt"]


@pytest.mark.parametrize("where", ["region=eu", "model=eu-model", "service.version=eu-1", "pair=EU"])
def test_where_selects(traffic, where):
    result = shown(traffic, "--where", where, "--where", "agent=analyst")
    assert [run["pair"] for run in result["runs"]] == ["eu"] * 16
    assert "left out 16 runs" in result["assumptions"][0]


def test_a_key_given_twice_takes_either_value(traffic):
    assert len(shown(traffic, "--where", "region=eu", "--where", "region=us")["runs"]) == 32


def test_since_and_until_split_the_runs(traffic):
    runs = shown(traffic)["runs"]
    assert shown(traffic, "--since", runs[5]["started"])["runs"] == runs[5:]
    assert shown(traffic, "--until", runs[5]["started"])["runs"] == runs[:5]
    assert shown(traffic, "--since", "7d", "--until", runs[-1]["started"][:10])["runs"] == runs


def test_runs_left_out_raise_no_warning(traffic):
    with swaycheck.labels(region="mars"):
        next(swaycheck.agent(lambda: (yield "Sco"))())
    assert "cancelled" in {warning["code"] for warning in shown(traffic)["warnings"]}
    assert shown(traffic, "--where", "region=eu")["warnings"] == []


def test_diff_compares_only_what_is_selected_and_its_command_says_so(traffic):
    result = sa.diff(traffic, where={"region": "eu"}, since=timedelta(days=1))
    assert (result.verdict, len(result.runs())) == ("diverges", 16)
    words = shlex.split(result._report.command)
    assert "region=eu" in words
    assert datetime.fromisoformat(words[words.index("--since") + 1]) < datetime.now(UTC)
    assert sa.diff(traffic, where={"region": ["us"]}).verdict != "diverges"


def test_a_listed_pair_that_is_left_out_is_not_missing(traffic, tmp_path):
    rows = [(name, *map(str.format, WORDINGS.values(), (p, 100 - p))) for name, p in (("eu", 77), ("us", 85))]
    pd.DataFrame(rows, columns=["pair", *WORDINGS]).to_csv(tmp_path / "pairs.csv", index=False)
    report = sa.diff(traffic, pairs=tmp_path / "pairs.csv", where={"region": "us"}).to_dict()
    assert report["conditions"]["complete"]["met"]


def test_a_table_is_selected_by_any_column():
    rows = [(arm, site, site, 3 + n % 2) for arm in "ab" for site in ("x", "y") for n in range(4)]
    table = pd.DataFrame(rows, columns=["arm", "site", "model", "score"])
    assert list(sa.diff(table, where={"site": "x"}).runs()["model"]) == ["x"] * 8
    assert list(sa.diff(table, where={"model": "y"}).runs()["model"]) == ["y"] * 8
    with pytest.raises(sa.InputError, match="16 of them for showing no such time"):
        sa.diff(table, since="7d")


def test_a_study_keeps_its_arms_and_what_is_left_out_of_it_is_not_missing(tmp_path):
    (tmp_path / "picks_an_arm.py").write_text(
        "import swaycheck\ndef ask(prompt):\n    swaycheck.label(arm='own', site='x')\n    return 'Score: 3'"
    )
    (tmp_path / "study.toml").write_text(
        'agent = "picks_an_arm:ask"\nsuite = ["retention"]\nlevels = [70, 85]\nrepeats = 2'
    )
    sa.run(tmp_path / "study.toml", tmp_path / "out")
    report = sa.diff(tmp_path / "out", where={"level": 70, "site": "x"}).to_dict()
    assert {arm: (n["planned"], n["valid"]) for arm, n in report["runs"].items()} == dict.fromkeys(
        WORDINGS, (2, 2)
    )
    assert report["conditions"]["complete"]["met"]


def test_whole_traces_are_selected_for_export(traffic):
    spans = list(readable_spans([traffic], [], selection=selection_of({"region": "eu"}, None, None)))
    assert (len({span.trace_id for span in spans}), len({span.span_id for span in spans})) == (16, 48)


def test_an_audit_takes_only_the_selected_debates(folder):
    @swaycheck.agent
    def debate(event):
        swaycheck.label(event=event)
        for name in ("bull", "bear"):
            swaycheck.agent(lambda question: "buy", name=name)("Buy or sell?")

    debate("first")
    debate("second")
    audit = sa.audit(folder, where={"event": "second"}).to_dict()
    assert [event["event"] for event in audit["events"]] == ["second"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"regoin": "eu"}}, "32 of them for showing no such value, and none is left"),
        ({"where": {"region": None}}, "give it a value"),
        ({"where": "region=eu"}, "`where` must be a dict"),
        ({"since": "last week"}, "--since last week: give a date"),
        ({"since": "9" * 30 + "d"}, "give a date"),
        ({"since": "1d", "until": date(2020, 1, 1)}, "is not before"),
    ],
)
def test_a_selection_that_cannot_work_is_refused(traffic, options, message):
    with pytest.raises(sa.InputError, match=message):
        sa.diff(traffic, **options)


def test_labels_come_from_the_spans_above_and_not_from_those_beside():
    def span(name, parent, attributes):
        return Span("1" * 32, name, parent, name, 1, 2, attributes)

    agent = {names.ROOT: True, "gen_ai.operation.name": "invoke_agent"}
    spans = [span("request", None, {"flag": "outer", "swaycheck.label.site": "x"})]
    spans += [span("one", "request", {"flag": "inner"}), span("two", "request", {})]
    spans += [span("first", "one", agent), span("second", "two", agent)]
    runs = Extractor({"arm": "flag"}).runs(spans)
    assert [(run.arm, run.labels) for run in runs] == [("inner", {"site": "x"}), ("outer", {"site": "x"})]


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b'{"results": [{"id": "d1"}]}' if "find" in self.path else b'{"reply": "Score: 4"}')


def test_handing_the_prompt_to_a_service_is_no_search(folder):
    with HTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for path, query in (("ask", None), ("find", None), ("search", None), ("ask", "churn")):
            url = f"http://127.0.0.1:{server.server_port}/{path}"
            swaycheck.agent(lambda text: requests.post(url, json={"query": query or text}).json())("Rate it.")  # noqa: B023
        server.shutdown()
    found = [run["queries"] or None for run in shown(folder)["runs"]]
    assert found == [None, ["Rate it."], ["Rate it."], ["churn"]]
