import { resolveMergedPool } from "#lib/model/index.ts";
import { isBatchPool } from "#lib/providers/index.ts";
import { readPoolHistory, type Store } from "#lib/query/index.ts";
import { DAY, floorTo, formatIsoTime, MINUTE, type TimeRange, UserError } from "#lib/util/index.ts";
import { checkCachingEffect } from "./checks/caching.ts";
import { checkSteepRamp, RAMP_LOOKBACK_MS } from "./checks/ramp.ts";
import { checkReportedLimits } from "./checks/reported-limits.ts";
import { checkUnusedReservation, reservesOutput } from "./checks/reservation.ts";
import { checkUnloggedConsumers, WARM_UP_MS } from "./checks/unlogged.ts";
import { forecastDailyLimits } from "./daily.ts";
import { readInputByMinute, sampleAttempts } from "./inputs.ts";
import { findPeakBursts, summariseLimits } from "./peaks.ts";
import type { PoolReport } from "./types.ts";

/** Bounds memory: the range is held per minute, and its last `DETAIL_RANGE_MS` per second. */
const MAX_RANGE_MS = 92 * DAY;
const DETAIL_RANGE_MS = DAY;

/** Returns a pool's limit summaries, bursts, daily forecasts and advisories over `requestedRange`. */
export async function buildPoolReport(
  store: Store,
  poolName: string,
  requestedRange: TimeRange,
  now: number,
): Promise<PoolReport> {
  const to = floorTo(Math.min(requestedRange.to, now + MINUTE), MINUTE);
  const from = floorTo(Math.max(requestedRange.from, to - MAX_RANGE_MS, RAMP_LOOKBACK_MS), MINUTE);
  if (from >= to) throw new UserError("from: must be at least a minute before `to`, and not in the future");
  const { merges } = await store.settings.getSnapshot();
  const pool = resolveMergedPool(poolName, merges);
  const range = { from, to };
  const detailRange = { from: Math.max(from, to - DETAIL_RANGE_MS), to };
  const report = {
    pool,
    from: formatIsoTime(from),
    to: formatIsoTime(to),
    detail_from: formatIsoTime(detailRange.from),
  };
  const daily = await forecastDailyLimits(store, now, new Set([pool]));
  if (isBatchPool(pool)) return { ...report, limits: [], bursts: [], daily, advisories: [] };

  const [detailedHistory, fullHistory, input] = await Promise.all([
    readPoolHistory(store, pool, { from: detailRange.from - WARM_UP_MS, to, seconds: true }),
    detailRange.from > from ? readPoolHistory(store, pool, range) : null,
    readInputByMinute(store, pool, { from: from - RAMP_LOOKBACK_MS, to }),
  ]);
  const history = fullHistory ?? detailedHistory;
  const sample = reservesOutput(pool) ? await sampleAttempts(store, detailedHistory, detailRange) : [];

  // Excludes the ingest lag, because late records would look like unlogged traffic.
  const lags = [...store.lag.current.pools].map(([stored, lag]) =>
    resolveMergedPool(stored, merges) === pool ? lag : 0,
  );
  const completeRange = {
    from: detailRange.from,
    to: Math.min(to, floorTo(now - Math.max(0, ...lags), MINUTE) - MINUTE),
  };

  const limitAdvisories = checkReportedLimits(history, range);
  const advisories = [
    ...limitAdvisories,
    // The remaining values of two quotas cannot be reconciled with one pool's traffic.
    limitAdvisories[0]?.type === "flipping_limit" ? null : checkUnloggedConsumers(detailedHistory, completeRange),
    checkSteepRamp(history, input, range),
    checkUnusedReservation(detailedHistory, sample, detailRange),
    checkCachingEffect(history, input, range),
  ].filter((advisory) => advisory !== null);
  return {
    ...report,
    limits: summariseLimits(history, range),
    bursts: findPeakBursts(detailedHistory, detailRange),
    daily,
    advisories: advisories.sort((a, b) => Number(b.severity === "warning") - Number(a.severity === "warning")),
  };
}
