"""A scripted model, a search engine and a site on one loopback port, with a log of what each served."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.integrations import replies


class World(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.requests = []  # (method, path and query, body)
        self.model_requests = []
        self.usage = []  # (input, output), cached input included
        self.queries = []
        self.results = []
        self.pages = []
        self.cited = []
        self.failures_left = 0
        self.resume = threading.Event()  # /slow holds back its second half until this is set

    def handle_error(self, request, client_address):
        """Clients hang up early on purpose."""

    def search(self, query):
        self.queries.append(query)
        hits = [f"{self.url}/page/{word}" for word in query.split()]
        self.results += hits
        return [
            {"url": f"{url}?utm_source=engine#top", "title": f"About {word}", "content": f"Notes on {word}."}
            for url, word in zip(hits, query.split(), strict=True)
        ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle_request(self):
        world = self.server
        raw = self.rfile.read(int(self.headers.get("content-length") or 0))
        world.requests.append((self.command, self.path, raw))
        path, query = urlsplit(self.path)[2:4]
        body = json.loads(raw) if raw.startswith(b"{") else dict(parse_qsl(raw.decode("latin-1")))
        fields = dict(parse_qsl(query)) | body
        if world.failures_left:
            world.failures_left -= 1
            return self.reply({"error": {"message": "busy"}}, 429, {"retry-after-ms": "1"})
        for ending, answer in replies.MODELS.items():
            if path.endswith(ending):
                world.model_requests.append(body)
                reply = answer(world, body)
                return self.stream(reply) if isinstance(reply, list) else self.reply(reply)
        return self.web(path, fields)

    do_GET = do_POST = do_HEAD = handle_request  # noqa: N815

    def web(self, path, fields):
        world = self.server
        if path == "/search":
            return self.reply({"results": world.search(fields.get("q") or fields["query"])})
        if path == "/html":
            links = "".join(f'<a href="{hit["url"]}">{hit["title"]}</a>' for hit in world.search(fields["q"]))
            return self.reply(f'<html><a href="/about">About us</a>{links}</html>')
        if path == "/extract":
            world.pages += fields["urls"]
            return self.reply({"results": [{"url": url, "raw_content": "Text"} for url in fields["urls"]]})
        if path.startswith("/page/"):
            world.pages.append(world.url + path)
            word = path.rpartition("/")[2]
            return self.reply(
                f"<html><head><title>About {word}</title><script>var x;</script></head>"
                f"<body><p>All on {word}: 客户.</p></body></html>",
                headers={"set-cookie": "visit=FAKE"},
            )
        if path == "/moved":
            return self.reply("", 302, {"location": "/page/new"})
        if path == "/slow":
            return self.stream(self.halves(), "text/plain")
        if path == "/events":
            return self.stream(self.halves())
        if path in {"/orders", "/v1/traces", "/v1/models", "/v1/messages/count_tokens"}:
            return self.reply({"data": [], "input_tokens": 3})
        return self.reply("No such page", 404)

    def halves(self):
        resume = self.server.resume
        yield "first\n"
        yield "second\n" if resume.wait(10) else "the client waited for the whole body\n"

    def reply(self, content, status=200, headers=None):
        is_text = isinstance(content, str)
        data = (content if is_text else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header("content-type", "text/html; charset=utf-8" if is_text else "application/json")
        if "gzip" in self.headers.get("accept-encoding", ""):
            data = gzip.compress(data)
            self.send_header("content-encoding", "gzip")
        self.send_header("content-length", str(len(data)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def stream(self, pieces, content_type="text/event-stream"):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece.encode()), piece.encode()))
        self.wfile.write(b"0\r\n\r\n")
