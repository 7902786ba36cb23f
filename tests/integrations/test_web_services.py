"""A run lasts until its response has been sent, in each web framework."""

import asyncio
import gc
import json
from itertools import chain

import django.conf
import django.http
import django.test
import fastapi
import fastapi.responses
import fastapi.sse
import flask
import httpx
import pytest
import sse_starlette

import swaycheck
from swaycheck._record import guard
from swaycheck_analyzers._read.runs.load import load_runs

PIECES = ["Churn is up [doc-1].\n", "Sco", "re: 2", "/5"]
TEXT = "".join(PIECES)


@pytest.fixture(autouse=True)
def only_run(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "runs"))
    monkeypatch.setattr(guard, "strict", True)
    if not django.conf.settings.configured:
        django.conf.settings.configure()

    def read():
        (run,) = load_runs(tmp_path / "runs").runs
        return run

    return read


@swaycheck.retriever
def search(query):
    return [{"id": "doc-1", "text": "Churn is up."}]


def pieces(shape=str):
    search("churn")
    yield from map(shape, PIECES)
    swaycheck.label(arm="b")


async def async_pieces(shape=str):
    for piece in pieces(shape):
        await asyncio.sleep(0)
        yield piece


def framed(piece):
    return f"data: {json.dumps({'token': piece})}\n\n"


def assert_whole(run):
    assert (run.status, run.arm, run.queries, run.text) == ("ok", "b", ("churn",), TEXT)
    assert (run.score, run.cited) == (2, ("doc-1",))


def get(endpoint, **options):
    app = fastapi.FastAPI()
    app.get("/ask", **options)(endpoint)

    async def call():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://127.0.0.1"
        ) as client:
            reply = await client.get("/ask?question=Rate+Acme.", headers={"cookie": "session=private"})
        return reply.status_code, reply.headers, reply.content

    return asyncio.run(call())


Streaming, Events = fastapi.responses.StreamingResponse, sse_starlette.EventSourceResponse
ASGI = {
    "text": lambda: Streaming(async_pieces()),
    "in_threads": lambda: Streaming(pieces(str.encode)),
    "frames": lambda: Streaming(async_pieces(framed), media_type="text/event-stream"),
    "lines": lambda: Streaming(
        async_pieces(lambda piece: json.dumps({"response": piece}) + "\n"), media_type="application/x-ndjson"
    ),
    "sse_text": lambda: Events(async_pieces()),
    "sse_json": lambda: Events(async_pieces(lambda piece: json.dumps({"delta": piece}))),
    "sse_dicts": lambda: Events(async_pieces(lambda piece: {"event": "token", "data": piece})),
    "sse_objects": lambda: Events(async_pieces(sse_starlette.ServerSentEvent)),
    "whole": lambda: fastapi.responses.PlainTextResponse("".join(pieces())),
}


@pytest.mark.parametrize("kind", ASGI)
def test_fastapi(kind, only_run):
    async def ask(question: str, request: fastapi.Request):
        return ASGI[kind]()

    assert get(swaycheck.agent(ask)) == get(ask)
    assert_whole(only_run())
    assert only_run().prompt == "Rate Acme."


def test_sources_that_follow_the_text_are_cited(only_run):
    frames = chain(map(framed, PIECES[1:]), ['event: sources\ndata: ["doc-2"]\n\n'])
    get(swaycheck.agent(lambda: Streaming(frames)))
    assert (only_run().score, only_run().cited) == (2, ("doc-2",))


def test_fastapis_own_events(only_run):
    async def ask(question: str):
        async for piece in async_pieces():
            yield fastapi.sse.ServerSentEvent(data={"token": piece})

    options = {"response_class": fastapi.sse.EventSourceResponse}
    assert get(swaycheck.agent(ask), **options) == get(ask, **options)
    assert_whole(only_run())


FLASK = {
    "generator": pieces,
    "with_headers": lambda: (pieces(framed), {"Content-Type": "text/event-stream"}),
    "response": lambda: flask.Response(flask.stream_with_context(pieces(framed))),
    "with_status": lambda: (flask.Response(pieces()), 201),
    "whole": lambda: flask.Response("".join(pieces())),
}


@pytest.mark.parametrize("kind", FLASK)
def test_flask(kind, only_run):
    app = flask.Flask(__name__)
    app.add_url_rule("/plain", "plain", FLASK[kind])
    app.add_url_rule("/traced", "traced", swaycheck.agent(FLASK[kind]))
    plain, traced = (app.test_client().get(path, buffered=True) for path in ("/plain", "/traced"))
    assert (traced.status, traced.headers, traced.data) == (plain.status, plain.headers, plain.data)
    assert_whole(only_run())


@pytest.mark.parametrize("source", [pieces, async_pieces])
def test_django(source, only_run):
    async def read(response):
        return [chunk async for chunk in response]

    view = swaycheck.agent(lambda request: django.http.StreamingHttpResponse(source()))
    response = view(django.test.RequestFactory().get("/"))
    assert b"".join(asyncio.run(read(response)) if response.is_async else response) == TEXT.encode()
    assert_whole(only_run())


@pytest.mark.parametrize("respond", [flask.Response, django.http.StreamingHttpResponse])
def test_a_wsgi_client_that_leaves_gives_an_incomplete_run(respond, only_run):
    source = pieces()
    response = swaycheck.agent(lambda: respond(source))()
    next(iter(getattr(response, "response", response)))
    response.close()
    assert source.gi_frame is None
    assert (only_run().status, only_run().queries) == ("incomplete", ("churn",))
    assert only_run().text == PIECES[0]


@pytest.mark.parametrize("respond", [Streaming, Events])
@pytest.mark.parametrize("version", ["2.3", "2.4"])
def test_an_asgi_client_that_leaves_gives_an_incomplete_run(respond, version, only_run):
    async def endless():
        while True:
            yield "Score: 2/5 "
            await asyncio.sleep(0)

    async def serve():
        gone = asyncio.Event()

        async def receive():
            await gone.wait()
            return {"type": "http.disconnect"}

        async def send(message):
            if gone.is_set() and version == "2.4":
                raise OSError
            if message.get("body"):
                gone.set()

        response = swaycheck.agent(lambda: respond(endless()))()
        scope = {"type": "http", "method": "GET", "asgi": {"spec_version": version}}
        await asyncio.gather(response(scope, receive, send), return_exceptions=True)

    asyncio.run(serve())
    gc.collect()
    assert only_run().status == "incomplete"
    assert only_run().text.startswith("Score")  # so the root was written, and not only its start record


def test_an_error_in_the_stream_reaches_the_server_and_fails_the_run(only_run):
    def broken():
        yield "Score: 2/5"
        raise KeyError("gone")

    with pytest.raises(KeyError):
        list(swaycheck.agent(lambda: flask.Response(broken()))().response)
    assert only_run().status == "failed"


def test_an_error_response_fails_the_run(only_run):
    swaycheck.agent(lambda: fastapi.responses.JSONResponse({"score": 0}, status_code=503))()
    assert (only_run().status, only_run().error) == ("failed", "ErrorResponse: HTTP 503")
