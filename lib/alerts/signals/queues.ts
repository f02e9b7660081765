import {
  createSeriesMatcher,
  isGovernorQueue,
  type Label,
  MICROS_PER_MS,
  resolveMergedPool,
  type Series,
} from "#lib/model/index.ts";
import { readTimeline, type Store } from "#lib/query/index.ts";
import { CUBES, findLowerBound, scanRollups, toEpochMinute } from "#lib/storage/index.ts";
import { ceilTo, MINUTE } from "#lib/util/index.ts";
import { omitEmptyLabels } from "../labels.ts";
import type { SignalLoader } from "./types.ts";

/** A sampler has stopped once it has missed this many of its usual intervals. */
const MISSED_SAMPLES = 3;
/** A new process may start this long before the one that it replaces exits. */
const ROLLOUT_OVERLAP_MS = 15 * MINUTE;

interface QueueSample {
  ts: number;
  sender: number;
  depth: number | null;
  oldest_age_ms: number | null;
}

interface SampledMinute {
  start: number;
  samples: number;
  oldest: number;
  hadWork: boolean;
  /** The time at which the next sample is overdue. */
  overdueAt: number;
  last?: QueueSample;
  /** Whether work with the queue's labels went on after this minute. */
  isSuperseded?: boolean;
}

// Cached, because finding a sample scans a minute of raw records and a stopped sampler is checked in every cycle.
const lastSamples = new WeakMap<Series, { start: number; samples: number; sample: QueueSample | undefined }>();

/** Rollups hold a minute's highest values. Only its last sample shows whether the queue was left with work. */
async function loadLastSample({ sql }: Store, series: Series, { start, samples }: SampledMinute) {
  const cached = lastSamples.get(series);
  if (cached?.start === start && cached.samples === samples) return cached.sample;
  const [sample] = await sql<QueueSample[]>`
    select (extract(epoch from ts) * 1000)::float8 as ts, sender, depth, oldest_age_ms from records
    where ts >= ${new Date(start)} and ts < ${new Date(start + MINUTE)} and series = ${series.id}
    order by records.ts desc limit 1`;
  lastSamples.set(series, { start, samples, sample });
  return sample;
}

/**
 * Whether the process that sampled `series` until `stoppedAt` was replaced, as in a rollout: another queue with its
 * labels began reporting around then, or calls with its labels succeeded afterwards.
 */
async function isSuperseded(
  store: Store,
  series: Series,
  { start: stoppedAt, overdueAt }: SampledMinute,
  histories: ReadonlyMap<Series, SampledMinute[]>,
  until: number,
): Promise<boolean> {
  const labels = Object.entries(omitEmptyLabels(series.labels));
  const isSuccessor = ([other, minutes]: [Series, SampledMinute[]]) =>
    other !== series &&
    labels.every(([name, value]) => other.labels[name as Label] === value) &&
    (minutes[0]?.start ?? 0) >= stoppedAt - ROLLOUT_OVERLAP_MS &&
    (minutes.at(-1)?.start ?? 0) > stoppedAt;
  // A governor's queue is in its process's memory, so it ends with its samples.
  if (isGovernorQueue(series) || histories.entries().some(isSuccessor)) return true;
  const edges = [stoppedAt + MINUTE, ceilTo(Math.max(until, overdueAt), MINUTE)] as const;
  const filter = Object.fromEntries(labels.map(([name, value]) => [name, [value]]));
  const request = { metrics: ["first_try_success_rate" as const], edges, group_by: [], filter };
  const [traffic] = (await readTimeline(store, request, until)).groups;
  return (traffic?.getValue("first_try_success_rate", ...edges) ?? 0) > 0;
}

export const loadQueueSignals: SignalLoader = async (store, { filter, window }, period) => {
  const { merges } = await store.settings.getSnapshot();
  const matches = createSeriesMatcher(filter, merges);
  const queues: Series[] = [];
  const from = toEpochMinute(period.first - window);
  const { cells, groups, starts } = await scanRollups(store, {
    cube: CUBES.queue,
    filter,
    edges: [from, toEpochMinute(period.last) + 1],
    perMinuteFrom: from,
    measures: ["queue_age_us", "queue_depth", "samples"],
    getGroupIndex: (series) => (matches(series) ? queues.push(series) - 1 : -1),
  });

  const histories = new Map<Series, SampledMinute[]>();
  groups.forEach((group, cell) => {
    const [series, samples] = [queues[group], cells.getSum(cell, "samples")];
    if (!series || samples <= 0) return;
    const minutes = histories.getOrInsertComputed(series, () => []);
    const start = (starts[cell] ?? 0) * MINUTE;
    const interval = start - (minutes.at(-1)?.start ?? start - MINUTE);
    const oldest = (cells.getMax(cell, "queue_age_us") ?? 0) / MICROS_PER_MS;
    const hadWork = (cells.getMax(cell, "queue_depth") ?? oldest) > 0;
    minutes.push({ start, samples, oldest, hadWork, overdueAt: start + MISSED_SAMPLES * interval });
  });

  for (const [series, minutes] of histories) {
    for (const [index, minute] of minutes.entries()) {
      const latestUntil = Math.min(period.last, (minutes[index + 1]?.start ?? Infinity) + MINUTE);
      if (!minute.hadWork || minute.overdueAt >= latestUntil || latestUntil < period.first) continue;
      minute.isSuperseded = await isSuperseded(store, series, minute, histories, latestUntil);
      if (!minute.isSuperseded) minute.last = await loadLastSample(store, series, minute);
    }
  }

  return [...histories].map(([{ queue, pool, labels }, minutes]) => {
    const times = minutes.map(({ start }) => start);
    return {
      labels: { queue, ...omitEmptyLabels({ ...labels, pool: pool && resolveMergedPool(pool, merges) }) },
      read(_signal, now) {
        const minute = minutes[findLowerBound(times, now) - 1];
        if (!minute || minute.start < now - window - MINUTE) return null;
        if (minute.isSuperseded && now > minute.start + MINUTE) return 0;
        const { last } = minute;
        if (!last) return minute.hadWork ? minute.oldest : 0;
        // Subtract the sender's lag: samples still in transit are not missing.
        const receivedUntil = Math.min(now, period.now - (store.lag.current.senders.get(last.sender) ?? 0));
        if (receivedUntil <= minute.overdueAt) return minute.oldest;
        return (last.depth ?? last.oldest_age_ms) ? (last.oldest_age_ms ?? 0) + receivedUntil - last.ts : 0;
      },
    };
  });
};
