import type { Dimension } from "./dimensions.ts";
import { LABELS, type Labels, NO_LABELS } from "./labels.ts";
import type { LimitKind, ThrottleClass, Throttler } from "./record.ts";

/**
 * What a series counts: attempts, requests and tasks (`traffic`); queue samples (`queue`); a pool's charges (`load`);
 * or a pool's rate-limit samples of one `LimitKind`.
 */
export type SeriesKind = "traffic" | "queue" | "load" | LimitKind;

/** The fields that identify a series. */
export interface SeriesSpec {
  kind: SeriesKind;
  labels: Labels;
  throttle_class: ThrottleClass | null;
  throttled_by: Throttler | null;
  queue: string | null;
  /** The reported limit. Each value is a series of its own, so the limits that a pool has seen can be listed. */
  limit: number | null;
}

export interface Series extends SeriesSpec {
  /** 0 until the dictionary has saved it. */
  id: number;
  /** The stored series is retained at least as long as the data of this UTC day. */
  lastDay: number;
  /** Before merges; `null` for a queue sample that names no pool. */
  pool: string | null;
  /** Series derived from this one, so that the hot path builds no keys. */
  derivedSeries: Map<number | string, Series> | null;
  /** Set on the copy that a scan passes to `getGroupIndex`: the requested dimensions that series do not store. */
  extraValues?: Readonly<Partial<Record<Dimension, string | null>>>;
}

export const createSeriesSpec = (kind: SeriesKind, labels: Labels, overrides?: Partial<SeriesSpec>): SeriesSpec => ({
  kind,
  labels,
  throttle_class: overrides?.throttle_class ?? null,
  throttled_by: overrides?.throttled_by ?? null,
  queue: overrides?.queue ?? null,
  limit: overrides?.limit ?? null,
});

/** Labels hold no NUL and are never empty, so this is unambiguous. */
export function buildSeriesKey(spec: SeriesSpec): string {
  const parts: (string | number | null)[] = [spec.kind, spec.throttle_class, spec.throttled_by, spec.queue, spec.limit];
  for (const label of LABELS) parts.push(spec.labels[label]);
  return parts.join("\0");
}

export const POOL_LABELS = ["provider", "account", "model", "region", "service_tier"] as const;

export function pickLabels(labels: Labels, names: readonly (keyof Labels)[]): Labels {
  const picked = { ...NO_LABELS };
  for (const label of names) picked[label] = labels[label];
  return picked;
}

/** The `queue` of a load or limit series whose responses were reported by tenant-scoped keys. */
export const TENANT_SCOPED_QUEUE = "(tenant-scoped)";

/** Whether `series` holds the samples of a governor's queue, which the client names after its process. */
export const isGovernorQueue = ({ queue }: Series) => queue?.startsWith("governor ") === true;
