import { isIntendedRejection } from "#lib/model/index.ts";
import { getPoolProvider } from "#lib/providers/index.ts";
import { calculateQueryEdges, type Store } from "#lib/query/index.ts";
import { isRejectedByGateway, readAttempts, toEpochMinute } from "#lib/storage/index.ts";
import { DAY, formatCount, MINUTE, sumBy, type TimeRange, UserError } from "#lib/util/index.ts";
import type { LoggedAttemptRow } from "../diagnosis/requests.ts";
import { readLimitSchedules } from "./limit-schedule.ts";
import { countByMinute, resolvePlannedPool } from "./pool.ts";
import { compareReplays, summariseLoggedTraffic } from "./replay/compare.ts";
import type { WhatIfRequest } from "./schemas.ts";
import type { WhatIfResponse } from "./types.ts";

/** Extra time replayed before the period, to fill buckets and queues, and after it, to complete its retries. */
const MARGIN_MS = 10 * MINUTE;
const MAX_PERIOD_MS = 8 * DAY;
const MAX_ATTEMPTS = 300_000;

/** Uses only rollups, so an oversized period is rejected without reading records. */
async function checkReplaySize(
  store: Store,
  pool: string,
  period: TimeRange,
  paddedRange: TimeRange,
  growth: number,
): Promise<void> {
  if (period.to - period.from > MAX_PERIOD_MS) {
    throw new UserError(`A replay covers at most ${MAX_PERIOD_MS / DAY} days. Choose a shorter period.`);
  }
  if (toEpochMinute(period.from) < store.cutoffs.retentionCutoff)
    throw new UserError("from: the records of that time are no longer kept.");
  const minutes = await countByMinute(store, pool, paddedRange, "attempts");
  if (!minutes.some(({ start }) => start >= toEpochMinute(period.from) && start < toEpochMinute(period.to))) {
    throw new UserError(`${pool} has no attempts in that period.`, "not_found", 404);
  }
  const attempts = Math.round(sumBy(minutes, ({ count }) => count) * Math.max(1, growth));
  if (attempts > MAX_ATTEMPTS) {
    const [requested, maximum] = [attempts, MAX_ATTEMPTS].map((count) => formatCount(count, "attempt"));
    throw new UserError(`The replay needs ${requested}; the maximum is ${maximum}. Choose a shorter period.`);
  }
}

async function readLoggedTraffic(store: Store, pool: string, period: TimeRange, paddedRange: TimeRange) {
  const rows: LoggedAttemptRow[] = [];
  const unusedFields = { readings: [], id: null, provider_request_id: null, task_id: null, custom_labels: null };
  for await (const batch of readAttempts(store, {
    ...paddedRange,
    filter: { pool: [pool] },
  })) {
    for (const { record, key, request_key } of batch) {
      if (record.cache_hit || (isRejectedByGateway(record) && isIntendedRejection(record))) continue;
      // `MAX_ATTEMPTS` whole rows would not fit in a read worker's heap.
      rows.push({ record: Object.assign(record, unusedFields), key, request_key });
    }
  }
  return summariseLoggedTraffic(rows, period);
}

export async function runWhatIf(store: Store, request: WhatIfRequest): Promise<WhatIfResponse> {
  const pool = await resolvePlannedPool(store, request.pool);
  const [from = 0, to = 0] = calculateQueryEdges({ ...request, timezone: "UTC" });
  const paddedRange = { from: Math.max(0, from - MARGIN_MS), to: to + MARGIN_MS };
  await checkReplaySize(store, pool, { from, to }, paddedRange, request.growth);

  const [traffic, schedules] = await Promise.all([
    readLoggedTraffic(store, pool, { from, to }, paddedRange),
    readLimitSchedules(store, pool, paddedRange),
  ]);
  return compareReplays({ provider: getPoolProvider(pool), schedules, traffic, from, to }, request);
}
