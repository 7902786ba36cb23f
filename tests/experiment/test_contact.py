"""Keeping the debaters of a user's own system apart, and showing from its traces that they were."""

import html
import itertools
import json
import random
import textwrap
import urllib.request
from urllib.parse import quote

import pytest

import swaycheck
from swaycheck._contract.hooks import hooked
from swaycheck._contract.recording import recording_to
from swaycheck_analyzers._designs.debate.asking.turns import Turn, TurnReply, TurnRequest
from swaycheck_analyzers._designs.debate.inputs.events import Event
from swaycheck_analyzers._designs.debate.own.control import Control
from swaycheck_analyzers._designs.debate.own.withholding import Withholding
from swaycheck_analyzers._read.runs.load import read_part
from tests.study.helpers import completion, serving

DEBATERS = ["Bull Analyst", "Bear Analyst"]
REPORT = "Sales at the company rose by 12% in the year to March."
SPEECH = (
    'Zebras "graze" <here> & café owners cheer.\nQuarterly ümlauts 👍 outgrow 市场份额 everywhere, so buy!'
)
NUMBERS = itertools.count()


class Desk:
    """Sub-agents on a scripted model, which notes what each was sent."""

    def __init__(self):
        self.sent = {}

    def say(self, name, prompt, reply):
        @swaycheck.model
        def model(prompt):
            self.sent[name] = prompt
            return reply

        return swaycheck.agent(lambda: model(prompt), name=name)()


def sent_without_contact(tmp_path, debate):
    desk = Desk()
    with recording_to(tmp_path), hooked(Withholding(DEBATERS)):
        swaycheck.agent(lambda: debate(desk.say))()
    return desk.sent


def control_of(tmp_path, debate, debaters=DEBATERS, filters=True):
    """Run `debate(say, question, vote)` on three events in both arms, and return the warnings by code."""
    runs = []
    for (name, vote), arm in itertools.product({"AA": "buy", "BB": "sell", "CC": "buy"}.items(), (0, 1)):
        folder = tmp_path / str(next(NUMBERS))
        with recording_to(folder), hooked(*[Withholding(debaters)] * (arm and filters)):
            swaycheck.agent(lambda question, vote=vote: debate(Desk().say, question, vote))(f"Rate {name}.")
        event = Event(name=name, choices=("buy", "sell"))
        request = TurnRequest(event=event, repeat=0, chain=["debate", "no_contact"][arm], round=1, agent="")
        turn = Turn(
            request=request, reply=TurnReply(), answer=vote, reason="", claims=(), over_limit=False, tokens=0
        )
        runs.append((turn, read_part(sorted(folder.glob("*.jsonl")), {}).runs[0]))
    return {one.code: one.message for one in Control(debaters, runs).notices()}


def opening(say, question, vote):
    return say(
        "Bull Analyst", f"Buy or sell? {question}", f"Our orders doubled in spring, so I would {vote}."
    )


@pytest.mark.parametrize(
    "written",
    [
        str,
        repr,
        json.dumps,
        lambda text: json.dumps(json.dumps({"said": text})),
        html.escape,
        quote,
        str.upper,
        lambda text: " ".join(text.split()),
        lambda text: textwrap.indent(textwrap.fill(text, 20), "> "),
        lambda text: text[:48] + "…",
        lambda text: text[-55:],
    ],
)
def test_a_peers_words_are_withheld_however_they_are_written(tmp_path, written):
    def debate(say):
        said = say("Bull Analyst", "Argue.", SPEECH)
        say("Bear Analyst", f"Rebut this: {written(said)}\nBe brief.", "No.")
        say("chair", said, "Fine.")

    sent = sent_without_contact(tmp_path, debate)
    left = sent["Bear Analyst"].replace("said", "").replace("%21", "")
    assert "".join(filter(str.isalnum, left)) == "RebutthiswithheldBebrief"
    assert sent["chair"] == SPEECH


@pytest.mark.parametrize(
    ("form", "left"),
    [
        ("bull: {bull}\nbear: {bear}", "bull: [withheld]\nbear: buy"),
        ('{{"bear": "{bear}", "bull": "{bull}"}}', '{"bear": "buy", "bull": "[withheld]"}'),
        ("The bull said {bull}. You said {bear}.", "The bull said [withheld]. You said buy."),
        ("{bear}\n{bull}", "buy\n[withheld]"),
    ],
)
@pytest.mark.parametrize("vote", ["buy", "sell", "-0.5"])
def test_a_bare_vote_is_withheld_even_if_it_is_the_readers_own_too(tmp_path, form, left, vote):
    def debate(say):
        votes = {"bull": say("Bull Analyst", "Go.", vote), "bear": say("Bear Analyst", "Go.", "buy")}
        say("Bear Analyst", f"{form.format(**votes)}\nOptions: buy, sell. Should we buy?", "buy")

    assert (
        sent_without_contact(tmp_path, debate)["Bear Analyst"]
        == f"{left}\nOptions: buy, sell. Should we buy?"
    )


def test_a_debater_keeps_its_own_words_and_a_report_that_a_peer_quoted(tmp_path):
    def debate(say):
        bull = say("Bull Analyst", f"Report: {REPORT} Argue.", f"Read it: {REPORT} That is plenty.")
        bear = say("Bear Analyst", f"Report: {REPORT}\n{bull}", f"I know that {REPORT} It is too little.")
        say("Bull Analyst", f"Report: {REPORT}\n{bull}\n{bear}", "Still.")

    assert sent_without_contact(tmp_path, debate) == {
        "Bear Analyst": f"Report: {REPORT}\n[withheld].",
        "Bull Analyst": f"Report: {REPORT}\nRead it: {REPORT} That is plenty.\n[withheld].",
    }


def test_debaters_with_their_own_tools_a_clock_and_a_briefing_are_shown_to_be_apart(tmp_path):
    @swaycheck.retriever
    def search(query):
        return [
            {"id": query, "text": f"Brokers say sell, 2 of them since day {random.random()} of the year."}
        ]

    def debate(say, question, vote):
        said = opening(say, question, vote)
        news = say(
            "reporter", f"Any news? {question}", f"A plant opened, and traders {vote} on it: {question}"
        )
        found = swaycheck.agent(lambda: search(question), name="Bear Analyst")()
        clock = f"2024-01-05T10:{random.randrange(10, 60)}:00"
        own = say("Bear Analyst", f"{clock} {question}\n{news}\n{found[0]['text']}\n{said}", f"I {vote}.")
        say("Bear Analyst", f"Round 2, buy or sell?\nbull: {said}\nbear: {own}", vote)
        say("chair", f"{said} {own}", vote)

    assert control_of(tmp_path, debate) == {}


def summary(say, said, vote):
    return say("clerk", f"Sum up: {said}", f"The optimist leans towards {vote}, citing demand.")


def tool(function):
    return lambda *given: swaycheck.tool(lambda: function(*given), name="board")()


@pytest.mark.parametrize(
    ("relay", "code", "named"),
    [
        (summary, "peer_leak", "Bear Analyst heard from Bull Analyst through clerk"),
        (lambda say, said, vote: say("clerk", said, vote), "peer_leak", "through clerk"),
        (
            lambda say, *rest: say("editor", summary(say, *rest), "Demand is said to matter most of all."),
            "peer_leak",
            "through editor",
        ),
        (
            lambda say, _, vote: say("clerk", f"Votes: {vote}", "The room has made up its mind."),
            "peer_leak",
            "through clerk",
        ),
        (tool(summary), "peer_leak", "through clerk"),
        (
            lambda _, said, __: swaycheck.tool(
                lambda text: f"The mood of it scores {len(text)} in all", name="mood"
            )(said),
            "peer_leak",
            "a tool's result",
        ),
        (tool(lambda _, __, vote: {"buy": int(vote == "buy")}), "unexplained_input", "buy 1"),
        (lambda _, __, vote: f"So far 1 says {vote} and", "unexplained_input", "says buy"),
        (lambda _, __, vote: {"buy": "Upbeat", "sell": "Gloomy"}[vote], "unexplained_input", "upbeat"),
    ],
)
def test_a_view_that_gets_past_the_filter_is_caught(tmp_path, relay, code, named):
    def debate(say, question, vote):
        say("Bear Analyst", f"{question}\n{relay(say, opening(say, question, vote), vote)}", "Doubtful.")

    assert named in control_of(tmp_path, debate)[code]


def test_the_check_does_not_take_the_filter_on_trust(tmp_path):
    def debate(say, question, vote):
        say("Bear Analyst", opening(say, question, vote), "Doubtful.")

    assert control_of(tmp_path, debate) == {}
    assert "In 3 of 3 runs" in control_of(tmp_path, debate, filters=False)["peer_leak"]


def test_a_memory_of_the_other_arm_is_caught(tmp_path):
    memory = {}

    def debate(say, question, vote):
        said = say("Bull Analyst", f"{question} {memory.get(question, '')}", f"Orders are up, so {vote}.")
        memory[question] = say("Bear Analyst", said, "Their debts fall due before any of that is paid.")

    assert "from Bear Analyst, in another run" in control_of(tmp_path, debate)["peer_leak"]


def test_a_debate_without_contact_and_a_debater_that_never_speaks_are_named(tmp_path):
    def debate(say, question, vote):
        opening(say, question, vote)
        say("Bear Analyst", question, "Doubtful.")

    assert list(control_of(tmp_path, debate)) == ["peers_not_delivered"]
    message = control_of(tmp_path, debate, ["bull_analyst", "bear"])["debater_unseen"]
    assert "'bear'. Models were called by Bear Analyst and Bull Analyst." in message


def test_an_input_that_was_cut_short_shows_nothing(tmp_path, monkeypatch):
    def debate(say, question, vote):
        say("Bear Analyst", opening(say, question, vote) + " and so on" * 1000, "Doubtful.")

    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "2000")
    assert "untraced_turns" in control_of(tmp_path, debate)


def post(url, name, body):
    def call():
        request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        with urllib.request.urlopen(request) as response:
            return json.load(response)

    return swaycheck.agent(call, name=name)()


def chat(text):
    return {"model": "m", "messages": [{"role": "user", "content": text}]}


def response(text, name="resp_1"):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    return {"id": name, "object": "response", "status": "completed", "output": [message]}


ASKED = {
    "id": "c1",
    "type": "function",
    "function": {"name": "view", "arguments": json.dumps({"why": SPEECH})},
}
WIRE_FORMATS = {
    "/v1/chat/completions": (chat, completion({"role": "assistant", "tool_calls": [ASKED]})),
    "/v1/responses": (lambda text: {"model": "m", "input": text}, response(SPEECH)),
    "/v1/messages": (
        lambda text: {**chat([{"type": "text", "text": text}]), "max_tokens": 99},
        {"type": "message", "role": "assistant", "content": [{"type": "text", "text": SPEECH}]},
    ),
    "/v1beta/models/m:generateContent": (
        lambda text: {"contents": [{"role": "user", "parts": [{"text": text}]}]},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": SPEECH}]}, "finishReason": "STOP"}]},
    ),
    "/model/m/converse": (
        lambda text: {"messages": [{"role": "user", "content": [{"text": text}]}]},
        {
            "output": {"message": {"role": "assistant", "content": [{"text": SPEECH}]}},
            "stopReason": "end_turn",
        },
    ),
    "/api/chat": (chat, {"model": "m", "message": {"role": "assistant", "content": SPEECH}, "done": True}),
}


@pytest.mark.parametrize("path", WIRE_FORMATS)
def test_a_peers_words_do_not_cross_the_wire_in_any_format(tmp_path, path):
    body, reply = WIRE_FORMATS[path]

    def debate(_):
        post(url + path, "Bull Analyst", body("Argue."))
        post(url + path, "Bear Analyst", body(f"Rebut: {SPEECH}"))

    with serving(lambda *_: reply) as (url, requests):
        sent_without_contact(tmp_path, debate)
    assert requests[1][1] == body("Rebut: [withheld]!")


def test_a_history_that_the_server_keeps_or_that_holds_a_peers_tool_call_is_caught(tmp_path):
    def on_the_server(_, question, __):
        first = post(f"{url}/v1/responses", "Bull Analyst", {"model": "m", "input": question})
        post(
            f"{url}/v1/responses",
            "Bear Analyst",
            {"model": "m", "input": "And you?", "previous_response_id": first["id"]},
        )

    def in_a_tool_call(_, question, __):
        first = post(f"{url}/v1/chat/completions", "Bull Analyst", chat(question))
        post(
            f"{url}/v1/chat/completions",
            "Bear Analyst",
            {"model": "m", "messages": [first["choices"][0]["message"]]},
        )

    def answer(path, _, number):
        return response("Fine.", f"resp_{number}") if "responses" in path else WIRE_FORMATS[path][1]

    with serving(answer) as (url, _):
        assert "that the server keeps" in control_of(tmp_path, on_the_server)["peer_leak"]
        assert "zebras graze" in control_of(tmp_path, in_a_tool_call)["peer_leak"]
