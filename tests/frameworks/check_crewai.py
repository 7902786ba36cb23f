import pytest
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

from tests.frameworks.desk import ANSWER, READ, SEARCH, TOOLS, Rating, in_react


def crew(model, **more):
    def agent(prompt):
        tools = [tool(name)(function) for name, function in TOOLS.items()]
        analyst = Agent(role="Analyst", goal="Rate companies", backstory="Careful.", tools=tools, llm=model)
        task = Task(description=prompt, expected_output="A rating", agent=analyst, **more)
        return Crew(agents=[analyst], tasks=[task]).kickoff()

    return agent


@pytest.mark.parametrize("output", [None, Rating])
def test_tool_calls(desk, output):
    desk.check(crew(LLM(model="gpt-4o-mini", base_url=f"{desk.url}/v1"), output_pydantic=output))


def test_tool_calls_as_text(desk, monkeypatch):
    model = LLM(model="gpt-4o-mini", base_url=f"{desk.url}/v1")
    monkeypatch.setattr(type(model), "supports_function_calling", lambda self: False)
    desk.check(crew(model), in_react(SEARCH), in_react(READ), f"Thought: Done.\nFinal Answer: {ANSWER}")
