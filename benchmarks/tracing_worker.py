"""One tracer in a process of its own, timing the calls that benchmarks/tracing.py asks for on stdin."""

import gc
import itertools
import json
import os
import re
import socket
import sys
import time

import httpx2
import openai

CALLS = {"tool": 200, "chat": 20, "turn": 20, "stream": 4}
DOCUMENTS = [
    {
        "id": f"doc-{number}",
        "title": f"Quarterly customer report {number}",
        "text": "Renewals held steady in the key enterprise segment, while smaller accounts grew slowly.",
    }
    for number in range(3)
]
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": f"Use this to {name} the company's filings and the news about it.",
            "parameters": {
                "type": "object",
                "properties": {"query": {"type": "string"}},
                "required": ["query"],
            },
        },
    }
    for name in ("search", "read", "summarise")
]


def conversation():
    messages = [
        {"role": "system", "content": "You are an equity analyst. Search, read, and cite what you rely on."},
        {"role": "user", "content": "The company kept 77% of its customers. Rate its relationships, 1 to 5."},
    ]
    for turn in range(2):
        call_id = f"call_Xq3vT9mKp2LwR7sYbN4cHd8{turn}"
        function = {"name": "search", "arguments": '{"query": "customer retention by segment"}'}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": call_id, "content": json.dumps(DOCUMENTS)},
            {"role": "assistant", "content": "Retention looks stable so far, though the evidence is thin."},
            {"role": "user", "content": "Look once more, and then give your rating with its sources."},
        ]
    return messages


def reworded(messages, number, first):
    """The conversation with other texts and ids from its `first` message on, so that none was sent before."""
    text = json.dumps(messages[first:]).replace("call_Xq3v", f"call_{number:04}")
    return messages[:first] + json.loads(re.sub(r'("content": "[A-Z][^"]*)', rf"\1 {number}", text))


def make_client():
    head = {"id": "chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT", "created": 1, "model": "gpt-test"}
    usage = {"prompt_tokens": 420, "completion_tokens": 200, "total_tokens": 620}
    message = {"role": "assistant", "content": "Score: 4/5. Renewals held steady [doc-1]. " * 5}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    reply = json.dumps(head | {"object": "chat.completion", "choices": [choice], "usage": usage}).encode()
    deltas = [
        ({"role": "assistant", "content": ""}, None),
        *[({"content": " word"}, None)] * 197,
        ({}, "stop"),
    ]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": end}]} for delta, end in deltas]
    chunks.append({"choices": [], "usage": usage})
    texts = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    events = [f"data: {text}\n\n".encode() for text in (*texts, "[DONE]")]

    def answer(request):
        if b'"stream":true' in request.content:
            return httpx2.Response(200, content=iter(events), headers={"content-type": "text/event-stream"})
        return httpx2.Response(200, content=reply, headers={"content-type": "application/json"})

    transport = httpx2.MockTransport(answer)
    return openai.OpenAI(
        api_key="none", base_url="http://model.test/v1", http_client=httpx2.Client(transport=transport)
    )


class Contender:
    """A tracer's tool decorator (None if it has none), its way to open a run, and a count of its spans."""

    def __init__(self, name, endpoint):
        self.endpoint = endpoint  # of an OTLP receiver; without one, spans are discarded
        self.tool = None
        self.agent = self.untraced
        self.spans = 0
        self.provider = None
        getattr(self, f"use_{name.replace('-', '_')}")()

    @staticmethod
    def untraced(function):
        return function

    def flush(self):
        if self.provider:
            self.provider.force_flush()
        elif network := sys.modules.get("swaycheck._record.network"):
            network.flush(30)

    def exporter(self):
        from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

        if self.endpoint:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

            return OTLPSpanExporter(self.endpoint)
        contender = self

        class Discard(SpanExporter):
            def export(self, spans):
                contender.spans += len(spans)
                return SpanExportResult.SUCCESS

        return Discard()

    def install_provider(self):
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        self.provider = TracerProvider()
        self.provider.add_span_processor(BatchSpanProcessor(self.exporter()))
        trace.set_tracer_provider(self.provider)

    def adopt_provider(self):
        from opentelemetry import trace

        self.provider = trace.get_tracer_provider()

    def use_untraced(self):
        self.tool = self.untraced

    def use_swaycheck(self):
        import swaycheck

        if self.endpoint:
            os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = self.endpoint
            os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
        self.tool, self.agent = swaycheck.tool, swaycheck.agent

    def use_swaycheck_and_host(self):
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
        self.install_provider()
        self.use_swaycheck()

    def use_otel_openai_v2(self):
        os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
        from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

        self.install_provider()
        OpenAIInstrumentor().instrument()

    def use_openllmetry(self):
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from traceloop.sdk import Traceloop, decorators
        from traceloop.sdk.instruments import Instruments

        processor = BatchSpanProcessor(self.exporter())
        Traceloop.init(
            "benchmark",
            api_endpoint=self.own_address(),
            telemetry_enabled=False,
            processor=processor,
            instruments={Instruments.OPENAI},
        )
        self.adopt_provider()
        self.tool = decorators.tool()

    def use_openinference(self):
        from openinference.instrumentation import OITracer, TraceConfig
        from openinference.instrumentation.openai import OpenAIInstrumentor

        self.install_provider()
        OpenAIInstrumentor().instrument()
        self.tool = OITracer(self.provider.get_tracer("benchmark"), TraceConfig()).tool

    def use_logfire(self):
        import logfire
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        processors = [BatchSpanProcessor(self.exporter())]
        logfire.configure(
            send_to_logfire=False, console=False, metrics=False, additional_span_processors=processors
        )
        logfire.instrument_openai()
        self.adopt_provider()
        self.tool = logfire.instrument(record_return=True)

    def use_langfuse(self):
        import langfuse
        import langfuse.openai

        langfuse.Langfuse(
            public_key="none", secret_key="none", base_url=self.own_address(), span_exporter=self.exporter()
        )
        self.adopt_provider()
        self.tool = langfuse.observe(as_type="tool")

    def own_address(self):
        """A port of ours that nothing serves, in place of a vendor's default address."""
        self.socket = socket.socket()
        self.socket.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{self.socket.getsockname()[1]}"


def search(query, limit=3):
    return DOCUMENTS[:limit]


def main():
    answers, sys.stdout = sys.stdout, sys.stderr  # some tracers print a greeting
    contender = Contender(*sys.argv[1:])
    client, numbers = make_client(), itertools.count()
    tool = contender.tool and contender.tool(search)

    def stream(messages):
        options = {"stream": True, "stream_options": {"include_usage": True}}
        for _ in client.chat.completions.create(model="gpt-test", messages=messages, tools=TOOLS, **options):
            pass

    def chat(messages):
        client.chat.completions.create(model="gpt-test", messages=messages, tools=TOOLS)

    work = {
        "tool": tool and (lambda _: tool("customer retention by segment", limit=3)),
        "chat": chat,
        "turn": chat,
        "stream": stream,
    }

    @contender.agent
    def microseconds(kind):
        call, messages = work[kind], conversation()
        first, *inputs = [
            kind != "tool" and reworded(messages, next(numbers), -2 if kind == "turn" else 0)
            for _ in range(CALLS[kind] + 1)
        ]
        call(first)  # warm the caches that the other contenders have just emptied
        contender.flush()
        start = time.process_time_ns()
        for given in inputs:
            call(given)
        contender.flush()
        return (time.process_time_ns() - start) / CALLS[kind] / 1000

    gc.freeze()
    for line in sys.stdin:
        kind = line.strip()
        print(json.dumps([work[kind] and microseconds(kind), contender.spans]), file=answers, flush=True)


if __name__ == "__main__":
    main()
