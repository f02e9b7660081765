import type { records } from "#db/schema/records.ts";
import {
  type Labels,
  LIMIT_KINDS,
  type NormalizedRecord,
  type PricingDetails,
  type RateLimitSample,
  REJECTION_REASONS,
  type Series,
  THROTTLE_CLASSES,
  THROTTLERS,
} from "#lib/model/index.ts";
import { packId, unpackId } from "../encoding/packed-ids.ts";
import { VarintReader, VarintWriter } from "../encoding/varint.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import { restoreLabels } from "./overflow.ts";
import { NO_CHARGE, type RecordRow, type SourceRecords } from "./row.ts";

/** Stored as JSON in `original`: the source records of a merged call, and a scope of several tenants. */
interface OriginalFields {
  accounts: SourceRecords | null;
  tenants?: readonly string[];
}

export type RecordColumns = Omit<typeof records.$inferSelect, "ts" | "received_at" | "original" | "pricing"> & {
  ts: number;
  received_at: number;
  original: OriginalFields | null;
  pricing: PricingDetails | null;
};

/** For postgres.js: `bigint` and `timestamptz` as numbers, `jsonb` parsed. */
export const COLUMN_PARSERS = { 20: Number, 1184: Date.parse, 3802: JSON.parse };

const FLAGS = {
  native: 1,
  class_given: 2,
  cost_given: 4,
  hides_retries: 8,
  unlinked: 16,
  link_guessed: 32,
  governed: 256,
  usage_missing: 16_384,
};
/** Set in `flags` on the records that are not attempts. */
export const TYPE_FLAGS = { attempt: 0, queue: 64, task: 128 };

/** Set in `flags` on a record of any type from a tenant-scoped sender. */
const TENANT_SCOPED_FLAG = 8192;

const writer = new VarintWriter();
const writeOptional = (value: number | null) => writer.write(value ?? 0, value === null);

function encodeLimitSamples(readings: readonly RateLimitSample[]): Buffer | null {
  for (const { kind, limit, remaining, reset_ms } of readings) {
    writer.write(LIMIT_KINDS.indexOf(kind));
    writeOptional(limit);
    writeOptional(remaining);
    writeOptional(reset_ms);
  }
  return writer.flush();
}

function decodeLimitSamples(packed: Buffer | null): RateLimitSample[] {
  const readings: RateLimitSample[] = [];
  if (!packed) return readings;
  const reader = new VarintReader(packed);
  const readOptional = () => {
    const value = reader.read();
    return reader.flag ? null : value;
  };
  while (!reader.done) {
    const kind = LIMIT_KINDS[reader.read()] ?? "rpm";
    readings.push({ kind, limit: readOptional(), remaining: readOptional(), reset_ms: readOptional() });
  }
  return readings;
}

/** A column that usually equals another stores `null` when it does, which takes no space. */
const nullIfEqual = <Value>(value: Value, defaultValue: Value) => (value === defaultValue ? null : value);

export function toRecordColumns(row: RecordRow, serial: number): RecordColumns {
  const { record, charge, accounts, overflowed, tenants } = row;
  const attempt = record.type === "attempt" ? record : null;
  const sample = record.type === "queue" ? record : null;
  const task_id = record.type === "queue" ? null : record.task_id;
  const packed_id = packId(record.id);
  const packed_provider_request_id = attempt && packId(attempt.provider_request_id);
  const packed_request_id = attempt && packId(attempt.request_id);
  const packed_task_id = packId(task_id);
  return {
    ts: record.ts,
    received_at: row.received_at,
    serial,
    key: row.key,
    request_key: row.request_key,
    task_key: row.task_key,
    queue_delay_ms: attempt?.queue_delay_ms ?? null,
    limiter_wait_ms: attempt?.limiter_wait_ms ?? null,
    retry_delay_ms: attempt?.retry_delay_ms ?? null,
    latency_ms: attempt?.latency_ms ?? null,
    ttft_ms: attempt?.ttft_ms ?? null,
    retry_after_ms: attempt?.retry_after_ms ?? null,
    cost_usd: row.cost_usd,
    quota_tokens: attempt && charge.tokens,
    quota_input: nullIfEqual(charge.input, attempt?.input_tokens ?? 0),
    quota_output: nullIfEqual(charge.output, attempt?.output_tokens ?? 0),
    demand_tokens: nullIfEqual(charge.demand, charge.tokens),
    depth: sample?.depth ?? null,
    oldest_age_ms: sample?.oldest_age_ms ?? null,
    series: row.series.id,
    sender: row.sender,
    estimated_tokens: attempt?.estimated_tokens ?? null,
    max_tokens: attempt?.max_tokens ?? null,
    input_tokens: attempt?.input_tokens ?? null,
    output_tokens: attempt?.output_tokens ?? null,
    cache_read_tokens: attempt?.cache_read_tokens ?? null,
    cache_write_tokens: attempt?.cache_write_tokens ?? null,
    attempt: attempt?.attempt ?? null,
    attempts: attempt?.attempts ?? null,
    quota_requests: attempt && nullIfEqual(charge.requests, 1),
    status: attempt?.status ?? null,
    throttle_class: attempt?.throttle_class ? THROTTLE_CLASSES.indexOf(attempt.throttle_class) : null,
    throttled_by: attempt?.throttled_by ? THROTTLERS.indexOf(attempt.throttled_by) : null,
    flags:
      (tenants ? TENANT_SCOPED_FLAG : 0) |
      (attempt
        ? (attempt.native ? FLAGS.native : 0) |
          (attempt.class_given ? FLAGS.class_given : 0) |
          (attempt.cost_usd === null ? 0 : FLAGS.cost_given) |
          (attempt.hides_retries ? FLAGS.hides_retries : 0) |
          (attempt.unlinked ? FLAGS.unlinked : 0) |
          (attempt.link_guessed ? FLAGS.link_guessed : 0) |
          (attempt.usage_missing ? FLAGS.usage_missing : 0) |
          (attempt.governed ? FLAGS.governed : 0)
        : TYPE_FLAGS[record.type]),
    final: attempt?.final ?? null,
    partial: attempt?.partial ?? null,
    cache_hit: attempt?.cache_hit ?? null,
    accepted: record.type === "task" ? record.accepted : null,
    id: packed_id ? null : record.id,
    fingerprint: record.fingerprint,
    provider_request_id: packed_provider_request_id ? null : (attempt?.provider_request_id ?? null),
    shared_key: attempt?.shared_key ?? null,
    request_id: packed_request_id ? null : (attempt?.request_id ?? null),
    task_id: packed_task_id ? null : task_id,
    owner_task_id: nullIfEqual(row.task, task_id),
    error: attempt?.error ?? null,
    readings: attempt && encodeLimitSamples(attempt.readings),
    original: tenants && tenants.length > 1 ? { accounts, tenants } : accounts && { accounts },
    second_key: row.second_key,
    content_key: record.content_key,
    sent_provider: record.sent_provider,
    span: attempt?.span ?? null,
    imports: row.imports,
    labels: record.custom_labels,
    overflowed,
    max_wait_ms: attempt?.max_wait_ms ?? null,
    sdk_retry_count: attempt?.sdk_retry_count ?? null,
    refused: attempt?.refused ? REJECTION_REASONS.indexOf(attempt.refused) : null,
    pricing: attempt?.pricing ?? null,
    packed_id,
    packed_provider_request_id,
    packed_request_id,
    packed_task_id,
  };
}

function toNormalizedRecord(stored: RecordColumns, labels: Labels, queue: string | null): NormalizedRecord {
  const { ts, fingerprint, content_key, sent_provider, flags, labels: custom_labels } = stored;
  const id = stored.id ?? unpackId(stored.packed_id);
  const task_id = stored.task_id ?? unpackId(stored.packed_task_id);
  if (flags & TYPE_FLAGS.queue) {
    return {
      type: "queue",
      ts,
      labels,
      custom_labels,
      id,
      fingerprint,
      content_key,
      sent_provider,
      queue,
      depth: stored.depth,
      oldest_age_ms: stored.oldest_age_ms,
    };
  }
  if (flags & TYPE_FLAGS.task) {
    return {
      type: "task",
      ts,
      labels,
      custom_labels,
      id,
      fingerprint,
      content_key,
      sent_provider,
      task_id: task_id ?? "",
      accepted: stored.accepted === true,
    };
  }
  return {
    type: "attempt",
    ts,
    labels,
    custom_labels,
    id,
    fingerprint,
    content_key,
    sent_provider,
    native: (flags & FLAGS.native) !== 0,
    provider_request_id: stored.provider_request_id ?? unpackId(stored.packed_provider_request_id),
    shared_key: stored.shared_key,
    span: stored.span,
    request_id: stored.request_id ?? unpackId(stored.packed_request_id),
    link_guessed: (flags & FLAGS.link_guessed) !== 0,
    task_id,
    attempt: stored.attempt,
    attempts: stored.attempts,
    final: stored.final,
    status: stored.status,
    error: stored.error,
    throttle_class: stored.throttle_class === null ? null : (THROTTLE_CLASSES[stored.throttle_class] ?? "unknown"),
    class_given: (flags & FLAGS.class_given) !== 0,
    throttled_by: stored.throttled_by === null ? null : (THROTTLERS[stored.throttled_by] ?? null),
    retry_after_ms: stored.retry_after_ms,
    readings: decodeLimitSamples(stored.readings),
    estimated_tokens: stored.estimated_tokens,
    max_tokens: stored.max_tokens,
    input_tokens: stored.input_tokens,
    output_tokens: stored.output_tokens,
    cache_read_tokens: stored.cache_read_tokens,
    cache_write_tokens: stored.cache_write_tokens,
    queue_delay_ms: stored.queue_delay_ms,
    limiter_wait_ms: stored.limiter_wait_ms,
    retry_delay_ms: stored.retry_delay_ms,
    latency_ms: stored.latency_ms,
    ttft_ms: stored.ttft_ms,
    partial: stored.partial,
    cost_usd: flags & FLAGS.cost_given ? stored.cost_usd : null,
    pricing: stored.pricing,
    usage_missing: (flags & FLAGS.usage_missing) !== 0 || null,
    cache_hit: stored.cache_hit,
    hides_retries: (flags & FLAGS.hides_retries) !== 0,
    unlinked: (flags & FLAGS.unlinked) !== 0,
    sdk_retry_count: stored.sdk_retry_count,
    refused: stored.refused === null ? null : (REJECTION_REASONS[stored.refused] ?? null),
    governed: (flags & FLAGS.governed) !== 0 || null,
    max_wait_ms: stored.max_wait_ms,
  };
}

function toRow(stored: RecordColumns, series: Series): RecordRow {
  const { original, overflowed, quota_tokens } = stored;
  const labels = overflowed ? restoreLabels(series.labels, overflowed) : series.labels;
  const record = toNormalizedRecord(stored, labels, overflowed?.queue ?? series.queue);
  return {
    serial: stored.serial,
    record,
    accounts: original?.accounts ?? null,
    series,
    overflowed,
    sender: stored.sender,
    tenants:
      stored.flags & TENANT_SCOPED_FLAG
        ? (original?.tenants ?? [overflowed?.tenant ?? series.labels.tenant ?? ""])
        : null,
    imports: stored.imports,
    received_at: stored.received_at,
    key: stored.key,
    second_key: stored.second_key,
    sourceKeys: null,
    request_key: stored.request_key,
    task_key: stored.task_key,
    task: stored.task_key === null || record.type === "queue" ? null : (stored.owner_task_id ?? record.task_id),
    charge:
      quota_tokens === null
        ? NO_CHARGE
        : {
            requests: stored.quota_requests ?? 1,
            tokens: quota_tokens,
            input: stored.quota_input ?? stored.input_tokens ?? 0,
            output: stored.quota_output ?? stored.output_tokens ?? 0,
            demand: stored.demand_tokens ?? quota_tokens,
          },
    cost_usd: stored.cost_usd,
  };
}

export async function toRecordRows(
  stored: readonly RecordColumns[],
  dictionary: SeriesDictionary,
): Promise<RecordRow[]> {
  const seriesById = await dictionary.load(stored.map(({ series }) => series));
  // A row's series is missing only if retention deleted both after the row was read.
  return stored
    .filter(({ series }) => seriesById.has(series))
    .map((columns) => toRow(columns, seriesById.get(columns.series)!));
}
