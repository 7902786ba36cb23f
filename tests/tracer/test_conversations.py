"""A long conversation is written once, and reads back as each call was sent."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from openai.types.chat import ChatCompletionMessage

import swaycheck
from swaycheck._model_apis import anthropic_messages, bedrock_converse, gemini, openai_chat, openai_responses
from swaycheck._record.model_steps import start_model
from swaycheck_analyzers._export.readable import readable_spans
from swaycheck_analyzers._read.runs.load import load_runs
from tests.extract.spans import codes
from tests.tracer.model_server import completion
from tests.tracer.receivers import receiving
from tests.tracer.spans import in_run, run_script

MESSAGES = "gen_ai.input.messages"
PAGE = "Renewals held steady. " * 50
TOOLS = [{"type": "function", "function": {"name": "search", "description": PAGE}}]
FORMATS = {
    "chat": (openai_chat, "messages", lambda text: {"content": text}),
    "responses": (openai_responses, "input", lambda text: {"content": text}),
    "anthropic": (anthropic_messages, "messages", lambda text: {"content": [{"type": "text", "text": text}]}),
    "bedrock": (bedrock_converse, "messages", lambda text: {"content": [{"text": text}]}),
    "gemini": (gemini, "contents", lambda text: {"parts": [{"text": text}]}),
}
ask = swaycheck.model(lambda messages, system=None: "Rating: 4/5")


def user(text):
    return {"role": "user", "content": text}


def exported(traces):
    spans = readable_spans([str(traces.folder)], [])
    models = [span for span in spans if span.attributes["gen_ai.operation.name"] == "chat"]
    return [span.attributes for span in sorted(models, key=lambda span: span.start_ns)]


def texts(attributes):
    return [message["parts"][0]["content"] for message in json.loads(attributes[MESSAGES])]


def given(traces):
    (run,) = load_runs(traces.folder, with_calls=True).runs
    return [[passage.text for passage in call.passages] for call in run.calls.models]


def grow(turns, call=ask):
    messages = []
    for turn in range(turns):
        messages.append(user(f"{turn} {PAGE}"))
        call(messages)
    return "Rating: 4/5"


def grown(turns):
    return [[f"{turn} {PAGE}" for turn in range(last + 1)] for last in range(turns)]


def test_a_conversation_is_written_once_and_is_not_cut_at_the_value_limit(traces, monkeypatch):
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "4096")
    in_run(grow, 40)
    assert len(traces.text()) < 3 * 40 * len(PAGE)
    assert given(traces) == list(map(texts, exported(traces))) == grown(40)
    assert "truncated" not in codes(load_runs(traces.folder))


def test_nor_is_one_that_is_long_from_its_first_call(traces, monkeypatch):
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "4096")
    in_run(lambda: ask([user(text) for text in grown(9)[-1]]))
    assert given(traces) == grown(9)[-1:]


def test_a_message_over_the_limit_is_cut_in_every_call_that_has_it(traces, monkeypatch):
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "1000")
    in_run(lambda: [ask([user(PAGE * 3), *more]) for more in ([], [user("And?")])])
    assert [one["swaycheck.cut"] for one in exported(traces)] == [[MESSAGES]] * 2


@pytest.mark.parametrize("name", FORMATS)
def test_any_edit_of_the_history_reads_back_as_if_each_call_stood_alone(name, traces, monkeypatch, tmp_path):
    api, field, body = FORMATS[name]
    chance, sent = random.Random(0), []

    def call(messages):
        step = start_model("test", "m")
        api.record_request(step, {field: messages})
        step.end()

    def agent():
        messages = []
        for turn in range(60):
            messages += [{"role": role, **body(f"{turn % 7} {PAGE}")} for role in ("assistant", "user")]
            place = chance.randrange(len(messages))
            match chance.randrange(8):
                case 0:
                    del messages[place : place + 3]
                case 1:
                    messages.insert(place, chance.choice(messages))
                case 2:
                    chance.shuffle(messages)
                case 3 | 4:
                    holder, key = messages[place], next(iter(body("")))
                    if isinstance(holder[key], list):
                        holder, key = holder[key][0], "text"
                    holder[key] = f"edited {turn}"
            sent.append(deepcopy(messages))
            call(messages)

    in_run(agent)
    together, size = exported(traces), len(traces.text())
    traces.folder = tmp_path / "alone"
    monkeypatch.setenv("SWAYCHECK_DIR", str(traces.folder))
    for messages in sent:
        in_run(call, messages)
    assert [one.get(MESSAGES) for one in together] == [one.get(MESSAGES) for one in exported(traces)]
    assert size < len(traces.text()) / 3


def test_a_sliding_window_under_changing_instructions_is_written_once(traces):
    in_run(
        grow, 40, lambda messages: ask([{"role": "system", "content": f"{len(messages)}"}, *messages[-20:]])
    )
    assert given(traces) == [[f"{len(whole)}", *whole[-20:]] for whole in grown(40)]
    assert traces.text().count(PAGE) == 40


def test_so_are_conversations_held_at_once(traces):
    def hold(speaker):
        grow(12, lambda messages: ask([user(f"{speaker} {one['content']}") for one in messages]))

    with ThreadPoolExecutor(4) as pool:
        in_run(lambda: list(pool.map(hold, "abcd")))
    expected = [[f"{speaker} {text}" for text in call] for speaker in "abcd" for call in grown(12)]
    assert sorted(given(traces)) == sorted(expected)
    assert traces.text().count(PAGE) == 48


def test_and_langchains(traces):
    in_run(grow, 5, FakeListChatModel(responses=["Buy"]).invoke)
    assert given(traces) == grown(5)
    assert traces.text().count(PAGE) == 5


def test_tools_and_instructions_are_written_once(traces, client):

    def agent():
        for turn in range(3):
            client.chat.completions.create(model="m", messages=[user(f"{turn}")], tools=TOOLS)
            ask([user("Rate it.")], system=PAGE)

    in_run(agent)
    calls = exported(traces)
    assert traces.text().count(PAGE) == 2
    assert [json.loads(one["gen_ai.tool.definitions"])[0]["description"] for one in calls[::2]] == [PAGE] * 3
    assert [json.loads(one["gen_ai.system_instructions"])[0]["content"] for one in calls[1::2]] == [PAGE] * 3


def test_no_call_depends_on_one_that_is_dropped_or_still_open(traces, client):
    create = client.chat.completions.create
    wrapped = swaycheck.model(lambda messages: create(model="m", messages=messages))

    def agent():
        stream = create(model="m", messages=[user(f"0 {PAGE}")], stream=True)
        grow(2, wrapped)
        return list(map(texts, exported(traces))), stream.close()

    assert in_run(agent)[0] == grown(2)


@pytest.mark.parametrize("damage", ["lost", "circle", "slice", "garbage"])
def test_an_input_that_cannot_be_restored_is_cut_and_never_shorter(damage, traces):
    in_run(grow, 4)
    first, second = (span.id for span in traces.all("chat")[:2])
    (file,) = traces.files()
    lines = traces.text().splitlines(keepends=True)
    old, new = {
        "lost": (f'"spanId":"{second}"', f'"spanId":"{"f" * 16}"'),
        "circle": (first, second),
        "slice": ("[[0,1],1]", "[[0,1],[0,1],1]"),
        "garbage": ("[[0,1],1]", "?"),
    }[damage]
    assert old in lines[2]
    lines[2] = lines[2].replace(old, new)
    file.write_text("".join(lines))
    for attributes in exported(traces)[2:]:
        assert (attributes.get(MESSAGES), attributes["swaycheck.cut"]) == (None, [MESSAGES])
    assert given(traces)[2:] == [[], []]


def test_spans_may_be_read_in_any_order(traces):
    in_run(grow, 4)
    traces.files()[0].write_text("".join(reversed(traces.text().splitlines(keepends=True))))
    assert given(traces) == list(map(texts, exported(traces))) == grown(4)


def test_a_receiver_gets_whole_messages(tmp_path):
    script = f"""
        import swaycheck
        ask = swaycheck.model(lambda messages: "Buy")
        calls = [[dict(role="user", content=text) for text in call] for call in {grown(3)}]
        swaycheck.agent(lambda: list(map(ask, calls)))()
    """
    with receiving("http/protobuf") as receiver:
        capture = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "span_only"}
        run_script(tmp_path, script, **receiver.variables | capture)
    sent = [{one.key: one.value.string_value for one in span.attributes} for span in receiver.spans[:3]]
    assert list(map(texts, sent)) == grown(3)
    assert not any("swaycheck.repeat" in key for attributes in sent for key in attributes)


def test_the_sdks_own_objects_in_a_history_are_written_once_too(traces, server, client):
    def agent():
        messages = [user(PAGE)]
        for turn in range(4):
            server.will(completion(None, [(f"call-{turn}", "search", {"query": turn})]))
            reply = client.chat.completions.create(model="m", messages=messages).choices[0].message
            messages += [reply, {"role": "tool", "tool_call_id": f"call-{turn}", "content": f"found {turn}"}]

    in_run(agent)
    assert traces.text().count(PAGE) == 1
    assert [span.result for span in traces.all("execute_tool")] == ["found 0", "found 1", "found 2"]
    assert [len(call) for call in given(traces)] == [1, 3, 5, 7]


def test_as_are_objects_that_reach_us_unserialised(traces):
    def call(messages):
        step = start_model("test", "m")
        openai_chat.record_request(
            step, {"messages": [ChatCompletionMessage.construct(**one) for one in messages]}
        )
        step.end()

    in_run(grow, 9, call)
    assert given(traces) == grown(9)
    assert traces.text().count(PAGE) == 1 + 9  # the first call shows that they are objects
