"""OTLP receivers on loopback that refuse more than 4 MiB, as real ones do."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as service

LIMIT = 4 * 1024 * 1024


class Receiver(service.TraceServiceServicer):
    def __init__(self):
        self.spans, self.headers, self.services = [], {}, set()
        self.variables = {}
        self.refusals, self.refused_at, self.taken_at = [], [], []
        self.seconds_to_take = 0
        self.accepting = threading.Event()
        self.accepting.set()

    def take(self, request, headers):
        self.accepting.wait(60)
        time.sleep(self.seconds_to_take)
        self.taken_at.append(time.monotonic())
        self.headers |= headers
        for resource in request.resource_spans:
            self.services |= {
                a.value.string_value for a in resource.resource.attributes if a.key == "service.name"
            }
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]

    def Export(self, request, context):  # noqa: N802
        self.take(request, dict(context.invocation_metadata()))
        return messages.ExportTraceServiceResponse()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        receiver = self.server.receiver
        if receiver.refusals:
            receiver.refused_at.append(time.monotonic())
            status, headers = receiver.refusals.pop(0)
            self.send_response(status)
            for name, value in (headers | {"content-length": "0"}).items():
                self.send_header(name, value)
            return self.end_headers()
        accepted = len(body) <= LIMIT and self.path == "/v1/traces"
        if accepted:
            self.server.receiver.take(messages.ExportTraceServiceRequest.FromString(body), dict(self.headers))
        self.send_response(200 if accepted else 413)
        self.send_header("content-length", "0")
        return self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving(protocol):
    receiver = Receiver()
    if protocol == "grpc":
        server = grpc.server(ThreadPoolExecutor(2))
        service.add_TraceServiceServicer_to_server(receiver, server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
    else:
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.receiver, port = receiver, server.server_port
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    receiver.variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
    }
    try:
        yield receiver
    finally:
        receiver.accepting.set()
        if protocol == "grpc":
            server.stop(0).wait()
        else:
            server.shutdown()
            server.server_close()
