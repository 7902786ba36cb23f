import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaycheck._contract.secrets import redact
from swaycheck._contract.urls import canonical_url
from swaycheck._integrations.web.request import WebRequest


@pytest.mark.parametrize(
    ("spelling", "canonical"),
    [
        ("HTTPS://News.Example.COM:443/A?utm_source=x&id=7#top", "https://news.example.com/A?id=7"),
        ("http://example.com:80", "http://example.com/"),
        (" http://example.com.:8080/a/./b/../c ", "http://example.com:8080/a/c"),
        ("http://example.com/?b=2&a=1&fbclid=z&gclid=y&msclkid=x", "http://example.com/?a=1&b=2"),
        ("http://example.com/?a=2&a=1", "http://example.com/?a=2&a=1"),
        ("http://example.com/%7euser/a%2fb c", "http://example.com/~user/a%2Fb%20c"),
        ("http://example.com/%E5%AE%A2%E6%88%B7?q=a%20b", "http://example.com/客户?q=a+b"),
        ("http://xn--bcher-kva.example/", "http://bücher.example/"),
        ("http://[::1]:80/x", "http://[::1]/x"),
        ("http://example.com/?page_token=2&ref=main", "http://example.com/?page_token=2&ref=main"),
        ("https://a.test#/why/客户?utm_id=1&b=2&a=1#top", "https://a.test/#/why/客户?a=1&b=2"),
        ("https://a.test/app#!why%2dleave", "https://a.test/app#!why-leave"),
        ("https://a.test/#/", "https://a.test/"),
        ("doc-17#Part", "doc-17#Part"),
    ],
)
def test_equivalent_addresses_share_one_spelling(spelling, canonical):
    assert canonical_url(spelling) == canonical


@pytest.mark.parametrize(
    "url",
    [
        "https://user:FAKE@example.com/a",
        "https://example.com/a?key=FAKE",
        "https://example.com/a?API_KEY=FAKE&q=1",
        "https://example.com/a?serp_api_key=FAKE",
        "https://example.com/a?X-Amz-Signature=FAKE&X-Amz-Credential=FAKE",
        "https://example.com/a;jsessionid=FAKE",
        "https://example.com/a#/access_token=4/FAKE&state=1",
        "https://example.com/a#!/back?state=1&id_token=FAKE",
        "https://example.com/a#access_token=FAKE",
        "https://user:FAKE@example.com:port/a?token=FAKE",
    ],
)
def test_credentials_are_dropped(url):
    assert "FAKE" not in canonical_url(url)
    assert "example.com" in canonical_url(url)


@given(st.lists(st.sampled_from([*"/.?&=#!%:@+ aZ客", "%2e", "%2F", "%25", "%ff", "%C2%A0", "41", ".."])))
def test_a_canonical_address_is_left_as_it_is(pieces):
    once = canonical_url("http://example.com/" + "".join(pieces))
    assert canonical_url(once) == once


def test_pages_selected_by_a_key_stay_apart_without_showing_it():
    keys = ["annual", "churn", "AAPL", "17", "PROJ-12", "annual-report-2024", "annual-report-2025"]
    ids = [canonical_url(f"https://a.test/page?key={key}") for key in keys]
    assert len(set(ids)) == len(keys)
    for key, page in zip(keys, ids, strict=True):
        assert f"={key}" not in page
        assert canonical_url(page) == redact(page) == page
        assert redact(f"See (https://a.test/page?key={key}).") == f"See ({page})."


def test_a_route_names_the_page_but_is_no_part_of_a_snapshots_key():
    request = WebRequest.of("get", "https://a.test/#/why", {}, None)
    assert (request.address, request.as_call().arguments["url"]) == (request.url, "https://a.test/")
    assert request.altered(request.as_call()).url == request.url


def test_an_api_key_is_no_part_of_a_pages_id():
    assert canonical_url("https://a.test/?key=0123456789abcdef0123&id=1") == "https://a.test/?id=1"
