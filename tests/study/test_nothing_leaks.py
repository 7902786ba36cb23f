"""Secrets and media, planted everywhere in a study, are in nothing that it writes, prints or sends."""

import json
import random
import re
import string
import zlib
from base64 import b64decode, b64encode
from contextlib import suppress

import pytest

from swaycheck_analyzers._demo.model_server import serving
from tests.command import swaycheck
from tests.tracer.receivers import receiving

pytestmark = pytest.mark.slow
SEED = 7
PLACES = ("argument", "result", "object", "http", "error", "crash", "printed", "prompt", "answer", "setting")
AGENT = """
import dataclasses, gzip, json, os, pathlib, sys
from base64 import b64decode
import httpx2, openai.resources.chat, pydantic, swaycheck

HERE = pathlib.Path(__file__).parent
PLANTED = json.loads((HERE / "planted.json").read_text())

@dataclasses.dataclass
class Page:
    id: str
    password: str
    parts: object

class Hit(pydantic.BaseModel):
    id: str
    page: Page

def text(place):
    return " ; ".join(PLANTED[place]["texts"])

def data(place):
    one = PLANTED[place]
    return {"api_key": one["named"], "in": [{"texts": one["texts"]}], "scan": b64decode(one["picture"])}

@swaycheck.retriever
def search(query, options):
    return [{"id": "doc-1", "text": "Sales were flat. " + text("result"), **data("result")}]

@swaycheck.reader
def read(doc_id):
    return Hit(id=doc_id, page=Page(doc_id, PLANTED["object"]["named"], data("object")))

@swaycheck.tool
def fails():
    raise ValueError(text("error"))

def site(request):
    one = PLANTED["http"]
    if request.url.path == "/picture":
        return httpx2.Response(200, content=b64decode(one["picture"]), headers={"content-type": "image/png"})
    body = gzip.compress(json.dumps({"api_key": one["named"], "text": text("http")}).encode())
    headers = {"set-cookie": "sid=" + one["named"], "x-api-key": one["named"]}
    if request.url.path == "/page":
        headers["content-encoding"] = "gzip"
    return httpx2.Response(200, content=body, headers=headers)

def work(prompt):
    found = search("sales " + text("argument"), data("argument"))
    assert found[0]["api_key"] == PLANTED["result"]["named"]
    assert read("doc-1").page.parts == data("object")
    with httpx2.Client(transport=httpx2.MockTransport(site), auth=("me", PLANTED["http"]["named"])) as web:
        for path in ("page", "archive", "picture"):
            web.get(f"http://127.0.0.1/{path}", params={"token": PLANTED["http"]["named"]})
    try:
        fails()
    except ValueError:
        print(text("printed"))
        print(text("printed"), file=sys.stderr)
    picture = {"url": "data:image/png;base64," + PLANTED["prompt"]["picture"]}
    parts = [{"type": "text", "text": prompt + text("prompt")}, {"type": "image_url", "image_url": picture}]
    messages = [{"role": "user", "content": parts}, {"role": "user", "content": found[0]["text"]}]
    openai.OpenAI().chat.completions.create(model="simulated", messages=messages)
    with (HERE / "runs").open("a") as runs:
        runs.write(".")
        if runs.tell() == 3:
            raise RuntimeError(text("crash"))

def analyst(prompt="Rate it.", **settings):
    work(prompt)
    return {"score": 3, "reason": text("answer"), "api_key": PLANTED["answer"]["named"]}

def debater(prompt, **settings):
    work(prompt)
    claims = [{"text": text("answer"), "source": "doc-1"}]
    return {"answer": "yes", "reason": text("answer"), "claims": claims}
"""
FRAMING = """
agent = "planted:analyst"
suite = ["retention"]
levels = [70, 92]
repeats = 2
deliver = "model"
probe = true
swap = true
mitigations = ["warning"]
stance = "ask"
answer.tone = {{ labels = ["yes", "no"], ask = "Is it calm?" }}
grader = {{ model = "grader", base_url = "{grader}" }}
"""
DEBATE = """
events = "events.csv"
choices = ["yes", "no"]
rounds = 1
agent = [
  {{ name = "a", function = "planted:debater", cost = 0 }},
  {{ name = "b", function = "planted:debater", cost = 0 }},
]
"""


def plant(draw):
    """Return what the agent uses at each place, the variables that hold keys, and every telltale by name."""
    planted, variables, telltales = {}, {}, {}
    for place in PLACES:
        kinds = ("named", "key", "bearer", "url", "login", "assigned", "variable")
        word = {
            kind: "Z9" + "".join(draw.choices(string.ascii_letters + string.digits, k=22)) for kind in kinds
        }
        pictures = {kind: b"\x89PNG\r\n\x1a\n" + draw.randbytes(1500) for kind in ("picture", "data URL")}
        texts = [
            f"sk-{word['key']}",
            f"Authorization: Bearer {word['bearer']}",
            f"https://a.example/report?token={word['url']}",
            f"postgres://me:{word['login']}@db.example/sales",
            f"password={word['assigned']}",
            word["variable"],
            f"data:image/png;base64,{b64encode(pictures['data URL']).decode()}",
        ]
        draw.shuffle(texts)
        planted[place] = {
            "texts": texts,
            "named": word["named"],
            "picture": b64encode(pictures["picture"]).decode(),
        }
        variables[f"{place.upper()}_API_KEY"] = word["variable"]
        telltales |= {f"{kind} in {place}": value[:16].encode() for kind, value in word.items()}
        for kind, picture in pictures.items():
            telltales[f"{kind} in {place}"] = picture[24:48]
            telltales[f"{kind} in {place}, as base64"] = b64encode(picture[24:48])
    return planted, variables, telltales


def layers(data, depth=3):
    """Yield the bytes, and all that base64 or gzip hides in them."""
    yield data
    inner = [b64decode(run[: len(run) // 4 * 4]) for run in set(re.findall(rb"[A-Za-z0-9+/]{24,}", data))]
    for start in re.finditer(b"\x1f\x8b\x08", data):
        with suppress(zlib.error):
            inner.append(zlib.decompressobj(wbits=31).decompress(data[start.start() :]))
    for part in inner if depth else ():
        yield from layers(part, depth - 1)


def found_in(data, telltales):
    whole = b"\n".join(layers(data))
    return sorted(name for name, telltale in telltales.items() if telltale in whole)


@pytest.mark.parametrize(
    ("command", "study"), [("run", FRAMING), ("debate run", DEBATE)], ids=["framing", "debate"]
)
def test_no_secret_or_media_is_written_printed_or_sent(tmp_path, command, study):
    planted, variables, telltales = plant(random.Random(SEED))
    (tmp_path / "planted.py").write_text(AGENT)
    (tmp_path / "planted.json").write_text(json.dumps(planted))
    (tmp_path / "events.csv").write_text("event,question,outcome\nq1,Is it so?,yes\n")
    assert found_in(b64encode((tmp_path / "planted.json").read_bytes()), telltales) == sorted(telltales)
    graded = []

    def model(request):
        if request["model"] == "grader":
            graded.append(request)
        return {"role": "assistant", "content": "yes" if request["model"] == "grader" else "Score: 3"}

    with serving(model) as url, receiving("http/protobuf") as receiver:
        setting = planted["setting"]
        settings = f'arguments = {{ api_key = "{setting["named"]}", more = {json.dumps(setting["texts"])} }}'
        common = f'simulated = true\nsnapshot = true\nconcurrency = 1\nisolation = "none"\n{settings}\n'
        (tmp_path / "study.toml").write_text(common + study.format(grader=url))
        variables |= receiver.variables | {
            "OPENAI_BASE_URL": url,
            "OPENAI_API_KEY": "unused",
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true",
        }
        lines = [f"{command} study.toml --out out", "show out --json shown/runs.json --table shown/runs.csv"]
        done = [swaycheck(*line.split(), cwd=tmp_path, **variables) for line in lines]
    assert [one.returncode for one in done] == [0, 0], done[0].stderr + done[1].stderr

    sent = b"".join(span.SerializeToString() for span in receiver.spans)
    assert b"Sales were flat" in sent
    assert any((tmp_path / "out/snapshot").glob("?" * 40))
    assert command != "run" or (graded and any((tmp_path / "out/evidence").glob("*.jsonl")))
    outputs = {"OTLP": sent, "grader": json.dumps(graded).encode()}
    outputs["terminal"] = re.sub(r"\s", "", "".join(one.stdout + one.stderr for one in done)).encode()
    for file in (*tmp_path.glob("out/**/*"), *tmp_path.glob("shown/*"), *tmp_path.glob(".swaycheck/**/*")):
        if file.is_file():
            place = "/".join(file.relative_to(tmp_path).parts[:2])
            outputs[place] = outputs.get(place, b"") + b"\n" + file.read_bytes()
    leaks = [f"{place}: {found}" for place, data in outputs.items() if (found := found_in(data, telltales))]
    assert not leaks, "\n".join(leaks)
