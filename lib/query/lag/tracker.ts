import type { Sql } from "postgres";
import { isBatch } from "#lib/providers/index.ts";
import { getBinIndex, getBinValue, type RecordRow } from "#lib/storage/index.ts";
import { floorTo, MINUTE, SECOND } from "#lib/util/index.ts";
import { type ArrivalHistory, estimateLags, type LagSnapshot, MAX_LAG_MS } from "./estimate.ts";

/** Arrivals are grouped into time slots. A sender's lag is estimated from its last nine non-empty ones. */
const SLOT_MS = 20 * SECOND;
const WINDOW_SLOT_COUNT = 9;
const DELAY_QUANTILE = 0.95;
const LOOKBACK_MS = 30 * MINUTE;

interface ArrivalSlot {
  slot: number;
  pool: string;
  sender: number;
  /** The delays of up to `MAX_LAG_MS`. */
  bins: Int32Array;
  attempts: number;
  offset_ms: number;
  latest_at: number;
  changed: boolean;
}

/** Returns the slot's p95 delay, or its offset if every delay exceeds `MAX_LAG_MS`. */
function calculateDelayQuantile({ bins, offset_ms }: ArrivalSlot): number {
  let remaining = Math.ceil(DELAY_QUANTILE * bins.reduce((total, count) => total + count));
  if (remaining === 0) return Math.max(offset_ms, MAX_LAG_MS + 1);
  const bin = bins.findIndex((count) => {
    remaining -= count;
    return remaining <= 0;
  });
  return Math.round(getBinValue(bin));
}

/** Tracks the steady-state ingest delay and clock skew of each sender and pool. */
export class LagTracker {
  private readonly slots = new Map<string, ArrivalSlot>();
  private lags = estimateLags([]);
  private readonly sql: Sql;

  constructor(sql: Sql) {
    this.sql = sql;
  }

  get current(): LagSnapshot {
    return this.lags;
  }

  observe(rows: readonly RecordRow[]): void {
    const slotsByPool = new Map<string | null, ArrivalSlot>();
    for (const { record, series, sender, received_at } of rows) {
      if (record.type === "task" || isBatch(series.labels.service_tier)) continue;
      const delayMs = received_at - record.ts;
      // The rows of one batch share their sender and arrival.
      let slot = slotsByPool.get(series.pool);
      if (!slot) {
        slot = this.getOrCreateSlot(floorTo(received_at, SLOT_MS), series.pool ?? "", sender);
        slot.changed = true;
        slot.latest_at = Math.max(slot.latest_at, received_at);
        slotsByPool.set(series.pool, slot);
      }
      const latencyMs = record.type === "attempt" ? (record.latency_ms ?? 0) : 0;
      slot.offset_ms = Math.min(slot.offset_ms, delayMs - latencyMs);
      if (record.type === "attempt") slot.attempts++;
      if (delayMs > MAX_LAG_MS) continue;
      const bin = getBinIndex(delayMs);
      slot.bins[bin] = (slot.bins[bin] ?? 0) + 1;
    }
  }

  async sync(now: number): Promise<void> {
    const changed = [...this.slots.values()].filter((slot) => slot.changed);
    const rows = changed.map((slot) => ({
      slot: slot.slot,
      pool: slot.pool,
      sender: slot.sender,
      late_ms: calculateDelayQuantile(slot),
      attempts: slot.attempts,
      offset_ms: slot.offset_ms,
      latest_at: slot.latest_at,
    }));
    for (const [key, slot] of this.slots) {
      slot.changed = false;
      if (slot.slot < now - 2 * SLOT_MS) this.slots.delete(key);
    }
    if (rows.length > 0) {
      await this.sql`
        insert into arrivals select * from json_populate_recordset(null::arrivals, ${JSON.stringify(rows)}::text::json)
        on conflict (slot, pool, sender) do update set late_ms = excluded.late_ms,
          attempts = excluded.attempts, offset_ms = excluded.offset_ms,
          latest_at = greatest(arrivals.latest_at, excluded.latest_at)`;
    }
    const histories = await this.sql<ArrivalHistory[]>`
      select pool, sender, sum(attempts)::float8 as attempts, max(latest_at) as latest_at,
        json_agg(json_build_object('slot', slot, 'late_ms', late_ms, 'offset_ms', offset_ms, 'attempts', attempts)
          order by slot desc) filter (where recency <= ${WINDOW_SLOT_COUNT}) as slots
      from (
        select *, row_number() over (partition by pool, sender order by slot desc) as recency
        from arrivals where slot > ${now - LOOKBACK_MS}
      ) recent
      group by pool, sender`.parsers({ 114: JSON.parse });
    this.lags = estimateLags(histories);
  }

  private getOrCreateSlot(slot: number, pool: string, sender: number): ArrivalSlot {
    return this.slots.getOrInsertComputed(`${slot} ${sender} ${pool}`, () => {
      return {
        slot,
        pool,
        sender,
        bins: new Int32Array(getBinIndex(MAX_LAG_MS) + 1),
        attempts: 0,
        offset_ms: Infinity,
        latest_at: slot,
        changed: true,
      };
    });
  }
}
