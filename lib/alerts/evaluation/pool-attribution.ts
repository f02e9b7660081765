import type { AlertRow } from "#db/schema/alerts.ts";
import { type Dimension, isAttemptDimension, isDimension } from "#lib/model/index.ts";
import { readTimeline, type Store } from "#lib/query/index.ts";
import { ceilTo, floorTo, MINUTE, sumBy } from "#lib/util/index.ts";
import { buildLabelsKey, pickLabels } from "../labels.ts";
import { getOnsetTime } from "../notification.ts";
import type { Rule } from "../rules/schema.ts";
import type { AlertLabels } from "../types.ts";

/** An alert's pools together account for this share of its impacted requests or, without any, unsuccessful attempts. */
const MIN_ATTRIBUTION_SHARE = 0.8;
const MAX_ATTRIBUTED_POOLS = 10;
const MAX_LOOKBACK_MS = 30 * MINUTE;

interface PoolCounts {
  pool: string;
  attempts: number;
  /** Throttled or failed attempts. */
  unsuccessful: number;
  /** Impacted requests; 0 if they were not read. */
  impacted: number;
}

/** Returns the fewest pools that have `MIN_ATTRIBUTION_SHARE` of `field`, largest first. */
function selectDominantPools(counts: PoolCounts[], field: Exclude<keyof PoolCounts, "pool">): string[] {
  let remaining = MIN_ATTRIBUTION_SHARE * sumBy(counts, (count) => count[field]);
  const pools: string[] = [];
  for (const count of counts.toSorted((a, b) => b[field] - a[field])) {
    if (remaining <= 0) break;
    pools.push(count.pool);
    remaining -= count[field];
  }
  return pools.slice(0, MAX_ATTRIBUTED_POOLS);
}

const getTrafficDimensions = (labels: AlertLabels) =>
  Object.keys(labels).filter((name): name is Dimension => name !== "queue" && isDimension(name));

async function readPoolCounts(store: Store, rule: Rule, alerts: AlertRow[], dimensions: Dimension[], now: number) {
  const earliest = now - MAX_LOOKBACK_MS - store.lag.current.max_ms;
  const [from, to] = [floorTo(Math.max(getOnsetTime(alerts), earliest), MINUTE), ceilTo(now + 1, MINUTE)];
  const { queue, ...filter } = rule.filter;
  const group_by: Dimension[] = [...new Set<Dimension>([...dimensions, "pool"])];
  // Requests can be impacted with no unsuccessful attempt, as when they wait in a queue.
  const readsImpact = rule.join_incidents && ![...dimensions, ...Object.keys(filter)].some(isAttemptDimension);
  const metrics = ["throttled", "error_rate", ...(readsImpact ? (["impacted_requests"] as const) : [])] as const;
  const { groups } = await readTimeline(store, { metrics, edges: [from, to], group_by, filter }, now);
  const countsByGroup = new Map<string, PoolCounts[]>();
  for (const group of groups) {
    const { pool } = group.labels;
    const attempts = group.getValue("attempts", from, to) ?? 0;
    const errors = attempts * (group.getValue("error_rate", from, to) ?? 0);
    const unsuccessful = errors + (group.getValue("throttled", from, to) ?? 0);
    const impacted = (readsImpact && group.getValue("impacted_requests", from, to)) || 0;
    const key = buildLabelsKey(pickLabels(group.labels, dimensions));
    if (pool) countsByGroup.getOrInsertComputed(key, () => []).push({ pool, attempts, unsuccessful, impacted });
  }
  return countsByGroup;
}

/**
 * Sets `pools` on one rule's `alerts`, which selects their incidents. Also sets `pool` if one pool caused most of an
 * alert's unsuccessful attempts, so that the pool's alert can inhibit it.
 */
export async function attributeAlertsToPools(store: Store, rule: Rule, alerts: AlertRow[], now: number) {
  const unattributed: AlertRow[] = [];
  for (const alert of alerts) {
    const knownPool = alert.labels.pool ?? alert.pool;
    alert.pools = knownPool ? [knownPool] : [];
    if (!knownPool && !("budget" in alert.labels || "sender" in alert.labels)) unattributed.push(alert);
  }
  for (const similarAlerts of Map.groupBy(unattributed, ({ labels }) => Object.keys(labels).join()).values()) {
    const dimensions = getTrafficDimensions(similarAlerts[0]?.labels ?? {});
    const countsByGroup = await readPoolCounts(store, rule, similarAlerts, dimensions, now);
    for (const alert of similarAlerts) {
      const counts = countsByGroup.get(buildLabelsKey(pickLabels(alert.labels, dimensions))) ?? [];
      // Nothing links an unlabelled queue to a pool's failures, unless nearly all traffic uses that pool.
      const isUnlabelledQueue = "queue" in alert.labels && dimensions.length === 0;
      const failingPools = isUnlabelledQueue
        ? []
        : selectDominantPools(counts, counts.some(({ impacted }) => impacted > 0) ? "impacted" : "unsuccessful");
      const usedPools = selectDominantPools(counts, "attempts");
      alert.pools = failingPools.length > 0 || usedPools.length > 1 ? failingPools : usedPools;
      if (failingPools.length === 1) alert.pool = failingPools[0] ?? null;
    }
  }
}
