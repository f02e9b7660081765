import { formatIntegerArray } from "#db/arrays.ts";
import { isGovernorQueue, resolveMergedPool } from "#lib/model/index.ts";
import { readPoolHistory, type Store } from "#lib/query/index.ts";
import { CUBES, createRowFilter, scanRollups, toEpochMinute } from "#lib/storage/index.ts";
import { MINUTE, SECOND, sumBy, type TimeRange } from "#lib/util/index.ts";
import { readPoolMinutes, type TrafficMinute } from "./minutes.ts";
import type { EpisodeEvidence } from "./types.ts";

/** Calls that were queued within a range are sought up to this long after it. */
const MAX_QUEUE_DELAY_MS = 30 * MINUTE;
const MAX_MEASURED_MS = 10 * MINUTE;

/** A governor samples its queues every 2 s, so an older sample is that of a process that has exited. */
const MAX_SAMPLE_AGE_MS = 30 * SECOND;

/** Returns the calls that are in governors' queues for `pool` at `now`, and the range in which they arrived. */
async function readQueuedCalls(store: Store, pool: string, now: number) {
  const { merges } = await store.settings.getSnapshot();
  const from = now - MAX_SAMPLE_AGE_MS;
  const seriesIds: number[] = [];
  await scanRollups(store, {
    cube: CUBES.queue,
    edges: [toEpochMinute(from), toEpochMinute(now) + 1],
    measures: ["samples"],
    getGroupIndex: (series) =>
      isGovernorQueue(series) && resolveMergedPool(series.pool ?? "", merges) === pool
        ? seriesIds.push(series.id) - 1
        : -1,
  });
  if (seriesIds.length === 0) return [];
  const samples = await store.sql<{ time: number; depth: number | null; oldest_age_ms: number | null }[]>`
    select distinct on (series) (extract(epoch from ts) * 1000)::float8 as time, depth, oldest_age_ms from records
    where ts >= ${new Date(from)} and ts <= ${new Date(now)} and series = any(${formatIntegerArray(seriesIds)}::text::int4[])
    order by series, ts desc`;
  return samples.map(({ time, depth, oldest_age_ms }) => ({
    count: depth ?? 0,
    from: time - Math.max(1, oldest_age_ms ?? 0),
    to: time,
  }));
}

/** Adds the calls that are still queued to `minutes`, as if they had arrived evenly and were of the mean size. */
async function addQueuedDemand(store: Store, pool: string, minutes: readonly TrafficMinute[], now: number) {
  const meanTokens =
    sumBy(minutes, (minute) => minute.demand_tokens) / sumBy(minutes, (minute) => minute.first_tries) || 0;
  for (const { count, from, to } of await readQueuedCalls(store, pool, now)) {
    for (const minute of minutes) {
      const overlapMs = Math.max(0, Math.min(to, minute.start + MINUTE) - Math.max(from, minute.start));
      const requests = (count * overlapMs) / (to - from);
      minute.first_tries += requests;
      minute.demand_tokens += requests * meanTokens;
    }
  }
}

/** Counts the demand of the calls that a limiter held, or still holds, in the minute of their arrival. */
export async function moveDemandToArrival(store: Store, pool: string, minutes: readonly TrafficMinute[], now: number) {
  const moved = new Map(minutes.map((minute) => [minute.start, { ...minute }]));
  if (!minutes.some(({ hasLimiterWait }) => hasLimiterWait)) return [...moved.values()];
  const { condition } = await createRowFilter(store, { pool: [pool] });
  const [from, to] = [minutes[0]?.start ?? 0, (minutes.at(-1)?.start ?? 0) + MAX_QUEUE_DELAY_MS];
  const shifts = await store.sql<{ sent: number; arrived: number; requests: number; tokens: number }[]>`
    select floor(time / ${MINUTE}) * ${MINUTE} as sent, floor((time - wait) / ${MINUTE}) * ${MINUTE} as arrived,
      count(*)::float8 as requests, sum(tokens) as tokens
    from (
      select (extract(epoch from ts) * 1000)::float8 as time, greatest(queue_delay_ms, limiter_wait_ms) as wait,
        coalesce(demand_tokens, quota_tokens) as tokens
      from records where ts >= ${new Date(from)} and ts < ${new Date(to)} and ${condition}
        and limiter_wait_ms >= ${SECOND} and coalesce(attempt, 1) = 1
    ) held group by 1, 2`;
  for (const { sent, arrived, requests, tokens } of shifts) {
    for (const [minute, sign] of [
      [moved.get(sent), -1],
      [moved.get(arrived), 1],
    ] as const) {
      if (!minute) continue;
      minute.first_tries = Math.max(0, minute.first_tries + sign * requests);
      minute.demand_tokens = Math.max(0, minute.demand_tokens + sign * tokens);
    }
  }
  if (to > now) await addQueuedDemand(store, pool, [...moved.values()], now);
  return [...moved.values()];
}

/** Returns the mean demand of the start of `range`, queued and refused calls included, beside the pool's limits. */
export async function readOfferedLoad(store: Store, pool: string, { from, to }: TimeRange, now: number) {
  const range = { from, to: Math.min(to, from + MAX_MEASURED_MS) };
  const [sentMinutes, history] = await Promise.all([
    readPoolMinutes(store, pool, range),
    readPoolHistory(store, pool, range),
  ]);
  const minutes = await moveDemandToArrival(store, pool, sentMinutes, now);
  const length = Math.max(SECOND, Math.min(range.to, now) - from) / MINUTE;
  const rpm = sumBy(minutes, ({ first_tries }) => first_tries) / length;
  const tpm = sumBy(minutes, ({ demand_tokens }) => demand_tokens) / length;
  const getLimit = (kind: "rpm" | "tpm" | "input_tpm") => history.getWorstGauge(kind, from, range.to).limit?.value;
  const evidence: EpisodeEvidence[] = [
    { label: "Requests a minute", value: rpm, unit: "per_minute", limit: getLimit("rpm") },
    {
      label: "Tokens a minute",
      value: tpm,
      unit: "tokens_per_minute",
      limit: getLimit("tpm") ?? getLimit("input_tpm"),
    },
  ];
  return { rpm, tpm, evidence };
}
