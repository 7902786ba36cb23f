"""Check that the tracer, installed alone, writes a run to a file and sends it over OTLP."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import swaycheck
from swaycheck._contract.recording import flush

received = []


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"])))
        received.extend(span.name for span in request.resource_spans[0].scope_spans[0].spans)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


server = HTTPServer(("127.0.0.1", 0), Receiver)
threading.Thread(target=server.serve_forever, daemon=True).start()
for name in [name for name in os.environ if name.startswith("OTEL_")]:
    del os.environ[name]
with TemporaryDirectory() as folder:
    os.environ.update(
        SWAYCHECK_DIR=folder, OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{server.server_port}"
    )
    assert (
        swaycheck.agent(swaycheck.tool(lambda text: text.upper(), name="shout"), name="analyst")("buy")
        == "BUY"
    )
    assert flush(30)
    assert received == ["execute_tool shout", "invoke_agent analyst"], received
    assert "BUY" in "".join(file.read_text() for file in Path(folder).glob("*.jsonl"))
assert find_spec("swaycheck_analyzers") is None
