"""A scripted OpenAI-compatible server on loopback."""

import gzip
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai
import pytest

USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 50,
    "total_tokens": 150,
    "prompt_tokens_details": {"cached_tokens": 80},
    "completion_tokens_details": {"reasoning_tokens": 30},
}
ASK = {"model": "small", "messages": [{"role": "user", "content": "Rate it."}]}
needs_responses = pytest.mark.skipif(not hasattr(openai, "responses"), reason="openai 1.66 added Responses")


@dataclass
class Reply:
    body: object  # a list is sent as server-sent events
    status: int = 200
    compressed: bool = False
    cut_short: bool = False


def completion(content="Buy", calls=(), usage=USAGE, finish="stop"):
    message = {"role": "assistant", "content": content}
    if calls:
        message["tool_calls"] = [
            {
                "id": call_id,
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for call_id, name, arguments in calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {"id": "r1", "object": "chat.completion", "model": "small-1", "choices": [choice], "usage": usage}


def chunk(delta=None, finish=None, **rest):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
    return {
        "id": "r1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "small-1",
        "choices": choices,
    } | rest


def chunks(*words):
    deltas = [chunk({"role": "assistant", "content": words[0]}), *(chunk({"content": w}) for w in words[1:])]
    return [*deltas, chunk({}, "stop"), chunk(usage=USAGE), "[DONE]"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        default = chunks("Buy", " it", " now") if request.get("stream") else completion()
        reply = self.server.script.pop(0) if self.server.script else Reply(default)
        streamed = isinstance(reply.body, list)
        if streamed:
            texts = [event if isinstance(event, str) else json.dumps(event) for event in reply.body]
            body = "".join(f"data: {text}\n\n" for text in texts).encode()
        else:
            body = json.dumps(reply.body).encode()
        self.send_response(reply.status)
        if reply.compressed:
            body = gzip.compress(body)
            self.send_header("content-encoding", "gzip")
        self.send_header("content-type", "text/event-stream" if streamed else "application/json")
        self.send_header("content-length", str(len(body) + reply.cut_short))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = reply.cut_short

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.client = openai.OpenAI(base_url=self.url, api_key="none")
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def reset(self):
        self.script, self.requests = [], []

    def will(self, *replies):
        self.script += [reply if isinstance(reply, Reply) else Reply(reply) for reply in replies]

    def async_client(self):
        return openai.AsyncOpenAI(base_url=self.url, api_key="none")

    def handle_error(self, *_):
        """Clients hang up in mid-stream on purpose."""

    def __exit__(self, *_):
        self.client.close()
        self.shutdown()
        self.server_close()
