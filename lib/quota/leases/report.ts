import { z } from "zod";
import { timeSchema } from "#lib/model/index.ts";
import { formatIsoTime } from "#lib/util/index.ts";
import { calculateDominantShare, QUOTA_KINDS, sumQuotaAmounts } from "./amounts.ts";
import { type Fleet, groupLeasesByQuota } from "./fleet.ts";
import { calculatePoolCapacity } from "./pool-capacity.ts";
import type { QuotaEnvironment } from "./types.ts";

const amountsSchema = z.partialRecord(z.enum(QUOTA_KINDS), z.number());

export const leaseReportSchema = z.object({
  id: z.string(),
  name: z.string(),
  pool: z.string(),
  renewed_at: timeSchema,
  demand: amountsSchema,
  usage: amountsSchema,
  allowance: amountsSchema.describe("The most that the governor may send, including spare capacity and headroom"),
  share: z
    .number()
    .nullable()
    .describe("The granted demand as a fraction of the pool's limit; null if that is unknown"),
  backlog: z.number(),
  limits: amountsSchema.describe("The pool's known or estimated limits"),
  ungoverned: amountsSchema.describe("The pool's usage by calls that no governor controls"),
});
export type LeaseReport = z.output<typeof leaseReportSchema>;

/** Returns one row for each governor and pool, highest demand first. */
export function buildLeaseReports(fleet: Fleet, environment: QuotaEnvironment, selectedPool?: string): LeaseReport[] {
  const reports = [...groupLeasesByQuota(fleet.leases, environment)].flatMap(([quotaKey, entries]) => {
    if (selectedPool !== undefined && environment.getQuotaKey(environment.resolvePool(selectedPool)) !== quotaKey)
      return [];
    const ungoverned = environment.getUngovernedUsage(quotaKey);
    const { limits } = calculatePoolCapacity(
      entries,
      environment.getConfiguredLimits(quotaKey),
      ungoverned,
      fleet.controls.get(quotaKey),
    );
    return entries.map(({ lease, demand: { pool, flows, usage, allowance, granted, backlog } }) => ({
      id: lease.governorId,
      name: lease.name,
      pool,
      renewed_at: formatIsoTime(lease.renewedAt),
      demand: sumQuotaAmounts(flows.map(({ demand }) => demand)),
      usage,
      allowance,
      share: calculateDominantShare(granted, limits),
      backlog,
      limits,
      ungoverned,
    }));
  });
  return reports.sort((a, b) => (b.demand.rpm ?? 0) - (a.demand.rpm ?? 0) || a.name.localeCompare(b.name));
}
