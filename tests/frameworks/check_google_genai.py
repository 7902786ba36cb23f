import pytest
from google import genai

from tests.frameworks.desk import TOOLS

CHAT = {"model": "gemini-2.5-flash", "config": {"tools": list(TOOLS.values())}}


@pytest.fixture
def client(desk):
    return genai.Client(api_key="dummy", http_options={"base_url": desk.url})


def test_whole(desk, client):
    desk.check(lambda prompt: client.chats.create(**CHAT).send_message(prompt).text)


def test_streamed(desk, client):
    chat = client.chats.create(**CHAT)
    desk.check(lambda prompt: "".join(chunk.text or "" for chunk in chat.send_message_stream(prompt)))


def test_async(desk, client):
    async def agent(prompt):
        return (await client.aio.chats.create(**CHAT).send_message(prompt)).text

    desk.check(agent)
