/** The allowed values of each label; `null` is the absent label. An omitted label matches every call. */
export interface OverrideFilter {
  tenant?: (string | null)[];
  workload?: (string | null)[];
  pool?: string[];
}

export const CAP_UNITS = ["rpm", "tpm", "max_share"] as const;
export type CapUnit = (typeof CAP_UNITS)[number];

/** What an override does to the calls that match `filter`. */
export interface OverrideEffect extends Partial<Record<CapUnit, number | null>> {
  filter: OverrideFilter;
  paused: boolean;
}

/** A call with no deadline of its own is refused after waiting this long for an override or a tenant's `rpm` or `tpm`. */
export const MAX_CAP_WAIT_MS = 20_000;

/** `pools` are the names of the call's pool: its own, and those that it is merged into. */
export function matchesOverride(
  filter: OverrideFilter,
  { tenant, workload }: { tenant: string | null; workload: string | null },
  pools: readonly string[],
): boolean {
  return (
    (filter.tenant?.includes(tenant) ?? true) &&
    (filter.workload?.includes(workload) ?? true) &&
    (filter.pool?.some((pool) => pools.includes(pool)) ?? true)
  );
}
