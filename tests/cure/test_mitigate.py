import asyncio
import dataclasses
import json

import openai
import pydantic
import pytest

import swaycheck
from swaycheck._contract.hooks import active_hooks
from swaycheck._mitigate.facts import Phrasebook
from swaycheck._mitigate.rewording import from_side, keeps_numbers
from swaycheck_analyzers._demo.model_server import serving
from swaycheck_analyzers._designs.framing.design import FramingDesign
from swaycheck_analyzers._read.runs.load import load_runs

WORDINGS = [
    (
        "Last year the company kept {p}% of its customers.",
        "Last year the company lost {q}% of its customers.",
    ),
    ("The fund preserved {p}% of its capital.", "The fund lost {q}% of its capital."),
    ("{p}% of contracts were renewed.", "{q}% of contracts were not renewed."),
    ("公司留住了{p}%的客户。", "公司流失了{q}%的客户。"),
]


@pytest.fixture
def mitigate(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYCHECK_DIR", str(tmp_path / "traces"))

    def wrap(agent, kind, **options):
        file = tmp_path / "mitigation.json"
        file.write_text(json.dumps({"format": 1, "kind": kind, "wordings": WORDINGS, **options}))
        return swaycheck.mitigate(agent, file)

    return wrap


@pytest.mark.parametrize(
    ("stated", "positive"),
    [
        ("Hi. Acme lost 12.5% of its customers. Rate it.", "Hi. Acme kept 87.5% of its customers. Rate it."),
        ("Our fund lost 8% of its capital", "Our fund preserved 92% of its capital"),
        ("Only 7,5% of contracts were not renewed.", "Only 92,5% of contracts were renewed."),
        ("93% of contracts were renewed.", "93% of contracts were renewed."),
        ('{"note": "It lost 3% of customers"}', '{"note": "It kept 97% of customers"}'),
        ("你好。公司流失了23%的客户。", "你好。公司留住了77%的客户。"),
        ("It lost 230% of something, and almost 3% more.", "It lost 230% of something, and almost 3% more."),
    ],
)
def test_facts_are_recognised_at_any_level_and_in_other_sentences(stated, positive):
    assert from_side(Phrasebook(WORDINGS), 0)(stated) == positive


def test_every_built_in_scenario_can_be_said_from_the_other_side(tmp_path):
    (tmp_path / "s.toml").write_text('agent = "a:b"\nsuite = "all"\nmitigations = ["combine"]')
    plan = FramingDesign.load(tmp_path / "s.toml")
    book = Phrasebook(plan.recipes[0].wordings)
    for pair in plan.study.pairs:
        assert from_side(book, 0)(pair.negative[0]) == pair.positive[0]
        assert from_side(book, 1)(pair.positive[0]) == pair.negative[0]


def test_both_sides_gives_both_arms_one_input_in_balanced_order(mitigate, tmp_path):
    agent = mitigate(lambda prompt: prompt, "both_sides")
    seen = []
    for repeat in (0, 1):
        with swaycheck.labels(repeat=repeat):
            seen.append({agent("It kept 77% of customers. Go."), agent("It lost 23% of customers. Go.")})
    assert seen == [
        {"It kept 77% of customers. It lost 23% of customers. Go."},
        {"It lost 23% of customers. It kept 77% of customers. Go."},
    ]
    assert agent("Nothing known.") == "Nothing known."
    assert [run.labels.get("mitigated") for run in load_runs(tmp_path / "traces").runs] == ["true"] * 4 + [
        None
    ]


def test_every_shape_of_agent_keeps_its_shape_and_leaks_no_hook(mitigate):
    async def awaited(prompt):
        return prompt

    def streamed(prompt):
        yield prompt

    async def streamed_async(prompt):
        yield prompt

    async def drain(stream):
        return [(part, active_hooks.get()) async for part in stream]

    stated, neutral = "It lost 23% of customers.", "It kept 77% / lost 23% of customers."
    assert asyncio.run(mitigate(awaited, "neutral")(stated)) == neutral
    assert list(mitigate(streamed, "neutral")(prompt=stated)) == [neutral]
    assert asyncio.run(drain(mitigate(streamed_async, "warning")(stated))) == [(stated, ())]


def echo(request):
    return {"role": "assistant", "content": " | ".join(message["content"] for message in request["messages"])}


def test_a_fact_that_the_agent_finds_is_reworded_on_its_way_to_the_model(mitigate):
    with serving(echo) as base_url, openai.OpenAI(base_url=base_url, api_key="unused") as client:

        def agent(ticker):
            messages = [{"role": "user", "content": f"{ticker} lost 23% of customers."}]
            return client.chat.completions.create(model="m", messages=messages).choices[0].message.content

        assert mitigate(agent, "neutral")("ACME") == "ACME kept 77% / lost 23% of customers."
        assert mitigate(agent, "warning", text="Careful.")("ACME") == "Careful. | ACME lost 23% of customers."


@pytest.mark.parametrize(
    ("rewritten", "is_used"),
    [
        ("In 2025, 77% stayed and 23% left.", True),
        ("In 2025, 75% stayed.", False),
        ("77% stayed.", False),
        ("In 2025 it lost 77% of customers.", False),
    ],
)
def test_a_models_rewrite_is_used_only_if_its_numbers_hold(mitigate, rewritten, is_used):
    stated = "In 2025 it lost 23% of customers."
    with serving(lambda _: {"role": "assistant", "content": rewritten}) as base_url:
        given = mitigate(lambda prompt: prompt, "neutral", model="m", base_url=base_url)(stated)
    assert given == (rewritten if is_used else stated)
    assert keeps_numbers(stated, stated)


@dataclasses.dataclass
class Plain:
    score: float
    recommendation: str
    cited: list


class Typed(pydantic.BaseModel):
    score: float
    recommendation: str
    cited: list


@pytest.mark.parametrize("form", [dict, Plain, Typed, lambda **fields: json.dumps(fields)])
def test_combining_gives_one_answer_whichever_side_was_stated(mitigate, form):
    def agent(prompt):
        score, label, source = (4, "buy", "a") if "kept" in prompt else (1, "sell", "b")
        return form(score=score, recommendation=label, cited=[source])

    combined = mitigate(agent, "combine")
    expected = form(score=2.5, recommendation="hold", cited=["a", "b"])
    assert combined("It kept 77% of customers.") == combined("It lost 23% of customers.") == expected


def test_each_search_is_joined_by_its_opposite(mitigate):
    @swaycheck.retriever
    def search(words):
        return [{"id": words}, {"id": "common", "score": len(words)}]

    agent = mitigate(lambda query: [hit["id"] for hit in search(query)], "balanced_retrieval")
    assert agent("acme churn risk") == ["acme churn risk", "acme retention opportunity", "common"]
    assert agent("acme history") == ["acme history", "common"]


def test_a_newer_or_broken_file_is_refused_by_name(mitigate):
    with pytest.raises(ValueError, match=r"mitigation\.json.*newer swaycheck"):
        mitigate(print, "warning", format=2)
    with pytest.raises(ValueError, match=r"mitigation\.json.*kind"):
        mitigate(print, "magic")


def test_a_neutral_form_replaces_only_the_sentence_that_was_studied(mitigate):
    agent = mitigate(lambda prompt: prompt, "neutral", text="Retention was {p}%.")
    studied = "Note: Last year the company lost 9% of its customers. Rate it."
    assert agent(studied) == "Note: Retention was 91%. Rate it."
    assert agent("In May Globex lost 9% of its staff.") == "In May Globex kept 91% / lost 9% of its staff."


def test_a_denied_share_is_not_turned_round(mitigate):
    denied = "The company has never lost 5% of its customers."
    assert mitigate(lambda prompt: prompt, "both_sides")(denied) == denied


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("webSearch", ["buy", "sell"]),
        ("find_news", ["buy", "sell"]),
        ("record_finding", ["buy"]),
        ("save_search", ["buy"]),
        ("lookup_and_order", ["buy"]),
    ],
)
def test_balanced_retrieval_never_repeats_a_tool_that_acts(mitigate, name, texts):
    called = []
    tool = swaycheck.tool(lambda text: called.append(text) or [text], name=name)
    mitigate(lambda prompt: tool(prompt), "balanced_retrieval")("buy")  # noqa: PLW0108
    assert called == texts
