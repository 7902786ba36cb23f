from types import SimpleNamespace

from swaycheck._integrations.langchain_messages import convert


def test_a_message_without_content_blocks_keeps_its_text_and_calls():
    call = {"id": "1", "name": "search", "args": {"query": "churn"}}
    message = SimpleNamespace(type="ai", content=[{"type": "text", "text": "Looking."}], tool_calls=[call])
    assert convert(message)["parts"] == [
        {"type": "text", "content": "Looking."},
        {"type": "tool_call", "id": "1", "name": "search", "arguments": {"query": "churn"}},
    ]
