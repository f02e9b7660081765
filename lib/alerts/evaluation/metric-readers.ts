import {
  countFinishedRequests,
  type GroupTimeline,
  getRequiredMeasures,
  isRollupMetric,
  METRIC_READERS,
  METRICS,
  type MeasureTotals,
  type Metric,
  type MetricName,
  type RollupMetric,
  SlidingValues,
} from "#lib/query/index.ts";
import { floorTo, MINUTE, SECOND, type TimeRange } from "#lib/util/index.ts";
import type { EvaluationPeriod } from "../types.ts";
import type { GroupValueReader } from "./rule-evaluator.ts";
import { extrapolateTrend, getCompleteDataEnd, getWindowStart } from "./windows.ts";

/** The data of each of a rule's groups; none for a group that has had no records. */
export type GroupTimelines = readonly (GroupTimeline | undefined)[];

/** A metric over a window. */
export interface WindowMeasurement {
  metric: MetricName;
  window: number;
  grace?: number;
  offset?: number;
  /** Read only the complete window, even if the metric is a count. */
  complete?: boolean;
  /** Read the nth highest per-minute value if positive, or the nth lowest if negative. */
  rank?: number;
  forecast?: number;
  /** Which of two values meets the condition more easily, for a group whose senders have different lags. */
  worst?: "highest" | "lowest";
}

export const isRelativeMetric = (metric: Metric) => isRollupMetric(metric) && metric.relative === true;

const IMPACT_RATE_METRICS: ReadonlySet<MetricName> = new Set(["impact_rate", "impact_rate_lower_bound"]);

/** Senders whose lags differ by less share one window. */
const MIN_LAG_SPREAD_MS = 30 * SECOND;

const EMPTY_AGGREGATE = { minutes: 1, sum: () => 0, highest: () => null, percentile: () => null };

/** Returns the metric's value over no records: 0 for a count or sum, otherwise NaN. */
export function getEmptyValue(name: MetricName): number {
  const metric: Metric = METRICS[name];
  return (isRollupMetric(metric) ? metric.formula(EMPTY_AGGREGATE) : null) ?? Number.NaN;
}

export function createMetricReader(
  measurement: WindowMeasurement,
  timelines: GroupTimelines,
  period: EvaluationPeriod,
): GroupValueReader {
  const { metric: name, window, grace = 0, offset = 0, rank, forecast, worst } = measurement;
  const metric: Metric = METRICS[name];
  const read = METRIC_READERS[name];
  const relative = isRelativeMetric(metric);
  const emptyValue = getEmptyValue(name);
  const needsComplete = measurement.complete || relative || metric.subject === "pool";

  const readsNewestImpact = IMPACT_RATE_METRICS.has(name) && worst === "highest" && isRollupMetric(metric);
  // In a backtest, lag affects only the newest steps: the records of older steps have all arrived.
  const getEffectiveLag = (lag: number, now: number) =>
    lag < 0 && now === period.now ? lag : Math.max(0, now - period.now + lag);
  const readRange = (timeline: GroupTimeline, from: number, to: number, now: number) =>
    read(timeline, from - offset, to - offset, offset ? period.now : now - grace) ?? Number.NaN;

  // A backtest reads each minute once per overlapping window. Only `requests_open` metrics depend on the read time.
  const isCacheable = !getRequiredMeasures([name]).includes("requests_open") && period.first < period.last;
  const getLagSpread = (timeline: GroupTimeline | undefined) =>
    timeline ? timeline.lag_ms - timeline.punctual_lag_ms : 0;
  const extraMinutes = rank
    ? Math.ceil(timelines.reduce((max, timeline) => Math.max(max, getLagSpread(timeline)), 0) / MINUTE) + 1
    : 0;
  const minutes = new SlidingValues(rank || forecast ? window / MINUTE + 1 + extraMinutes : 0);
  let cachedTimeline: GroupTimeline | undefined;

  function readMinuteValues(timeline: GroupTimeline, start: number, end: number, now: number): SlidingValues {
    if (!isCacheable || timeline !== cachedTimeline) minutes.clear();
    cachedTimeline = timeline;
    minutes.moveTo(start / MINUTE, Math.ceil(end / MINUTE), (minute) =>
      readRange(timeline, minute * MINUTE, (minute + 1) * MINUTE, now),
    );
    return minutes;
  }

  return (groupIndex, now) => {
    const timeline = timelines[groupIndex];
    if (!timeline) return forecast ? Number.NaN : emptyValue;
    const lag = getEffectiveLag(timeline.lag_ms, now);
    const punctualLag = getEffectiveLag(timeline.punctual_lag_ms, now);
    const end = getCompleteDataEnd(now, lag);
    const start = getWindowStart(end, window);
    // A late sender holds back only its own records: what the punctual senders show is read at once.
    const punctualEnd = lag - punctualLag >= MIN_LAG_SPREAD_MS ? getCompleteDataEnd(now, punctualLag) : end;
    if (forecast)
      return extrapolateTrend(
        readMinuteValues(timeline, start, floorTo(end, MINUTE), now).listChronologically(),
        forecast / MINUTE,
      );
    if (rank) {
      // A partial minute can exceed an upper threshold, but is valid for a lower threshold only for headroom.
      const mayCountNow = rank > 0 || metric.subject === "pool";
      const until = mayCountNow && !relative ? punctualEnd : floorTo(punctualEnd, MINUTE);
      return readMinuteValues(timeline, start, until, now).getByRank(rank);
    }
    if (needsComplete) {
      if (!worst) return readRange(timeline, start, end, now);
      const punctualRange = { from: getWindowStart(punctualEnd, window), to: punctualEnd };
      let value = readRange(timeline, punctualRange.from, punctualEnd, now);
      // The late window extends to the punctual one. Otherwise it would repeat an incident that has already resolved.
      if (punctualEnd !== end) value = selectWorst(value, readRange(timeline, start, punctualEnd, now), worst);
      if (!readsNewestImpact || punctualEnd >= now) return value;
      const newestRange = { from: getWindowStart(now, window), to: now };
      return selectWorst(value, projectImpact(metric, timeline, punctualRange, newestRange), worst);
    }

    // Counts and maxima only grow as records arrive, so the newest window is valid when it is the higher.
    const newestEnd = Math.max(now, punctualEnd);
    let highest = readRange(timeline, getWindowStart(newestEnd, window), newestEnd, now);
    if (lag < MINUTE && newestEnd === now) return highest;
    // With mixed lags, so is each window in between, without which an incident would be absent and then return.
    for (let until = end; until === end || until < punctualEnd; until += window)
      highest = selectWorst(highest, readRange(timeline, getWindowStart(until, window), until, now), "highest");
    return highest;
  };
}

/**
 * Evaluates `metric` over `newest`, whose slow successes have not been reported yet. They are assumed to keep the rate
 * of the `complete` range, so that failures need not wait for the lag and are not overstated either.
 */
function projectImpact(
  metric: RollupMetric,
  { window }: GroupTimeline,
  complete: TimeRange,
  newest: TimeRange,
): number {
  const finishedPerMs =
    countFinishedRequests(window.moveTo(complete.from, complete.to, 0)) / (complete.to - complete.from);
  const totals = window.moveTo(newest.from, newest.to, 0);
  const unreported = Math.max(0, finishedPerMs * (newest.to - newest.from) - countFinishedRequests(totals));
  const sum: MeasureTotals["sum"] = (measure) =>
    totals.sum(measure) + (measure === "requests_succeeded" ? unreported : 0);
  return (finishedPerMs > 0 ? metric.formula({ ...EMPTY_AGGREGATE, sum }) : null) ?? Number.NaN;
}

/** Ignores an unknown value. */
function selectWorst(a: number, b: number, worst: "highest" | "lowest"): number {
  if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) ? b : a;
  return worst === "highest" ? Math.max(a, b) : Math.min(a, b);
}

/** Caches each group's value, so that rules share it. Valid for a single evaluation time only. */
export function memoizeReader(reader: GroupValueReader, groupCount: number): GroupValueReader {
  const values = new Float64Array(groupCount).fill(Number.NEGATIVE_INFINITY);
  return (groupIndex, now) => {
    const cachedValue = values[groupIndex] ?? Number.NaN;
    if (cachedValue !== Number.NEGATIVE_INFINITY) return cachedValue;
    values[groupIndex] = reader(groupIndex, now);
    return values[groupIndex];
  };
}
