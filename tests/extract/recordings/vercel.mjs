// The scripted agent in Vercel's AI SDK. Prints its spans as OTLP JSON. See record_others.py.
import { createOpenAI } from "@ai-sdk/openai";
import { trace } from "@opentelemetry/api";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import * as ai from "ai";

const { integration, url, arm, prompt, system, library } = JSON.parse(process.argv[2]);
const exporter = new InMemorySpanExporter();
const spanProcessors = [new SimpleSpanProcessor(exporter)];
new NodeTracerProvider({ resource: resourceFromAttributes({}), spanProcessors }).register();
if (integration) ai.registerTelemetry(new (await import("@ai-sdk/otel"))[integration]());

const notes = Object.entries(library).map(([id, [title, text]]) => ({ id, title, text }));
const tool = (name, execute) =>
  ai.tool({ inputSchema: ai.jsonSchema({ type: "object", properties: { [name]: { type: "string" } } }), execute });
const tools = {
  find_notes: tool("query", async ({ query }) => notes.filter((note) => note.text.toLowerCase().includes(query))),
  open_note: tool("note_id", async ({ note_id }) => notes.find((note) => note.id === note_id)),
};
const model = createOpenAI({ baseURL: `${url}/v1`, apiKey: "unused" }).chat("scripted");
await trace.getTracer("recording").startActiveSpan("run", { attributes: { "test.arm": arm } }, async (span) => {
  const experimental_telemetry = { isEnabled: true };
  await ai.generateText({ model, system, prompt, tools, stopWhen: ai.stepCountIs(5), experimental_telemetry });
  span.end();
});
console.log(new TextDecoder().decode(JsonTraceSerializer.serializeRequest(exporter.getFinishedSpans())));
