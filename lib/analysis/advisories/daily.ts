import { getPoolProvider, getProviderProfile, getQuotaDayEnd, getQuotaDayStart } from "#lib/providers/index.ts";
import { type PoolHistory, readPoolHistories, type Store } from "#lib/query/index.ts";
import { DAY, floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/index.ts";
import { getMinRemainingByMinute } from "./remaining-quota.ts";
import { DAILY_LIMIT_KINDS, DAILY_LIMIT_UNITS, type DailyForecast, type DailyLimitKind } from "./types.ts";

/** Averaging window of the usage rate. Newer traffic is averaged over its age, but at least `MIN_RATE_WINDOW_MS`. */
const RATE_WINDOW_MS = HOUR;
const MIN_RATE_WINDOW_MS = 15 * MINUTE;

function forecastDailyLimit(history: PoolHistory, kind: DailyLimitKind, now: number): DailyForecast | null {
  const provider = getPoolProvider(history.pool);
  const gauge = history.getGauge(
    kind,
    history.getMinutesBetween(floorTo(now, MINUTE), now + 1)[0] ?? history.createIdleMinute(now),
  );
  const { limit } = gauge;
  if (limit === null) return null;

  const windowStart = floorTo(now - RATE_WINDOW_MS, MINUTE);
  const recent = history.getMinutesBetween(windowStart, now + 1);
  const sumChargedAfter = (time: number) =>
    recent.reduce((sum, { start, charged }) => sum + (start > time ? charged[DAILY_LIMIT_UNITS[kind]] : 0), 0);
  const trafficStart = Math.max(windowStart, history.minutes[0]?.start ?? now);
  const loggedRate = sumChargedAfter(-1) / Math.max(MIN_RATE_WINDOW_MS, now - trafficStart);

  // Only headers report the level of a refilling limit. Without them, usage is counted per day, as in the gauge.
  const refills = getProviderProfile(provider).day === "refills" && limit.source === "reported";
  const refillRate = refills ? limit.value / DAY : 0;
  const reported = getMinRemainingByMinute(recent, kind).filter(
    ({ ts }) => refills || ts >= getQuotaDayStart(provider, now),
  );
  const [first, last] = [reported[0], reported.at(-1)];
  // The reported remaining quota also reflects unlogged consumers.
  const reportedDrainRate =
    first && last && last.ts - first.ts >= MIN_RATE_WINDOW_MS ? (first.value - last.value) / (last.ts - first.ts) : 0;
  const usageRate = reportedDrainRate > 0 ? Math.max(loggedRate, reportedDrainRate + refillRate) : loggedRate;

  const computedRemaining = limit.value - gauge.charged;
  const reportedRemaining = last
    ? last.value - sumChargedAfter(last.ts) + refillRate * Math.max(0, now - last.ts)
    : null;
  const estimatedRemaining =
    reportedRemaining === null
      ? computedRemaining
      : Math.min(reportedRemaining, refills ? limit.value : computedRemaining);
  const remaining = Math.max(0, Math.floor(estimatedRemaining));

  const resetTime = refills ? now + (limit.value - remaining) / refillRate : getQuotaDayEnd(provider, now);
  const exhaustionTime =
    remaining === 0 ? now : usageRate > refillRate ? now + remaining / (usageRate - refillRate) : Infinity;
  return {
    pool: history.pool,
    kind,
    limit,
    remaining,
    per_hour: usageRate * HOUR,
    refills,
    resets_at: formatIsoTime(Math.round(resetTime)),
    exhausted_at: exhaustionTime < (refills ? now + DAY : resetTime) ? formatIsoTime(Math.round(exhaustionTime)) : null,
  };
}

/** Returns the remaining quota, reset time and exhaustion time of each daily limit of `pools` (default: all). */
export async function forecastDailyLimits(
  store: Store,
  now: number,
  pools?: ReadonlySet<string>,
): Promise<DailyForecast[]> {
  const range = { from: floorTo(now - RATE_WINDOW_MS, MINUTE), to: floorTo(now, MINUTE) + MINUTE };
  const histories = await readPoolHistories(store, { ...range, pools });
  return [...histories.values()].flatMap((history) =>
    DAILY_LIMIT_KINDS.flatMap((kind) => forecastDailyLimit(history, kind, now) ?? []),
  );
}
