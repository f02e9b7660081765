import type { Sql } from "postgres";
import { buildSeriesKey, type Labels, type Series, type SeriesSpec } from "#lib/model/index.ts";
import { getPoolName } from "#lib/providers/index.ts";
import { splitIntoBatches } from "#lib/util/index.ts";
import { toEpochDay } from "../epoch.ts";
import { computeSeriesDigest, selectSeries, selectSeriesByDigest, upsertSeries } from "./table.ts";

/** In entries of about 250 bytes. A series that is only read takes one, and one that is also written takes up to four. */
const DEFAULT_CAPACITY = 250_000;
const SERIES_PER_QUERY = 5000;
/** The `lastDay` of a series that has not been looked up, and of one that was looked up and not found. */
const NOT_LOOKED_UP = 0;
const NOT_FOUND = -1;

export const findPoolName = (labels: Labels) =>
  labels.provider !== null && labels.model !== null ? getPoolName(labels) : null;

/** The contents of the cache. Entries are never removed, so a caller can hold `byId` across an eviction. */
class Generation {
  readonly byId = new Map<number, Series>();
  readonly byKey = new Map<string, Series>();
  derivedCount = 0;
  private readonly strings = new Map<string | null, string | null>();

  get size(): number {
    return this.byId.size + 2 * this.byKey.size + this.derivedCount;
  }

  createSeries(spec: SeriesSpec, id: number, lastDay: number): Series {
    const labels: Labels = {
      provider: this.internString(spec.labels.provider),
      model: this.internString(spec.labels.model),
      account: this.internString(spec.labels.account),
      region: this.internString(spec.labels.region),
      project: this.internString(spec.labels.project),
      route: this.internString(spec.labels.route),
      tenant: spec.labels.tenant,
      workload: this.internString(spec.labels.workload),
      service_tier: this.internString(spec.labels.service_tier),
    };
    return {
      kind: this.internString(spec.kind),
      labels,
      throttle_class: this.internString(spec.throttle_class),
      throttled_by: this.internString(spec.throttled_by),
      queue: spec.queue,
      limit: spec.limit,
      id,
      lastDay,
      pool: this.internString(findPoolName(labels)),
      derivedSeries: null,
    };
  }

  private internString<Value extends string | null>(value: Value): Value {
    return value === null ? value : (this.strings.getOrInsert(value, value) as Value);
  }
}

/**
 * A bounded cache of the `series` table, which is emptied when it is full. Series objects remain valid after that, so
 * two objects may represent one series.
 */
export class SeriesDictionary {
  private generation = new Generation();
  private retentionCutoff = 0;
  private pendingLoad: Promise<unknown> = Promise.resolve();
  private readonly sql: Sql;
  private readonly capacity: number;

  constructor(sql: Sql, capacity = DEFAULT_CAPACITY) {
    this.sql = sql;
    this.capacity = capacity;
  }

  /** The number of cache entries. */
  get size(): number {
    return this.generation.size;
  }

  /** Empties the cache if the cutoff has moved. Once it has moved back, a write may precede an expired series' `lastDay`. */
  followRetentionCutoff(retentionCutoff: number): void {
    if (retentionCutoff !== this.retentionCutoff) this.generation = new Generation();
    this.retentionCutoff = retentionCutoff;
  }

  /** The series has id 0 until `lookUp` finds it or `save` stores it. */
  intern(spec: SeriesSpec): Series {
    const key = buildSeriesKey(spec);
    let series = this.generation.byKey.get(key);
    if (!series) {
      const generation = this.evictIfFull();
      series = generation.createSeries(spec, 0, NOT_LOOKED_UP);
      generation.byKey.set(key, series);
    }
    return series;
  }

  /** Returns the series that `derive` computes from `series`, cached under `slot`. */
  getDerived(series: Series, slot: number | string, derive: (series: Series) => SeriesSpec): Series {
    let derived = series.derivedSeries?.get(slot);
    if (!derived) {
      if (!series.derivedSeries) this.generation.derivedCount++;
      series.derivedSeries ??= new Map();
      derived = this.intern(derive(series));
      series.derivedSeries.set(slot, derived);
    }
    return derived;
  }

  /** Returns a map that has the series of all `ids`, except those that have expired. */
  async load(ids: Iterable<number>): Promise<ReadonlyMap<number, Series>> {
    const generation = this.evictIfFull();
    const { byId } = generation;
    const missingIds = new Set<number>();
    for (const id of ids) if (!byId.has(id)) missingIds.add(id);
    for (const batch of splitIntoBatches(missingIds, SERIES_PER_QUERY)) {
      // Concurrent queries usually need the same series, so loads run one at a time and check the cache again.
      const loading = this.pendingLoad.then(async () => {
        const uncachedIds = batch.filter((id) => !byId.has(id));
        if (uncachedIds.length === 0) return;
        for (const row of await selectSeries(this.sql, uncachedIds))
          if (!byId.has(row.id)) byId.set(row.id, generation.createSeries(row, row.id, row.lastDay));
      });
      this.pendingLoad = loading.catch(() => {});
      await loading;
    }
    return byId;
  }

  /** Sets the id of each of `candidates` that is already stored. */
  async lookUp(candidates: Iterable<Series>): Promise<void> {
    const unresolved = new Set<Series>();
    for (const series of candidates) if (series.id === 0 && series.lastDay === NOT_LOOKED_UP) unresolved.add(series);
    for (const batch of splitIntoBatches(unresolved, SERIES_PER_QUERY)) {
      const byDigest = Map.groupBy(batch, computeSeriesDigest);
      this.assignIds(byDigest, await selectSeriesByDigest(this.sql, [...byDigest.keys()]));
      for (const series of batch) if (series.id === 0) series.lastDay = NOT_FOUND;
    }
  }

  /**
   * Ensures that each of `required` has an id, and does not expire before the data of `lastDay`. It commits
   * separately, so the ids remain valid even if the caller's transaction rolls back.
   */
  async save(required: Iterable<Series>, lastDay: number): Promise<void> {
    const pending = new Set<Series>();
    for (const series of required) if (series.lastDay < lastDay) pending.add(series);
    await this.lookUp(pending);
    const unsaved = pending.values().filter((series) => series.lastDay < lastDay);
    for (const batch of splitIntoBatches(unsaved, SERIES_PER_QUERY)) {
      const byDigest = Map.groupBy(batch, computeSeriesDigest);
      const specs = Array.from(byDigest, ([digest, [series]]) => [digest, series!] as const);
      this.assignIds(byDigest, await upsertSeries(this.sql, specs, lastDay));
    }
  }

  saveRowSeries(rows: Iterable<{ series: Series; record: { ts: number } }>): Promise<void> {
    const required: Series[] = [];
    let lastTime = 0;
    for (const { series, record } of rows) {
      required.push(series);
      lastTime = Math.max(lastTime, record.ts);
    }
    return this.save(required, toEpochDay(lastTime));
  }

  private assignIds(
    byDigest: ReadonlyMap<string, Series[]>,
    entries: readonly { digest: string; id: number; last_day: number }[],
  ): void {
    for (const { digest, id, last_day } of entries) {
      for (const series of byDigest.get(digest) ?? []) {
        series.id = id;
        series.lastDay = last_day;
        // A series of an earlier generation would keep that generation's derived series reachable.
        if (this.generation.byKey.get(buildSeriesKey(series)) === series) this.generation.byId.set(id, series);
      }
    }
  }

  private evictIfFull(): Generation {
    if (this.generation.size >= this.capacity) this.generation = new Generation();
    return this.generation;
  }
}
