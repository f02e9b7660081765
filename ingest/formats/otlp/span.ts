import { toNumber, toText } from "#ingest/core/fields.ts";
import { MAX_CUSTOM_LABELS } from "#lib/model/index.ts";
import { A, type AttributeTarget, SLOT_COUNT, type SpanAttribute } from "./attributes.ts";

export type OtlpSignal = "traces" | "logs";

export const SPAN_KIND = { server: 2, client: 3 } as const;
export const STATUS_ERROR = 2;

/** The retained fields of a span or log record, in either encoding. Also holds a resource's inherited attributes. */
export class OtlpSpan {
  traceId = "";
  spanId = "";
  parentId = "";
  /** For a log record, the event name. */
  name = "";
  kind = 0;
  /** Epoch milliseconds; 0 when not given. */
  start = 0;
  end = 0;
  failed = false;
  statusMessage = "";
  /** It has a `loadline.model` or `loadline.type` of its own. */
  declaresRecord = false;
  /** From `loadline.<field>` attributes. */
  fields: Record<string, unknown> | undefined;
  /** From `loadline.labels.<name>` attributes. */
  labels: Record<string, unknown> | undefined;
  headers: Record<string, unknown> | undefined;
  /** Set by `linkSpans`, if the related span is in the same export request. */
  parent: OtlpSpan | undefined;
  lastChild: OtlpSpan | undefined;
  private readonly values: unknown[];
  readonly isLog: boolean;
  /** The name of the instrumentation that made it. */
  readonly scope: string;

  constructor(isLog = false, scope = "", resource?: OtlpSpan) {
    this.isLog = isLog;
    this.scope = scope;
    this.values = resource ? resource.values.slice() : new Array(SLOT_COUNT).fill(undefined);
    this.fields = resource?.fields && { ...resource.fields };
    this.labels = resource?.labels;
  }

  get isClaudeCode(): boolean {
    return this.name === "claude_code.llm_request";
  }

  set(target: AttributeTarget, value: unknown): void {
    if (typeof target === "number") {
      if (value !== "") this.values[target] = value;
    } else if ("label" in target) {
      // Copied, because the object may be the resource's. The bound keeps the copying linear.
      if (Object.keys(this.labels ?? {}).length < 2 * MAX_CUSTOM_LABELS)
        this.labels = { ...this.labels, [target.label]: value };
    } else if ("header" in target) {
      this.headers ??= {};
      this.headers[target.header] = value;
    } else {
      this.fields ??= {};
      this.fields[target.field] = value;
      this.declaresRecord ||= target.field === "type" || target.field === "model";
    }
  }

  get(attribute: SpanAttribute): unknown {
    for (const slot of attribute) if (this.values[slot] !== undefined) return this.values[slot];
    return undefined;
  }

  getText(attribute: SpanAttribute): string | undefined {
    for (const slot of attribute) {
      const text = this.values[slot] === undefined ? undefined : toText(this.values[slot]);
      if (text !== undefined) return text;
    }
    return undefined;
  }

  getNumber(attribute: SpanAttribute): number | undefined {
    const value = this.get(attribute);
    return value === undefined ? undefined : toNumber(value);
  }
}

const EXCEPTION_TARGETS = new Set<AttributeTarget>([...A.exceptionType, ...A.errorMessage]);

/** Only exception attributes are read from a span's events. */
export const describesException = (target: AttributeTarget) => EXCEPTION_TARGETS.has(target);
