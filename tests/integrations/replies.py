"""The scripted model in each wire format. Given tools, it searches twice, reads two hits and cites one."""

import json
import re
import uuid


def next_turn(world, body):
    """Return the text, the tool calls and the token counts of the next reply."""
    history = json.dumps(body.get("messages") or body.get("input") or body.get("contents"))
    usage = (100 + len(history) // 4, 7 + len(world.usage))
    world.usage.append(usage)
    has_tools = (
        "web_lookup" in json.dumps(body.get("tools")) or body.get("thread", {}).get("type") == "continue"
    )
    if not has_tools:
        return "Retention is strong. Score: 4/5", [], usage
    if "All on" in history:
        world.cited.append(world.pages[0])
        return f"Retention is strong ({world.pages[0]}). Score: 4/5", [], usage
    if hits := re.findall(r"http://[\d.:]+/page/\w+\?utm_source=engine", history):
        return "", [("open_page", {"url": url}) for url in (hits[0], hits[-1])], usage
    return "", [("web_lookup", {"query": query}) for query in ("churn rate", "loyal customers")], usage


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def chat(world, body):
    text, calls, (tokens_in, tokens_out) = next_turn(world, body)
    head = {"id": new_id("chatcmpl"), "created": 1, "model": "scripted-1"}
    usage = {
        "prompt_tokens": tokens_in,
        "completion_tokens": tokens_out,
        "total_tokens": tokens_in + tokens_out,
    }
    tool_calls = [
        {"id": new_id("call"), "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
        for name, args in calls
    ]
    finish = "tool_calls" if calls else "stop"
    if not body.get("stream"):
        message = {"role": "assistant", "content": text or None} | (
            {"tool_calls": tool_calls} if calls else {}
        )
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    deltas = [{"role": "assistant", "content": word} for word in re.findall(r"\S+\s*", text)]
    deltas += [
        {"role": "assistant", "tool_calls": [call | {"index": i}]} for i, call in enumerate(tool_calls)
    ]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks += [
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": usage},
    ]
    head["object"] = "chat.completion.chunk"
    return [*(f"data: {json.dumps(head | chunk)}\n\n" for chunk in chunks), "data: [DONE]\n\n"]


def responses(world, body):
    text, _, (tokens_in, tokens_out) = next_turn(world, body)
    content = [{"type": "output_text", "text": text, "annotations": []}]
    reply = {
        "id": new_id("resp"),
        "object": "response",
        "created_at": 1,
        "model": "scripted-1",
        "status": "completed",
        "output": [
            {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}
        ],
        "usage": {
            "input_tokens": tokens_in,
            "output_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
        },
    }
    if not body.get("stream"):
        return reply
    return server_events([{"type": "response.completed", "sequence_number": 0, "response": reply}])


def messages(world, body):
    text, calls, (tokens_in, tokens_out) = next_turn(world, body)
    if "format" in body.get("output_config", {}):
        text = '{"score": 4}'
    blocks = [
        {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": args} for name, args in calls
    ]
    blocks = blocks or [{"type": "text", "text": text}]
    if "toolset" in json.dumps(body.get("tools")):
        calls = [{"name": "navigate", "input": {"url": f"{world.url}/page/a"}}]
        blocks = [calls[0] | {"type": "tool_use", "id": new_id("toolu"), "toolset_name": "browser"}]
    if "web_search" in json.dumps(body.get("tools")):
        blocks = hosted_search(world, text)
    usage = {"input_tokens": tokens_in - 30, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 10}
    stop = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    head = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": "scripted-1"}
    if not body.get("stream"):
        return head | stop | {"content": blocks, "usage": usage | {"output_tokens": tokens_out}}
    events = [
        {"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}}
    ]
    for index, block in enumerate(blocks):
        events += [event | {"index": index} for event in block_events(block)]
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": tokens_out}})
    return server_events([*events, {"type": "message_stop"}])


def hosted_search(world, text):
    hits = [{"url": hit["url"], "title": hit["title"]} for hit in world.search("churn rate")]
    world.cited.append(world.results[-1])
    citation = hits[-1] | {
        "type": "web_search_result_location",
        "cited_text": "Notes",
        "encrypted_index": "x",
    }
    found = [hit | {"type": "web_search_result", "encrypted_content": "OPAQUE" * 50} for hit in hits]
    return [
        {
            "type": "server_tool_use",
            "id": "srvtoolu_1",
            "name": "web_search",
            "input": {"query": "churn rate"},
        },
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": found},
        {"type": "text", "text": text, "citations": [citation]},
    ]


def block_events(block):
    start, deltas = block, []
    if "input" in block:
        start, arguments = block | {"input": {}}, json.dumps(block["input"])
        deltas = [
            {"type": "input_json_delta", "partial_json": part} for part in (arguments[:5], arguments[5:])
        ]
    elif "text" in block:
        start = {"type": "text", "text": ""}
        deltas = [{"type": "text_delta", "text": word} for word in re.findall(r"\S+\s*", block["text"])]
        deltas += [{"type": "citations_delta", "citation": cited} for cited in block.get("citations", [])]
    yield {"type": "content_block_start", "content_block": start}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}


def server_events(events):
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]


def ollama(world, body):
    text, _, (tokens_in, tokens_out) = next_turn(world, body)
    last = {"model": "scripted-1", "done": True, "prompt_eval_count": tokens_in, "eval_count": tokens_out}
    if body.get("stream") is False:
        return last | {"message": {"role": "assistant", "content": text}}
    lines = [{"message": {"role": "assistant", "content": word}} for word in re.findall(r"\S+\s*", text)]
    return [json.dumps(line) + "\n" for line in (*lines, last)]


def gemini(world, body):
    text, _, (tokens_in, tokens_out) = next_turn(world, body)
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
    if "tools" in body:
        sites = [{"web": {"uri": hit["url"], "title": hit["title"]}} for hit in world.search("churn rate")]
        candidate["groundingMetadata"] = {"webSearchQueries": ["churn rate"], "groundingChunks": sites}
    return {
        "responseId": new_id("gen"),
        "modelVersion": "scripted-1",
        "candidates": [candidate],
        "usageMetadata": {
            "promptTokenCount": tokens_in,
            "candidatesTokenCount": tokens_out - 2,
            "thoughtsTokenCount": 2,
        },
    }


def completions(world, body):
    reply = chat(world, body)
    return reply | {"choices": [{"index": 0, "text": reply["choices"][0]["message"]["content"]}]}


MODELS = {
    "/chat/completions": chat,
    "/responses": responses,
    "/v1/messages": messages,
    "/api/chat": ollama,
    ":generateContent": gemini,
    "/v1/completions": completions,
}
