import { type Cause, resolveMergedPool } from "#lib/model/index.ts";
import { getPoolProvider, getSharedQuotaKey, isBatchPool } from "#lib/providers/index.ts";
import { type PoolHistory, readPoolHistories, type Store } from "#lib/query/index.ts";
import type { Settings } from "#lib/settings/index.ts";
import { formatPercent, MINUTE, maxBy, sumBy, type TimeRange } from "#lib/util/index.ts";
import type { EpisodeFeatures } from "./features.ts";
import { type ImpactTotals, readImpactTotals } from "./impact-runs.ts";
import type { Episode } from "./types.ts";

/** Other pools are evaluated over this final part of the episode. */
const WINDOW_MS = 15 * MINUTE;
/** They must also be healthy in its last minutes, which a longer average would hide. */
const RECENT_MS = 2 * MINUTE;
const MIN_HEADROOM = 0.2;
/** A healthy pool has at most these shares of impacted requests and of failed attempts. */
const MAX_IMPACT_RATE = 0.01;
const MAX_ERROR_RATE = 0.1;

const getPoolAccount = (pool: string) => pool.split("/", 2).join("/");
const getPoolModel = (pool: string) =>
  pool
    .split("/")
    .slice(2)
    .join("/")
    .replace(/@[^@]*$/, "");
const getPoolRegion = (pool: string) => /@([^@]*)$/.exec(pool)?.[1];
const isEmbeddingPool = (pool: string) => /embed/i.test(getPoolModel(pool));

/** Returns whether another pool may serve the workload of `pool`: as declared, or else within its region. */
function createSubstituteTest(pool: string, { saved, merges }: Settings): (other: string) => boolean {
  const declared = saved.substitutes
    .map(({ pools }) => pools.map((member) => resolveMergedPool(member, merges)))
    .filter((members) => members.includes(pool));
  if (declared.length > 0) return (other) => declared.some((members) => members.includes(other));
  return (other) =>
    !isBatchPool(other) &&
    isEmbeddingPool(other) === isEmbeddingPool(pool) &&
    getPoolRegion(other) === getPoolRegion(pool);
}

const isHealthy = (totals: ImpactTotals | undefined) =>
  totals !== undefined &&
  totals.impacted <= MAX_IMPACT_RATE * totals.finished &&
  totals.errors <= MAX_ERROR_RATE * totals.attempts;

/** Whether `other` is unaffected by what `cause` does to `pool`. */
function isIndependent(other: string, pool: string, cause: Cause): boolean {
  if (other === pool) return false;
  const sameAccount = getPoolAccount(other) === getPoolAccount(pool);
  if (cause === "capacity" || cause === "errors")
    return (
      getPoolProvider(other) !== getPoolProvider(pool) ||
      getPoolModel(other) !== getPoolModel(pool) ||
      getPoolRegion(other) !== getPoolRegion(pool)
    );
  const sharesQuota = getSharedQuotaKey(pool) !== null && getSharedQuotaKey(pool) === getSharedQuotaKey(other);
  return !(sharesQuota || (sameAccount && (cause === "billing" || cause === "invalid_requests")));
}

/** Returns the pool's lowest headroom, or `null` if it was idle, was throttled or cannot absorb `extra` per minute. */
function getUsableHeadroom(
  history: PoolHistory,
  from: number,
  to: number,
  extra: { requests: number; tokens: number },
) {
  const minutes = history.getMinutesBetween(from, to);
  if (
    minutes.length === 0 ||
    minutes.some(({ latestResponses }) => latestResponses.some((response) => response.throttle_class))
  )
    return null;
  const gauges = (["rpm", "tpm", "input_tpm", "output_tpm", "rpd", "tpd"] as const).flatMap((kind) => {
    const { limit, headroom } = history.getWorstGauge(kind, from, to);
    return limit && headroom !== null ? { kind, headroom, free: headroom * limit.value } : [];
  });
  const required = { rpm: extra.requests, tpm: extra.tokens, input_tpm: extra.tokens, output_tpm: 0, rpd: 0, tpd: 0 };
  const fits = gauges.every(({ kind, headroom, free }) => headroom >= MIN_HEADROOM && free >= required[kind]);
  const hasTokenLimit = gauges.some(({ kind }) => kind === "tpm" || kind === "input_tpm");
  return fits && hasTokenLimit ? Math.min(...gauges.map(({ headroom }) => headroom)) : null;
}

/** Estimates the load per minute that a throttled pool cannot serve. */
export function estimateOverflow(features: EpisodeFeatures) {
  const { run, demand, rejectedTokens } = features;
  const admitted = sumBy(run.minutes, (minute) => minute.attempts - minute.throttled) / run.minutes.length;
  const pressure = features.pressures[0];
  // A queue caps demand at the admitted rate, so the throttle rate is a second estimate of the overflow.
  const overflow = Math.max(1 - admitted / demand.rpm, pressure?.sustained ? run.throttled / run.attempts : 0, 0) || 0;
  return { requests: overflow * demand.rpm, tokens: Math.max(overflow * demand.tpm, rejectedTokens ?? 0) };
}

/** Finds a healthy substitute with room for `extra`. Prefers the same model, then the same provider, then headroom. */
export async function findAlternativePool(
  store: Store,
  run: TimeRange & { pool: string },
  cause: Cause,
  extra: { requests: number; tokens: number },
  now: number,
): Promise<Episode["pool_with_room"]> {
  if (cause === "burst" || cause === "unknown") return null;
  const range = { from: Math.max(run.from, run.to - WINDOW_MS), to: run.to };
  const [settings, histories, totals, recentTotals] = await Promise.all([
    store.settings.getSnapshot(),
    readPoolHistories(store, range),
    readImpactTotals(store, range, {}, now),
    readImpactTotals(store, { from: run.to - RECENT_MS, to: run.to }, {}, now),
  ]);
  const isSubstitute = createSubstituteTest(run.pool, settings);
  const candidates = [...histories].flatMap(([pool, history]) => {
    if (!isSubstitute(pool) || !isIndependent(pool, run.pool, cause)) return [];
    if (!isHealthy(totals.get(pool)) || !isHealthy(recentTotals.get(pool) ?? totals.get(pool))) return [];
    const headroom = getUsableHeadroom(history, range.from, range.to, extra);
    return headroom === null ? [] : { pool, headroom };
  });
  const scoreSimilarity = (pool: string) =>
    4 * Number(getPoolModel(pool) === getPoolModel(run.pool)) +
    2 * Number(getPoolProvider(pool) === getPoolProvider(run.pool));
  return maxBy(candidates, ({ pool, headroom }) => scoreSimilarity(pool) + headroom) ?? null;
}

export const appendAlternative = (advice: string, alternative: Episode["pool_with_room"], ongoing: boolean) =>
  alternative
    ? `${advice} ${alternative.pool} ${ongoing ? "has" : "had"} ${formatPercent(alternative.headroom)} headroom.`
    : advice;
