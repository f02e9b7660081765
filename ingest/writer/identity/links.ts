import type { TransactionSql } from "postgres";
import { formatIntegerArray } from "#db/arrays.ts";
import { getSourceRecords, type RecordRow, toEpochDay } from "#lib/storage/index.ts";
import { computeRequestKey, listRowKeys } from "./keys.ts";

export interface RecordLink {
  row_key: number;
  ts: number;
}

type LinkRange = [day: number, minKey: number, maxKey: number, from: number, to: number];

const formatColumn = (rows: readonly number[][], index: number) => formatIntegerArray(rows.map((row) => row[index]!));

/** Batches the lookups in `record_links`. */
export class LinkLookups {
  private readonly keysByDay = new Map<number, number[]>();
  private readonly ranges: LinkRange[] = [];

  /** Finds the links with `key` on the days from `from` to `to`. */
  enqueueKey(key: number | null, from: number, to: number): void {
    if (key === null) return;
    for (let day = toEpochDay(from); day <= toEpochDay(to); day++)
      this.keysByDay.getOrInsertComputed(day, () => []).push(key);
  }

  /** Finds the links from `minKey` to `maxKey` with a `ts` from `from` to `to`, all inclusive. */
  enqueueRange(minKey: number, maxKey: number, from: number, to: number): void {
    for (let day = toEpochDay(from); day <= toEpochDay(to); day++) this.ranges.push([day, minKey, maxKey, from, to]);
  }

  async fetchLinks(tx: TransactionSql): Promise<RecordLink[]> {
    const queries = [...this.keysByDay].map(([day, keys]) =>
      tx<RecordLink[]>`
        select row_key::float8, ts::float8 from record_links
        where exists (select from record_links where day = ${day})
          and day = ${day} and key = any((select ${formatIntegerArray(keys)}::text::int8[])::int8[])`.execute(),
    );
    const [days, minKeys, maxKeys, starts, ends] = [0, 1, 2, 3, 4].map((index) => formatColumn(this.ranges, index));
    if (this.ranges.length > 0) {
      queries.push(
        tx<RecordLink[]>`
          select distinct found.* from unnest(${days!}::text::int4[], ${minKeys!}::text::int8[], ${maxKeys!}::text::int8[],
              ${starts!}::text::int8[], ${ends!}::text::int8[]) as lookup (day, min_key, max_key, low, high), lateral (
            select row_key::float8, ts::float8 from record_links
            where day = lookup.day and key between min_key and max_key and ts between low and high offset 0
          ) found`.execute(),
      );
    }
    return (await Promise.all(queries)).flat();
  }
}

const hasUnindexedKeys = ({ accounts, record }: RecordRow) =>
  accounts !== null || (record.type === "attempt" && (record.span !== null || record.shared_key !== null));

/** Stores a link for each key of `rows` that a lookup would not find in their own columns. */
export async function insertLinks(tx: TransactionSql, rows: Iterable<RecordRow>): Promise<void> {
  const links: number[][] = [];
  for (const row of rows) {
    if (!hasUnindexedKeys(row)) continue;
    getSourceRecords(row).forEach(({ record }, index) => {
      const keys = listRowKeys(row)[index]!;
      const unindexedKeys = [
        ...[keys.id, keys.position].filter((key) => key !== row.key),
        keys.content === row.second_key ? null : keys.content,
        computeRequestKey(record) === row.request_key ? null : keys.attempt,
        keys.shared,
        keys.span,
        keys.parentSpan,
      ];
      for (const key of unindexedKeys) if (key !== null) links.push([key, record.ts, row.key, toEpochDay(record.ts)]);
    });
  }
  if (links.length === 0) return;
  await tx`
    insert into record_links (key, ts, row_key, day)
    select * from unnest(${formatColumn(links, 0)}::text::int8[], ${formatColumn(links, 1)}::text::int8[],
      ${formatColumn(links, 2)}::text::int8[], ${formatColumn(links, 3)}::text::int4[])
    on conflict do nothing`;
}
