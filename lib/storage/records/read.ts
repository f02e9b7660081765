import type { Fragment, PendingQuery, Sql, Row as SqlRow } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { readCursor } from "#db/stream-timeout.ts";
import { type Filter, getOwnThrottleClass, isSuccessful, resolveMergedPool } from "#lib/model/index.ts";
import { formatIsoTime } from "#lib/util/index.ts";
import type { StorageDependencies } from "../dependencies.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import { COLUMN_PARSERS, type RecordColumns, toRecordRows } from "./columns.ts";
import { type AttemptRow, getThrottler, type RecordRow } from "./row.ts";
import { createRowFilter } from "./row-filter.ts";
import type { AttemptOutcome, LoggedAttempt } from "./schema.ts";

export const getAttemptOutcome = ({ record }: AttemptRow): AttemptOutcome =>
  isSuccessful(record) ? "succeeded" : getOwnThrottleClass(record) ? "throttled" : "failed";

export const buildRecordCursor = ({ record, serial }: RecordRow) => `${record.ts}-${serial}`;

export function toLoggedAttempt(row: AttemptRow, merges: ReadonlyMap<string, string>): LoggedAttempt {
  const {
    type,
    ts,
    labels,
    custom_labels,
    fingerprint,
    content_key,
    sent_provider,
    span,
    native,
    shared_key,
    link_guessed,
    class_given,
    usage_missing,
    ...fields
  } = row.record;
  return {
    cursor: buildRecordCursor(row),
    ts: formatIsoTime(ts),
    received_at: formatIsoTime(row.received_at),
    ...labels,
    labels: custom_labels ?? {},
    pool: row.series.pool && resolveMergedPool(row.series.pool, merges),
    outcome: getAttemptOutcome(row),
    ...fields,
    task_id: row.task,
    throttled_by: getThrottler(row.record),
    cost_usd: row.cost_usd,
    quota_tokens: row.charge.tokens,
    reporters: row.accounts?.reports.length ?? 1,
  };
}

/**
 * Selects the records in `timeRanges`, with one index range scan each. The inner `order by` fixes the join order and,
 * unlike a limit or an offset, is allowed on Citus.
 */
export const selectInTimeRanges = (
  sql: Sql,
  timeRanges: readonly { from: number; to: number }[],
  condition: Fragment,
) => sql`
  select found.* from unnest(${formatIntegerArray(timeRanges.map(({ from }) => from))}::text::int8[],
      ${formatIntegerArray(timeRanges.map(({ to }) => to))}::text::int8[]) as stretch (low, high), lateral (
    select * from records
    where ts >= to_timestamp(low / 1000.0) and ts < to_timestamp(high / 1000.0) and ${condition} order by ts
  ) found`;

export async function fetchRecordRows(
  dictionary: SeriesDictionary,
  query: PendingQuery<SqlRow[]>,
): Promise<RecordRow[]> {
  return toRecordRows((await query.parsers(COLUMN_PARSERS)) as unknown as RecordColumns[], dictionary);
}

/** The rows of a query of any size, a few thousand at a time. */
export async function* streamRecordRows(
  dictionary: SeriesDictionary,
  query: PendingQuery<SqlRow[]>,
): AsyncGenerator<RecordRow[]> {
  for await (const stored of readCursor(query.parsers(COLUMN_PARSERS), 2000)) {
    yield await toRecordRows(stored as unknown as RecordColumns[], dictionary);
  }
}

/** The attempts of a range that match a filter, oldest first, a few thousand at a time. */
export async function* readAttempts(
  storage: StorageDependencies,
  range: { from: number; to: number; filter: Filter },
): AsyncGenerator<AttemptRow[]> {
  const { condition, matches } = await createRowFilter(storage, range.filter);
  const query = storage.sql`
    select * from records where ts >= ${new Date(range.from)} and ts < ${new Date(range.to)} and ${condition} order by ts`;
  for await (const rows of streamRecordRows(storage.dictionary, query)) yield rows.filter(matches);
}
