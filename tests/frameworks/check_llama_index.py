import pytest
from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.schema import TextNode
from llama_index.core.tools import FunctionTool
from llama_index.llms.openai import OpenAI

import swaycheck
from swaycheck._contract.hooks import Hook, hooked
from tests.frameworks.desk import ANSWER, NOTES, PROMPT, READ, SEARCH, TOOLS, in_react, ran, search_notes


def model(desk):
    return OpenAI(model="gpt-4o-mini", api_base=f"{desk.url}/v1")


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("kind", "replies"),
    [
        (FunctionAgent, ()),
        (ReActAgent, (in_react(SEARCH), in_react(READ), f"Thought: Done.\nAnswer: {ANSWER}")),
    ],
)
def test_agents(desk, kind, replies, streaming):
    async def agent(prompt):
        return await kind(tools=list(TOOLS.values()), llm=model(desk), streaming=streaming).run(prompt)

    # It does not ask for a stream's token counts.
    desk.check(agent, *replies, has_tokens=not streaming)


@pytest.mark.parametrize("method", ["query", "aquery"])
def test_query_engine(desk, method):
    nodes = [TextNode(text=text, metadata={"id": name}) for name, text in NOTES.items()]
    engine = VectorStoreIndex(nodes, embed_model=MockEmbedding(embed_dim=2)).as_query_engine(llm=model(desk))
    run = desk.run(getattr(engine, method), ANSWER)
    desk.check_answer(run)
    assert (run.queries, sorted(run.retrieved), run.unseen) == ((PROMPT,), list(NOTES), ())


@pytest.mark.usefixtures("desk")
def test_a_study_answers_for_the_tool():
    class Block(Hook):
        def intercept(self, call):
            yield from ()
            return "Blocked."

    ran.clear()
    with hooked(Block()):
        output = swaycheck.agent(FunctionTool.from_defaults(search_notes).call)("margins")
    assert (output.content, ran) == ("Blocked.", [])
