"""Traces made by the real SDK, and saved in each format by its own encoders where it has them."""

import base64
import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile

import zstandard
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext

FIELDS = {"arm": "exp.arm", "pair": "exp.pair"}
START_NS = 1_790_000_000 * 10**9
RESOURCE = Resource({"service.name": "analyst"})
SCOPE = InstrumentationScope("samples")


def make_span(trace, span, parent=None, name="step", attributes=None, start=0, end=1, **more):
    return ReadableSpan(
        name,
        SpanContext(trace, span, is_remote=False),
        parent and SpanContext(trace, parent, is_remote=False),
        RESOURCE,
        attributes or {},
        start_time=START_NS + start * 10**6,
        end_time=START_NS + end * 10**6,
        instrumentation_scope=SCOPE,
        **more,
    )


def agent_runs(count, seed=0):
    """Spans of runs that each search once and answer, in the order in which they end."""
    rng = random.Random(seed)
    return [span for number in range(count) for span in _agent_run(number, rng)]


def _agent_run(number, rng):
    trace, root = rng.getrandbits(128), rng.getrandbits(64)
    query = {"query": f"отток customers {number}"}
    found = [{"id": f"doc-{rng.randrange(9)}", "title": "Report"}]
    call = {"type": "tool_call", "id": f"call-{number}", "name": "search", "arguments": query}
    answer = {"score": number % 5 + 1, "recommendation": "buy", "citations": [found[0]["id"]]}

    def chat(part):
        return {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "scripted",
            "gen_ai.usage.input_tokens": 100 + number,
            "gen_ai.usage.output_tokens": 10,
            "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [part]}]),
        }

    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "search",
        "gen_ai.tool.call.id": call["id"],
        "gen_ai.tool.call.arguments": json.dumps(query, ensure_ascii=False),
        "gen_ai.tool.call.result": json.dumps(found),
    }
    steps = [chat(call), tool, chat({"type": "text", "content": json.dumps(answer)})]
    start = 10 * number
    labels = {"exp.pair": "p", "exp.arm": ("positive", "negative")[number % 2]}
    return [
        *(
            make_span(
                trace, rng.getrandbits(64), root, "step", step, start + 2 * index + 1, start + 2 * index + 2
            )
            for index, step in enumerate(steps)
        ),
        make_span(trace, root, None, "run", labels, start, start + 9),
    ]


def batches(spans, size=3):
    return [spans[start : start + size] for start in range(0, len(spans), size)]


def otlp(spans, *, hex_ids=True, **options):
    request = MessageToDict(encode_spans(spans), use_integers_for_enums=hex_ids, **options)
    for resource in request["resourceSpans"] if hex_ids else ():
        for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
            for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                span[key] = base64.b64decode(span[key]).hex()
    return request


def lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


def otlp_lines(spans, size=3):
    return lines(map(otlp, batches(spans, size)))


def tempo(spans):
    text = json.dumps(otlp(spans, hex_ids=False))
    for new, old in [
        ('"resourceSpans":', '"batches":'),
        ('"scopeSpans":', '"instrumentationLibrarySpans":'),
        ('"scope":', '"instrumentationLibrary":'),
    ]:
        text = text.replace(new, old)
    return text.encode()


def jaeger(spans):
    traces = {}
    for span in spans:
        trace_id = f"{span.context.trace_id:x}"  # Jaeger may leave out leading zeros
        parents = [span.parent.span_id] if span.parent else []
        tags = {**span.attributes, "otel.scope.name": SCOPE.name}
        traces.setdefault(trace_id, []).append(
            {
                "traceID": trace_id,
                "spanID": f"{span.context.span_id:x}",
                "operationName": span.name,
                "references": [
                    {"refType": "CHILD_OF", "traceID": trace_id, "spanID": f"{p:x}"} for p in parents
                ],
                "startTime": span.start_time // 1000,
                "duration": (span.end_time - span.start_time) // 1000,
                "tags": [{"key": key, "value": value} for key, value in tags.items()],
                "processID": "p1",
            }
        )
    processes = {"p1": {"serviceName": "analyst", "tags": []}}
    return {
        "data": [{"traceID": key, "spans": value, "processes": processes} for key, value in traces.items()]
    }


def prefixed(messages):
    return b"".join(len(message).to_bytes(4) + message for message in messages)


def protobuf(spans):
    return encode_spans(spans).SerializeToString()


def console(spans):
    return "".join(span.to_json() + "\n" for span in spans).encode()


def _compressed_messages(spans):
    import zstandard

    return prefixed(zstandard.compress(protobuf(batch)) for batch in batches(spans))


FORMATS = {
    "OTLP lines": otlp_lines,
    "OTLP indented": lambda spans: json.dumps(otlp(spans), indent=2).encode(),
    "OTLP back to back": lambda spans: "".join(
        json.dumps(otlp(b), indent=1) for b in batches(spans)
    ).encode(),
    "OTLP base64 ids": lambda spans: lines([otlp(spans, hex_ids=False)]),
    "OTLP snake case": lambda spans: lines([otlp(spans, hex_ids=False, preserving_proto_field_name=True)]),
    "OTLP list": lambda spans: json.dumps([otlp(batch) for batch in batches(spans)], indent=1).encode(),
    "protobuf": protobuf,
    "protobuf joined": lambda spans: b"".join(map(protobuf, batches(spans))),
    "protobuf prefixed": lambda spans: prefixed(map(protobuf, batches(spans))),
    "protobuf prefixed zstd": _compressed_messages,
    "Jaeger": lambda spans: lines([jaeger(spans)]),
    "Jaeger indented": lambda spans: json.dumps(jaeger(spans), indent=4).encode(),
    "Jaeger v3": lambda spans: lines([{"result": otlp(spans)}]),
    "Tempo": tempo,
    "Tempo v2": lambda spans: lines([{"trace": otlp(spans, hex_ids=False)}]),
    "console": console,
    "console among prints": lambda spans: b"".join(b"working {\n" + console([span]) for span in spans),
    "console retyped": lambda spans: console(spans).replace(b"\n", b"  \r"),
    "console lines": lambda spans: "".join(span.to_json(indent=None) + "\n" for span in spans).encode(),
}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return content.getvalue()


def tarred(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


ARCHIVES = {
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda files: gzip.compress(tarred(files), mtime=0),
    "tar.bz2": lambda files: bz2.compress(tarred(files)),
    "tar.xz": lambda files: lzma.compress(tarred(files)),
    "tar.zst": lambda files: zstandard.compress(tarred(files)),
}
