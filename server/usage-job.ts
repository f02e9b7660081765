import { listStaleUsageHours, type Store, storeUsageHour } from "#lib/query/index.ts";
import type { ReadPool } from "./reads/pool.ts";

const HOURS_PER_RUN = 48;
/** The current hour is refreshed at intervals of at least this many times the duration of its last refresh. */
const OPEN_HOUR_PAUSE_FACTOR = 50;

/** Keeps `reporting.usage_hourly` equal to the rollups. */
export class UsageRefresher {
  /** For each hour that has not ended: the write that its stored usage includes, and when it may be refreshed again. */
  readonly #openHours = new Map<number, { part: number; dueAt: number }>();

  async refreshHours(store: Store, reads: ReadPool, now: number, signal?: AbortSignal): Promise<void> {
    for (const hour of await listStaleUsageHours(store.sql, now, HOURS_PER_RUN)) {
      const previous = hour.open ? this.#openHours.get(hour.bucket) : undefined;
      if (signal?.aborted || (previous && (previous.part === hour.part || now < previous.dueAt))) continue;
      const startedAt = performance.now();
      await reads.tryInline(
        (inlineStore) => storeUsageHour(inlineStore, hour, now),
        () => reads.runInWorker({ now }, "storeUsageHour", hour, now),
      );
      const dueAt = now + (performance.now() - startedAt) * OPEN_HOUR_PAUSE_FACTOR;
      if (hour.open) this.#openHours.set(hour.bucket, { part: hour.part, dueAt });
      else this.#openHours.delete(hour.bucket);
    }
  }
}
