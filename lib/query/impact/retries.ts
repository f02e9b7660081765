import { DEFAULT_MAX_WAIT_MS } from "#lib/model/index.ts";
import { decodeRetryTime, INTENDED_REJECTION_COUNT, SDK_MAX_RETRIES, toEpochMinute } from "#lib/storage/index.ts";
import { MINUTE, SECOND } from "#lib/util/index.ts";
import type { Store } from "../store.ts";
import { calculateSettledTimes, getSettledTimes, MAX_PAUSE_MS, type SettledTimes } from "./settling.ts";
import { createCellLookup, scanGroupsByPool, type TimelineGrid } from "./step-cells.ts";

/** A retry is matched with failures up to this many minutes older. */
const RETRY_LOOKBACK_MINUTES = 3;
/** In this many of a pool's newest minutes, failures are matched with retries by the second and by retry count. */
const RECENT_MINUTES = 6;
/** Ingest rejects records that are further ahead. */
const MAX_AHEAD_MINUTES = 11;
/** This share of the retries is allowed the slowest settling time. */
const SLOW_RETRY_SHARE = 0.15;
/** A failure whose retry count is below `SDK_MAX_RETRIES` is usually retried, so it is given this much longer. */
const FIRST_RETRY_GRACE_MS = 10 * SECOND;

const getFirstRecentMinute = ({ slowest }: SettledTimes) => toEpochMinute(slowest) - RECENT_MINUTES;

/** What one group's newest minutes say about the failures that gateways logged without a link. */
class RetryBalance {
  /** The retries after the timeline's last edge, less the failures there. */
  laterRetries = 0;
  /** The failures that are overdue by the SDKs' schedule, but whose retry could still follow within the maximum wait. */
  overdueFailures = 0;
  /** The most by which failures exceed retries from any recent minute on. */
  unmatchedFailures = 0;
  firstRecentMinute = Infinity;
}

type PoolScan = Awaited<ReturnType<typeof scanGroupsByPool>>;

/** Returns, by group and pool, the retry counts of the failed attempts that some retry has followed. */
function findRetriedCounts({ cells, entries }: PoolScan): Map<string, Set<number>> {
  const retriedCounts = new Map<string, Set<number>>();
  for (const { cell, group, pool } of entries) {
    const counts = retriedCounts.getOrInsertComputed(`${group} ${pool}`, () => new Set([INTENDED_REJECTION_COUNT]));
    cells.forEachValue(cell, "unlinked_retry_sent", (value) => counts.add(decodeRetryTime(value).retryCount));
  }
  return retriedCounts;
}

/** Counts the open requests of `cell` whose retry may not have been reported yet. */
function countUnsettledRequests({ cells }: PoolScan, cell: number, settled: SettledTimes): number {
  let [unsettled, slow] = [0, 0];
  cells.forEachValue(cell, "open_due", (second, weight) => {
    if (second * SECOND > settled.usual) unsettled += weight;
    else if (second * SECOND > settled.slowest) slow += weight;
  });
  return unsettled + Math.ceil(SLOW_RETRY_SHARE * slow);
}

/**
 * Classifies the unlinked attempts of `cell`, whose records have arrived up to `cutoff`. A failure is `final` if no
 * caller retries at its count; without `retriedCounts`, none is.
 */
function classifyAttempts(
  { cells }: PoolScan,
  cell: number,
  cutoff: number,
  { usual, slowest }: SettledTimes,
  retriedCounts: ReadonlySet<number> | undefined,
) {
  const counts = { unsettledFailures: 0, unsettledRetries: 0, finalFailures: 0, overdueFailures: 0 };
  cells.forEachValue(cell, "retryable_due", (value, weight) => {
    const { time, retryCount } = decodeRetryTime(value);
    const isRetried = retriedCounts?.has(retryCount) ?? true;
    const graceMs = isRetried || retryCount >= SDK_MAX_RETRIES ? 0 : FIRST_RETRY_GRACE_MS;
    if (time + graceMs > cutoff) counts.unsettledFailures += weight;
    else if (!isRetried) counts.finalFailures += weight;
    else if (time + DEFAULT_MAX_WAIT_MS + usual - slowest > cutoff) counts.overdueFailures += weight;
  });
  cells.forEachValue(cell, "unlinked_retry_sent", (value, weight) => {
    if (decodeRetryTime(value).time > cutoff) counts.unsettledRetries += weight;
  });
  return counts;
}

/**
 * Removes from the timeline the failures whose retry may not have been reported yet, the retries that may be theirs,
 * and the failures that are certainly final. Returns the latter by cell, and each group's balance.
 */
async function settleRecentFailures(store: Store, timeline: TimelineGrid, now: number) {
  const { grid, edges } = timeline;
  const lags = store.lag.current;
  const balances = new Map<number, RetryBalance>();
  const finalFailures = new Map<number, number>();
  const end = edges.at(-1) ?? 0;
  const hasRetryCounts = grid.cells.sums.has("retryable_failures");
  const scanEnd = Math.min(end + (hasRetryCounts ? RETRY_LOOKBACK_MINUTES : 0), toEpochMinute(now) + MAX_AHEAD_MINUTES);
  const from = Math.max(
    edges[0] ?? 0,
    Math.min(
      end,
      getFirstRecentMinute(calculateSettledTimes(Math.max(0, ...lags.punctualPools.values()), now - MAX_PAUSE_MS)),
    ),
  );
  if (from >= scanEnd) return { balances, finalFailures };
  const scan = await scanGroupsByPool(
    store,
    timeline,
    [from, scanEnd],
    ["open_due", "retryable_due", "retryable_failures", "unlinked_retries", "unlinked_retry_sent"],
  );
  const findCell = createCellLookup(timeline);
  const retriedCounts = hasRetryCounts ? findRetriedCounts(scan) : undefined;
  for (const { cell, minute, group, pool } of scan.entries) {
    const settled = getSettledTimes(lags, pool, now);
    const target = minute < end ? findCell(group, minute) : undefined;
    if (target !== undefined) grid.cells.add(target, "impact_failures", -countUnsettledRequests(scan, cell, settled));
    if (!retriedCounts) continue;

    const isRecent = minute >= getFirstRecentMinute(settled);
    const cutoff = Math.min(settled.usual, scanEnd * MINUTE);
    const counts = classifyAttempts(
      scan,
      cell,
      cutoff,
      settled,
      isRecent ? retriedCounts.get(`${group} ${pool}`) : undefined,
    );
    const removedFailures = counts.unsettledFailures + counts.finalFailures;
    const excessFailures =
      scan.cells.getSum(cell, "retryable_failures") -
      removedFailures -
      (scan.cells.getSum(cell, "unlinked_retries") - counts.unsettledRetries);
    const balance = balances.getOrInsertComputed(group, () => new RetryBalance());
    if (minute >= end) balance.laterRetries -= excessFailures;
    if (isRecent) {
      balance.overdueFailures += counts.overdueFailures;
      balance.unmatchedFailures = Math.max(0, balance.unmatchedFailures + excessFailures);
      balance.firstRecentMinute = Math.min(balance.firstRecentMinute, minute);
    }
    if (target === undefined) continue;
    grid.cells.add(target, "retryable_failures", -removedFailures);
    grid.cells.add(target, "unlinked_retries", -counts.unsettledRetries);
    finalFailures.set(target, (finalFailures.get(target) ?? 0) + counts.finalFailures);
  }
  return { balances, finalFailures };
}

/**
 * Counts the final failures among attempts that gateways logged without a link: those that no retry follows. Steps
 * are visited newest first, and a step's surplus of retries is carried to the failures of the step before.
 */
export async function reconcileRetries(store: Store, timeline: TimelineGrid, now: number): Promise<void> {
  const { grid, edges } = timeline;
  const { cells, groups, starts } = grid;
  if (!cells.sums.has("retryable_failures") && !cells.sums.has("impact_failures")) return;
  const { balances, finalFailures } = await settleRecentFailures(store, timeline, now);
  if (!cells.sums.has("retryable_failures")) return;

  const stepEnds = new Map(edges.map((edge, index) => [edge, edges[index + 1] ?? edge]));
  const latestRetryMinutes: number[] = [];
  const surplus: number[] = [];
  /** The recent failures whose callers may be backing off for longer than the SDKs do. */
  const awaitedRetries: number[] = [];
  for (const [group, balance] of balances) {
    surplus[group] = balance.laterRetries;
    awaitedRetries[group] = Math.min(balance.overdueFailures, balance.unmatchedFailures);
  }
  for (let cell = cells.count - 1; cell >= 0; cell--) {
    const [group, start] = [groups[cell]!, starts[cell]!];
    const stepEnd = stepEnds.get(start)!;
    const gapMinutes = (latestRetryMinutes[group] ?? edges.at(-1)!) - stepEnd;
    const carried = gapMinutes < RETRY_LOOKBACK_MINUTES ? Math.max(0, surplus[group] ?? 0) : 0;
    const retries = cells.getSum(cell, "unlinked_retries");
    const excessFailures = cells.getSum(cell, "retryable_failures") - retries - carried;
    surplus[group] = -excessFailures;
    if (retries > 0) latestRetryMinutes[group] = start;
    let unmatched = Math.max(0, excessFailures);
    if (unmatched > 0 && stepEnd > (balances.get(group)?.firstRecentMinute ?? Infinity)) {
      const awaited = Math.min(unmatched, awaitedRetries[group]!);
      awaitedRetries[group]! -= awaited;
      unmatched -= awaited;
    }
    const refused = Math.min(unmatched, cells.getSum(cell, "retryable_refusals"));
    const impacted = unmatched - refused + (finalFailures.get(cell) ?? 0);
    cells.add(cell, "requests_failed", impacted + refused);
    cells.add(cell, "exempt_failures", refused);
    cells.add(cell, "impact_failures", impacted);
    cells.add(cell, "requests_delayed", Math.max(0, cells.getSum(cell, "retryable_long_waits") - impacted));
  }
}
