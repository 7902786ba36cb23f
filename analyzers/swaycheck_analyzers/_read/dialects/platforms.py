"""Langfuse, LangSmith and MLflow, which each record a span's kind, and its function's input and output."""

from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from swaycheck_analyzers._read.dialects import bodies, genai
from swaycheck_analyzers._read.dialects.messages import tool_names
from swaycheck_analyzers._read.dialects.values import count, decoded, mapping, real, structured, word
from swaycheck_analyzers._read.span import Span
from swaycheck_analyzers._read.steps import Step, ToolRequest, Usage


class Names(NamedTuple):
    """The attributes in which a platform keeps each fact."""

    kind: str
    input: str
    output: str
    model: str
    settings: str
    tools: str = "gen_ai.tool.definitions"


LANGFUSE = Names(
    "langfuse.observation.type",
    "langfuse.observation.input",
    "langfuse.observation.output",
    "langfuse.observation.model.name",
    "langfuse.observation.model.parameters",
)
LANGFUSE_USAGE = "langfuse.observation.usage_details"
LANGSMITH = Names(
    "langsmith.span.kind", "gen_ai.prompt", "gen_ai.completion", "gen_ai.request.model", "gen_ai.prompt"
)
MLFLOW = Names(
    "mlflow.spanType",
    "mlflow.spanInputs",
    "mlflow.spanOutputs",
    "mlflow.llm.model",
    "invocation_params",
    "mlflow.chat.tools",
)
PLATFORMS = (LANGFUSE, LANGSMITH, MLFLOW)


def step_of(span: Span) -> Step | None:
    """Return the step that a platform's span records, or None for a wrapper and for anyone else's span."""
    get = span.attributes.get
    names = next((names for names in PLATFORMS if names.kind in span.attributes), None)
    if names is None:
        return None
    kind = str(decoded(get(names.kind))).lower()
    if kind in ("generation", "llm", "chat_model"):
        return _model(names, span)
    if kind == "tool":
        step = genai.tool(span)
        step.call_id = step.call_id or word(decoded(get("tool_call_id")))
    elif kind == "retriever":
        step = genai.retrieval(span)
    elif (kind == "agent" and not _is_graph_node(span)) or (not span.parent_id and kind != "embedding"):
        step = genai.agent(span)
    else:
        return None
    step.arguments, step.result = _arguments(get(names.input)), get(names.output)
    if step.kind == "retrieval" and type(step.arguments) is dict:
        step.arguments = step.arguments.get("query", step.arguments)
    # MLflow writes every value as JSON, text too.
    if names is MLFLOW and type(step.result) is str and step.result.startswith('"'):
        step.result = decoded(step.result)
    return step


def _is_graph_node(span: Span) -> bool:
    """Return whether a span is a LangGraph node, which Langfuse calls an agent if its name has that word."""
    attributes = span.attributes
    in_export = "langgraph_node" in mapping(attributes.get("metadata"))
    return in_export or "langfuse.observation.metadata.langgraph_node" in attributes


def _arguments(recorded: Any) -> Any:
    given = structured(recorded)
    if type(given) is not dict or given.keys() != {"args", "kwargs"}:
        return given
    positional, named = given["args"], mapping(given["kwargs"])
    if not positional or type(positional) is not list:
        return named
    if named:
        return {str(place): value for place, value in enumerate(positional)} | named
    return positional[0] if len(positional) == 1 else positional


def _model(names: Names, span: Span) -> Step:
    get = span.attributes.get
    step = genai.model(span)
    reply = decoded(get(names.output))
    bodies.add_reply(step, reply)
    step.name = word(decoded(get(names.model))) or word(mapping(get(names.input)).get("model")) or ""
    model = word(mapping(reply).get("model")) or step.name or None
    if names is LANGFUSE:
        step.usage = bodies.usage_in(get(LANGFUSE_USAGE), model)
    elif names is MLFLOW:
        used = mapping(get("mlflow.chat.tokenUsage"))
        kinds = ("input", "output", "cache_read_input", "cache_creation_input")
        provider = word(decoded(get("mlflow.llm.provider")))
        given, made, read, written = (count(used.get(f"{kind}_tokens")) for kind in kinds)
        step.usage = Usage(model, provider, given, made, read, written)
    else:
        step.usage = _langsmith_usage(step.usage or Usage(), mapping(reply), model)
    step.sent = partial(_request, names)
    return step


def _langsmith_usage(usage: Usage, reply: dict[str, Any], model: str | None) -> Usage:
    """Return the counts in a reply, which has cached and reasoning tokens too, or else the span's own."""
    used = mapping(bodies.first_message(reply).get("usage_metadata") or reply.get("usage_metadata"))
    # The provider on the span is only LangSmith's guess from the model's name.
    return bodies.usage_in(used, model) if "input_tokens" in used else replace(usage, provider=None)


def _request(names: Names, span: Span) -> ToolRequest:
    get = span.attributes.get
    request = bodies.request_in(get(names.input))
    request.tools = request.tools or tool_names(get(names.tools))
    if request.temperature is None:
        request.temperature = real(mapping(get(names.settings)).get("temperature"))
    return request
