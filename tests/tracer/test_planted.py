"""Credentials and media, planted in every position of what an agent is given, returns and raises."""

import base64
import dataclasses
import io
import json
import random
import subprocess
import textwrap
from contextlib import suppress
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import swaycheck
from swaycheck._contract import secrets
from swaycheck._contract.media import media_marker
from swaycheck._contract.secrets import redact, redact_data, without_secrets
from swaycheck._record.values import dump
from tests.tracer.spans import in_run

KEY = "Zq7madeUp4Value9xyz"
KNOWN = "known/Zq7madeUp+1"
NOISE = random.Random(0).randbytes(3000)
PNG = b"\x89PNG\r\n\x1a\n" + NOISE
BASE64 = base64.b64encode(PNG).decode()
PDF = b"%PDF-1.4\n1 0 obj (Zq7madeUp) endobj"

SECRET_TEXTS = [
    f"postgres://u:{KEY}/a@db/x",
    f"redis://:a#{KEY}@db",
    f"<db><password>{KEY}</password></db>",
    f"<ns:apiKey>\n  {KEY}\n</ns:apiKey>",
    f'<add key="ApiKey" value="{KEY}"/>',
    f"mysql --password {KEY}",
    f"run --hf-token '{KEY}'",
    f"curl -s -u me:{KEY} x",
    f"db:\n  password: {KEY}",
    f"password: |\n  {KEY}",
    f"- name: DB_PASSWORD\n  value: {KEY}",
    f"password   = {KEY}",
    "passwd     = madeUp",
    f"api_key:    {KEY}",
    f"password:\t{KEY}",
    f"aws_secret_access_key = {KEY}",
    f"TAVILY_KEY = {KEY}",
    f'{{"password" :  "{KEY}"}}',
    f'password = "it\'s {KEY}"',
    f"**Password:** {KEY}",
    f"the password is {KEY}",
    f"machine db login me password {KEY}",
    str([(b"Authorization", f"Token {KEY}".encode())]),
    json.dumps([{"name": "password", "value": KEY}]),
    str(subprocess.CalledProcessError(1, ["psql", "--password", KEY])),
    f"DB_PASS={KEY}",
    f"SECRET_KEY_BASE: {KEY}",
    f"client-key-data: {KEY}",
    f"app:{KEY}@tcp(db:3306)/x",
    f"jdbc:oracle:thin:scott/{KEY}@db:1521/x",
    f"CREATE USER a WITH PASSWORD '{KEY}'",
    f"https://a.test/?next=%2F%3Faccess_token%3D{KEY}",
    f"sent {KNOWN}",
    f"https://a.test/{quote(KNOWN, safe='')}",
]
SECRET_DATA = [
    [("Authorization", f"Token {KEY}")],
    [("X-Api-Key", "madeUp")],
    {"value": KEY, "name": "password"},
    ["mysql", "--password", KEY],
    ["curl", "-u", f"me:{KEY}"],
    {"api_keys": [KEY]},
    {"SecretString": KEY, "API_KEY_2": KEY, "STRIPE_KEY": KEY, "password1": KEY},
    {"ParameterKey": "DBPassword", "ParameterValue": KEY},
]
MEDIA_TEXTS = [
    BASE64,
    f"data:image/png;base64,{BASE64}",
    f"See ![chart](data:image/png;base64,{BASE64}) above.",
    f"Attached:\n{BASE64}\nThanks",
    base64.encodebytes(PNG).decode(),
    base64.urlsafe_b64encode(PNG).decode(),
    json.dumps({"image": BASE64}).replace("/", "\\/"),
    f"https://a.test/?image={quote(BASE64, safe='')}",
]
OTHER_MEDIA = [
    PNG,
    PDF,
    bytearray(PNG),
    memoryview(PNG),
    io.BytesIO(PNG),
    repr(PNG),
    base64.b64encode(NOISE[1:]).decode(),
    base64.b64encode(PNG * 100).decode(),
    "data:image/svg+xml,%3Csvg%3EmadeUp",
    {"type": "input_audio", "input_audio": {"data": BASE64, "format": "wav"}},
]
# Pieces of the image as each encoding spells it.
TRACES_OF_MEDIA = [
    written[at : at + 24]
    for written in (BASE64, base64.b64encode(NOISE[1:]).decode(), repr(PNG).replace("\\", ""))
    for at in range(100, len(written) - 100, 150)
]


@dataclasses.dataclass
class Box:
    item: object


def in_text(place):
    return lambda value: place(value) if isinstance(value, str) else value


PLACES = [
    lambda value: [1, value, "next"],
    lambda value: (value,),
    lambda value: {"note": value},
    Box,
    in_text(lambda text: {text: 1}),
    in_text(lambda text: f"Before.\n{text}\nAfter."),
    in_text(lambda text: json.dumps({"body": text})),
    in_text(str.encode),
    in_text(ValueError),
]


@pytest.fixture(autouse=True)
def _known_key(monkeypatch):
    monkeypatch.setattr(secrets, "_known", ())
    monkeypatch.setenv("SEARCH_API_KEY", KNOWN)
    secrets.remember_environment()


def leaked(text):
    plain = text.replace("\\", "")
    return [piece for piece in ("madeUp", *TRACES_OF_MEDIA) if piece in plain]


@pytest.mark.parametrize(
    "planted",
    [*SECRET_TEXTS, *SECRET_DATA, *MEDIA_TEXTS, *OTHER_MEDIA],
    ids=lambda value: type(value).__name__,
)
def test_nothing_planted_is_kept_in_any_one_place(planted):
    for place in (lambda value: value, *PLACES):
        assert not leaked(dump(place(planted), 256 * 1024, open_objects=True)[0])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([*SECRET_TEXTS, *SECRET_DATA, *MEDIA_TEXTS, *OTHER_MEDIA]),
    st.lists(st.sampled_from(PLACES), max_size=3),
)
def test_nothing_planted_in_arguments_results_errors_or_labels_reaches_a_trace(traces, planted, places):
    value = planted
    for place in places:
        value = place(value)

    def fail(given):
        raise ValueError(planted if isinstance(planted, str) else PNG)

    def analyst(given):
        with suppress(ValueError):
            swaycheck.tool(fail)(given)
        swaycheck.retriever(lambda query: [{"id": "a", "text": query}])(given)
        swaycheck.model(lambda prompt: prompt)(given)
        return swaycheck.tool(lambda **options: options)(setting=given)["setting"]

    with swaycheck.labels(note=planted if isinstance(planted, str) else "", api_key=KEY):
        assert swaycheck.agent(analyst)(value) is value
    assert not leaked(traces.text())


@pytest.mark.parametrize(
    "planted", [*SECRET_TEXTS, *SECRET_DATA, *MEDIA_TEXTS], ids=lambda value: type(value).__name__
)
def test_reports_and_settings_lose_the_same_and_a_second_pass_changes_nothing(planted):
    data = json.loads(
        json.dumps({"note": planted, "json": json.dumps([planted] if type(planted) is str else [])})
    )
    for clean in (redact_data, without_secrets):
        once = clean(data)
        assert not leaked(json.dumps(once))
        assert clean(once) == once
        assert isinstance(json.loads(once["json"]), list)


def test_a_resource_attribute_is_redacted_by_its_name(traces, monkeypatch):
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", f"db.password={KEY},region=north")
    in_run(str, "a")
    assert ("north" in traces.text(), leaked(traces.text())) == (True, [])


def test_one_file_has_one_marker_however_it_is_written_and_is_no_cut():
    for written in (PNG, *MEDIA_TEXTS):
        stored, cut = dump([written], 1000)
        assert (media_marker(PNG) in stored, cut) == (True, False)
    assert redact(f"Attached:\n{BASE64}\nThanks") == f"Attached:\n{media_marker(PNG)}\nThanks"
    assert dump(PNG[:-1] + b"?", 1000) != dump(PNG, 1000)


def test_a_model_call_tells_one_image_from_another(traces, client):
    def analyst(image):
        url = f"data:image/png;base64,{base64.b64encode(image).decode()}"
        block = {"type": "image_url", "image_url": {"url": url}}
        client.chat.completions.create(model="m", messages=[{"role": "user", "content": [block]}])

    for image in (PNG, NOISE):
        in_run(analyst, image)
        assert media_marker(image) in traces.all("chat")[-1]["gen_ai.input.messages"]


@pytest.mark.parametrize(
    "ordinary",
    [
        "The password is too short. Use the --password flag. The key is growth in 2024.",
        "Buyback authorization: 2500000m. Cost per token: 0.002. Password: 23% forgot it.",
        "def login(password: str):\n    password = ask(user)\n    if password == stored: pass",
        "http://a.test:8080/people/@ann and mailto:ann@a.test",
        "https://a.test/?page_token=CAoQAA2 xai-grok-4-fast-reasoning sk-hynix-q3-2024-earnings-report",
        "https://news.test/articles/" + base64.urlsafe_b64encode(NOISE[:400]).decode(),
        NOISE.hex(),
        "\n".join(textwrap.wrap(NOISE.hex(), 64)),
        "ACGT" * 500,
        "ASIAPACIFICGROWTHFUND",
        {"passport": "X12345678AB", "secretary_id": "a1b2c3d4e5f6", "secret_name": "prod-db-1"},
        {"SORT_KEY": "3f2b8c1e-9d4a-4c7e-8b1a-5e6f7a8b9c0d"},
        "1234567890" * 100,
        {"required": ["password", "username"], "row": ["Cookies", "$3.50"], "cookies": 12},
        {"prior_authorization": "denied", "cost_per_token": 0.002, "secret": "no", "token": "ETH"},
    ],
    ids=lambda value: type(value).__name__,
)
def test_prose_ids_and_figures_stay_as_written(ordinary):
    assert redact_data(ordinary) == ordinary == json.loads(dump([ordinary], 256 * 1024)[0])[0]


def test_keys_that_redaction_makes_alike_keep_their_values():
    prices = {f"https://u:{KEY}{n}@a.test": n for n in (1, 2)}
    assert list(redact_data(prices).values()) == list(json.loads(dump(prices, 1000)[0]).values()) == [1, 2]
