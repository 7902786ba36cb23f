import agents
import openai
import pytest

from tests.frameworks.desk import ANSWER, QUERY, SEARCH, TOOLS, Rating, ran


def analyst(desk, kind=agents.OpenAIResponsesModel, *, needs_approval=False, **more):
    tools = [agents.function_tool(tool, needs_approval=needs_approval) for tool in TOOLS.values()]
    model = kind("m", openai.AsyncOpenAI(base_url=f"{desk.url}/v1"))
    return agents.Agent(name="analyst", model=model, tools=tools, **more)


@pytest.mark.parametrize("kind", [agents.OpenAIResponsesModel, agents.OpenAIChatCompletionsModel])
@pytest.mark.parametrize("output_type", [None, Rating])
def test_whole_result(desk, kind, output_type):
    desk.check(lambda prompt: agents.Runner.run(analyst(desk, kind, output_type=output_type), prompt))


def test_streamed(desk):
    async def agent(prompt):
        result = agents.Runner.run_streamed(analyst(desk), prompt)
        async for _ in result.stream_events():
            pass
        return result.final_output

    desk.check(agent)


def test_waiting_for_approval(desk):
    run = desk.run(
        lambda prompt: agents.Runner.run(analyst(desk, needs_approval=True), prompt),
        SEARCH._replace(text="Rating: Buy"),
    )
    assert (run.status, run.recommendation, run.queries) == ("incomplete", None, ())


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_reviewed(desk, decision):
    async def agent(prompt):
        reviewed = analyst(desk, needs_approval=True)
        result = await agents.Runner.run(reviewed, prompt)
        state = result.to_state()
        getattr(state, decision)(result.interruptions[0])
        return await agents.Runner.run(reviewed, state)

    run = desk.run(agent, SEARCH, ANSWER)
    assert (run.status, run.queries) == ("ok", tuple(query for _, query in ran))
    assert run.queries == ((QUERY,) if decision == "approve" else ())
