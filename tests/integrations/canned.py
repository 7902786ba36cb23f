"""A loopback server that gives prepared replies in order, and keeps the requests."""

import base64
import json
import struct
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Canned(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.bodies, self.headers = [], [], []

    def json(self, body, status=200, headers=None):
        self.replies.append(
            (status, {"content-type": "application/json", **(headers or {})}, json.dumps(body).encode())
        )

    def events(self, *events):
        lines = [f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n".encode() for e in events]
        self.replies.append((200, {"content-type": "text/event-stream"}, lines))

    def frames(self, *events):
        """Each is an event's type and its payload."""
        frames = [frame(*event) for event in events]
        self.replies.append((200, {"content-type": "application/vnd.amazon.eventstream"}, frames))

    def chunks(self, *chunks):
        self.frames(
            *[("chunk", {"bytes": base64.b64encode(json.dumps(c).encode()).decode()}) for c in chunks]
        )


def frame(kind, payload):
    family = "exception" if kind.endswith("Exception") else "event"
    named = {f":{family}-type": kind, ":content-type": "application/json", ":message-type": family}
    headers = b"".join(
        struct.pack(f">B{len(k)}sBH{len(v)}s", len(k), k.encode(), 7, len(v), v.encode())
        for k, v in named.items()
    )
    data = json.dumps(payload).encode()
    message = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    for rest in (headers + data, b""):
        message += struct.pack(">I", zlib.crc32(message)) + rest
    return message


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.server.headers.append(self.headers)
        status, headers, body = self.server.replies.pop(0)
        if isinstance(body, list):
            headers["transfer-encoding"] = "chunked"
            body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*body, b""])
        else:
            headers["content-length"] = str(len(body))
        self.send_response(status)
        for name, value in (headers | {"connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving():
    with Canned() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
