import type { Dimension } from "#lib/model/index.ts";
import type { MetricName, QueryRow } from "#lib/query/pure.ts";

export interface ShareIncrease {
  dimension: Dimension;
  value: string | null;
  /** Shares of the metric, from 0 to 1. */
  before: number;
  during: number;
}

const MIN_SHARE_INCREASE = 0.05;

function calculateShares(rows: QueryRow[], dimension: Dimension, metric: MetricName) {
  const total = rows.reduce((sum, row) => sum + (row[metric] ?? 0), 0);
  const shares = new Map<string | null, number>();
  for (const row of total ? rows : []) {
    const value = row[dimension] ?? null;
    shares.set(value, (shares.get(value) ?? 0) + (row[metric] ?? 0) / total);
  }
  return shares;
}

/** The `dimension` values whose share of `metric` grew from `before` to `during`. Empty if `before` sums to zero. */
export function findShareIncreases(
  before: QueryRow[],
  during: QueryRow[],
  dimension: Dimension,
  metric: MetricName,
): ShareIncrease[] {
  const previousShares = calculateShares(before, dimension, metric);
  if (previousShares.size === 0) return [];
  return [...calculateShares(during, dimension, metric)]
    .map(([value, share]) => ({ dimension, value, before: previousShares.get(value) ?? 0, during: share }))
    .filter(({ before, during }) => during - before >= MIN_SHARE_INCREASE);
}
