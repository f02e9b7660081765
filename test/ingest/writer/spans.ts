import { T0 } from "#test/support/traffic.ts";

/** A model call's span. `start` and `end` are milliseconds after T0. */
export interface TestSpan {
  id: number;
  parent?: number;
  trace?: number;
  start: number;
  end: number;
  scope: string;
  model?: string;
  tenant?: string;
  status?: number;
  input?: number;
  output?: number;
}

const formatId = (id: number, length: number) => id.toString(16).padStart(length, "0");

function buildSpan({ id, parent, trace = 1, start, end, model = "gpt-4o", tenant, status, input, output }: TestSpan) {
  const attributes = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": model,
    "gen_ai.usage.input_tokens": input,
    "gen_ai.usage.output_tokens": output,
    "error.type": status?.toString(),
    "loadline.tenant": tenant,
  };
  return {
    traceId: formatId(trace, 32),
    spanId: formatId(id, 16),
    parentSpanId: parent && formatId(parent, 16),
    name: "chat",
    startTimeUnixNano: `${T0 + start}000000`,
    endTimeUnixNano: `${T0 + end}000000`,
    attributes: Object.entries(attributes)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => ({
        key,
        value: typeof value === "number" ? { intValue: value } : { stringValue: value },
      })),
  };
}

/** An OTLP/JSON export request. */
export const buildSpanExport = (spans: readonly TestSpan[]) => ({
  resourceSpans: [{ scopeSpans: spans.map((span) => ({ scope: { name: span.scope }, spans: [buildSpan(span)] })) }],
});
