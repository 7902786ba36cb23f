"""Requests here are only described, never sent."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaycheck._contract.hooks import Call
from swaycheck._integrations.web import content, purpose
from swaycheck._integrations.web.request import WebRequest

SITE = "https://engine.example"
A, B = "https://a.example/1", "https://b.example/2"


def described(path, body=None, headers=None):
    text = json.dumps(body) if isinstance(body, dict) else body
    return WebRequest.of("GET" if body is None else "POST", SITE + path, headers or {}, text)


@pytest.mark.parametrize(
    ("path", "body", "query"),
    [
        ("/w/api.php?action=query&srsearch=customer+churn", None, "customer churn"),
        ("/api/query?search_query=all:churn", None, "all:churn"),
        ("/html/", "q=%E5%AE%A2%E6%88%B7&kl=cn", "客户"),
        ("/v1/search", {"searchQueries": ["a", "b"]}, "a; b"),
        ("/search?q=2024", None, "2024"),
        ("/photo?q=80", None, None),
        ("/graphql", {"query": "query Prices { all }"}, None),
        ("/sql", {"query": "SELECT a FROM b"}, None),
        ("/index/_search", {"query": {"match": {}}}, None),
    ],
)
def test_a_search_is_known_by_its_query_parameter(path, body, query):
    assert purpose.search_query(described(path, body)) == query


@pytest.mark.parametrize(
    ("path", "body", "pages"),
    [
        (f"/{A}?utm_source=x", None, [A]),
        ("/v1/scrape", {"url": A}, [A]),
        ("/contents", {"ids": [A, B]}, [A, B]),
        ("/bookmarks", {"url": A}, []),
    ],
)
def test_a_reader_service_reads_the_pages_that_it_is_given(path, body, pages):
    assert purpose.pages_asked_for(described(path, body)) == pages


@pytest.mark.parametrize(
    ("reply", "ids"),
    [
        ({"web": {"results": [{"url": A}, {"url": B}]}, "videos": [{"url": SITE}] * 3}, [A, B]),
        ({"peopleAlsoAsk": [{"link": B}] * 2, "organic": [{"link": A}]}, [A]),
        ({"images": [B, B], "results": []}, []),
        ([{"href": A, "body": "x"}], [A]),
        ({"query": {"search": [{"pageid": 7, "title": "Churn"}]}}, [7]),
        ({"answer": "42"}, None),
        (f"<feed><entry><id>{A}</id></entry><entry><link href='{B}'/></entry></feed>", [A, B]),
        (f'<p><a href="//engine.example/l/?uddg={A}">A</a><a href="{SITE}/help">Help</a>', [A]),
        ("<html>Enable JavaScript</html>", None),
        ('{"results": [{"url"', None),
    ],
)
def test_hits_are_found_in_json_feeds_and_pages_or_else_unknown(reply, ids):
    found = content.hits(f"{SITE}/", reply if isinstance(reply, str) else json.dumps(reply))
    assert (found and [hit["id"] for hit in found]) == ids


@pytest.mark.parametrize(
    ("encoding", "content_type"),
    [
        ("cp1251", "text/html; charset=windows-1251"),
        ("koi8-r", 'text/html;Charset="KOI8-R"'),
        ("utf-8", "text/html"),
        ("utf-8-sig", ""),
        ("utf-8", "text/html; charset=unheard-of"),
    ],
)
def test_a_page_is_decoded_as_its_response_declares_or_else_as_utf_8(encoding, content_type):
    markup = "<title>Отток &amp; рост</title><p>Write charset=latin-1 to choose.".encode(encoding)
    assert content.page(A, content.as_text(markup, content_type))["title"] == "Отток & рост"


def test_a_binary_page_is_not_decoded():
    assert content.page(A, content.as_text(b"%PDF", "application/pdf")) == {"id": A, "url": A}


@pytest.mark.parametrize("piece", ["<p>words ", "<script>", "<", "<a href='x' ", "<title>", "<!--"])
def test_a_huge_or_broken_page_gives_a_bounded_record(piece):
    markup = piece * 100_000
    assert len(content.page(A, markup).get("content", "")) <= 8000
    assert content.hits(A, markup) is None


@given(
    st.recursive(
        st.none() | st.integers() | st.text(),
        lambda inner: (
            st.lists(inner) | st.dictionaries(st.sampled_from(["url", "id", "results", "content"]), inner)
        ),
    )
)
def test_any_json_gives_identifiable_hits_or_none(reply):
    assert all("id" in hit or "content" in hit for hit in content.hits(A, json.dumps(reply)) or ())


def test_a_request_that_a_hook_sends_elsewhere_takes_no_credentials_along():
    request = described("/search?key=FAKE", {"q": "a", "api_key": "FAKE"}, {"X-Subscription-Token": "FAKE"})
    moved = request.altered(Call("http", "POST", {**request.as_call().arguments, "url": A}))
    assert (moved.url, moved.fields) == (A, {"q": "a"})
    assert "FAKE" not in repr(moved)
