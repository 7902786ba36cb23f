// A simulated analyst in Node, traced by OpenTelemetry's own SDK. Its searches follow the wording.
import { appendFileSync, readFileSync } from "node:fs";
import { context, propagation, trace } from "@opentelemetry/api";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

// With a Collector or Jaeger, use the OTLP exporter instead.
const toFile = {
  export(spans, done) {
    const line = Buffer.from(JsonTraceSerializer.serializeRequest(spans));
    appendFileSync(`spans/${process.pid}.jsonl`, `${line}\n`);
    done({ code: 0 });
  },
  async shutdown() {},
};
const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(toFile)] });
provider.register();

function step(operation, name, attributes, work) {
  const options = { attributes: { "gen_ai.operation.name": operation, ...attributes } };
  return trace.getTracer("analyst").startActiveSpan(`${operation} ${name}`, options, (span) => {
    const result = work(span);
    span.end();
    return result;
  });
}

function search(query) {
  const call = { "gen_ai.tool.name": "web_search", "gen_ai.tool.call.arguments": JSON.stringify({ query }) };
  return step("execute_tool", "web_search", call, (span) => {
    const hits = query.split(" ").map((word) => ({ id: `report-${word}`, title: `On ${word}` }));
    span.setAttribute("gen_ai.tool.call.result", JSON.stringify(hits));
    return hits;
  });
}

function analyst(prompt) {
  const hits = search(prompt.includes("not renewed") ? "churn complaints" : "loyalty growth");
  return { score: 3 + Math.round(Math.random()), citations: [hits[0].id] };
}

// The study's trace context. Spans that start under it are found again as this run's.
const run = propagation.extract(context.active(), { traceparent: process.env.TRACEPARENT });
const prompt = readFileSync(0, "utf8");
console.log(JSON.stringify(context.with(run, () => step("invoke_agent", "analyst", {}, () => analyst(prompt)))));
await provider.shutdown();
