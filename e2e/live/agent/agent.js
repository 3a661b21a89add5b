// A planner that delegates to a researcher. MODEL_URL is an OpenAI-style endpoint, and TRACES_URL takes OTLP.
import { createOpenAI } from "@ai-sdk/openai";
import { LegacyOpenTelemetry, OpenTelemetry } from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateText, registerTelemetry, stepCountIs, tool } from "ai";
import { z } from "zod";

const exporter = new OTLPTraceExporter({ url: process.env.TRACES_URL });
// Small batches spread each trace over several requests.
const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter, { maxExportBatchSize: 7 })] });
provider.register();
registerTelemetry(process.env.TELEMETRY === "legacy" ? new LegacyOpenTelemetry() : new OpenTelemetry());

const openai = createOpenAI({ baseURL: process.env.MODEL_URL, apiKey: "unused" });
const run = (name, tools) =>
  generateText({ model: openai.chat(name), prompt: "Plan a day in Oslo.", tools, stopWhen: stepCountIs(5), telemetry: { functionId: name } });
const define = (execute) => tool({ inputSchema: z.object({}), execute });

const weather = define(async () => "sunny");
const research = define(async () => (await run("researcher", { weather })).text);
await Promise.all(Array.from({ length: Number(process.env.RUNS) }, () => run("planner", { weather, research })));
await provider.shutdown();
