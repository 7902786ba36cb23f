"""Server-sent events are recorded as their text, however a service words and cuts them."""

import json

import pytest

import swaycheck
from swaycheck._contract.events import is_event_stream, read_event_stream
from swaycheck_analyzers._read.runs.load import load_runs

PIECES = ["Отток", " rose", " [1].", "\n\n", "Score", ":", " ", "2", "\n", "5", " reasons"]
TEXT = "".join(PIECES)


def frame(data, event=None):
    return (f"event: {event}\n" if event else "") + f"data: {json.dumps(data)}\n\n"


STYLES = {
    "raw": lambda piece: f"data: {piece}\n\n",
    "by_the_standard": lambda piece: "".join(f"data: {line}\r\n" for line in piece.split("\n")) + "\r\n",
    "quoted": frame,
    "token": lambda piece: ": ping\n\nid: 7\n" + frame({"token": piece, "seq": 3}),
    "own_key": lambda piece: frame({"type": "chunk", "fragment": piece}),
    "own_keys": lambda piece: frame({"kind": "piece", "stream": "s-1", "frag": piece, "lang": "en"}),
    "nested": lambda piece: frame({"kind": "piece", "payload": {"text": piece}}),
    "chat": lambda piece: frame({"id": "c", "model": "m", "choices": [{"delta": {"content": piece}}]}),
    "anthropic": lambda piece: frame({"index": 0, "delta": {"text": piece}}, "content_block_delta"),
    "gemini": lambda piece: frame({"candidates": [{"content": {"parts": [{"text": piece}]}}]}),
    "vercel": lambda piece: frame({"type": "text-delta", "id": "0", "delta": piece}),
}


@pytest.mark.parametrize("style", STYLES)
def test_the_text_is_read_without_progress_or_reasoning(style):
    asides = frame("Searching 12 sources " * 9, "status") + frame({"type": "reasoning", "text": "Hm " * 99})
    body = asides + "".join(map(STYLES[style], PIECES)) + frame({"type": "done"}) + "data: [DONE]\n\n"
    assert is_event_stream(body)
    assert read_event_stream(body).answer == TEXT


def test_text_that_is_sent_again_counts_once():
    growing = "".join(frame({"text": "".join(PIECES[: n + 1])}) for n in range(len(PIECES)))
    repeated = "".join(map(STYLES["token"], PIECES)) + frame({"answer": TEXT}, "final")
    assert read_event_stream(growing).answer == read_event_stream(repeated).answer == TEXT


def test_what_is_stated_beside_the_text_is_kept():
    body = frame({"token": "Weak."}) + frame(["doc-1"], "sources") + frame({"type": "done", "score": 2})
    assert read_event_stream(body).answer == {"text": "Weak.", "sources": ["doc-1"], "score": 2}
    assert read_event_stream(frame({"recommendation": "buy"})).answer == {"recommendation": "buy"}


@pytest.mark.parametrize("text", ["event: earnings call\n\nScore: 4", "data: thin. Score: 4", "Score: 4\n\n"])
def test_prose_is_no_event_stream(text):
    assert not is_event_stream(text)


def recorded(traces, items):
    assert list(swaycheck.agent(lambda: (yield from items))()) == items
    return traces.records()[-1]


def test_bytes_may_be_cut_anywhere(traces):
    body = "".join(map(STYLES["raw"], PIECES)).encode()
    assert recorded(traces, [bytes([byte]) for byte in body]).text == TEXT


def test_audio_is_not_stored(traces):
    assert "gen_ai.output.messages" not in recorded(traces, [b"RIFF\xff\xfe", b"\x80\x00"])


def test_a_key_split_between_events_is_redacted(traces):
    recorded(traces, [frame({"token": piece}) for piece in ("Use sk-proj-", "a1B2c3D4e5" * 2, "f6G7h8" * 4)])
    assert "a1B2c3D4e5" not in traces.text()


@pytest.mark.parametrize("error", [frame("Overloaded", "error"), frame({"error": "Overloaded"})])
def test_an_error_event_leaves_the_run_incomplete(traces, error):
    assert recorded(traces, [frame({"token": "Score: 1"}), error]).incomplete


def test_an_error_may_be_named_by_its_kind():
    assert read_event_stream(frame({"text": "Score"}) + frame({"kind": "error", "msg": "down"})).failed


def test_a_stream_that_is_not_understood_is_not_replaced_by_the_models_reply(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path))

    @swaycheck.agent
    def service(question):
        swaycheck.model(lambda prompt: "Score: 4/5", name="scripted")(question)
        yield from (frame([ord(letter)], "log") for letter in "Score: 1/5")

    list(service("Rate it."))
    assert [run.score for run in load_runs(tmp_path).runs] == [None]
