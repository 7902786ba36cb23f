"""Serves a simulated model over the OpenAI chat API on loopback, so that agents use the real client."""

import json
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# From a chat request to the assistant's message.
Model = Callable[[dict[str, Any]], dict[str, Any]]

_CHARACTERS_PER_TOKEN = 4


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    model: Model


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        completion = _completion(request, self.server.model(request))
        kind, body = "application/json", json.dumps(completion).encode()
        if request.get("stream"):  # the whole reply, as one chunk
            (choice,) = completion["choices"]
            choice["delta"] = choice.pop("message")
            kind, body = "text/event-stream", f"data: {json.dumps(completion)}\n\ndata: [DONE]\n\n".encode()
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Leave the terminal to the progress bar."""


def _completion(request: dict[str, Any], message: dict[str, Any]) -> dict[str, Any]:
    read, written = (
        len(json.dumps(part)) // _CHARACTERS_PER_TOKEN for part in (request["messages"], message)
    )
    finish_reason = "tool_calls" if message.get("tool_calls") else "stop"
    return {
        "id": f"simulated-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


@contextmanager
def serving(model: Model) -> Iterator[str]:
    """Serve `model` on a free port, and yield its base URL."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.model = model
        thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
            thread.join()
