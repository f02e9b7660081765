import { SECOND, sumBy } from "#lib/util/index.ts";
import {
  calculateDominantShare,
  INITIAL_QUOTA_SHARE,
  mapQuotaKinds,
  QUOTA_KINDS,
  type QuotaAmounts,
  type QuotaKind,
  sumQuotaAmounts,
} from "./amounts.ts";
import { divideCapacity } from "./fair-division.ts";
import type { PoolEntry } from "./pool-capacity.ts";
import type { CapDemand, FlowDemand, PoolGrant } from "./protocol.ts";
import type { Lease, LeaseEntry } from "./types.ts";

/** Satisfied governors together may exceed their demand by this fraction of the capacity, so that new calls need not wait. */
const HEADROOM_FRACTION = 0.25;
/** An allowance may grow past the unused capacity by this fraction, before other governors have reduced theirs. */
const HANDOVER_FRACTION = 0.1;
const SATISFIED_FRACTION = 0.999;
/** When a concurrency limit is too low for every busy governor to have a call in flight, they take turns this long. */
const CONCURRENCY_TURN_MS = 5 * SECOND;
/** Multiples of the golden ratio are spread evenly over [0, 1). */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** All governors of a tenant-scoped key count as one, so that the key gains nothing by running more. */
const getOwner = ({ tenantScoped, keyId, governorId }: Lease) => (tenantScoped ? keyId : `${keyId} ${governorId}`);

/** Returns each entry's fraction of an amount that owners share equally. */
function calculateEqualShares(entries: LeaseEntry<unknown>[]): number[] {
  const owners = Map.groupBy(entries, ({ lease }) => getOwner(lease));
  return entries.map(({ lease }) => 1 / owners.size / (owners.get(getOwner(lease))?.length ?? 1));
}

interface PoolTarget {
  entry: PoolEntry;
  granted: QuotaAmounts;
  /** The granted dominant share of each tenant. */
  tenantShares: Map<string | null, number>;
  isSatisfied: boolean;
  equalShare: number;
}

function dividePool(
  entries: PoolEntry[],
  capacity: QuotaAmounts,
  getDemand: (flow: FlowDemand) => QuotaAmounts,
): PoolTarget[] {
  const kinds = QUOTA_KINDS.filter((kind) => capacity[kind]);
  const claims = entries.flatMap((entry) =>
    entry.demand.flows.map((flow) => ({
      priority: flow.priority,
      group: flow.tenant,
      weight: flow.weight,
      demand: kinds.map((kind) => (getDemand(flow)[kind] ?? 0) / (capacity[kind] ?? 1)),
    })),
  );
  const fractions = divideCapacity(claims).values();
  const equalShares = calculateEqualShares(entries);
  return entries.map((entry, index) => {
    const tenantShares = new Map<string | null, number>();
    let isSatisfied = true;
    const flowGrants = entry.demand.flows.map((flow) => {
      const [tenant, demand] = [flow.tenant, getDemand(flow)];
      const fraction = fractions.next().value ?? 0;
      const granted = mapQuotaKinds((kind) => (demand[kind] ?? 0) * fraction);
      isSatisfied &&= fraction >= SATISFIED_FRACTION;
      tenantShares.set(tenant, (tenantShares.get(tenant) ?? 0) + (calculateDominantShare(granted, capacity) ?? 0));
      return granted;
    });
    return {
      entry,
      granted: sumQuotaAmounts(flowGrants),
      tenantShares,
      isSatisfied,
      equalShare: equalShares[index] ?? 0,
    };
  });
}

/** Scales `amounts` to a sum of `total`, as integers. If a waiting governor's amount is below 1, the rounding rotates. */
function apportionConcurrency(amounts: number[], total: number, targets: PoolTarget[], now: number): number[] {
  const scale = Math.floor(total) / sumBy(amounts, (amount) => amount);
  const isScarce = targets.some(({ entry }, index) => entry.demand.backlog > 0 && (amounts[index] ?? 0) * scale < 1);
  let cumulative = isScarce ? (Math.floor(now / CONCURRENCY_TURN_MS) * GOLDEN_RATIO) % 1 : 0.5;
  return amounts.map((amount) => {
    const previous = Math.floor(cumulative);
    cumulative += amount * scale;
    return Math.floor(cumulative) - previous;
  });
}

/** A renewing governor's entry, with the allowance that it reports using. */
export type HeldAllowances = ReadonlyMap<PoolEntry["demand"], QuotaAmounts>;

function getHeadroom(kind: QuotaKind, capacity: number, { isSatisfied, granted, equalShare }: PoolTarget): number {
  if (!isSatisfied) return 0;
  return (granted[kind] ?? 0) + (kind === "concurrency" ? 0 : HEADROOM_FRACTION * capacity * equalShare);
}

/** Returns each target's granted demand, plus its part of the spare capacity and its headroom. */
function calculateAllowances(kind: QuotaKind, capacity: number, targets: PoolTarget[]): number[] {
  const totalGranted = sumBy(targets, ({ granted }) => granted[kind] ?? 0);
  const spare = Math.max(0, capacity - totalGranted);
  return targets.map((target) => {
    const granted = target.granted[kind] ?? 0;
    const spareShare = totalGranted > 0 ? (target.equalShare + granted / totalGranted) / 2 : target.equalShare;
    return Math.min(capacity, granted + spare * spareShare + getHeadroom(kind, capacity, target));
  });
}

/** Sets each renewing entry's allowance to its element of `allowances`, as far as the others have released it. */
function handOverAllowances(
  kind: QuotaKind,
  capacity: number,
  targets: PoolTarget[],
  allowances: number[],
  { heldAllowances, isLearning }: AllocationRound,
): void {
  const isConcurrency = kind === "concurrency";
  const getExpectedUsage = ({ entry: { demand } }: PoolTarget) => {
    const allowance = demand.allowance[kind] ?? 0;
    return isConcurrency
      ? Math.max(allowance, demand.usage.concurrency ?? 0)
      : Math.min(
          allowance,
          sumBy(demand.flows, (flow) => flow.demand[kind] ?? 0),
        );
  };
  let unused = capacity * (isConcurrency ? 1 : 1 + HANDOVER_FRACTION) - sumBy(targets, getExpectedUsage);
  targets.forEach((target, index) => {
    const held = heldAllowances.get(target.entry.demand);
    if (!held) return;
    unused += getExpectedUsage(target);
    const ceiling = isLearning
      ? (held[kind] ?? capacity * INITIAL_QUOTA_SHARE)
      : Math.max(held[kind] ?? 0, Math.max(0, unused) + (isConcurrency ? 0 : getHeadroom(kind, capacity, target)));
    target.entry.demand.allowance[kind] = Math.min(allowances[index] ?? 0, ceiling);
    unused -= getExpectedUsage(target);
  });
}

export interface AllocationRound {
  heldAllowances: HeldAllowances;
  /** Some leases may be missing, so no allowance grows. */
  isLearning: boolean;
  now: number;
}

type PoolAllocation = Pick<PoolGrant, "allowance" | "tenant_fractions"> & { outage_allowance: QuotaAmounts };

/** Divides `capacity` among `entries`. Updates `allowance` and `granted` of the renewing ones, and returns their allocations. */
export function allocatePool(
  entries: PoolEntry[],
  capacity: QuotaAmounts,
  round: AllocationRound,
): Map<PoolEntry["demand"], PoolAllocation> {
  const targets = dividePool(entries, capacity, (flow) => flow.demand);
  const steadyTargets = dividePool(entries, capacity, (flow) => flow.steady_demand ?? flow.demand);
  const fleetShares = new Map<string | null, number>();
  for (const { tenantShares } of targets)
    for (const [tenant, share] of tenantShares) fleetShares.set(tenant, (fleetShares.get(tenant) ?? 0) + share);

  const allocations = new Map<PoolEntry["demand"], PoolAllocation>();
  for (const { entry, granted, tenantShares } of targets) {
    if (!round.heldAllowances.has(entry.demand)) continue;
    const { allowance } = Object.assign(entry.demand, { granted, allowance: {} });
    const tenant_fractions = [...tenantShares]
      .map(([tenant, share]): [string | null, number] => [tenant, share / (fleetShares.get(tenant) ?? 0)])
      .filter(([, fraction]) => fraction < 1);
    allocations.set(entry.demand, { allowance, outage_allowance: {}, tenant_fractions });
  }

  for (const kind of QUOTA_KINDS) {
    const total = capacity[kind];
    if (!total) continue;
    const allowances = calculateAllowances(kind, total, targets);
    if (kind === "concurrency") {
      // A provider tolerates a brief excess rate, but not one call above its concurrency limit.
      handOverAllowances(kind, total, targets, apportionConcurrency(allowances, total, targets, round.now), round);
      continue;
    }
    handOverAllowances(kind, total, targets, allowances, round);
    const steadyAllowances = calculateAllowances(kind, total, steadyTargets);
    for (const [index, { demand }] of entries.entries()) {
      const allocation = allocations.get(demand);
      const handedOverFraction = allowances[index] ? (demand.allowance[kind] ?? 0) / allowances[index] : 1;
      if (allocation) allocation.outage_allowance[kind] = (steadyAllowances[index] ?? 0) * handedOverFraction;
    }
  }
  return allocations;
}

/** Returns each entry's fraction of one cap. The fractions add up to 1. */
export function allocateCap(entries: LeaseEntry<CapDemand>[]): number[] {
  const fractions = divideCapacity(
    entries.map(({ lease, demand: { priority, demand } }) => ({
      priority,
      group: getOwner(lease),
      weight: 1,
      demand: [demand],
    })),
  );
  const granted = entries.map(({ demand }, index) => demand.demand * (fractions[index] ?? 0));
  const spare = Math.max(0, 1 - sumBy(granted, (amount) => amount));
  return calculateEqualShares(entries).map((share, index) => Math.min(1, (granted[index] ?? 0) + spare * share));
}
