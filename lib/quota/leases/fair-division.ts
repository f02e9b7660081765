import { sumBy } from "#lib/util/index.ts";

export interface CapacityClaim {
  priority: number;
  /** Groups of one priority share in proportion to `weight`; the claims of one group share equally. */
  group: string | number | null;
  weight: number;
  /** For each resource, as a multiple of its capacity. */
  demand: number[];
}

interface SizedClaim {
  index: number;
  /** The highest element of `demand`. */
  size: number;
  claim: CapacityClaim;
}

interface ClaimGroup {
  weight: number;
  /** In ascending order of `size`. */
  members: SizedClaim[];
}

const BISECTION_STEPS = 40;

function groupClaims(sizedClaims: SizedClaim[]): ClaimGroup[] {
  return [...Map.groupBy(sizedClaims, ({ claim }) => claim.group).values()].map((members) => ({
    weight: members.reduce((highest, { claim }) => Math.max(highest, claim.weight), 0),
    members: members.sort((a, b) => a.size - b.size),
  }));
}

/** Gives each group at most `level × weight`. Writes to `fractions`, and returns the usage of each resource. */
function fillToLevel(groups: ClaimGroup[], level: number, fractions: number[], resourceCount: number): number[] {
  const usage = new Array<number>(resourceCount).fill(0);
  for (const { weight, members } of groups) {
    let remaining = level * weight;
    let memberCount = members.length;
    for (const { index, size, claim } of members) {
      const granted = Math.min(size, remaining / memberCount--);
      remaining -= granted;
      const fraction = granted / size;
      fractions[index] = fraction;
      for (let resource = 0; resource < resourceCount; resource++)
        usage[resource] = (usage[resource] ?? 0) + fraction * (claim.demand[resource] ?? 0);
    }
  }
  return usage;
}

/**
 * Divides resources by strict priority, and within a priority by weighted max-min fairness on each claim's dominant
 * resource. Returns the granted fraction of each claim's demand.
 */
export function divideCapacity(claims: readonly CapacityClaim[]): number[] {
  const sizedClaims = claims
    .map((claim, index) => ({ index, claim, size: Math.max(0, ...claim.demand) }))
    .filter(({ size }) => size > 0);
  const fractions = claims.map(() => 1);
  for (const { index } of sizedClaims) fractions[index] = 0;
  let available = claims[0]?.demand.map(() => 1) ?? [];
  const isFeasible = (usage: number[]) => usage.every((used, resource) => used <= (available[resource] ?? 0));

  for (const [, tier] of [...Map.groupBy(sizedClaims, ({ claim }) => claim.priority)].sort(([a], [b]) => b - a)) {
    const groups = groupClaims(tier);
    const fillTier = (level: number) => fillToLevel(groups, level, fractions, available.length);
    const usage = fillTier(Number.POSITIVE_INFINITY);
    if (isFeasible(usage)) {
      available = available.map((amount, resource) => amount - (usage[resource] ?? 0));
      continue;
    }
    // No group can be granted more than the sum of all resources.
    let [low, high] = [0, sumBy(groups, ({ weight }) => available.length / weight)];
    for (let step = 0; step < BISECTION_STEPS; step++) {
      const level = (low + high) / 2;
      if (isFeasible(fillTier(level))) low = level;
      else high = level;
    }
    fillTier(low);
    break;
  }
  return fractions;
}
