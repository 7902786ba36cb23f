import json
import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaycheck
from swaycheck._contract import secrets as _secrets
from swaycheck._contract.secrets import MARKER, redact, suspect
from swaycheck._record.values import clean_text, dump
from tests.tracer.model_server import ASK, completion
from tests.tracer.spans import in_run

echo = swaycheck.tool(lambda value: value, name="echo")

LEAKS = [
    "https://a.test/search?key=FAKE0123456789abcdef",
    "https://a.test/bot123456:FAKE0123456789abcdefghijklmnopqrstu/sendMessage",
    "https://a.test/services/T01234567/B0123456789/FAKE0123456789abcdefghij",
    "https://a.test/api/webhooks/123456789012345678/FAKE0123456789abcdefghij",
    "https://a.test/api/run?code=FAKE0123456789abcdefghijklmnopqrstuvwxyz==",
    "https://a.test/search?q=x&api_key=FAKE&page=2",
    "https://a.test/?X-Amz-Signature=FAKE",
    "https://a.test/?sv=1&sig=FAKE",
    "https://a.test/?access_token=FAKE",
    "postgres://u:FAKE@db/x",
    "redis://:p@ssFAKE@db/0",
    "https://FAKE@git.test/repo",
    "Authorization: Bearer FAKE",
    "authorization: Basic FAKEdXNlcg==",
    "use Bearer FAKE12345 for it",
    "Cookie: session=FAKE; theme=dark",
    "password=FAKE",
    "Server=db;Pwd=FAKE;",
    "TAVILY_KEY=FAKE",
    "x-api-key: FAKE",
    "Client(api_key='FAKE', timeout=3)",
    "Client(token='FAKE')",
    "{'client_secret': 'FAKE'}",
    '{"apiKey": "FAKE"}',
    '{"token": "FAKE0123456789"}',
    json.dumps({"body": json.dumps({"password": "FAKE"})}),
    "Incorrect API key provided: FAKE1234abc.",
    "sk-proj-FAKE0123456789abcdefgh",
    "a line\nsk-ant-api03-FAKE0123456789abcdefgh",
    "AKIAFAKE0123456789AB",
    "ghp_FAKE0123456789abcdefghij0123456789",
    "eyJhbGciOiJIUzI1NiJ9.eyJGFAKE.c2ln",
    "-----BEGIN RSA PRIVATE KEY-----\nFAKE\n-----END RSA PRIVATE KEY-----",
]
HARMLESS = [
    "trading session",
    "The key risk: churn. The secret: patience. A token: gesture.",
    "bearer bonds and bearer instruments",
    "https://a.test/people/@ann?keyword=churn&monkey=1 or ann@a.test",
    "risk-adjusted-returns-of-2024-by-sector and sk-hynix-quarterly-earnings-report",
    '{"max_tokens": 100, "key": "revenue", "token": "ETH", "author": "Ann"}',
    "Share buyback authorization: $500m. Authorization: 2024 plan",
    "call_Xq3vT9mKp2LwR7sYbN4cHd81 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
]


@pytest.mark.parametrize("text", LEAKS)
def test_a_credential_in_text_is_replaced_by_a_fixed_marker(text):
    for stored, _ in (dump(text, 4096), dump({"note": [text]}, 4096)):
        assert "FAKE" not in stored
        assert MARKER in stored


@pytest.mark.parametrize("text", HARMLESS)
def test_text_that_only_resembles_a_credential_is_not_redacted(text):
    assert redact(text) == text
    assert json.loads(dump([text], 4096)[0]) == [text]


def test_redaction_keeps_the_text_and_data_around_a_credential():
    assert redact("postgres://u:FAKE@db/x?sig=FAKE&q=1") == "postgres://[REDACTED]@db/x?sig=[REDACTED]&q=1"
    schema = {"properties": {"api_key": {"type": "string"}}, "token": "ETH", "next_page_token": "2"}
    assert json.loads(dump(schema, 4096)[0]) == schema
    assert json.loads(redact('{"password": "a b", "n": 1}')) == {"password": MARKER, "n": 1}


PIECES = [
    *LEAKS,
    *HARMLESS,
    "key",
    "token",
    "pass",
    "word",
    "=",
    ":",
    '"',
    "'",
    " ",
    "\n",
    "\\",
    "a1b2c3d4",
    "?",
]


@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
def test_the_quick_check_of_json_misses_nothing_that_redaction_would_remove(text):
    if redact(text) != text:
        assert suspect(json.dumps([text], ensure_ascii=False).encode())


class Vendor:
    def __init__(self):
        self.key = "FAKE"

    def __repr__(self):
        return "Vendor(FAKE)"


@dataclass
class Account:
    name: str
    key: str
    password: str


def test_keys_in_arguments_objects_errors_and_labels_reach_no_file(traces, client, monkeypatch):
    monkeypatch.setattr(_secrets, "_known", ())
    monkeypatch.setenv("SEARCH_API_KEY", "FAKE-from-the-environment-1")
    keyed = client.with_options(api_key="FAKE-from-the-client-2")

    @swaycheck.tool
    def fetch(url, **options):
        raise OSError(f"could not open {url} as {os.environ['SEARCH_API_KEY']} or {keyed.api_key}")

    def analyst():
        keyed.chat.completions.create(**ASK)
        echo([keyed, Vendor(), Account("desk", "FAKE", "FAKE"), {"auth": ("u", "FAKE")}])
        fetch("https://a.test/?key=FAKE", headers={"X-Subscription-Token": "FAKE"}, pin_secret=1234)

    with swaycheck.labels(db="postgres://u:FAKE@db/x"), pytest.raises(OSError, match="FAKE"):
        in_run(analyst)
    assert "FAKE" not in traces.text()
    assert traces.one("execute_tool fetch").arguments["pin_secret"] == MARKER
    assert json.loads(traces.one("execute_tool echo").result)[2]["name"] == "desk"


def test_a_credential_is_found_anywhere_in_a_long_text_and_removed_to_its_end():
    page = "Renewals held. 客户留存. " * 500
    key = f"-----BEGIN PRIVATE KEY-----\n{'FAKE' * 800}\n-----END PRIVATE KEY-----"
    cleaned = redact(page.join(["", *LEAKS, key, ""]).replace("Renewals", "\nRenewals"))
    assert "FAKE" not in cleaned
    assert cleaned.count("客户留存") == 500 * (len(LEAKS) + 2)


def test_a_cut_never_leaves_half_a_credential():
    for limit in range(600, 700, 7):
        assert (
            "FAKE"
            not in clean_text("word " * 110 + "postgres://u:FAKE0123456789@db/x" + " word" * 900, limit)[0]
        )


def test_cyclic_deep_and_explosive_values_are_bounded(traces):
    cyclic = {"name": "a"}
    cyclic["self"] = cyclic
    deep, explosive = [], ["x" * 1000]
    for _ in range(5000):
        deep = [deep]
    for _ in range(60):
        explosive = [explosive, explosive, "x" * 1000]
    for value in (cyclic, deep, explosive):
        assert in_run(echo, value) is value
    first, *others = traces.all("execute_tool")
    assert first.arguments == {"value": {"name": "a", "self": "[cycle]"}}
    assert all(span["swaycheck.truncated"] and len(span.result) <= 256 * 1024 for span in others)


def test_hostile_objects_do_no_harm(traces):
    class Hostile(Exception):  # noqa: N818
        def __getattr__(self, name):
            raise RuntimeError(name)

        def __str__(self):
            raise RuntimeError

    values = [Hostile(), 10**5000, float("nan"), b"\xff", {(1, 2): {3}}, sys]
    assert in_run(echo, values) is values
    assert json.loads(traces.one("execute_tool").result) == [
        "<Hostile>", "<int>", None, "[media: 1 bytes, sha256 a8100ae6aa1940d0]", {"[1, 2]": [3]}, "<module>",
    ]  # fmt: skip


@pytest.mark.slow
def test_tables_and_arrays_are_recorded_as_data():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"id": ["a"], "score": [0.5]})
    stored = json.loads(dump([frame, frame["score"].to_numpy(), frame["score"].sum()], 4096)[0])
    assert stored == [[{"id": "a", "score": 0.5}], [0.5], 0.5]


def test_a_lone_surrogate_is_replaced_wherever_it_is(traces, server, client):
    server.will(completion("a\ud83e"))

    def analyst():
        echo("\ud83e")
        echo({"\ud83e": ["\ud83e"]})
        client.chat.completions.create(**ASK)
        raise ValueError("bad \ud83e")

    with swaycheck.labels(arm="\ud83e"), pytest.raises(ValueError, match="bad"):
        in_run(analyst)
    text, data, chat, root = traces.all()
    assert (text.result, data.result, chat.text, root.error) == (
        "�",
        '{"�":["�"]}',
        "a�",
        "ValueError: bad �",
    )


def test_non_ascii_text_is_stored_readably(traces):
    in_run(echo, {"query": "客户流失 отток"})
    assert traces.text().count("客户流失 отток") == 3


def test_a_huge_result_is_cut_but_keeps_every_id(traces):
    documents = [
        {"id": f"https://a.test/{'p' * 200}/{n}", "text": "word " * 11_000 + str(n)} for n in range(200)
    ]
    in_run(echo, documents)
    span = traces.one("execute_tool")
    stored = json.loads(span.result)
    assert [document["id"] for document in stored] == [document["id"] for document in documents]
    assert len({document["text"] for document in stored}) == 200
    assert "[cut from 55001 characters" in stored[0]["text"]
    assert span["swaycheck.truncated"]
    assert len(span.result.encode()) <= 256 * 1024


def test_dropped_items_and_labels_are_reported(traces, caplog):
    with swaycheck.labels(**{f"extra{n}": n for n in range(200)}), swaycheck.labels(arm="negative"):
        in_run(echo, list(range(100_000)))
    tool, root = traces.all()
    assert json.loads(tool.result)[-1].startswith("[cut ")
    assert (len(root.attributes) < 128, root["swaycheck.label.arm"]) == (True, "negative")
    assert "labels" in caplog.text


JSON_LIKE = st.recursive(
    st.none()
    | st.integers()
    | st.floats()
    | st.binary()
    | st.text(st.characters()).map(lambda text: text * 40),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(st.characters()), inner),
    max_leaves=12,
)


@given(st.lists(JSON_LIKE, max_size=6), st.integers(512, 4096))
def test_any_value_becomes_valid_json_within_the_limit(value, limit):
    stored, cut = dump(value, limit)
    assert len(stored.encode()) <= limit
    assert len(json.loads(stored)) == len(value) or cut
    assert "[cut" in stored or not cut


def test_a_key_that_replaces_another_in_the_environment_is_redacted(traces, monkeypatch):
    for key in ("FAKE-before-rotation-1", "FAKE-after-rotation-2"):
        monkeypatch.setenv("SEARCH_API_KEY", key)
        in_run(str, f"I was given {key}")
    assert traces.text().count(f"I was given {MARKER}") == 2
