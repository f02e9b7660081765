import type { CountingOverride } from "#lib/providers/index.ts";
import type { QuotaAmounts } from "./amounts.ts";
import type { CapDemand, PoolDemand } from "./protocol.ts";

/** A governor's demand on one pool and its allowance. `pool` is the name after aliases and merges. */
export interface LeasedPool extends Omit<PoolDemand, "feedback" | "held"> {
  allowance: QuotaAmounts;
  /** The part of the demand that was granted. `allowance` adds spare capacity and headroom to it. */
  granted: QuotaAmounts;
}

export interface Lease {
  keyId: number;
  governorId: string;
  name: string;
  tenantScoped: boolean;
  renewedAt: number;
  expiresAt: number;
  pools: LeasedPool[];
  caps: CapDemand[];
}

/** One lease's entry for a pool or a cap. */
export interface LeaseEntry<Demand> {
  lease: Lease;
  demand: Demand;
}

/** What the allocator needs from Loadline's settings and records. */
export interface QuotaEnvironment {
  /** Applies provider aliases and pool merges. */
  resolvePool(pool: string): string;
  /** The same for all pools that draw on one quota at their provider. */
  getQuotaKey(pool: string): string;
  getConfiguredLimits(quotaKey: string): QuotaAmounts;
  getUngovernedUsage(quotaKey: string): QuotaAmounts;
  /** The counting rules for the provider and account of `pool`, under the provider name that `pool` has. */
  getCountingOverrides(pool: string): CountingOverride[];
}
