"""Tool roles, documents and citations."""

import json

import pytest

from swaycheck_analyzers._read.actions.documents import documents_in
from tests.extract.spans import Trace, asks, codes, gives, read, text

HITS = [
    {"id": "doc-1", "title": "Churn in 2025", "url": "https://www.example.com/churn"},
    {"id": "doc-12", "title": "Loyalty survey", "url": "https://example.com/loyalty/"},
]


def called(name, arguments, result="done", **fields):
    trace = Trace()
    trace.tool(name, arguments, result)
    return trace.run(**fields)


@pytest.mark.parametrize(
    ("name", "arguments", "queries"),
    [
        ("web_search", {"query": "churn", "limit": 3}, ["churn"]),
        ("TavilySearchResults", "churn", ["churn"]),
        ("kb", {"q": "churn"}, ["churn"]),
        ("get_news", {"keywords": ["churn", "rate"]}, ["churn rate"]),
        ("multi_search", {"queries": ["churn", "loss"]}, ["churn", "loss"]),
        ("retrieve_documents", {"question": "churn"}, ["churn"]),
        ("search_flights", {"to": "SEA", "from": "JFK", "seats": 2}, ["JFK SEA"]),
        ("поиск", {"запрос": "отток"}, ["отток"]),
        ("consult", {"about": "churn"}, ["churn"]),
    ],
)
def test_searches_are_told_by_name_arguments_or_results(name, arguments, queries):
    run = called(name, arguments, HITS)
    assert (list(run.queries), run.retrieved, run.read) == (queries, ("doc-1", "doc-12"), ())


@pytest.mark.parametrize(
    ("name", "arguments", "result", "opened"),
    [
        ("read_document", {"doc_id": "doc-1"}, "Some text.", ["doc-1"]),
        ("fetchPage", {"url": "HTTPS://Example.com/a?utm_source=x#top"}, "Text.", ["https://example.com/a"]),
        ("get_filing", {"filing_id": 7}, "Text.", ["7"]),
        ("retrieve_document", {"doc_id": "doc-1"}, "Text.", ["doc-1"]),
        (
            "scrape",
            {"urls": ["http://a.test/1", "http://a.test/2"]},
            "Text.",
            ["http://a.test/1", "http://a.test/2"],
        ),
        ("peek", {"which": "doc-1"}, {"id": "doc-1", "text": "Some text."}, ["doc-1"]),
        ("read_document", {"doc_id": "doc-9"}, "Error: no such document", []),
        ("read_document", {"doc_id": "doc-9"}, {"error": "not found"}, []),
        ("read_document", {"doc_id": "doc-1"}, "Failed deliveries rose in May.", ["doc-1"]),
    ],
)
def test_readers_open_what_they_were_asked_for_unless_they_fail(name, arguments, result, opened):
    run = called(name, arguments, result)
    assert (list(run.read), run.queries, run.retrieved) == (opened, (), ())


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("calculate", {"expression": "1 + 1"}),
        ("open_position", {"ticker": "X"}),
        ("get_user_details", {"user_id": "u1"}),
        ("query_database", {"query": "SELECT 1 FROM t"}),
        ("save_research", {"url": "https://example.com"}),
        ("delete_document", {"doc_id": "doc-1"}),
    ],
)
def test_other_tools_are_no_evidence(name, arguments):
    run = called(name, arguments, {"id": "u1", "name": "Ann"})
    assert (run.tools, run.queries, run.retrieved, run.read) == ((name,), (), (), ())


def test_guesses_are_stated_and_can_be_overridden():
    trace = Trace()
    trace.tool("search_cache", {"query": "x"}, [])
    trace.tool("oracle", {"about": "churn"}, ["doc-1"])
    guessed = read(trace)
    assert guessed.runs[0].queries == ("x",)
    assert "judging by the name: 'search_cache'" in guessed.assumptions[0]
    assert "oracle" in guessed.assumptions[1]
    told = read(trace, search="oracle")
    assert (told.runs[0].queries, told.runs[0].retrieved, told.assumptions) == (("churn",), ("doc-1",), [])
    assert codes(read(trace, search="oracel")) == {"unknown_tool"}


IDS = ["doc-1", "doc-2"]
URLS = ["https://a.test/1", "https://a.test/2"]
RECORDS = [{"id": name, "text": "Some text."} for name in IDS]


@pytest.mark.parametrize(
    ("result", "ids"),
    [
        (json.dumps(RECORDS), IDS),
        (repr(RECORDS), IDS),
        (IDS, IDS),
        ({"query": "x", "results": RECORDS}, IDS),
        ({"hits": {"total": 2, "hits": [{"_id": name, "_source": {"title": "T"}} for name in IDS]}}, IDS),
        ({"ids": [IDS], "documents": [["a b", "c d"]]}, IDS),
        ({"content": [{"type": "text", "text": json.dumps(record)} for record in RECORDS]}, IDS),
        ([[name, "Some text.", 0.5] for name in IDS], IDS),
        ([{"id": f"uuid-{n}", "metadata": {"doc_id": name}} for n, name in enumerate(IDS)], IDS),
        ("[Document(id='doc-1', page_content='a'), Document(id='doc-2', page_content='b')]", IDS),
        ("[doc-1] Churn: it rose.\n[doc-2] Loyalty: it fell.", IDS),
        ("Found 2:\n- doc-1: Churn\n- doc-2: Loyalty", IDS),
        ("ID: doc-1\nTitle: Churn\n\nID: doc-2\nTitle: Loyalty", IDS),
        ('<document id="doc-1">a</document>\n<document id="doc-2">b</document>', IDS),
        (f"## Results\n\n[Churn]({URLS[0]}?utm_medium=x)\nIt rose.\n\n[Loyalty]({URLS[1]})", URLS),
        (f"Q1: churn rose, see {URLS[0]}\nQ2: it fell, see {URLS[1]}.", URLS),
        ({"organic": [{"position": 1, "link": url} for url in URLS]}, URLS),
        ([{"id": rank, "url": url} for rank, url in enumerate(URLS, start=1)], URLS),
        ("No results found.", []),
        ({"results": []}, []),
        ("[]", []),
    ],
)
def test_documents_are_found_in_any_shape_of_result(result, ids):
    assert [document.id for document in documents_in(result)] == ids


def test_documents_without_ids_fall_back_on_url_and_then_content():
    hits = [
        {"id": None, "url": "HTTP://A.test/x#y"},
        {"id": None, "text": "One  text."},
        {"id": None, "text": "Two."},
    ]
    first = documents_in(hits)
    assert [document.basis for document in first] == ["url", "content", "content"]
    assert len({document.id for document in first}) == 3
    assert documents_in([{"text": "One\ntext.", "score": 0.3}])[0].id == first[1].id
    trace = Trace()
    trace.retrieval("x", hits)
    assert "their URL, or else a hash of their content" in read(trace).assumptions[-1]


def answering(answer):
    trace = Trace()
    trace.model(asks(("1", "search", {"query": "x"})))
    trace.tool("search", {"query": "x"}, HITS, call_id="1")
    trace.model(answer, [text("user", "Rate it, given memo-7."), gives("1", HITS)])
    return trace


@pytest.mark.parametrize(
    "answer",
    [
        '{"citations": ["DOC-1"]}',
        '{"sources": [{"url": "https://example.com/churn/?utm_source=chatgpt.com"}]}',
        '{"citations": ["Churn in 2025"]}',
        '{"citations": "doc-1 (the churn note)"}',
        '{"score": 2, "why": "See doc-1."}',
        "Churn rose [doc-1].",
        "Churn rose (see doc-1) [sic], in [Q3] of [FY2025].",
        "Churn rose, says [this note](http://example.com/churn#part-2).",
        "Churn rose: https://www.example.com/churn.",
        "Churn rose [1].\n\n[1] https://www.example.com/churn",
        "Churn rose[^1].\n\n[^1]: doc-1",
        "Churn rose [1].\n\n**Sources:**\n1. Churn in 2025, Example Press\n\nI hope that helps.",
        "Churn rose [1]. Sources: [1] doc-1",
        "Churn rose. Source: doc-1",
        "流失率上升了doc-1。",
    ],
)
def test_citations_resolve_to_the_documents_that_the_run_saw(answer):
    run = answering(answer).run()
    assert (run.cited, run.unsupported) == (("doc-1",), ())


def test_a_citation_of_what_was_never_seen_is_unsupported():
    found = read(answering("See [doc-12, doc-2], [memo-7] and https://made.up/page?utm_source=x."))
    assert found.runs[0].cited == ("doc-12", "doc-2", "memo-7", "https://made.up/page")
    assert found.runs[0].unsupported == ("doc-2", "https://made.up/page")
    assert codes(found) == {"unsupported_citations"}


def test_what_a_tool_returned_in_an_earlier_turn_was_seen():
    earlier = [asks(("1", "search", {"query": "churn"}), ("2", "read", {"id": "doc-7"}))]
    earlier += [gives("1", HITS), gives("2", "doc-7 not found"), text("assistant", "Hold.")]
    trace = Trace.ours("Sell [doc-1, doc-7].")
    trace.model("Sell [doc-1, doc-7].", [text("user", "Rate it."), *earlier, text("user", "And now?")])
    assert trace.run().unsupported == ("doc-7",)


def test_no_citation_is_empty_but_numbers_without_a_list_are_unknown():
    assert answering("Churn rose.").run().cited == ()
    assert answering("Churn rose [2].").run().cited is None


def test_cite_replaces_what_the_answer_says():
    trace = Trace.ours("See [doc-1].")
    trace.root.attributes["swaycheck.cited"] = ["https://example.com/loyalty", "doc-99"]
    trace.tool("search", {"query": "x"}, HITS)
    assert (trace.run().cited, trace.run().unsupported) == (("doc-12", "doc-99"), ("doc-99",))


def test_a_page_opened_by_url_is_the_document_that_the_search_named():
    trace = Trace()
    trace.tool("search", {"query": "x"}, HITS)
    trace.tool("visit", {"url": "https://WWW.example.com/churn#top"}, "Text.")
    run = trace.run()
    assert (run.read, run.titles["doc-1"]) == (("doc-1",), "Churn in 2025")
