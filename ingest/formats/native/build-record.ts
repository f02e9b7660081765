import { isJsonObject, isPlaceholder } from "#ingest/core/fields.ts";
import { MAX_AHEAD_MS } from "#ingest/core/limits.ts";
import { ValidationError } from "#ingest/core/validation-error.ts";
import {
  type CustomLabels,
  type Labels,
  mergeCustomLabels,
  type NormalizedAttempt,
  type NormalizedQueueSample,
  type NormalizedTask,
  REJECTION_REASONS,
  type RejectionReason,
} from "#lib/model/index.ts";
import { normalizeProvider, readResponse, readUsageDetails, resolveServiceTier } from "#lib/providers/index.ts";
import { DAY, formatIsoTime, MINUTE } from "#lib/util/index.ts";
import { readCustomLabels } from "./custom-labels.ts";
import type { AttemptInput, QueueInput, TaskInput } from "./schema.ts";
import { readTime, WallClock } from "./time.ts";
import { resolvePricingDetails, resolveTokenCounts } from "./usage.ts";

export interface ReadContext {
  now: number;
  retentionDays: number;
  retentionCutoff?: number;
  aliases?: ReadonlyMap<string, string>;
  /** `max_wait_ms` by workload; the key `null` applies to all other workloads. */
  maxWaits?: ReadonlyMap<string | null, number>;
  /** The only tenants that the sender may write. */
  tenants?: readonly string[] | null;
  /** The sending key's default labels. A record's own take precedence. */
  defaultLabels?: CustomLabels | null;
  /** Collects the names of top-level fields that are not part of the format. */
  ignoredFields?: Set<string>;
  /** The record was mapped from another format, so a native record of the same call takes precedence. */
  mapped?: boolean;
  /** Added to each record's own time. */
  shiftMs?: number;
}

export interface RelayedAttempt extends NormalizedAttempt {
  /** The address of a `loadline proxy` that the call may have gone through. */
  via: string | null;
}

type AnyRecord = AttemptInput | QueueInput | TaskInput;

const hasTimestamp = ({ ts }: AnyRecord) => ts != null;

const NO_ZONE = new ValidationError(
  "ts",
  "has no time zone, so it is ambiguous: end it with Z or an offset such as +01:00",
);
const NO_OUTCOME = new ValidationError("status", "is required, unless there is an error or a throttle_class");
const NO_SAMPLE = new ValidationError("depth", "or oldest_age_ms is required in a queue record");
const NO_TASK = new ValidationError("task_id", "is required, and a placeholder is not an id");

/** The `fingerprint` of a record that needs one. `IngestBatch` sets it, because it depends on the whole body. */
export const UNKEYED = "";

function resolveTimestamp(
  record: AnyRecord,
  { now, retentionDays, retentionCutoff = 0, shiftMs = 0 }: ReadContext,
): number | ValidationError {
  if (!hasTimestamp(record)) return now;
  const parsed = readTime(record.ts);
  if (typeof parsed !== "number") return parsed instanceof WallClock ? NO_ZONE : parsed;
  const ts = parsed + shiftMs;
  if (ts > now + MAX_AHEAD_MS) {
    const ahead = `more than ${MAX_AHEAD_MS / MINUTE} minutes ahead`;
    return new ValidationError("ts", `is ${formatIsoTime(ts)}, ${ahead}: check the sender's clock and time zone`);
  }
  if (ts >= now - retentionDays * DAY) {
    if (ts >= retentionCutoff) return ts;
    return new ValidationError(
      "ts",
      `is ${formatIsoTime(ts)}, and an earlier, shorter retention deleted the raw records before ${formatIsoTime(retentionCutoff)}, so it cannot be checked for duplicates`,
    );
  }
  const remedy = "to move the records of a file to the present, import it with the shift_to_now option";
  return new ValidationError(
    "ts",
    `is ${formatIsoTime(ts)}, older than the ${retentionDays} days of retention (${remedy})`,
  );
}

function resolveLabels(record: AnyRecord, { aliases, tenants }: ReadContext): Labels | ValidationError {
  const tenant = record.tenant ?? (tenants?.length === 1 ? tenants[0] : null) ?? null;
  if (tenants && (tenant === null || !tenants.includes(tenant))) {
    return new ValidationError("tenant", `must be one that this key is confined to: ${tenants.join(", ")}`);
  }
  return {
    provider: record.provider == null ? null : normalizeProvider(record.provider, aliases),
    model: record.model ?? null,
    account: record.account ?? null,
    region: record.region ?? null,
    project: record.project ?? null,
    route: record.route ?? null,
    tenant,
    workload: record.workload ?? null,
    service_tier: record.service_tier?.toLowerCase() ?? null,
  };
}

function resolveCustomLabels({ labels }: AnyRecord, context: ReadContext): CustomLabels | null | ValidationError {
  const own = labels ? readCustomLabels(labels, context.mapped ?? false) : null;
  return own instanceof ValidationError || !context.defaultLabels ? own : mergeCustomLabels(own, context.defaultLabels);
}

/** The provider without the user's aliases, if one of them applied. */
function getSentProvider({ provider }: AnyRecord, labels: Labels, { aliases }: ReadContext): string | null {
  if (provider == null || !aliases?.size) return null;
  const sentProvider = normalizeProvider(provider);
  return sentProvider !== labels.provider && aliases.has(provider.toLowerCase()) ? sentProvider : null;
}

const normalizeId = (text: string | null | undefined) => (text == null || isPlaceholder(text) ? null : text);

/** Loggers write `{}`, `false`, `0` or a placeholder for no error. */
function normalizeError(error: unknown): unknown {
  if (!error) return null;
  if (typeof error === "string")
    return /^\s*(?:-*|none|null|nil|undefined|n\/a|false|0|\{\})\s*$/i.test(error) ? null : error;
  const empty = Array.isArray(error) ? error.length === 0 : isJsonObject(error) && Object.keys(error).length === 0;
  return empty ? null : error;
}

function readRejectionHeader(headers: AttemptInput["headers"]): RejectionReason | null {
  const value = isJsonObject(headers) && (headers["x-loadline-refused"] ?? headers["llm_provider-x-loadline-refused"]);
  return value ? (REJECTION_REASONS.find((reason) => reason === String(value)) ?? null) : null;
}

export function buildAttemptRecord(record: AttemptInput, context: ReadContext): RelayedAttempt | ValidationError {
  const error = normalizeError(record.error);
  if (record.status == null && error === null && record.throttle_class == null) return NO_OUTCOME;
  const ts = resolveTimestamp(record, context);
  if (ts instanceof ValidationError) return ts;
  const labels = resolveLabels(record, context);
  if (labels instanceof ValidationError) return labels;
  const custom_labels = resolveCustomLabels(record, context);
  if (custom_labels instanceof ValidationError) return custom_labels;
  const provider = labels.provider ?? record.provider;

  const details = record.usage == null ? null : readUsageDetails(provider, record.usage);
  const respondedAt = ts - (context.shiftMs ?? 0) + (record.ttft_ms ?? record.latency_ms ?? 0);
  const response = readResponse(
    provider,
    {
      status: record.status,
      error,
      headers: record.headers,
      service_tier: details?.service_tier ?? labels.service_tier,
    },
    respondedAt,
  );
  labels.service_tier = resolveServiceTier(labels.service_tier, response.service_tier);
  const counts = resolveTokenCounts(record, provider, record.usage ?? response.usage, context.mapped ?? false);
  if (counts instanceof ValidationError) return counts;

  const id = normalizeId(record.id);
  const providerRequestId = normalizeId(record.provider_request_id) ?? normalizeId(response.provider_request_id);
  const requestId = normalizeId(record.request_id);
  const refused = record.refused ?? readRejectionHeader(record.headers);
  const keyed = providerRequestId !== null || id !== null || (requestId !== null && record.attempt != null);
  return {
    type: "attempt",
    ts,
    labels,
    custom_labels,
    id,
    fingerprint: keyed || !hasTimestamp(record) ? null : UNKEYED,
    content_key: null,
    sent_provider: getSentProvider(record, labels, context),
    native: !context.mapped,
    provider_request_id: providerRequestId,
    shared_key: null,
    span: record.otlp_span ?? null,
    request_id: requestId,
    link_guessed: record.link_guessed ?? false,
    task_id: normalizeId(record.task_id),
    attempt: record.attempt ?? null,
    attempts: record.attempts ?? null,
    final: record.final ?? null,
    status: record.status ?? null,
    error: response.error,
    throttle_class: record.throttle_class ?? response.throttle_class,
    class_given: record.throttle_class != null && !context.mapped,
    throttled_by:
      record.throttled_by ?? (refused !== null || (context.mapped && response.by_gateway) ? "gateway" : null),
    retry_after_ms: response.retry_after_ms,
    readings: response.readings,
    estimated_tokens: record.estimated_tokens ?? null,
    max_tokens: record.max_tokens ?? null,
    input_tokens: counts.input_tokens,
    output_tokens: counts.output_tokens,
    cache_read_tokens: counts.cache_read_tokens,
    cache_write_tokens: counts.cache_write_tokens,
    queue_delay_ms: record.queue_delay_ms ?? null,
    limiter_wait_ms: record.limiter_wait_ms ?? null,
    retry_delay_ms: record.retry_delay_ms ?? null,
    latency_ms: record.latency_ms ?? null,
    ttft_ms: record.ttft_ms ?? null,
    partial: record.partial ?? null,
    cost_usd: record.cost_usd ?? details?.cost_usd ?? null,
    pricing: resolvePricingDetails(record, provider, details),
    usage_missing: (counts.input_tokens ?? counts.output_tokens) === null || null,
    cache_hit: record.cache_hit ?? null,
    hides_retries: record.hides_retries ?? false,
    unlinked: record.unlinked ?? false,
    sdk_retry_count: record.sdk_retry_count ?? null,
    refused,
    governed: record.governed || null,
    max_wait_ms: record.max_wait_ms ?? context.maxWaits?.get(labels.workload) ?? context.maxWaits?.get(null) ?? null,
    via: record.via ?? null,
  };
}

function buildCommonFields(record: QueueInput | TaskInput, context: ReadContext) {
  const ts = resolveTimestamp(record, context);
  if (ts instanceof ValidationError) return ts;
  const labels = resolveLabels(record, context);
  if (labels instanceof ValidationError) return labels;
  const custom_labels = resolveCustomLabels(record, context);
  if (custom_labels instanceof ValidationError) return custom_labels;
  const id = normalizeId(record.id);
  return {
    ts,
    labels,
    custom_labels,
    id,
    fingerprint: id === null && hasTimestamp(record) ? UNKEYED : null,
    content_key: null,
    sent_provider: getSentProvider(record, labels, context),
  };
}

export function buildQueueRecord(record: QueueInput, context: ReadContext): NormalizedQueueSample | ValidationError {
  const { queue = null, depth = null, oldest_age_ms = null } = record;
  const base = depth === null && oldest_age_ms === null ? NO_SAMPLE : buildCommonFields(record, context);
  return base instanceof ValidationError ? base : { type: "queue", ...base, queue, depth, oldest_age_ms };
}

export function buildTaskRecord(record: TaskInput, context: ReadContext): NormalizedTask | ValidationError {
  const base = isPlaceholder(record.task_id) ? NO_TASK : buildCommonFields(record, context);
  return base instanceof ValidationError
    ? base
    : { type: "task", ...base, task_id: record.task_id, accepted: record.accepted };
}
