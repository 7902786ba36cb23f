"""Small traces in the GenAI conventions, built span by span."""

import itertools
import json

from swaycheck_analyzers._read.runs.extract import Extractor
from swaycheck_analyzers._read.runs.findings import finish
from swaycheck_analyzers._read.span import Span

_ids = itertools.count(1)


def text(role, content, **more):
    return {"role": role, "parts": [{"type": "text", "content": content, **more}]}


def asks(*calls):
    parts = [{"type": "tool_call", "id": id_, "name": name, "arguments": given} for id_, name, given in calls]
    return {"role": "assistant", "parts": parts}


def gives(call_id, response):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": response}]}


class Trace:
    """Spans follow each other in time, under a root that covers them all."""

    def __init__(self, attributes=None, *, trace_id=None, **more):
        self.trace_id = trace_id or f"{next(_ids):016x}{next(_ids):016x}"
        self.spans = []
        self.clock = 1000
        self.root = None
        self.root = self.span("run", {"arm": "a"} if attributes is None else attributes, **more)
        self.root.end_ns = 10**6

    @classmethod
    def ours(cls, answer=None, **more):
        attributes = {"gen_ai.operation.name": "invoke_agent", "swaycheck.root": True, "swaycheck.format": 1}
        if answer is not None:
            attributes["gen_ai.output.messages"] = json.dumps([text("assistant", answer)])
        return cls(attributes, **more)

    def span(self, name, attributes, *, parent=None, **more):
        above = parent or self.root
        self.clock += 10
        fields = {
            "parent_id": above and above.span_id,
            "start_ns": self.clock,
            "end_ns": self.clock + 5,
        } | more
        span = Span(self.trace_id, f"{next(_ids):016x}", name=name, attributes=attributes, **fields)
        self.spans.append(span)
        return span

    def model(self, reply=None, history=None, *, tokens=(10, 2), extra=None, **more):
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", **(extra or {})}
        if tokens:
            attributes |= {"gen_ai.usage.input_tokens": tokens[0], "gen_ai.usage.output_tokens": tokens[1]}
        if reply is not None:
            reply = text("assistant", reply) if isinstance(reply, str) else reply
            attributes["gen_ai.output.messages"] = json.dumps([reply])
            history = history or [text("user", "Rate it.")]
        if history is not None:
            attributes["gen_ai.input.messages"] = json.dumps(history)
        return self.span("chat m", attributes, **more)

    def tool(self, name, arguments=None, result=None, *, call_id=None, extra=None, **more):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": None if arguments is None else json.dumps(arguments),
            "gen_ai.tool.call.result": result
            if result is None or isinstance(result, str)
            else json.dumps(result),
            **(extra or {}),
        }
        return self.span(name, {key: value for key, value in attributes.items() if value is not None}, **more)

    def retrieval(self, query, documents, *, extra=None, **more):
        attributes = {
            "gen_ai.operation.name": "retrieval",
            "gen_ai.retrieval.query.text": query,
            "gen_ai.retrieval.documents": json.dumps(documents),
            **(extra or {}),
        }
        return self.span("retrieval", attributes, **more)

    def http_search(self, query, urls, **more):
        extra = {"gen_ai.tool.name": "http_search", "url.full": "https://engine.example/"}
        return self.retrieval(query, [{"id": url, "url": url} for url in urls], extra=extra, **more)

    def http_read(self, url, **more):
        extra = {"swaycheck.role": "read", "url.full": url}
        return self.tool("http_read", {"url": url}, {"id": url, "url": url}, extra=extra, **more)

    def agent(self, name, **more):
        return self.span(name, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}, **more)

    def run(self, **fields):
        (only,) = read(self, **fields).runs
        return only


def read(*traces, **fields):
    extractor = Extractor(fields)
    return finish([run for trace in traces for run in extractor.runs(trace.spans)], extractor.findings)


def codes(run_set):
    return {notice.code for notice in run_set.notices}


def shape(run):
    return [(node.name, node.parent) for node in run.outline]
