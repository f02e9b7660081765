import { type GroupLabels, roundUpLatency } from "#lib/model/index.ts";
import { listOverflowWarnings, listRangeWarnings, type QueryWarning, type Store } from "#lib/query/index.ts";
import {
  floorTo,
  formatCount,
  formatIsoTime,
  HOUR,
  MINUTE,
  parseDuration,
  sumBy,
  type TimeRange,
} from "#lib/util/index.ts";
import { getMonthAt, getMonthRange } from "../months.ts";
import { calculateBurnRate, type RequestCounts, readIndicator } from "./indicator.ts";
import type { Objective, SloStatus, SloStatusRow } from "./types.ts";

export interface StatusOptions {
  /** The end of the window, excluded. Default: the window includes the current minute. */
  to?: number;
  limit?: number;
}

/** A duration is that many whole minutes, plus the current partial minute if the window ends now. */
export async function getSloWindow(store: Store, window: string, now: number, end?: number) {
  const lastEdge = floorTo(Math.min(end ?? now, now), MINUTE);
  const to = end !== undefined && end <= now ? lastEdge : lastEdge + MINUTE;
  const { timezone } = await store.settings.getSnapshot();
  const duration = parseDuration(window);
  const from = duration === null ? getMonthRange(getMonthAt(to - 1, timezone), timezone).from : lastEdge - duration;
  return { from: Math.max(0, from), to, lastHourFrom: Math.max(0, lastEdge - HOUR) };
}

function buildStatusRow(
  labels: GroupLabels,
  counts: RequestCounts,
  lastHour: RequestCounts,
  target: number,
): SloStatusRow {
  const { bad, total } = counts;
  const burnRate = calculateBurnRate(counts, target);
  return {
    labels,
    good: total - bad,
    total,
    sli: total === 0 ? null : (total - bad) / total,
    error_budget_remaining: burnRate === null ? null : 1 - burnRate,
    burn_rate_1h: calculateBurnRate(lastHour, target),
  };
}

function listWindowWarnings(window: TimeRange, range: TimeRange): QueryWarning[] {
  if (range.from <= window.from) return listRangeWarnings([window.from, window.to], [range.from, range.to]);
  const message = `This indicator has no data from before an upgrade, so the window starts at ${formatIsoTime(range.from)}.`;
  return [{ code: "range_moved", message }];
}

function listThresholdWarnings({ indicator }: Objective, uncertainCount: number): QueryWarning[] {
  if (indicator.type !== "latency" || uncertainCount === 0) return [];
  const [requested, counted] = [indicator.threshold_ms, roundUpLatency(indicator.threshold_ms)];
  const message = `The threshold of ${requested} ms is counted as ${counted} ms, so up to ${formatCount(uncertainCount, "slower request")} counted as good. A threshold of two significant digits is exact.`;
  return [{ code: "threshold_moved", message }];
}

export async function readSloStatus(
  store: Store,
  objective: Objective,
  now: number,
  options: StatusOptions = {},
): Promise<SloStatus> {
  const window = await getSloWindow(store, objective.window, now, options.to);
  const { groups, edges } = await readIndicator(store, objective, [window.from, window.lastHourFrom, window.to], now);
  const range: TimeRange = {
    from: edges.findLast((edge) => edge <= window.from) ?? edges[0] ?? now,
    to: edges.at(-1) ?? now,
  };
  const countedGroups = groups.map(({ labels, countRequests }) => ({
    labels,
    counts: countRequests(range.from, range.to),
    lastHour: countRequests(window.lastHourFrom, range.to),
  }));
  const rows = countedGroups
    .map(({ labels, counts, lastHour }) => buildStatusRow(labels, counts, lastHour, objective.target))
    .filter(({ total }) => total > 0 || objective.group_by.length === 0)
    .sort((a, b) => (a.error_budget_remaining ?? 1) - (b.error_budget_remaining ?? 1) || b.total - a.total);
  return {
    rows: rows.slice(0, options.limit),
    groups: rows.length,
    groups_missed: rows.filter(({ error_budget_remaining }) => (error_budget_remaining ?? 0) < 0).length,
    from: formatIsoTime(range.from),
    to: formatIsoTime(range.to),
    warnings: [
      ...listWindowWarnings(window, range),
      ...listThresholdWarnings(
        objective,
        sumBy(countedGroups, ({ counts }) => counts.uncertain ?? 0),
      ),
      ...(await listOverflowWarnings(store, { ...objective, metrics: [], edges }, rows)),
    ],
  };
}
