import type { LimitKind, ThrottleClass } from "#lib/model/index.ts";

export interface KnownLimit {
  value: number;
  source: "reported" | "configured";
  /** When a response last reported it, or when it was configured. */
  as_of: string | null;
}

/** One limit of one pool over a time range. Headroom is a fraction of the limit; `null` is unknown. */
export interface LimitGauge {
  limit: KnownLimit | null;
  charged: number;
  computed: number | null;
  reported: number | null;
  headroom: number | null;
}

/** An entry of `GET /api/v1/pools`: the latest complete 60 seconds of a pool. */
export interface LivePool {
  pool: string;
  provider: string;
  /** The end of those 60 seconds: now, less the pool's lag. */
  as_of: string;
  lag_ms: number;
  last_seen: string | null;
  blocked: Extract<ThrottleClass, "billing" | "daily"> | null;
  /** Its steady traffic has stopped, so its per-minute headroom is unknown. */
  silent: boolean;
  /** The lowest of the four below. */
  headroom: number | null;
  rpm_headroom: number | null;
  tpm_headroom: number | null;
  daily_headroom: number | null;
  concurrency_headroom: number | null;
  /** Omitted for a tenant-scoped caller. */
  gauges?: Record<LimitKind, LimitGauge>;
  /** The pools whose load is in `gauges` too, because they draw on the same quota. Omitted with `gauges`. */
  shared_with?: string[];
}

/** The response of `POST /api/v1/pools/history`: each limit of one pool in the worst minute of each step. */
export interface PoolHistoryResponse {
  rows: ({ ts: string } & Record<LimitKind, LimitGauge>)[];
  from: string;
  to: string;
}
