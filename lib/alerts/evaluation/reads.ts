import type { Dimension, Filter } from "#lib/model/index.ts";
import { type GroupTimeline, type MetricName, readTrustedTimeline, type Store } from "#lib/query/index.ts";
import { MINUTE } from "#lib/util/index.ts";
import { buildLabelsKey } from "../labels.ts";
import type { EvaluationPeriod } from "../types.ts";
import { iterateMinutes } from "./windows.ts";

export interface ReadScope {
  group_by: Dimension[];
  filter: Filter;
  /** The values of grouped labels that a rule needs. A shared read filters by their union, which resolves `(other)`. */
  selected: Record<string, (string | null)[]>;
  /** Milliseconds by which the read is shifted into the past. */
  offset: number;
}

/** One read of the rollups, shared by every condition with its scope. */
export interface TimelineRead extends ReadScope {
  id: number;
  metrics: Set<MetricName>;
  /** Ranges that need a bucket edge at every minute, as `[nearest, farthest]` milliseconds before evaluation. */
  edgeRanges: Map<string, [number, number]>;
  groups: Map<string, GroupTimeline>;
  error?: unknown;
}

/** Collects what rules need, then reads each scope once. */
export class TimelineReadBatch {
  private readonly reads = new Map<string, TimelineRead>();
  private readonly store: Store;
  readonly period: EvaluationPeriod;

  constructor(store: Store, period: EvaluationPeriod) {
    this.store = store;
    this.period = period;
  }

  /** Requests `metric` over `window`, with per-minute buckets for the newest `perMinuteMs`. */
  requestMetric(scope: ReadScope, metric: MetricName, window: number, perMinuteMs = 0): TimelineRead {
    const group_by = scope.group_by.toSorted();
    const key = JSON.stringify([
      group_by,
      Object.entries(scope.filter).sort(),
      Object.keys(scope.selected).sort(),
      scope.offset,
    ]);
    const read = this.reads.getOrInsertComputed(key, () => ({
      ...scope,
      group_by,
      selected: {},
      id: this.reads.size,
      metrics: new Set<MetricName>(),
      edgeRanges: new Map(),
      groups: new Map(),
    }));
    for (const [label, values] of Object.entries(scope.selected))
      read.selected[label] = [...new Set([...(read.selected[label] ?? []), ...values])];
    read.metrics.add(metric);
    read.edgeRanges.set(`to ${perMinuteMs}`, [0, perMinuteMs]).set(`at ${window}`, [window, window]);
    return read;
  }

  /** A failed read stores its error, so that only the rules that depend on it fail. */
  async load() {
    const { first, last, now } = this.period;
    for (const read of this.reads.values()) {
      // One minute of margin, in case the lag grows before the read.
      const lag = this.store.lag.current.max_ms + MINUTE;
      const edges = new Set<number>();
      for (const [nearest, farthest] of read.edgeRanges.values()) {
        for (const edge of iterateMinutes(
          first - farthest - lag,
          last - nearest + MINUTE - this.store.lag.current.min_ms,
        ))
          edges.add(edge - read.offset);
      }
      const [{ group_by }, filter] = [read, { ...read.selected, ...read.filter }];
      const request = { metrics: [...read.metrics], edges: [...edges].sort((a, b) => a - b), group_by, filter };
      try {
        for (const group of (await readTrustedTimeline(this.store, request, now)).groups)
          read.groups.set(buildLabelsKey(group.labels), group);
      } catch (error) {
        read.error = error;
      }
    }
  }
}
