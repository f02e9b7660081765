import { LRUCache } from "lru-cache";
import type { NormalizedRecord } from "#lib/model/index.ts";
import { type RecordRow, toEpochDay } from "#lib/storage/index.ts";

const MAX_CACHED_IDS = 100_000;

const buildCacheKey = (record: NormalizedRecord) =>
  record.type === "attempt" ? `${toEpochDay(record.ts)}\0${record.labels.tenant}\0${record.request_id}` : "";

/** Caches the request ids that reached `MAX_LINKED_ATTEMPTS`, so that their attempts are not read again. */
export class OverLimitRequestIds {
  private readonly ids = new LRUCache<string, true>({ max: MAX_CACHED_IDS });

  add(row: RecordRow): void {
    this.ids.set(buildCacheKey(row.record), true);
    row.request_key = null;
  }

  has(record: NormalizedRecord): boolean {
    return this.ids.size > 0 && this.ids.get(buildCacheKey(record)) === true;
  }

  unlinkRows(rows: readonly RecordRow[]): void {
    for (const row of rows) if (this.has(row.record)) row.request_key = null;
  }
}
