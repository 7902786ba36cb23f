"""The tags and names that `export` adds."""

from swaycheck._contract.losses import LOSSES_FILE
from swaycheck_analyzers._designs.framing.record import studied_runs
from swaycheck_analyzers._export.batches import json_line
from swaycheck_analyzers._export.readable import readable_spans
from swaycheck_analyzers._read.runs.load import load_runs
from tests.extract.spans import Trace
from tests.study.helpers import Project

ANALYST = """
@swaycheck.retriever
def find(query):
    return [{"id": "d1", "title": "One"}, {"id": "d2", "title": "Two"}]

@swaycheck.reader
def open_page(doc_id):
    return {"id": doc_id, "text": "Churn is rising."}

def analyst(prompt):
    open_page(find("acme churn")[1]["id"])
    return {"score": 2, "recommendation": "Sell", "citations": ["d2"], "memo": {"urgency": "high"}}
"""


def tags(span, *names):
    return [span.attributes.get(f"swaycheck.{name}") for name in names]


def test_a_studys_runs_get_plain_tags_and_names_and_read_as_before(tmp_path):
    declared = '[answer.urgent]\npath = "memo.urgency"\nlabels = ["low", "high"]'
    project = Project(tmp_path, ANALYST, declared, repeats=2)
    project.run()
    spans = list(readable_spans([str(project.out)], [], studied_runs(project.out)))
    named = {span.name: span for span in spans}
    assert named.keys() == {
        "invoke_agent analyst [retention-77, positive]",
        "invoke_agent analyst [retention-77, negative]",
        "execute_tool find: acme churn",
        "execute_tool open_page: d2",
    }
    root = named["invoke_agent analyst [retention-77, negative]"]
    assert tags(root, "answer.score", "answer.recommendation", "answer.urgent") == ["2", "sell", "high"]
    assert tags(root, "queries", "retrieved", "read", "citations") == ["acme churn", "d1; d2", "d2", "d2"]
    assert tags(named["execute_tool find: acme churn"], "retrieved", "read") == ["d1; d2", None]

    sent = tmp_path / "sent.jsonl"
    sent.write_bytes(json_line(spans))
    assert load_runs(sent).runs == load_runs(project.out).runs
    assert {span.name for span in readable_spans([str(sent)], [])} == named.keys()


def test_another_tracers_spans_keep_their_names_and_what_is_unknown_gets_no_tag(tmp_path):
    trace = Trace()
    trace.retrieval("churn", [{"id": "d1"}])
    trace.model("I cannot say.")
    (tmp_path / "theirs.jsonl").write_bytes(json_line(trace.spans))
    root, *steps = readable_spans([str(tmp_path)], [])
    assert [span.name for span in (root, *steps)] == ["run", "retrieval", "chat m"]
    assert tags(root, "queries", "answer.score") == ["churn", None]


def test_runs_that_the_folders_size_limit_cost_are_warned_of(tmp_path):
    trace, notices = Trace(), []
    trace.model("Score: 4")
    (tmp_path / "spans.jsonl").write_bytes(json_line(trace.spans))
    (tmp_path / LOSSES_FILE).write_text('{"format": 1, "labelled": {"runs": 3, "first_ns": 1, "last_ns": 2}}')
    list(readable_spans([str(tmp_path)], notices))
    assert [(one.code, "3 labelled runs" in one.message) for one in notices] == [("pruned", True)]
