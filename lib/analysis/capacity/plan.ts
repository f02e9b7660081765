import { calculateQueryEdges, type Store } from "#lib/query/index.ts";
import { ceilTo, DAY, formatIsoTime, MINUTE, UserError } from "#lib/util/index.ts";
import { measurePool } from "./measure.ts";
import { resolvePlannedPool } from "./pool.ts";
import { calculateSafeRate } from "./safe-rate.ts";
import type { CapacityPlanRequest } from "./schemas.ts";
import { type CapacityPlan, type PoolMeasurements, RATE_LIMIT_KINDS, type RequestSize } from "./types.ts";

const MAX_RANGE_MS = 92 * DAY;

async function measureRequestedPool(
  store: Store,
  { pool, from, to }: CapacityPlanRequest,
  now: number,
): Promise<PoolMeasurements | null> {
  if (pool === undefined) return null;
  const end = to ?? formatIsoTime(ceilTo(now, MINUTE));
  const range = { from: from ?? formatIsoTime(Date.parse(end) - DAY), to: end, timezone: "UTC" };
  const [first = 0, last = 0] = calculateQueryEdges(range);
  const clampedRange = { from: Math.max(first, last - MAX_RANGE_MS), to: last };
  return measurePool(store, await resolvePlannedPool(store, pool), clampedRange);
}

/** Values in `request` override measured values. */
export async function planCapacity(store: Store, request: CapacityPlanRequest, now: number): Promise<CapacityPlan> {
  const measured = await measureRequestedPool(store, request, now);
  const limits = { ...measured?.limits };
  for (const kind of RATE_LIMIT_KINDS) if (request[kind] !== undefined) limits[kind] = request[kind];
  if (!measured && Object.keys(limits).length === 0) {
    throw new UserError(`Give a pool, or at least one of ${RATE_LIMIT_KINDS.join(", ")}.`);
  }

  const applySizeOverrides = (size?: RequestSize): RequestSize => ({
    tokens: request.tokens_per_request ?? size?.tokens ?? null,
    input: request.input_tokens_per_request ?? size?.input ?? null,
    output: request.output_tokens_per_request ?? size?.output ?? null,
  });
  const { safety } = request;
  const size = applySizeOverrides(measured?.mean);
  const latency_ms = request.latency_ms ?? measured?.latency_ms ?? null;
  const rate = calculateSafeRate(limits, size, latency_ms, safety);
  const peak = measured?.peak_demand_rpm;
  return {
    ...rate,
    safety,
    tokens_per_request: size.tokens,
    latency_ms,
    at_p95: measured?.sample ? calculateSafeRate(limits, applySizeOverrides(measured.p95), latency_ms, safety) : null,
    room_to_grow: rate.safe_rpm !== null && peak ? rate.safe_rpm / peak : null,
    measured,
  };
}
