"""Record the scripted agent under one real tracing stack, into STACK.jsonl.gz beside this file.

The stacks' requirements conflict, so give each an environment of its own with the releases that
`versions.json` lists for it, and opentelemetry-exporter-otlp-proto-common. Then: python record.py STACK
"""

import asyncio
import base64
import gzip
import json
import os
import sys
import tempfile
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

os.environ.update(
    ANONYMIZED_TELEMETRY="false",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
    LANGFUSE_PUBLIC_KEY="unused",
    LANGFUSE_SECRET_KEY="unused",
    LANGSMITH_API_KEY="unused",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    LOGFIRE_SEND_TO_LOGFIRE="false",
    TRACELOOP_TELEMETRY="false",
    OPENAI_API_KEY="unused",
    ANTHROPIC_API_KEY="unused",
    GOOGLE_API_KEY="unused",
)

from google.protobuf.json_format import MessageToDict
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common._log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from scripted import ARMS, INSTRUCTIONS, Model, find_notes, open_note

HERE = Path(__file__).parent
TOOLS = {tool.__name__: tool for tool in (find_notes, open_note)}
SCHEMAS = {
    name: {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    for name, argument in [("find_notes", "query"), ("open_note", "note_id")]
}
exporter = InMemorySpanExporter()
logs = []


def use_sdk():
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)


def use_logfire():
    import logfire

    processors = [SimpleSpanProcessor(exporter)]
    logfire.configure(send_to_logfire=False, console=False, additional_span_processors=processors)
    return logfire


def openai_loop(prompt, client=None):
    import openai

    client = client or openai.OpenAI()
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": prompt}]
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMAS[name]}} for name in TOOLS]
    while True:
        reply = client.chat.completions.create(model="scripted", messages=messages, tools=tools)
        message = reply.choices[0].message
        if not message.tool_calls:
            return
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def anthropic_loop(prompt):
    import anthropic

    client = anthropic.Anthropic(open_telemetry=False)
    messages = [{"role": "user", "content": prompt}]
    tools = [{"name": name, "input_schema": SCHEMAS[name]} for name in TOOLS]
    while True:
        reply = client.messages.create(
            model="scripted", max_tokens=99, system=INSTRUCTIONS, messages=messages, tools=tools
        )
        if reply.stop_reason != "tool_use":
            return
        results = [
            {"type": "tool_result", "tool_use_id": use.id, "content": TOOLS[use.name](**use.input)}
            for use in reply.content
        ]
        messages.append({"role": "assistant", "content": [use.to_dict() for use in reply.content]})
        messages.append({"role": "user", "content": results})


def llamaindex():
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.llms.openai import OpenAI
    from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

    use_sdk()
    LlamaIndexInstrumentor().instrument()
    model = OpenAI(model="gpt-4o-mini", api_base=os.environ["OPENAI_BASE_URL"])
    agent = FunctionAgent(tools=[*TOOLS.values()], llm=model, system_prompt=INSTRUCTIONS, streaming=False)

    async def ask(prompt):
        await agent.run(prompt)

    return lambda prompt: asyncio.run(ask(prompt))


def smolagents():
    from openinference.instrumentation.smolagents import SmolagentsInstrumentor
    from smolagents import OpenAIModel, ToolCallingAgent, tool

    use_sdk()
    SmolagentsInstrumentor().instrument()
    tools = [tool(function) for function in TOOLS.values()]
    return ToolCallingAgent(tools, OpenAIModel("scripted"), instructions=INSTRUCTIONS, verbosity_level=-1).run


def logfire_openai():
    use_logfire().instrument_openai()
    return openai_loop


def logfire_anthropic():
    use_logfire().instrument_anthropic()
    return anthropic_loop


def anthropic_runner(content_mode="content"):
    import anthropic

    use_sdk()
    client = anthropic.Anthropic(
        open_telemetry={"traces": {"content_mode": content_mode}} if content_mode else {}
    )
    tools = [anthropic.beta_tool(function) for function in TOOLS.values()]
    return lambda prompt: client.beta.messages.tool_runner(
        model="scripted",
        max_tokens=99,
        system=INSTRUCTIONS,
        tools=tools,
        messages=[{"role": "user", "content": prompt}],
    ).until_done()


def google_adk():
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
    from google.adk.agents import Agent
    from google.adk.runners import InMemoryRunner

    use_sdk()
    agent = Agent(name="analyst", model="gemini-2.5-flash", instruction=INSTRUCTIONS, tools=[*TOOLS.values()])
    return lambda prompt: asyncio.run(InMemoryRunner(agent).run_debug(prompt, quiet=True))


def openllmetry_older():
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor

    use_sdk()
    OpenAIInstrumentor().instrument()
    return openai_loop


def pydantic_ai_older():
    from pydantic_ai import Agent

    use_sdk()
    return Agent(
        "openai:scripted", system_prompt=INSTRUCTIONS, tools=[*TOOLS.values()], instrument=True
    ).run_sync


def langchain_agent(**config):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    agent = create_agent(ChatOpenAI(model="scripted"), [*TOOLS.values()], system_prompt=INSTRUCTIONS)
    return lambda prompt: agent.invoke({"messages": [("user", prompt)]}, {"max_concurrency": 1, **config})


def use_langfuse():
    import langfuse

    use_sdk()
    langfuse.Langfuse(base_url=os.environ["ANTHROPIC_BASE_URL"], should_export_span=lambda _: False)
    return langfuse


def langfuse_openai():
    observe = use_langfuse().observe
    import langfuse.openai  # noqa: F401

    TOOLS.update({name: observe(as_type="tool")(tool) for name, tool in TOOLS.items()})
    return observe(as_type="agent")(openai_loop)


def langfuse_langchain():
    use_langfuse()
    from langfuse.langchain import CallbackHandler

    return langchain_agent(callbacks=[CallbackHandler()])


def use_langsmith(ask):
    use_sdk()
    os.environ.update(
        LANGSMITH_TRACING="true",
        LANGSMITH_TRACING_MODE="otel",
        LANGSMITH_ENDPOINT=os.environ["ANTHROPIC_BASE_URL"],
    )
    return lambda prompt: (ask(prompt), time.sleep(5))  # a thread makes the spans


def langsmith_openai():
    import openai
    from langsmith import traceable, wrappers

    client = wrappers.wrap_openai(openai.OpenAI())
    TOOLS.update({name: traceable(run_type="tool")(tool) for name, tool in TOOLS.items()})
    return use_langsmith(traceable(name="agent")(lambda prompt: openai_loop(prompt, client)))


def use_mlflow():
    url = os.environ["ANTHROPIC_BASE_URL"]
    os.environ.update(
        MLFLOW_TRACKING_URI=url, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=url, OTEL_BSP_SCHEDULE_DELAY="100"
    )
    import mlflow.tracing.provider

    mlflow.tracing.provider.get_otlp_exporter = lambda: exporter
    return mlflow


def under_mlflow(mlflow, ask):
    """MLflow has a tracer provider of its own, so the labelled span must be its own too."""

    def labelled(prompt):
        [arm] = [arm for arm, plan in ARMS.items() if plan["prompt"] == prompt]
        with mlflow.start_span("run", attributes={"test.arm": arm}):
            ask(prompt)
        time.sleep(3)

    return labelled


def mlflow_openai():
    mlflow = use_mlflow()
    mlflow.openai.autolog()
    TOOLS.update({name: mlflow.trace(span_type="TOOL")(tool) for name, tool in TOOLS.items()})
    return under_mlflow(mlflow, mlflow.trace(span_type="AGENT")(openai_loop))


def mlflow_langchain():
    mlflow = use_mlflow()
    mlflow.langchain.autolog()
    return under_mlflow(mlflow, langchain_agent())


def strands(conventions=""):
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = conventions
    use_sdk()
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel

    model = OpenAIModel(model_id="scripted", stream=False)
    tools = [tool(function) for function in TOOLS.values()]
    options = {"tools": tools, "system_prompt": INSTRUCTIONS, "callback_handler": None}
    return lambda prompt: str(Agent(model, **options)(prompt))


def openlit_langchain():
    import openlit

    use_sdk()
    with tempfile.NamedTemporaryFile("w") as prices:  # or OpenLIT downloads its price list
        print("{}", file=prices, flush=True)
        openlit.init(disable_metrics=True, disable_events=True, pricing_json=prices.name)
    return langchain_agent()


def openai_log_records(package, capture):
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import SimpleLogRecordProcessor

    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = capture
    use_sdk()
    provider = LoggerProvider()
    provider.add_log_record_processor(
        SimpleLogRecordProcessor(SimpleNamespace(export=logs.extend, shutdown=dict))
    )
    module = import_module(f"opentelemetry.instrumentation.{package}")
    module.OpenAIInstrumentor().instrument(logger_provider=provider)
    return openai_loop


STACKS = {
    "langfuse-openai": (langfuse_openai, "langfuse openai"),
    "langfuse-langchain": (langfuse_langchain, "langfuse langchain langchain-openai"),
    "langsmith-openai": (langsmith_openai, "langsmith openai"),
    "langsmith-langchain": (lambda: use_langsmith(langchain_agent()), "langsmith langchain langchain-openai"),
    "mlflow-openai": (mlflow_openai, "mlflow-tracing openai"),
    "mlflow-langchain": (mlflow_langchain, "mlflow-tracing langchain langchain-openai"),
    "strands": (strands, "strands-agents openai"),
    "strands-latest": (lambda: strands("gen_ai_latest_experimental"), "strands-agents openai"),
    "openlit": (openlit_langchain, "openlit langchain langchain-openai"),
    "openai-logs": (
        lambda: openai_log_records("genai.openai", "event_only"),
        "opentelemetry-instrumentation-genai-openai openai",
    ),
    "openai-logs-older": (
        lambda: openai_log_records("openai_v2", "true"),
        "opentelemetry-instrumentation-openai-v2 openai httpx wrapt",
    ),
    "llamaindex": (
        llamaindex,
        "llama-index-core llama-index-llms-openai openinference-instrumentation-llama-index",
    ),
    "smolagents": (smolagents, "smolagents openai openinference-instrumentation-smolagents"),
    "logfire-openai": (logfire_openai, "logfire openai"),
    "logfire-openai-older": (logfire_openai, "logfire openai"),
    "logfire-anthropic": (logfire_anthropic, "logfire anthropic"),
    "anthropic": (anthropic_runner, "anthropic opentelemetry-sdk"),
    "anthropic-no-content": (lambda: anthropic_runner(None), "anthropic opentelemetry-sdk"),
    "google-adk": (google_adk, "google-adk"),
    "google-adk-older": (google_adk, "google-adk"),
    "openllmetry-older": (openllmetry_older, "opentelemetry-instrumentation-openai openai wrapt"),
    "pydantic-ai-older": (pydantic_ai_older, "pydantic-ai-slim openai opentelemetry-sdk"),
}


def encoded():
    """The finished spans as OTLP JSON, without what would describe this machine."""
    request = MessageToDict(encode_spans(exporter.get_finished_spans()), use_integers_for_enums=True)
    for resource in request["resourceSpans"]:
        resource["resource"] = {}
        for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
            span["attributes"] = [a for a in span.get("attributes", []) if not a["key"].startswith("code.")]
            span.pop("links", None)
            for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
                span[key] = base64.b64decode(span[key]).hex()
    records = MessageToDict(encode_logs(logs), use_integers_for_enums=True)
    for resource in records.get("resourceLogs", []):
        resource["resource"] = {}
    return "".join(json.dumps(line) + "\n" for line in (request, records) if line)


def main(stack):
    model = Model()
    os.environ.update(
        OPENAI_BASE_URL=f"{model.url}/v1", ANTHROPIC_BASE_URL=model.url, GOOGLE_GEMINI_BASE_URL=model.url
    )
    set_up, packages = STACKS[stack]
    ask = set_up()
    for arm, plan in ARMS.items():
        model.play(arm, answer_tool="final_answer" if stack == "smolagents" else None)
        with trace.get_tracer("recording").start_as_current_span("run", attributes={"test.arm": arm}):
            ask(plan["prompt"])
    (HERE / f"{stack}.jsonl.gz").write_bytes(gzip.compress(encoded().encode(), mtime=0))
    listing = HERE / "versions.json"
    versions = json.loads(listing.read_text()) if listing.exists() else {}
    versions[stack] = [f"{name}=={version(name)}" for name in packages.split()]
    listing.write_text(json.dumps(versions, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
