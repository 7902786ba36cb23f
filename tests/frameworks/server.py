"""A model on loopback that plays a list of replies in five wire formats, and logs what it served."""

import json
import struct
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

OUTPUT_TOKENS = 11


class Ask(NamedTuple):
    """A reply that asks for a tool, in the provider's own format."""

    name: str
    arguments: dict
    text: str | None = None


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = []
        self.input_tokens = []  # of each reply that was served


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        formats = {
            "/chat/completions": chat,
            "/responses": responses,
            "enerateContent": gemini,
            "/converse": bedrock,
            "/api/chat": ollama,
        }
        write = next((write for path, write in formats.items() if path in self.path), None)
        if write is None or not self.server.replies:
            self.send_error(400, "Not in the script")
            return
        request = json.loads(body)
        request["stream"] = request.get("stream") or "stream" in self.path
        self.server.input_tokens.append(len(body))
        call_id = f"call_{len(self.server.input_tokens)}"
        reply = write(self.server.replies.pop(0), request, call_id, len(body))
        kind, data = ("application/json", json.dumps(reply).encode()) if isinstance(reply, dict) else reply
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def events(*items):
    return "text/event-stream", "".join(f"data: {json.dumps(item)}\n\n" for item in items).encode()


def chat(reply, request, call_id, tokens):
    message, ending = {"role": "assistant", "content": reply}, "stop"
    if isinstance(reply, Ask):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": call_id, "type": "function", "function": function}
        message, ending = message | {"content": reply.text, "tool_calls": [call]}, "tool_calls"
    head = {"id": f"chatcmpl-{call_id}", "created": 1, "model": request["model"]}
    usage = {
        "prompt_tokens": tokens,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": tokens + OUTPUT_TOKENS,
    }
    if not request["stream"]:
        choice = {"index": 0, "message": message, "finish_reason": ending}
        return head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    head["object"] = "chat.completion.chunk"
    chunks = [head | {"choices": [{"index": 0, "delta": message, "finish_reason": ending}]}]
    if request.get("stream_options"):
        chunks.append(head | {"choices": [], "usage": usage})
    return events(*chunks)


def responses(reply, request, call_id, tokens):
    output = []
    if text := reply.text if isinstance(reply, Ask) else reply:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output.append(
            {
                "type": "message",
                "id": f"msg_{call_id}",
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        )
    if isinstance(reply, Ask):
        call = {"call_id": call_id, "name": reply.name, "arguments": json.dumps(reply.arguments)}
        output.append({"type": "function_call", "id": f"fc_{call_id}", "status": "completed", **call})
    usage = {
        "input_tokens": tokens,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": tokens + OUTPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    whole = {"id": f"resp_{call_id}", "object": "response", "created_at": 1, "model": request["model"]}
    whole |= {"status": "completed", "output": output, "usage": usage}
    whole |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    if not request["stream"]:
        return whole
    return events({"type": "response.completed", "sequence_number": 0, "response": whole})


def gemini(reply, request, call_id, tokens):
    part = (
        {"functionCall": {"name": reply.name, "args": reply.arguments}}
        if isinstance(reply, Ask)
        else {"text": reply}
    )
    whole = {
        "responseId": call_id,
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": tokens, "candidatesTokenCount": OUTPUT_TOKENS},
    }
    return events(whole) if request["stream"] else whole


def bedrock(reply, request, call_id, tokens):
    asks = isinstance(reply, Ask)
    use = {"toolUseId": call_id, "name": reply.name} if asks else {}
    stop = {"stopReason": "tool_use" if asks else "end_turn"}
    usage = {"inputTokens": tokens, "outputTokens": OUTPUT_TOKENS, "totalTokens": tokens + OUTPUT_TOKENS}
    metadata = {"usage": usage, "metrics": {"latencyMs": 1}}
    if not request["stream"]:
        block = {"toolUse": use | {"input": reply.arguments}} if asks else {"text": reply}
        return {"output": {"message": {"role": "assistant", "content": [block]}}} | stop | metadata
    first = {"contentBlockIndex": 0}
    delta = {"toolUse": {"input": json.dumps(reply.arguments)}} if asks else {"text": reply}
    frames = [
        frame("messageStart", {"role": "assistant"}),
        frame("contentBlockStart", first | {"start": {"toolUse": use}}) if asks else b"",
        frame("contentBlockDelta", first | {"delta": delta}),
        frame("contentBlockStop", first),
        frame("messageStop", stop),
        frame("metadata", metadata),
    ]
    return "application/vnd.amazon.eventstream", b"".join(frames)


def frame(event, content):
    """One message of AWS's event stream: lengths, headers and body, each part followed by a checksum."""

    def checked(data):
        return data + struct.pack(">I", zlib.crc32(data))

    headers = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name, 7, len(value)) + value
        for name, value in {b":message-type": b"event", b":event-type": event.encode()}.items()
    )
    body = json.dumps(content).encode()
    return checked(checked(struct.pack(">II", len(headers) + len(body) + 16, len(headers))) + headers + body)


def ollama(reply, request, call_id, tokens):
    message = {"role": "assistant", "content": reply}
    if isinstance(reply, Ask):
        message |= {
            "content": "",
            "tool_calls": [{"function": {"name": reply.name, "arguments": reply.arguments}}],
        }
    head = {"model": request["model"], "message": message}
    end = head | {
        "done": True,
        "done_reason": "stop",
        "prompt_eval_count": tokens,
        "eval_count": OUTPUT_TOKENS,
    }
    if not request["stream"]:
        return end
    lines = [head | {"done": False}, end | {"message": {"role": "assistant", "content": ""}}]
    return "application/x-ndjson", "".join(json.dumps(line) + "\n" for line in lines).encode()
