import boto3
import pytest
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.bedrock import BedrockProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from tests.frameworks.desk import ANSWER, RATING, READ, SEARCH, TOOLS, Rating, search_notes
from tests.frameworks.server import Ask


def openai_model(url):
    return OpenAIChatModel("m", provider=OpenAIProvider(base_url=f"{url}/v1"))


def gemini_model(url):
    return GoogleModel("gemini-2.5-flash", provider=GoogleProvider(api_key="dummy", base_url=url))


def bedrock_model(url):
    client = boto3.client("bedrock-runtime", endpoint_url=url)
    return BedrockConverseModel("us.amazon.nova-pro-v1:0", provider=BedrockProvider(bedrock_client=client))


def reviewed(desk):
    tools = [Tool(search_notes, requires_approval=True)]
    return Agent(openai_model(desk.url), tools=tools, output_type=[str, DeferredToolRequests])


@pytest.mark.parametrize("model", [openai_model, gemini_model, bedrock_model])
def test_whole_result(desk, model):
    agent = Agent(model(desk.url), tools=list(TOOLS.values()), output_type=Rating)
    desk.check(agent.run, SEARCH, READ, Ask("final_result", RATING))


def test_waiting_for_approval(desk):
    run = desk.run(reviewed(desk).run, SEARCH)
    assert (run.status, run.queries) == ("incomplete", ())


def test_refused(desk):
    async def agent(prompt):
        first = await reviewed(desk).run(prompt)
        refusal = DeferredToolResults(approvals={first.output.approvals[0].tool_call_id: False})
        return await reviewed(desk).run(message_history=first.all_messages(), deferred_tool_results=refusal)

    run = desk.run(agent, SEARCH, ANSWER)
    assert (run.status, run.queries, run.retrieved) == ("ok", (), ())
