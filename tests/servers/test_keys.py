"""A key goes only to the host that it belongs to."""

import pytest

from swaycheck._contract.model_errors import AuthenticationError
from swaycheck._contract.openai_client import openai_client
from swaycheck._mitigate.recipe import Recipe, ask
from swaycheck_analyzers._demo.researcher import researcher
from swaycheck_analyzers._designs.answering.grader import Grader
from swaycheck_analyzers._designs.debate.asking.speaker import speak
from swaycheck_analyzers._engine.plan import changes_between
from swaycheck_analyzers._export.send import send_spans
from swaycheck_analyzers._read.answers.declared import FieldSpec, GraderSpec
from tests.extract.spans import Trace
from tests.servers.loopback import Reply, json_reply, serving
from tests.tracer.model_server import completion

QUESTION = FieldSpec(scale=(1, 5), ask="How good?")
CALLERS = {
    "agent": lambda **server: researcher("Rate it.", model="m", **server),
    "mitigation": lambda **server: ask(Recipe(kind="neutral", format=1, model="m", **server), "Reword.", "a"),
    "grader": lambda **server: Grader(GraderSpec(model="m", **server)).ask(QUESTION, "password=OURS"),
    "speaker": lambda **server: speak("Rate it.", schema={}, model="m", **server),
}


@pytest.fixture
def model(monkeypatch, tmp_path):
    """A model's address, and the requests that it got."""
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path))
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "OURS")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: OURS\nauthorization: Bearer OURS")
    requests = []
    with serving(lambda request: requests.append(request) or json_reply(completion())) as url:
        yield url, requests


@pytest.mark.parametrize("caller", CALLERS)
def test_another_server_gets_only_the_key_that_is_named_for_it(caller, model, monkeypatch):
    url, requests = model
    monkeypatch.setenv("THEIR_KEY", "theirs")
    CALLERS[caller](base_url=url)
    CALLERS[caller](base_url=url, api_key_env="THEIR_KEY")
    assert "OURS" not in repr(requests)
    assert [one.headers["authorization"] for one in requests] == ["Bearer unused", "Bearer theirs"]


def test_the_server_that_the_environment_names_gets_its_key(model, monkeypatch):
    url, requests = model
    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
    CALLERS["speaker"]()
    CALLERS["speaker"](base_url=f"{url}/other")
    assert [one.headers["authorization"] for one in requests] == ["Bearer OURS"] * 2


def test_a_named_variable_must_be_set():
    with pytest.raises(AuthenticationError, match="NO_SUCH_KEY is not set"):
        openai_client("http://127.0.0.1/v1", "NO_SUCH_KEY")


def test_a_redirect_takes_no_key_to_another_server(model, monkeypatch):
    url, requests = model
    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    with serving(lambda request: Reply(status=307, headers={"location": url + request.path})) as first:
        CALLERS["speaker"](base_url=first, api_key_env="OPENAI_API_KEY")
    assert "OURS" not in repr(requests[0])


@pytest.mark.parametrize(("endpoint", "is_sent"), [("https://a.test:4318", False), ("127.0.0.1:1", True)])
def test_export_keeps_the_headers_of_another_endpoint_from_its_receiver(
    endpoint, is_sent, model, monkeypatch
):
    url, requests = model
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=ours")
    send_spans(Trace.ours("Buy").spans, url)
    assert ("x-team" in requests[0].headers) == is_sent


def test_naming_a_key_or_hiding_more_or_less_is_no_change_of_plan():
    stored = {"mitigations": [{"model": "m"}], "command": ["db", "--password", "x"], "note": "use [redacted]"}
    now = stored | {"mitigations": [{"model": "m", "api_key_env": "K"}], "note": "use abc123"}
    assert changes_between(stored, now | {"command": ["db", "--password", "[redacted]"]}) == {}
    assert list(changes_between(stored, now | {"note": "lose abc123"})) == ["note"]
