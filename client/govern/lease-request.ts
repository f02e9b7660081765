import {
  type FlowDemand,
  LEASE_SIZE_LIMITS,
  type LeaseRequest,
  mapQuotaKinds,
  sumQuotaAmounts,
} from "#lib/quota/pure.ts";
import { MINUTE } from "#lib/util/pure.ts";
import type { Cap } from "./caps.ts";
import type { GovernedPool } from "./pool.ts";

/** A request, with the pools and caps that its entries describe, in the same order. */
export interface PreparedLease {
  request: LeaseRequest;
  pools: GovernedPool[];
  caps: Cap[];
}

const selectRecentlyUsed = <Item extends { usedAt: number }>(items: Iterable<Item>, limit: number) =>
  [...items].sort((a, b) => b.usedAt - a.usedAt).slice(0, limit);

/** Merges the smallest flows of the lowest priority into one, so that at most `limit` remain. */
function limitFlowCount(flows: FlowDemand[], limit: number): FlowDemand[] {
  if (flows.length <= limit) return flows;
  flows.sort((a, b) => b.priority - a.priority || (b.demand.rpm ?? 0) - (a.demand.rpm ?? 0));
  const excess = flows.splice(limit - 1);
  const demand = sumQuotaAmounts(excess.map((flow) => flow.demand));
  const steady_demand = sumQuotaAmounts(excess.map((flow) => flow.steady_demand ?? {}));
  return [...flows, { tenant: null, priority: excess[0]?.priority ?? 0, weight: excess.length, demand, steady_demand }];
}

export function prepareLease(
  name: string,
  allPools: Iterable<GovernedPool>,
  allCaps: Iterable<Cap>,
  now: number,
): PreparedLease {
  const pools = selectRecentlyUsed(allPools, LEASE_SIZE_LIMITS.pools);
  const measuredPools = pools.map((pool) => ({ pool, flows: pool.measureFlows(now) }));

  const capDemands = new Map<Cap, { demand: number; priority: number }>();
  for (const { caps, rates, poolTimeMs, schedulingClass } of measuredPools.flatMap(({ flows }) => flows)) {
    for (const cap of caps) {
      const total = capDemands.getOrInsert(cap, { demand: 0, priority: schedulingClass.priority });
      total.demand += cap.getServiceMs(rates, poolTimeMs) / MINUTE;
      total.priority = Math.max(total.priority, schedulingClass.priority);
    }
  }

  const maxFlowsPerPool = Math.floor(LEASE_SIZE_LIMITS.flows / pools.length);
  const poolDemands = measuredPools.map(({ pool, flows }) => {
    const flowDemands = flows.map(
      ({ schedulingClass: { tenant, priority, weight }, rates, steadyRates, concurrency, caps }) => {
        // Demand that a cap holds back would waste the pool's capacity.
        const fraction = Math.min(
          1,
          ...caps.map((cap) => cap.fraction / (capDemands.get(cap)?.demand || cap.fraction) || 0),
        );
        const amounts = { ...rates, concurrency };
        const demand = mapQuotaKinds((kind) => amounts[kind] * fraction || undefined);
        const steadyAmounts = { ...steadyRates, concurrency };
        const steady_demand = fraction < 1 ? demand : mapQuotaKinds((kind) => steadyAmounts[kind] || undefined);
        return { tenant, priority, weight, demand, steady_demand };
      },
    );
    return { ...pool.reportState(now), flows: limitFlowCount(flowDemands, maxFlowsPerPool) };
  });

  const caps = selectRecentlyUsed(allCaps, LEASE_SIZE_LIMITS.caps);
  const capRequests = caps.map((cap) => ({
    ...cap.identity,
    ...(capDemands.get(cap) ?? { demand: 0, priority: 0 }),
    held: cap.isGranted ? cap.fraction : undefined,
  }));
  return { request: { name, pools: poolDemands, caps: capRequests }, pools, caps };
}

/** Shortens numbers, and replaces the values that Loadline would reject, so that one bad label cannot fail a renewal. */
export const serializeLease = (request: LeaseRequest) =>
  JSON.stringify(request, (_key, value: unknown) => {
    if (typeof value === "string") return value.toWellFormed().replaceAll("\0", "\uFFFD");
    if (typeof value !== "number" || Number.isSafeInteger(value)) return value;
    return Math.max(Number.MIN_SAFE_INTEGER, Math.min(Number.MAX_SAFE_INTEGER, Number(value.toPrecision(6)))) || 0;
  });
