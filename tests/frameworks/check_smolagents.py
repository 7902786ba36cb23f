import pytest
import smolagents

from swaycheck._contract.hooks import Call, Hook, hooked
from tests.frameworks.desk import ANSWER, QUERY, RATING, READ, SEARCH, TOOLS, ran
from tests.frameworks.server import Ask


def analyst(desk, kind, **more):
    model = smolagents.OpenAIModel("m", api_base=f"{desk.url}/v1")
    return kind(
        tools=[smolagents.tool(tool) for tool in TOOLS.values()], model=model, verbosity_level=-1, **more
    )


def code(source):
    return f"Thought: Next.\n<code>\n{source}\n</code>"


@pytest.mark.parametrize("is_whole", [False, True])
def test_tool_calls(desk, is_whole):
    agent = analyst(desk, smolagents.ToolCallingAgent, return_full_result=is_whole)
    desk.check(agent.run, SEARCH, READ, Ask("final_answer", {"answer": ANSWER}))


def test_tools_called_from_code(desk):
    steps = (
        f"hits = search_notes({QUERY!r})\nif not hits:\n    read_note('note-4')",
        "print(read_note(doc_id='note-9'))",
    )
    desk.check(analyst(desk, smolagents.CodeAgent).run, *map(code, steps), code(f"final_answer({RATING})"))


def test_out_of_steps(desk):
    agent = analyst(desk, smolagents.ToolCallingAgent, return_full_result=True, max_steps=1)
    assert desk.run(agent.run, SEARCH, ANSWER).status == "failed"


def test_a_study_reaches_the_tool(desk):
    class Reword(Hook):
        def intercept(self, call):
            return (yield Call(call.kind, call.name, {"query": "margins"}))

    with hooked(Reword()):
        desk.run(analyst(desk, smolagents.CodeAgent).run, code("final_answer(search_notes('sales'))"))
    assert ran == [("search_notes", "margins")]
