import ollama
import pytest

from tests.frameworks.desk import TOOLS


@pytest.mark.parametrize("stream", [False, True])
def test_chat(desk, stream):
    def agent(prompt):
        messages = [{"role": "user", "content": prompt}]
        while True:
            reply = ollama.Client(desk.url).chat("m", messages, tools=list(TOOLS.values()), stream=stream)
            first, *_ = reply if stream else [reply]
            if not first.message.tool_calls:
                return first.message.content
            call = first.message.tool_calls[0].function
            result = {"role": "tool", "tool_name": call.name, "content": TOOLS[call.name](**call.arguments)}
            messages += [first.message, result]

    desk.check(agent)
