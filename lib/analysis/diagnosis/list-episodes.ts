import { LRUCache } from "lru-cache";
import type { Filter } from "#lib/model/index.ts";
import type { Store } from "#lib/query/index.ts";
import type { Settings } from "#lib/settings/index.ts";
import {
  ceilTo,
  DAY,
  floorTo,
  formatIsoTime,
  HOUR,
  MINUTE,
  maxBy,
  splitIntoBatches,
  sumBy,
  type TimeRange,
} from "#lib/util/index.ts";
import { explainRun } from "./episode.ts";
import { explainImpactRun } from "./impact-episode.ts";
import { findImpactRuns, type ImpactRun, readImpactTotals } from "./impact-runs.ts";
import { readTrafficMinutes } from "./minutes.ts";
import { splitIntoRuns, type ThrottleRun } from "./runs.ts";
import type { Episode, EpisodesResponse } from "./types.ts";

/** An episode that overlaps the range is read up to this far outside it. */
const SEARCH_MARGIN_MS = 3 * HOUR;
const BACKLOG_MS = 2 * MINUTE;
const MAX_RANGE_MS = 35 * DAY;
/** Each explanation uses several database connections. */
const EXPLAIN_CONCURRENCY = 3;
/** Late records can change what surrounds an episode without changing its counts. */
const CACHE_TTL_MS = 10 * MINUTE;
const MAX_CACHE_ENTRIES = 1000;

/** One cache per settings snapshot, because a merge or a limit can change any diagnosis. */
const episodeCaches = new WeakMap<Settings, LRUCache<string, { episode: Episode; cachedAt: number }>>();

type EpisodeRun = ThrottleRun | ImpactRun;

const isThrottleRun = (run: EpisodeRun) => "minutes" in run;
const getSeverity = (run: EpisodeRun) => (isThrottleRun(run) ? run.throttled : Math.max(run.errors, run.impacted));

async function explainRunCached(store: Store, run: EpisodeRun, now: number): Promise<Episode> {
  const settings = await store.settings.getSnapshot();
  const cache = episodeCaches.getOrInsertComputed(settings, () => new LRUCache({ max: MAX_CACHE_ENTRIES }));
  const counts = [
    run.attempts,
    getSeverity(run),
    isThrottleRun(run) ? sumBy(run.before, (minute) => minute.attempts) : null,
  ];
  const key = JSON.stringify([run.pool, run.from, run.to, run.ongoing, run.to <= now, counts]);
  const cached = cache.get(key);
  // Expiry uses the caller's `now`, not the wall clock that LRUCache's `ttl` option reads.
  if (cached && Math.abs(now - cached.cachedAt) < CACHE_TTL_MS) return cached.episode;

  const episode = await (isThrottleRun(run) ? explainRun(store, run, now) : explainImpactRun(store, run, now));
  cache.set(key, { episode, cachedAt: now });
  return episode;
}

/** Whether `throttling` accounts for `impact`: it overlaps it or left a backlog, and outnumbers its other errors. */
function explainsImpact(throttling: readonly ThrottleRun[], impact: ImpactRun): boolean {
  const overlapping = throttling.filter(
    ({ pool, from, to }) => pool === impact.pool && from < impact.to + MINUTE && to + BACKLOG_MS > impact.from,
  );
  return overlapping.length > 0 && sumBy(overlapping, ({ throttled }) => throttled) >= impact.errors;
}

async function findRuns(store: Store, { from, to }: TimeRange, filter: Filter, now: number): Promise<EpisodeRun[]> {
  const paddedRange = {
    from: Math.max(HOUR, floorTo(from - SEARCH_MARGIN_MS, HOUR)),
    to: Math.min(ceilTo(to + SEARCH_MARGIN_MS, HOUR), floorTo(now - store.lag.current.min_ms, MINUTE) + MINUTE),
  };
  if (paddedRange.to <= paddedRange.from) return [];
  const lags = store.lag.current.pools;
  const [minutesByPool, impactRuns] = await Promise.all([
    readTrafficMinutes(store, paddedRange, filter),
    findImpactRuns(store, paddedRange, filter, now),
  ]);
  const throttleRuns = [...minutesByPool].flatMap(([pool, minutes]) =>
    splitIntoRuns(pool, minutes, now - (lags.get(pool) ?? 0)),
  );
  return [...throttleRuns, ...impactRuns.filter((run) => !explainsImpact(throttleRuns, run))].filter(
    (run) => run.to > from && run.from < to,
  );
}

export interface EpisodeSearch extends TimeRange {
  pool?: string;
  provider?: string;
  /** Restricts the search to pools in which this tenant was throttled or impacted. */
  tenant?: string;
  limit: number;
}

export async function listEpisodes(store: Store, search: EpisodeSearch, now: number): Promise<EpisodesResponse> {
  const { pool, provider, tenant, to, limit } = search;
  const range = { from: Math.max(search.from, Math.min(to, now) - MAX_RANGE_MS), to };
  let filter: Filter = { ...(pool && { pool: [pool] }), ...(provider && { provider: [provider] }) };
  if (tenant) {
    const alignedRange = {
      from: floorTo(range.from, MINUTE),
      to: ceilTo(Math.min(to, Math.max(now, range.from + 1)), MINUTE),
    };
    const tenantFilter = { ...filter, tenant: [tenant] };
    const totals = [...(await readImpactTotals(store, alignedRange, tenantFilter, now))];
    filter = { pool: totals.flatMap(([name, { throttled, impacted }]) => (throttled + impacted > 0 ? name : [])) };
  }

  const runs = await findRuns(store, range, filter, now);
  const selectedRuns = runs
    .sort((a, b) => Number(b.ongoing) - Number(a.ongoing) || getSeverity(b) - getSeverity(a))
    .slice(0, limit)
    .sort((a, b) => b.to - a.to || getSeverity(b) - getSeverity(a));
  const episodes: Episode[] = [];
  for (const batch of splitIntoBatches(selectedRuns, EXPLAIN_CONCURRENCY)) {
    episodes.push(...(await Promise.all(batch.map((run) => explainRunCached(store, run, now)))));
  }
  return { episodes, total: runs.length, from: formatIsoTime(range.from) };
}

/** A pool's most severe episode in a range; `null` if there was none. */
export async function diagnosePool(store: Store, pool: string, range: TimeRange, now: number): Promise<Episode | null> {
  const from = Math.max(range.from, Math.min(range.to, now) - MAX_RANGE_MS);
  const getSeverityInRange = (run: EpisodeRun) =>
    isThrottleRun(run)
      ? sumBy(run.minutes, ({ start, throttled }) => (start + MINUTE > from && start < range.to ? throttled : 0))
      : (getSeverity(run) * (Math.min(run.to, range.to) - Math.max(run.from, from))) / (run.to - run.from);
  const worst = maxBy(await findRuns(store, { from, to: range.to }, { pool: [pool] }, now), getSeverityInRange);
  return worst ? explainRunCached(store, worst, now) : null;
}
