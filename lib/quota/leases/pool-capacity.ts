import { maxBy } from "#lib/util/index.ts";
import { mapQuotaKinds, type QuotaAmounts, type QuotaKind } from "./amounts.ts";
import { getCurrentLimits } from "./limit-discovery.ts";
import type { ThrottleControl } from "./throttle-control.ts";
import type { LeasedPool, LeaseEntry } from "./types.ts";

export type PoolEntry = LeaseEntry<LeasedPool>;

/** Governors retain this fraction of a limit, however much the ungoverned traffic uses. */
const MIN_GOVERNED_FRACTION = 0.05;

/** Returns the entries that may set the pool's limits: tenant-scoped ones only if no other source covers the pool. */
export function selectTrustedEntries(entries: PoolEntry[], configuredLimits: QuotaAmounts): PoolEntry[] {
  const unscopedEntries = entries.filter(({ lease }) => !lease.tenantScoped);
  return unscopedEntries.length > 0 || Object.keys(configuredLimits).length > 0 ? unscopedEntries : entries;
}

/** Unscoped governors agree on the lowest value. Scoped ones agree on the highest, so that none can restrict another. */
function combineValues(entries: PoolEntry[], getValue: (demand: LeasedPool) => number | undefined): number {
  const values = entries.flatMap(({ demand }) => getValue(demand) ?? []);
  if (values.length === 0) return Number.POSITIVE_INFINITY;
  return entries[0]?.lease.tenantScoped ? Math.max(...values) : Math.min(...values);
}

function getLatestHeaderLimit(entries: PoolEntry[], kind: QuotaKind): number {
  const reporters = entries.filter(({ demand }) => demand.header_limits[kind]);
  const latest = maxBy(reporters, ({ lease, demand }) => lease.renewedAt - demand.header_age_ms);
  return combineValues(
    latest && !latest.lease.tenantScoped ? [latest] : reporters,
    (demand) => demand.header_limits[kind],
  );
}

/** Returns the lowest of each limit in Loadline's settings, the governors' policies and the latest headers. */
export const resolveKnownLimits = (trustedEntries: PoolEntry[], configuredLimits: QuotaAmounts) =>
  mapQuotaKinds((kind) =>
    Math.min(
      configuredLimits[kind] ?? Number.POSITIVE_INFINITY,
      combineValues(trustedEntries, (demand) => demand.policy_limits[kind]),
      getLatestHeaderLimit(trustedEntries, kind),
    ),
  );

export interface PoolCapacity {
  /** Known or estimated. */
  limits: QuotaAmounts;
  /** What the governors divide: the safety factor of `limits`, less the ungoverned traffic. */
  capacity: QuotaAmounts;
}

export function calculatePoolCapacity(
  entries: PoolEntry[],
  configuredLimits: QuotaAmounts,
  ungovernedUsage: QuotaAmounts,
  control: ThrottleControl | undefined,
): PoolCapacity {
  const trustedEntries = selectTrustedEntries(entries, configuredLimits);
  const knownLimits = {
    ...getCurrentLimits(control?.discovery?.stated),
    ...resolveKnownLimits(trustedEntries, configuredLimits),
  };
  const limits = { ...getCurrentLimits(control?.discovery?.estimates), ...knownLimits };
  const safetyFactor = combineValues(
    trustedEntries.length > 0 ? trustedEntries : entries,
    (pool) => pool.safety_factor,
  );
  const capacity = mapQuotaKinds((kind) => {
    const limit = limits[kind];
    if (limit === undefined) return undefined;
    // An estimate is measured on governed calls, so it already excludes the ungoverned traffic.
    if (!knownLimits[kind]) return limit * safetyFactor;
    const [factor, scale] = kind === "concurrency" ? [1, 1] : [safetyFactor, control?.scale ?? 1];
    return Math.max(limit * factor * MIN_GOVERNED_FRACTION, (limit * factor - (ungovernedUsage[kind] ?? 0)) * scale);
  });
  return { limits, capacity };
}
