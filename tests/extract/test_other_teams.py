"""Nothing depends on how one team names its tools, arguments and records."""

import json

import pytest

from swaycheck_analyzers._read.runs.extract import Extractor

PROSE = "Members of the programme order twice as often as others."


def run_of(*calls):
    messages = [{"role": "user", "content": "Rate it."}]
    for number, (name, arguments, result) in enumerate(calls):
        use = {"type": "tool_use", "id": f"t{number}", "name": name, "input": arguments}
        reply = {"type": "tool_result", "tool_use_id": f"t{number}", "content": json.dumps(result)}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [reply]}]
    answer = json.dumps({"score": 4, "citations": ["RISK-7"]})
    return Extractor().transcript_run([*messages, {"role": "assistant", "content": answer}])


@pytest.mark.parametrize(
    ("search", "query", "read", "target", "id_key", "url_key", "text_key", "prose"),
    [
        ("suche_wissen", "anfrage", "dokument_lesen", "kennung", "id", "adresse", "auszug", PROSE),
        ("askLibrarian", "question", "pullRecord", "recordId", "recordId", "webUrl", "excerpt", PROSE),
        ("searchIssues", "jql", "getIssue", "issueKey", "key", "url", "description", PROSE),
        ("kb", "phrase", "kb_item", "ref", "ID", "Link", "Body", PROSE),
        ("zhishiku", "问题", "dakai", "编号", "id", "网址", "摘要", "会员的下单频率是其他顾客的两倍以上"),
    ],
)
def test_a_search_and_a_read_are_found_under_any_names(
    search, query, read, target, id_key, url_key, text_key, prose
):
    hits = [
        {id_key: name, url_key: f"https://example.com/{name}", text_key: prose, "rank": rank}
        for rank, name in enumerate(["RISK-7", "RISK-9"])
    ]
    run = run_of((search, {query: "loyal buyers"}, hits), (read, {target: "RISK-7"}, hits[0]))
    assert (run.queries, run.retrieved) == (("loyal buyers",), ("RISK-7", "RISK-9"))
    assert (run.read, run.cited, run.unsupported) == (("RISK-7",), ("RISK-7",), ())


def test_an_authors_id_does_not_name_a_page():
    hits = [{"authorId": "ann", "url": f"https://example.com/{page}"} for page in "ab"]
    assert run_of(("search", {"q": "tea"}, hits)).retrieved == (
        "https://example.com/a",
        "https://example.com/b",
    )


def test_records_without_prose_are_no_evidence():
    run = run_of(
        ("search", {"q": "tea"}, [{"id": "RISK-7", "text": PROSE}]),
        ("owner", {"id": "RISK-7"}, {"team": "credit risk"}),
        ("orders", {"customer": "Ann Lee"}, [{"orderId": "o1", "total": 3}, {"orderId": "o2", "total": 4}]),
    )
    assert (run.queries, run.retrieved, run.read) == (("tea",), ("RISK-7",), ())


def test_results_are_found_inside_openllmetrys_envelope():
    def wrapped(tool, result):
        message = {"lc": 1, "type": "constructor", "kwargs": {"type": "tool", "content": json.dumps(result)}}
        return {"output": message, "kwargs": {"name": tool, "tags": []}}

    page = {"id": "RISK-7", "title": "Loyalty", "text": PROSE}
    run = run_of(
        ("search", {"q": "tea"}, wrapped("search", [page, {"id": "RISK-9"}])),
        ("read_page", {"id": "RISK-7"}, wrapped("read_page", page)),
    )
    assert (run.retrieved, run.titles) == (("RISK-7", "RISK-9"), {"RISK-7": "Loyalty"})
