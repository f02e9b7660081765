import type { NormalizedRecord } from "#lib/model/index.ts";
import { getSourceRecords, hashId, type RecordKeys, type RecordRow } from "#lib/storage/index.ts";

const hashOptional = (id: string | null | undefined, scope: string | null) => (id ? hashId(id, scope) : null);

export interface SpanIds {
  id: string;
  parent: string | null;
  instrumentation: string;
}

export function parseSpan(record: NormalizedRecord): SpanIds | null {
  if (record.type !== "attempt" || !record.span) return null;
  const [trace = "", id, parent, instrumentation = ""] = record.span.split(":");
  return { id: trace + id, parent: parent ? trace + parent : null, instrumentation };
}

export function computeKeys(record: NormalizedRecord): RecordKeys {
  const { tenant } = record.labels;
  const attempt = record.type === "attempt" ? record : null;
  const span = parseSpan(record);
  const isNumbered = attempt?.request_id != null && attempt.attempt !== null;
  return {
    providerRequest: hashOptional(attempt?.provider_request_id, null),
    id: hashOptional(record.id, tenant),
    shared: hashOptional(attempt?.shared_key, null),
    attempt: isNumbered ? hashId(`${attempt.attempt} ${attempt.request_id}`, tenant) : null,
    position: hashOptional(record.fingerprint, null),
    content: hashOptional(record.content_key, tenant),
    span: hashOptional(span?.id, null),
    parentSpan: span && hashOptional(span.parent, String(attempt?.output_tokens)),
  };
}

/** The keys of each of `getSourceRecords(row)`. */
export function listRowKeys(row: RecordRow): readonly RecordKeys[] {
  row.sourceKeys ??= getSourceRecords(row).map(({ record }) => computeKeys(record));
  return row.sourceKeys;
}

/** The `key` column. A record with no identity gets a random one, which still spreads it over Citus shards. */
export const selectPrimaryKey = (keys: RecordKeys) =>
  keys.id ?? keys.providerRequest ?? keys.attempt ?? keys.position ?? Math.floor(Math.random() * 2 ** 52);

/**
 * The `second_key` column: `null` if `key` already holds the provider request id, which saves an index entry. Only a
 * record without any id has a content key.
 */
export const selectSecondKey = ({ id, providerRequest, content }: RecordKeys) =>
  providerRequest === null ? content : id === null ? null : providerRequest;

export const computeRequestKey = (record: NormalizedRecord) =>
  record.type === "attempt" ? hashOptional(record.request_id, record.labels.tenant) : null;

/** The provider names that `record` matches under: as resolved, and as it would be without the user's aliases. */
export const listProviderNames = ({ labels, sent_provider }: NormalizedRecord) =>
  sent_provider ? [labels.provider, sent_provider] : [labels.provider];

/** The values that the `key` column can have for this call in a row stored before 0.3.0. */
export function listLegacyKeys(record: NormalizedRecord, keys: RecordKeys): (number | null)[] {
  const providerRequestId = record.type === "attempt" ? record.provider_request_id : null;
  const providerKeys = listProviderNames(record).map((provider) => hashOptional(providerRequestId, provider));
  return [...providerKeys, hashOptional(record.id, null), keys.shared];
}
