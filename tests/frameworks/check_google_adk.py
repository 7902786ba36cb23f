import pytest
from google.adk.agents import Agent
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool

from tests.frameworks.desk import SEARCH, TOOLS, search_notes


def events(desk, tools, prompt):
    agent = Agent(name="analyst", model=Gemini(model="gemini-2.5-flash", base_url=desk.url), tools=tools)
    return InMemoryRunner(agent).run_debug(prompt, quiet=True)


@pytest.mark.parametrize(
    "pick",
    [list, lambda all_: all_[-1], lambda all_: all_[-1].content.parts[0].text],
    ids=["events", "event", "text"],
)
def test_answer(desk, pick):
    async def agent(prompt):
        return pick(await events(desk, list(TOOLS.values()), prompt))

    desk.check(agent)


def test_waiting_for_confirmation(desk):
    tools = [FunctionTool(search_notes, require_confirmation=True)]
    assert desk.run(lambda prompt: events(desk, tools, prompt), SEARCH).status == "incomplete"
