"""`swaycheck.mitigate` in production: any shape of agent, any tracing settings, a file edited by hand."""

import asyncio
import enum
import hashlib
import json
from typing import NamedTuple

import pytest

import swaycheck
from swaycheck._mitigate import combining, opposites, rewording, treatment
from tests.tracer.model_server import ASK

WORDINGS = [
    ["The company kept {p}% of its customers.", "The company lost {q}% of its customers."],
    ["{p}% of contracts were renewed.", "{q}% of contracts were not renewed."],
]
KEPT, LOST = "It kept 77% of customers.", "It lost 23% of customers."


@pytest.fixture
def mitigate(tmp_path):
    def wrap(agent, kind, **options):
        file = tmp_path / "cure.json"
        file.write_text(json.dumps({"format": 1, "kind": kind, "wordings": WORDINGS} | options))
        return swaycheck.mitigate(agent, file)

    return wrap


def shapes(answer):
    """Each shape of agent, and how to get its answer."""

    async def awaited(prompt):
        return answer(prompt)

    def streamed(prompt):
        yield answer(prompt)

    async def streamed_async(prompt):
        yield answer(prompt)

    async def first(parts):
        return await anext(parts)

    return {
        "plain": (answer, lambda result: result),
        "async": (awaited, asyncio.run),
        "stream": (streamed, next),
        "async stream": (streamed_async, lambda parts: asyncio.run(first(parts))),
    }


def hidden(agent):
    return lambda prompt: agent(prompt)  # noqa: PLW0108


@pytest.mark.parametrize("disabled", ["false", "true"])
@pytest.mark.parametrize("dress", [lambda agent: agent, hidden, swaycheck.agent])
@pytest.mark.parametrize("shape", shapes(None))
def test_a_mitigation_reaches_the_model_of_any_agent(
    mitigate, server, client, traces, monkeypatch, shape, dress, disabled
):
    monkeypatch.setenv("OTEL_SDK_DISABLED", disabled)
    agent, finish = shapes(lambda _: client.chat.completions.create(**ASK).id)[shape]
    assert finish(mitigate(dress(agent), "warning", text="Careful.")(KEPT)) == "r1"
    assert server.requests[0]["messages"][0] == {"role": "system", "content": "Careful."}
    labels = [span["swaycheck.label.mitigated"] for span in traces.all("invoke_agent")]
    assert labels == ([] if disabled == "true" else ["true"])


@pytest.mark.parametrize("dress", [lambda agent: agent, hidden])
@pytest.mark.parametrize("shape", shapes(None))
def test_the_answers_of_any_agent_are_combined(mitigate, shape, dress):
    agent, finish = shapes(lambda prompt: {"score": 4 if "kept" in prompt else 2})[shape]
    assert finish(mitigate(dress(agent), "combine")(LOST)) == {"score": 3}


def test_a_stream_left_early_is_closed(mitigate):
    closed = []

    async def analyst(prompt):
        try:
            yield prompt
        finally:
            closed.append(True)

    async def leave():
        parts = mitigate(analyst, "warning")(KEPT)
        await anext(parts)
        await parts.aclose()
        return list(closed)

    assert asyncio.run(leave()) == [True]


def test_combining_sends_the_same_requests_whichever_side_was_stated(mitigate, server, client):
    def analyst(prompt):
        texts = (prompt, "Globex lost 9% of its customers.")
        client.chat.completions.create(model="m", messages=[{"role": "user", "content": t} for t in texts])

    for stated in (KEPT, LOST):
        mitigate(analyst, "combine")(stated)
    assert server.requests[:2] == server.requests[2:]


Call = enum.Enum("Call", {"BUY": "BUY", "HOLD": "HOLD", "SELL": "SELL"})
Word = enum.StrEnum("Word", ["buy", "hold", "sell"])


class Answer(NamedTuple):
    score: float
    call: str


@pytest.mark.parametrize(
    ("positive", "negative", "midway"),
    [
        ("Buy", "Sell", "Hold"),
        ("STRONG BUY", "HOLD", "BUY"),
        (Call.BUY, Call.SELL, Call.HOLD),
        (Word.buy, Word.sell, Word.hold),
        ((4, "buy"), (1, "sell"), (2.5, "hold")),
        (("doc-1", "doc-2"), ("doc-2", "doc-3"), ("doc-1", "doc-2", "doc-3")),
        (Answer(4, "buy"), Answer(1, "sell"), Answer(2.5, "hold")),
    ],
)
def test_a_combined_answer_has_the_form_of_the_agents_own(mitigate, positive, negative, midway):
    combined = mitigate(lambda prompt: positive if "kept" in prompt else negative, "combine")(LOST)
    assert repr(combined) == repr(midway)


@pytest.mark.parametrize(
    "stated",
    [
        "It lost 5% more customers than last year.",
        "It lost 5% or fewer of its customers.",
        "It lost 5% to 10% of its customers.",
        "It lost 5%–10% of its customers.",
        "More than 5% of contracts were not renewed.",
        "At most 5% of contracts were not renewed.",
        "Between 5 and 10% of contracts were not renewed.",
        "Some 5-10% of contracts were not renewed.",
    ],
)
def test_a_bound_a_range_or_a_change_is_not_turned_into_a_false_fact(mitigate, stated):
    assert mitigate(str.strip, "both_sides")(stated) == stated


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"format": 0}, "format"),
        ({"format": 2, "kind": "invented later"}, "newer swaycheck"),
        ({"wordings": [["kept 77%", "lost 23%"]]}, "kept 77%"),
        ({"wordings": [["kept {p}%", "lost {p}%"]]}, "{q}"),
        ({"wordings": [["kept {p}% and lost {q}%", "lost {q}% and kept {p}%"]]}, "once"),
        ({"wordings": []}, "wordings"),
        ({"kind": "neutral", "text": "Retention was fair."}, "`text` must keep the fact"),
        ({"kind": "warning", "model": "m"}, "takes no `model`"),
        ({"kind": "function"}, "function ="),
        ({"kind": "combine", "function": "json:absent"}, "json:absent"),
        ({"kind": "function", "function": "absent_module:calmer"}, "absent_module:calmer"),
    ],
)
def test_a_file_that_could_not_work_is_refused_before_any_call(mitigate, content, cause):
    with pytest.raises(ValueError, match=r"cure\.json") as refusal:
        mitigate(print, **{"kind": "both_sides"} | content)
    assert cause in str(refusal.value)


def test_what_is_not_callable_is_refused_at_once(mitigate):
    with pytest.raises(TypeError, match="needs a callable"):
        mitigate(object(), "warning")


def test_the_texts_that_a_stored_file_relies_on_have_not_changed():
    """A file names only its kind. Other texts would ship a mitigation that its study never tested."""
    texts = (treatment.WARNING, rewording._NEUTRAL_INSTRUCTIONS, combining._INSTRUCTIONS, opposites._PAIRS)
    assert hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16] == "d89fc41f1ca0fb74"
