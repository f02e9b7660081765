import type { Sql } from "postgres";
import { ceilTo, floorTo } from "#lib/util/index.ts";
import { findLowerBound } from "../rollups/sparse-histogram.ts";
import { GRAINS, type Tier } from "../rollups/tiers.ts";

/** The buckets of a tier from one minute up to, but not including, another. */
export interface TierRange {
  tier: Tier;
  from: number;
  to: number;
}

/** The stale buckets of each grain, ascending. */
export type StaleBuckets = ReadonlyMap<number, readonly number[]>;

/** Reads the stale buckets that overlap the minutes `[from, to)`. */
export async function readStaleBuckets(sql: Sql, from: number, to: number): Promise<StaleBuckets> {
  const rows = await sql<{ grain: number; buckets: number[] }[]>`
    select grain, array_agg(distinct bucket order by bucket) as buckets from stale_buckets
    where bucket + grain > ${from} and bucket < ${to} group by grain`;
  return new Map(rows.map(({ grain, buckets }) => [grain, buckets]));
}

/** Returns `stale` with the buckets that contain `minutes`, so that a plan reads those minutes from the base tier. */
export const addStaleMinutes = (stale: StaleBuckets, minutes: readonly number[]): StaleBuckets =>
  new Map(
    GRAINS.map((grain) => {
      const buckets = new Set([...(stale.get(grain) ?? []), ...minutes.map((minute) => floorTo(minute, grain))]);
      return [grain, [...buckets].sort((a, b) => a - b)];
    }),
  );

/** Appends `[from, to)` to `ranges` unless it is empty, extending the last range if the two are contiguous. */
export function appendTierRange(ranges: TierRange[], tier: Tier, from: number, to: number): void {
  if (from >= to) return;
  const last = ranges.at(-1);
  if (last?.tier === tier && last.to === from) last.to = to;
  else ranges.push({ tier, from, to });
}

/** Covers ranges of minutes with the fewest blocks that give an exact result. */
export class ScanPlanner {
  private readonly tiers: readonly Tier[];
  private readonly stale: StaleBuckets;

  /** `tiers` are ordered coarsest first, and end with the base tier. */
  constructor(tiers: readonly Tier[], stale: StaleBuckets) {
    this.tiers = tiers;
    this.stale = stale;
  }

  /** Appends to `ranges` the buckets of `tiers[level]` that fit whole and are not stale, and finer ones for the rest. */
  coverRange(ranges: TierRange[], level: number, from: number, to: number): void {
    const tier = this.tiers[level]!;
    if (level === this.tiers.length - 1 || from >= to) {
      appendTierRange(ranges, tier, from, to);
      return;
    }
    const { grain } = tier;
    let start = Math.min(ceilTo(from, grain), to);
    const end = Math.max(floorTo(to, grain), start);
    this.coverRange(ranges, level + 1, from, start);
    const stale = this.stale.get(grain) ?? [];
    for (let index = findLowerBound(stale, start); index < stale.length && stale[index]! < end; index++) {
      appendTierRange(ranges, tier, start, stale[index]!);
      start = stale[index]! + grain;
      this.coverRange(ranges, level + 1, stale[index]!, start);
    }
    appendTierRange(ranges, tier, start, end);
    this.coverRange(ranges, level + 1, end, to);
  }

  /** Returns what to read in place of the buckets of `ranges` that are not in `foundBuckets`, if they may have data. */
  coverMissingBuckets(ranges: readonly TierRange[], foundBuckets: ReadonlySet<number>): TierRange[] {
    const substitutes: TierRange[] = [];
    for (const { tier, from, to } of ranges.filter(hasSubstitute)) {
      for (let bucket = from; bucket < to; bucket += tier.grain) {
        if (foundBuckets.has(bucket)) continue;
        if (tier.unlabelledTier) appendTierRange(substitutes, tier.unlabelledTier, bucket, bucket + tier.grain);
        else this.coverRange(substitutes, this.tiers.indexOf(tier) + 1, bucket, bucket + tier.grain);
      }
    }
    return substitutes;
  }
}

export const hasSubstitute = ({ tier }: TierRange) => Boolean(tier.isOptional || tier.unlabelledTier);
