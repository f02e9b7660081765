import { hostname } from "node:os";
import type { Labels } from "#lib/model/index.ts";
import { getPoolName } from "#lib/providers/pure.ts";
import { MINUTE, SECOND } from "#lib/util/pure.ts";
import type { ModelCall } from "../call/call.ts";
import type { NativeRecord } from "../ship/records.ts";
import type { CapRegistry } from "./caps.ts";
import type { ResolvedPolicy } from "./policy-schema.ts";
import { GovernedPool } from "./pool.ts";
import { getOldestAgeMs, type PoolOwner } from "./pool-types.ts";

const SAMPLE_MS = 2 * SECOND;
const IDLE_TIMEOUT_MS = 15 * MINUTE;
export const GOVERNOR_NAME = `${hostname().slice(0, 150)}:${process.pid}`;
/** Queues of one name count as one, so each process has its own. */
const QUEUE_NAME = `governor ${GOVERNOR_NAME}`;

/** The pools in use. Their queues are reported, since a stalled one sends no attempts. */
export class PoolRegistry implements PoolOwner {
  initialShare = 1;
  isShutDown = false;
  onDemandChange: (pool: GovernedPool) => void = () => {};
  readonly caps: CapRegistry;
  readonly all = new Map<string, GovernedPool>();
  private readonly merges = new Map<string, string>();
  /** The labels of the queues in the last sample, which get a zero once they are empty. */
  private sampled = new Map<string, Labels>();
  private timer: NodeJS.Timeout | undefined;
  readonly rules: ResolvedPolicy;
  private readonly reportRecord: (record: NativeRecord) => void;

  constructor(rules: ResolvedPolicy, caps: CapRegistry, reportRecord: (record: NativeRecord) => void) {
    this.rules = rules;
    this.caps = caps;
    this.reportRecord = reportRecord;
    this.applyPolicy();
  }

  /** Call after `rules` has changed. Queues, and the limits learned from headers, are retained. */
  applyPolicy(): void {
    this.merges.clear();
    for (const [name, { includes }] of this.rules.pools) for (const member of includes) this.merges.set(member, name);
    for (const pool of this.all.values()) pool.applyPolicy();
  }

  /** Rejects the queued calls, and all later ones. */
  shutDown(): void {
    this.isShutDown = true;
    for (const pool of this.all.values()) pool.rejectAllCalls();
  }

  getPool(call: ModelCall): GovernedPool {
    const unmergedName = getPoolName(call.labels);
    const name = this.merges.get(unmergedName) ?? unmergedName;
    const pool: GovernedPool = this.all.getOrInsertComputed(
      name,
      () => new GovernedPool(name, this, () => this.onDemandChange(pool)),
    );
    this.timer ??= setInterval(() => this.sampleQueues(performance.now()), SAMPLE_MS).unref();
    return pool;
  }

  private sampleQueues(now: number): void {
    const queues = new Map<string, Labels & { depth: number; oldest_age_ms: number }>();
    for (const [key, labels] of this.sampled) queues.set(key, { ...labels, depth: 0, oldest_age_ms: 0 });
    this.sampled = new Map();
    for (const pool of this.all.values()) {
      for (const { items } of pool.queue.flows.values()) {
        const labels = items[0]?.call.labels;
        if (!labels) continue;
        const key = JSON.stringify(labels);
        const { depth = 0, oldest_age_ms = 0 } = queues.get(key) ?? {};
        const oldest = Math.max(oldest_age_ms, getOldestAgeMs(items, now));
        queues.set(key, { ...labels, depth: depth + items.length, oldest_age_ms: oldest });
        this.sampled.set(key, labels);
      }
      pool.enforceCaps(now);
      pool.demand.deleteIdleFlows(pool.queue, now);
      const idle = pool.queue.depth + pool.limiter.inFlight === 0;
      if (idle && now - pool.usedAt > IDLE_TIMEOUT_MS) this.all.delete(pool.name);
    }
    this.caps.deleteIdleCaps(now);
    for (const queue of queues.values())
      this.reportRecord({ type: "queue", ts: Date.now(), queue: QUEUE_NAME, ...queue });
    if (this.all.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
