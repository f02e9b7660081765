import {
  isSuccessful,
  LABELS,
  mergeCustomLabels,
  NO_LABELS,
  type NormalizedAttempt,
  type NormalizedRecord,
  type RateLimitSample,
} from "#lib/model/index.ts";
import type { SourceRecord } from "#lib/storage/index.ts";
import { countWrappedLevels } from "./spans.ts";

/** Records are retained by precedence, not by arrival, so that the result is independent of arrival order. */
const MAX_SOURCE_RECORDS = 16;

/** `via` is not stored. A row of a file is the same record at any position. */
const isIgnoredField = (name: string, record: object) =>
  name === "via" || (name === "fingerprint" && Boolean((record as NormalizedRecord).content_key));

/** A total order in which a missing field equals `null` and sorts last. */
function compareValues(a: unknown, b: unknown): number {
  if (a === b || (a == null && b == null)) return 0;
  if (a == null) return 1;
  if (b == null) return -1;
  if (typeof a !== "object") return (a as number) < (b as number) ? -1 : 1;
  if (Array.isArray(a) && a.length !== (b as unknown[]).length) return (b as unknown[]).length - a.length;
  // The smallest differing key decides, because key order depends on the object's origin.
  let decidingKey: string | null = null;
  let order = 0;
  const compareField = (name: string) => {
    if (decidingKey !== null && name >= decidingKey) return;
    const difference = compareValues(a[name as keyof object], (b as object)[name as keyof object]);
    if (difference !== 0 && !isIgnoredField(name, a)) [decidingKey, order] = [name, difference];
  };
  for (const name in a) compareField(name);
  for (const name in b as object) if (!Object.hasOwn(a, name)) compareField(name);
  return order;
}

/** Orders by time and then by content. Returns 0 for one record that a sender sent twice. */
export const compareContent = (a: SourceRecord, b: SourceRecord) =>
  a.record.ts - b.record.ts ||
  compareValues(a.record, b.record) ||
  a.sender - b.sender ||
  compareValues(a.tenants, b.tenants);

const isNative = ({ record }: SourceRecord) => record.type === "attempt" && record.native;
const getLatestImport = ({ imports }: SourceRecord) => Math.max(0, ...(imports ?? []));

/**
 * The record that wins a conflict sorts first: native, then the innermost span, which is nearest the provider, then the
 * earliest. Of one time, a later import corrects an earlier one. Content breaks ties, so that arrival order never does.
 */
export function sortByPrecedence(sources: readonly SourceRecord[]): SourceRecord[] {
  const levels = countWrappedLevels(sources.map(({ record }) => record));
  return sources
    .map((source, index) => ({ source, level: levels[index]! }))
    .sort(
      ({ source: a, level: levelA }, { source: b, level: levelB }) =>
        Number(isNative(b)) - Number(isNative(a)) ||
        levelA - levelB ||
        a.record.ts - b.record.ts ||
        getLatestImport(b) - getLatestImport(a) ||
        Number(!a.record.sent_provider) - Number(!b.record.sent_provider) ||
        compareContent(a, b),
    )
    .map(({ source }) => source);
}

/** Retains the first `MAX_SOURCE_RECORDS` of `sources`. They are pinned and cover the time of the dropped ones. */
export function limitSources(sources: SourceRecord[]): SourceRecord[] {
  if (sources.length <= MAX_SOURCE_RECORDS) return sources;
  const until = sources.reduce((latest, source) => Math.max(latest, source.until ?? source.record.ts), 0);
  return sources.slice(0, MAX_SOURCE_RECORDS).map((source) => ({ ...source, until, pinned: true }));
}

/** Merges `sources`, which must be sorted by precedence, into one record that has the fields of all. */
export function mergeSources(sources: readonly SourceRecord[]): NormalizedRecord {
  const records = sources.map(({ record }) => record);
  const best = records[0]!;
  if (records.length === 1) return best;
  const custom_labels = mergeCustomLabels(...records.map((record) => record.custom_labels ?? null));
  return { ...(best.type === "attempt" ? mergeAttempts(best, records as NormalizedAttempt[]) : best), custom_labels };
}

function mergeAttempts(best: NormalizedAttempt, allRecords: readonly NormalizedAttempt[]): NormalizedAttempt {
  // An outer span can fail after its call succeeded, or the reverse. It then contributes only its labels.
  const records = allRecords.filter(
    (record) => !best.span || !record.span || isSuccessful(record) === isSuccessful(best),
  );
  const merged = { ...best, labels: { ...NO_LABELS } };
  const fillField = <Name extends keyof NormalizedAttempt>(name: Name, from: readonly NormalizedAttempt[]) => {
    const source = from.find((record) => record[name] != null);
    (merged as Record<Name, unknown>)[name] = source ? source[name] : null;
  };
  // Records stored by earlier versions lack the newer fields.
  for (const name of new Set(records.flatMap(Object.keys) as (keyof NormalizedAttempt)[]))
    if (best[name] == null && name !== "sent_provider") fillField(name, records);
  for (const label of LABELS)
    merged.labels[label] = allRecords.find(({ labels }) => labels[label] !== null)?.labels[label] ?? null;

  // Failure details are taken only from records whose status is absent or equal to the merged status.
  const agreeing = records.filter(({ status }) => status === null || status === merged.status);
  for (const name of ["error", "throttled_by", "partial", "retry_after_ms"] as const) fillField(name, agreeing);
  const classified = agreeing.filter((record) => record.throttle_class !== null);
  const cause = classified.find((record) => record.class_given || record.throttle_class !== "unknown") ?? classified[0];
  merged.throttle_class = cause?.throttle_class ?? null;
  merged.class_given = cause?.class_given ?? false;

  const linked = records.filter((record) => record.request_id !== null);
  const link = linked.find((record) => !record.link_guessed) ?? linked[0];
  merged.request_id = link?.request_id ?? null;
  merged.link_guessed = link?.link_guessed ?? false;
  merged.hides_retries = records.every((record) => record.hides_retries);
  merged.unlinked = records.every((record) => record.unlinked);

  const samples: RateLimitSample[] = [];
  for (const sample of records.flatMap((record) => record.readings)) {
    if (!samples.some(({ kind }) => kind === sample.kind)) samples.push(sample);
  }
  merged.readings = samples;
  return merged;
}
