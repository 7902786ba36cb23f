import json

import boto3
import pytest

from tests.frameworks.desk import TOOLS

SPECS = [{"toolSpec": {"name": name, "inputSchema": {"json": {"type": "object"}}}} for name in TOOLS]


def whole(client, **request):
    return client.converse(**request)["output"]["message"]["content"][0]


def streamed(client, **request):
    events = {
        name: body for event in client.converse_stream(**request)["stream"] for name, body in event.items()
    }
    delta = events["contentBlockDelta"]["delta"]
    if "text" in delta:
        return delta
    return {
        "toolUse": events["contentBlockStart"]["start"]["toolUse"]
        | {"input": json.loads(delta["toolUse"]["input"])}
    }


@pytest.mark.parametrize("ask", [whole, streamed])
def test_converse(desk, ask):
    def agent(prompt):
        client = boto3.client("bedrock-runtime", endpoint_url=desk.url)
        messages = [{"role": "user", "content": [{"text": prompt}]}]
        while use := (block := ask(client, modelId="m", messages=messages, toolConfig={"tools": SPECS})).get(
            "toolUse"
        ):
            result = {
                "toolUseId": use["toolUseId"],
                "content": [{"text": TOOLS[use["name"]](**use["input"])}],
            }
            messages.append({"role": "assistant", "content": [block]})
            messages.append({"role": "user", "content": [{"toolResult": result}]})
        return block["text"]

    desk.check(agent)
