import { DEFAULT_MAX_WAIT_MS, resolveMergedPool } from "#lib/model/index.ts";
import { CUBES, type MeasureCells, SDK_MAX_RETRIES, scanRollups, toEpochMinute } from "#lib/storage/index.ts";
import { appendToGroup, SECOND, sumBy } from "#lib/util/index.ts";
import type { Store } from "../store.ts";
import { iterateEdges, type PoolStep } from "./pool-steps.ts";
import { getSettledTimes } from "./settling.ts";
import { toMinuteRanges } from "./step-cells.ts";

export const TOTAL_FAILURE_MEASURES = [
  "inconclusive_failures",
  "inconclusive_sent",
  "requests_succeeded",
  "throttled",
] as const;

/** How many inconclusive failures for each success make a minute fail, and how old they must be beyond the lag. */
const THRESHOLDS = {
  /** Errors are reported before the successes that were sent with them. */
  callerErrors: { perSuccess: 9, minAgeMs: 10 * SECOND },
  /** The SDKs' retries explain `SDK_MAX_RETRIES` for each success, and any retry within the maximum wait is harmless. */
  throttling: { perSuccess: 3, minAgeMs: DEFAULT_MAX_WAIT_MS },
};
const MIN_RUN_FAILURES = 6;
/** Fewer than this many failures since a pool's latest success do not count before their minutes do. */
const MIN_CONSECUTIVE_FAILURES = 20;
/** A run with fewer failures may be one tenant's own errors while the others were idle. */
const MIN_CONCLUSIVE_FAILURES = 30;
const TENANT_LOOKBACK_MINUTES = 15;
/** The minute in which a pool began to fail is judged by the second while it is one of this many newest. */
const ONSET_MINUTES = 3;

/** Epoch minutes of one merged pool in which inconclusive failures are impact. */
interface FailureRun {
  pool: string;
  minutes: number[];
  failures: number;
}

/** One minute of a pool. `failures` are the inconclusive ones that were sent by `cutoff`. */
interface MinuteOutcome extends PoolStep {
  failures: number;
  successes: number;
  isThrottled: boolean;
  cutoff: number;
}

function countFailuresSent(cells: MeasureCells, cell: number, after: number, until: number): number {
  let count = 0;
  cells.forEachValue(cell, "inconclusive_sent", (second, weight) => {
    if (second * SECOND > after && second * SECOND <= until) count += weight;
  });
  return count;
}

const getThresholds = (isThrottled: boolean) => THRESHOLDS[isThrottled ? "throttling" : "callerErrors"];

function readOutcomes(cells: MeasureCells, minutes: readonly PoolStep[], settledUntil: number): MinuteOutcome[] {
  return minutes.flatMap(({ cell, start }) => {
    const [allFailures, successes] = [
      cells.getSum(cell, "inconclusive_failures"),
      cells.getSum(cell, "requests_succeeded"),
    ];
    if (allFailures + successes <= 0) return [];
    const isThrottled = cells.getSum(cell, "throttled") > allFailures / 2;
    const cutoff = settledUntil - getThresholds(isThrottled).minAgeMs;
    const failures = allFailures - countFailuresSent(cells, cell, cutoff, Infinity);
    return { cell, start, failures, successes, isThrottled, cutoff };
  });
}

/** Returns the runs of minutes in which nearly every request failed, with the partial minute on either side. */
function findFailingMinutes(pool: string, outcomes: readonly MinuteOutcome[]): FailureRun[] {
  const isFailing = (outcome: MinuteOutcome | undefined) =>
    outcome !== undefined && outcome.failures >= getThresholds(outcome.isThrottled).perSuccess * outcome.successes;
  const runs: FailureRun[] = [];
  for (let first = 0; first < outcomes.length; first++) {
    let end = first;
    while (isFailing(outcomes[end])) end++;
    const failures = sumBy(outcomes.slice(first, end), (outcome) => outcome.failures);
    const retriedFailures = outcomes[first]!.isThrottled
      ? SDK_MAX_RETRIES * sumBy(outcomes.slice(first, end + 1), ({ successes }) => successes)
      : 0;
    if (failures - retriedFailures >= MIN_RUN_FAILURES)
      runs.push({ pool, minutes: outcomes.slice(Math.max(0, first - 1), end + 1).map(({ start }) => start), failures });
    first = end;
  }
  return runs;
}

/** Returns the time at which each merged pool's latest success within the epoch minutes `[from, to)` was sent. */
async function readLatestSuccesses(store: Store, from: number, to: number): Promise<Map<string, number>> {
  const { merges } = await store.settings.getSnapshot();
  const pools: string[] = [];
  const { cells, groups } = await scanRollups(store, {
    cube: CUBES.load,
    edges: [from, to],
    measures: ["latest_ts"],
    getGroupIndex: ({ kind, throttle_class, pool }) =>
      kind === "load" && throttle_class === null ? pools.push(resolveMergedPool(pool ?? "", merges)) - 1 : -1,
  });
  const latest = new Map<string, number>();
  for (const [cell, group] of groups.entries()) {
    const pool = pools[group]!;
    latest.set(pool, Math.max(latest.get(pool) ?? 0, cells.getMax(cell, "latest_ts") ?? 0));
  }
  return latest;
}

/** Finds the pools in which every request has failed since a success in one of `onsetsByPool`'s minutes. */
async function findOnsets(
  store: Store,
  cells: MeasureCells,
  onsetsByPool: ReadonlyMap<string, MinuteOutcome[]>,
  now: number,
) {
  if (onsetsByPool.size === 0) return [];
  const from = Math.min(...onsetsByPool.values().map(([first]) => first!.start));
  const latestSuccesses = await readLatestSuccesses(store, from, toEpochMinute(now - store.lag.current.min_ms) + 2);
  return [...onsetsByPool].flatMap(([pool, outcomes]): FailureRun[] => {
    const since = latestSuccesses.get(pool) ?? 0;
    const failures = sumBy(outcomes, ({ cell, cutoff }) => countFailuresSent(cells, cell, since, cutoff));
    const minutes = outcomes.map(({ start }) => start).filter((start) => start >= toEpochMinute(since));
    return failures >= MIN_CONSECUTIVE_FAILURES ? [{ pool, minutes, failures }] : [];
  });
}

/** Leaves out each short run whose failures are all one tenant's, if its pool has recently served another. */
async function omitSingleTenantRuns(store: Store, runs: FailureRun[]): Promise<FailureRun[]> {
  const getFirstMinute = ({ minutes }: FailureRun) => minutes[0]! - TENANT_LOOKBACK_MINUTES;
  const shortRuns = runs.filter(
    (run) => run.failures < MIN_CONCLUSIVE_FAILURES && getFirstMinute(run) >= store.cutoffs.retentionCutoff,
  );
  const { merges } = await store.settings.getSnapshot();
  const pools = new Set(shortRuns.map(({ pool }) => pool));
  const readMinutes = shortRuns.flatMap((run) => [...iterateEdges(getFirstMinute(run), run.minutes.at(-1)!, 1)]);
  const activityByPool = new Map<
    string,
    { tenant: string | null; minute: number; failures: number; successes: number }[]
  >();
  for (const [from, to] of toMinuteRanges(readMinutes.sort((a, b) => a - b))) {
    const owners: { pool: string; tenant: string | null }[] = [];
    const { cells, groups, starts } = await scanRollups(store, {
      cube: CUBES.all,
      edges: [from, to],
      perMinuteFrom: from,
      measures: ["inconclusive_failures", "requests_succeeded"],
      getGroupIndex(series) {
        const pool = resolveMergedPool(series.pool ?? "", merges);
        return pools.has(pool) ? owners.push({ pool, tenant: series.labels.tenant }) - 1 : -1;
      },
    });
    for (const [cell, minute] of starts.entries()) {
      const { pool, tenant } = owners[groups[cell]!]!;
      const [failures, successes] = [
        cells.getSum(cell, "inconclusive_failures"),
        cells.getSum(cell, "requests_succeeded"),
      ];
      appendToGroup(activityByPool, pool, { tenant, minute, failures, successes });
    }
  }
  const isSingleTenant = (run: FailureRun) => {
    const activity = (activityByPool.get(run.pool) ?? []).filter(
      ({ minute }) => minute >= getFirstMinute(run) && minute <= run.minutes.at(-1)!,
    );
    const failingTenants = new Set(
      activity.filter(({ minute, failures }) => minute >= run.minutes[0]! && failures > 0).map(({ tenant }) => tenant),
    );
    return (
      failingTenants.size === 1 &&
      activity.some(({ tenant, successes }) => successes > 0 && !failingTenants.has(tenant))
    );
  };
  return [...new Set(runs).difference(new Set(shortRuns.filter(isSingleTenant)))];
}

/** Finds the minutes in which nearly every request to a pool failed in a way that is not impact by itself. */
export async function findTotalFailures(
  store: Store,
  cells: MeasureCells,
  minutesByPool: ReadonlyMap<string, readonly PoolStep[]>,
  now: number,
): Promise<FailureRun[]> {
  const runs: FailureRun[] = [];
  const onsetsByPool = new Map<string, MinuteOutcome[]>();
  for (const [pool, minutes] of minutesByPool) {
    const settledUntil = getSettledTimes(store.lag.current, pool, now).usual;
    const outcomes = readOutcomes(cells, minutes, settledUntil);
    const poolRuns = findFailingMinutes(pool, outcomes);
    runs.push(...poolRuns);
    const onset = outcomes.filter(({ start }) => start > toEpochMinute(settledUntil) - ONSET_MINUTES);
    const isKnown = poolRuns.at(-1)?.minutes.at(-1) === onset.at(-1)?.start;
    if (!isKnown && sumBy(onset, ({ failures }) => failures) >= MIN_CONSECUTIVE_FAILURES) onsetsByPool.set(pool, onset);
  }
  return omitSingleTenantRuns(store, [...runs, ...(await findOnsets(store, cells, onsetsByPool, now))]);
}
