import { randomUUID } from "node:crypto";
import {
  getServedModel,
  isKnownHeader,
  type ParsedResponse,
  parseServiceTier,
  readResponse,
  readUsage,
  readUsageDetails,
  resolveServiceTier,
} from "#lib/providers/pure.ts";
import { type ModelCall, toLabel } from "../call/call.ts";
import { asNonEmptyString, asObject, type JsonObject, parseObject } from "../call/json.ts";
import { toRecordLabels } from "../call/labels.ts";
import {
  asBuffer,
  decodeBody,
  describeFailure,
  type HeaderMap,
  type HttpResponse,
  isSuccessStatus,
} from "../call/wire.ts";
import type { AttemptRecord } from "../ship/records.ts";
import { type ResponseFields, readResponseFields } from "./response-fields.ts";

/** An attempt's position in its request, and the delays before it. */
export type AttemptPosition = Pick<
  AttemptRecord,
  "request_id" | "attempt" | "queue_delay_ms" | "limiter_wait_ms" | "retry_delay_ms"
>;

/** How an attempt ended. */
export interface AttemptOutcome {
  /** The provider's error body or event. */
  body?: string;
  /** The transport error, when there is no provider error. */
  failure?: string;
  fields?: ResponseFields;
  partial?: boolean;
}

/** One HTTP call to a provider, and the record of it. */
export class Attempt {
  readonly record: AttemptRecord;
  private readonly startedAt = performance.now();
  readonly call: ModelCall;

  constructor(call: ModelCall, position: AttemptPosition) {
    this.call = call;
    const { context } = call;
    this.record = {
      ts: Date.now(),
      id: randomUUID(),
      ...call.labels,
      labels: toRecordLabels(context.labels),
      ...position,
      link_guessed: context.request_id === undefined || undefined,
      via: call.via,
      task_id: toLabel(context.task_id),
      estimated_tokens: call.estimated_tokens,
      max_tokens: call.max_tokens,
    };
    const ownDelay = position.attempt === 1 ? (context.queue_delay_ms ?? 0) : 0;
    if (ownDelay > 0) this.record.queue_delay_ms = Math.round((position.queue_delay_ms ?? 0) + ownDelay);
  }

  recordResponse({ status, headers }: HttpResponse): void {
    const knownHeaders: HeaderMap = {};
    for (const name in headers) if (isKnownHeader(name)) knownHeaders[name] = headers[name] ?? "";
    this.record.status = status;
    this.record.headers = knownHeaders;
  }

  recordFirstByte(): void {
    this.record.ttft_ms ??= this.getElapsedMs();
  }

  /** Parses the recorded status and headers, with the `error` body if it is available. */
  parseResponse(error?: string): ParsedResponse {
    const { status, headers, service_tier } = this.record;
    return readResponse(this.call.labels.provider, { status, headers, error, service_tier }, Date.now());
  }

  recordOutcome({ body, failure, fields, partial }: AttemptOutcome): void {
    const { record } = this;
    record.latency_ms = this.getElapsedMs();
    record.partial = partial || undefined;
    if (fields) this.recordUsage(fields);
    if (body === undefined) {
      record.error = failure;
      return;
    }
    const parsedResponse = this.parseResponse(body);
    record.throttle_class = parsedResponse.throttle_class;
    // Other errors may quote the prompt, so only their code leaves the process.
    record.error =
      (parsedResponse.throttle_class && parsedResponse.error) || extractErrorCode(body) || `HTTP ${record.status}`;
    if (parsedResponse.by_gateway) record.throttled_by = "gateway";
    // The retry-after delay may come from a part of the body that is not shipped.
    if (parsedResponse.retry_after_ms && record.headers)
      record.headers["retry-after-ms"] = String(parsedResponse.retry_after_ms);
  }

  private recordUsage({ usage, model, service_tier }: ResponseFields): void {
    const { record } = this;
    const { labels } = this.call;
    const details = readUsageDetails(labels.provider, usage);
    Object.assign(record, readUsage(labels.provider, usage));
    // The server prices the call, so it needs the usage object whenever the token counts do not determine the cost.
    if (details.pricing || details.cost_usd !== null) record.usage = usage;
    record.service_tier = resolveServiceTier(
      labels.service_tier,
      details.service_tier ?? parseServiceTier(service_tier),
    );
    record.response_model = toLabel(getServedModel(labels.provider, labels.model, model)) ?? undefined;
  }

  private getElapsedMs(): number {
    return Math.round(performance.now() - this.startedAt);
  }
}

export const toFailureOutcome = (error: unknown): AttemptOutcome => ({ failure: describeFailure(error) });

const LARGE_BODY_BYTES = 16_384;

export function parseOutcome(call: ModelCall, status: number, bytes: Uint8Array): AttemptOutcome {
  if (!isSuccessStatus(status)) return { body: decodeBody(bytes) };
  const body =
    (call.api === "other" && bytes.length > LARGE_BODY_BYTES && parseTrailingUsage(bytes)) ||
    parseObject(decodeBody(bytes));
  if (!body) return {};
  // OpenRouter and the Responses API report failures inside a 200.
  const error = body.error ?? (Array.isArray(body.choices) ? asObject(body.choices[0])?.error : undefined);
  return { fields: readResponseFields(body), body: error ? JSON.stringify({ error }) : undefined };
}

/** Embeddings run to megabytes and end with their usage, which spares a second parse of the whole. */
function parseTrailingUsage(bytes: Uint8Array): JsonObject | undefined {
  const tail = asBuffer(bytes).subarray(-1000).toString();
  const start = tail.search(/"(?:model|usage)"\s*:/);
  const body = start < 0 ? undefined : parseObject(`{${tail.slice(start)}`);
  return body?.usage ? body : undefined;
}

function extractErrorCode(body: string): string | undefined {
  const parsed = parseObject(body);
  const error = asObject(parsed?.error) ?? parsed;
  return [error?.code, error?.status, error?.type]
    .map(asNonEmptyString)
    .find((code) => code && /^[\w.-]{1,80}$/.test(code));
}
