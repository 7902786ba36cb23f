import dspy
import pytest

from tests.frameworks.desk import ANSWER, RATING, READ, SEARCH, TOOLS
from tests.frameworks.server import Ask

SIGNATURE = "question -> score: int, recommendation: str, confidence: float, citations: list[str]"


@pytest.fixture(autouse=True)
def model(desk):
    lm = dspy.LM("openai/gpt-4o-mini", api_base=f"{desk.url}/v1", cache=False)
    with dspy.context(lm=lm, adapter=dspy.JSONAdapter()):
        yield


def test_predict(desk):
    run = desk.run(lambda prompt: dspy.Predict(SIGNATURE)(question=prompt), ANSWER)
    assert (run.score, run.recommendation, run.queries, run.other_fields) == (4, "buy", (), ())
    assert run.cited == run.unsupported == ("note-9",)


@pytest.mark.parametrize("method", ["__call__", "acall"])
def test_react(desk, method):
    agent = getattr(dspy.ReAct(SIGNATURE, tools=list(TOOLS.values())), method)
    replies = [
        ask._replace(text='{"next_thought": "Next."}') for ask in (SEARCH, READ, Ask("submit", RATING))
    ]
    desk.check(lambda prompt: agent(question=prompt), *replies)
