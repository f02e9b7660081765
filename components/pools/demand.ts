import type { LivePool } from "#lib/query/index.ts";
import type { QueryRow } from "#lib/query/pure.ts";

export const DEMAND_METRICS = ["rpm", "demand_rpm", "quota_tpm", "demand_tpm"] as const;

export interface PoolDemand {
  /** First attempts as a share of the tightest per-minute limit; `null` if no such limit is known. */
  share: number | null;
  /** Retries per first attempt. */
  retryRatio: number;
}

/**
 * Scales the load in the pool's gauges by the share of first attempts in `rows`, which are `DEMAND_METRICS` by pool.
 * Without retries, demand therefore equals the load that headroom is computed from.
 */
export function calculateDemand(
  { pool, gauges, shared_with = [] }: Pick<LivePool, "pool" | "gauges" | "shared_with">,
  rows: readonly QueryRow[],
): PoolDemand | undefined {
  const quotaRows = rows.filter((row) => row.pool === pool || shared_with.includes(row.pool ?? ""));
  const [attempts = 0, firstAttempts = 0, chargedTokens = 0, demandedTokens = 0] = DEMAND_METRICS.map((metric) =>
    quotaRows.reduce((sum, row) => sum + (row[metric] ?? 0), 0),
  );
  if (!gauges || firstAttempts === 0) return undefined;
  const shares = (["rpm", "tpm", "input_tpm", "output_tpm"] as const).flatMap((kind) => {
    const { charged, limit } = gauges[kind];
    const scale = kind === "rpm" ? firstAttempts / attempts : demandedTokens / chargedTokens;
    return limit?.value && Number.isFinite(scale) ? (charged * scale) / limit.value : [];
  });
  return { share: shares.length > 0 ? Math.max(...shares) : null, retryRatio: attempts / firstAttempts - 1 };
}
