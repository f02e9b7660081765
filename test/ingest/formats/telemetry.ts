import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";
import { ADMIN_KEY } from "#test/support/api.ts";

export const ENCODINGS = ["protobuf", "json"] as const;

export const createExporterOptions = (url: string, signal: string): object => ({
  url: `${url}/v1/${signal}`,
  headers: { authorization: `Bearer ${ADMIN_KEY}` },
  compression: "gzip",
});

/** The real SDK and exporter, pointed at a Loadline. `flush` fails if the export does. */
export function createTracing(url: string, encoding: string, batchOptions = {}) {
  const Exporter = encoding === "json" ? JsonExporter : ProtobufExporter;
  const provider = new TracerProvider({
    spanProcessors: [
      new BatchSpanProcessor({ exporter: new Exporter(createExporterOptions(url, "traces")), ...batchOptions }),
    ],
  });
  return { provider, tracer: provider.getTracer("test"), flush: () => provider.forceFlush() };
}

export const CHAT_ATTRIBUTES = {
  "gen_ai.operation.name": "chat",
  "gen_ai.provider.name": "openai",
  "gen_ai.request.model": "gpt-4o",
  "gen_ai.usage.input_tokens": 100,
  "gen_ai.usage.output_tokens": 10,
};
