import {
  DISTRIBUTIONS,
  isDistribution,
  isLabelDimension,
  isLoadMeasure,
  MEASURES,
  type Measure,
} from "#lib/model/index.ts";
import { hashId, SCOPE_COUNT } from "../encoding/keys.ts";
import { CUBES, type Cube } from "./cubes.ts";

export interface Tier {
  /** Stored with each block, so never reused. */
  id: number;
  cube: Cube;
  /** Minutes per bucket. A bucket is identified by its first epoch minute. */
  grain: number;
  /** The tier that it is built from. */
  source: Tier | null;
  measures: readonly Measure[];
  /** Kept only as long as raw records, because it is nearly as large. */
  rawRetention: boolean;
  /** How many blocks a bucket is split into, by tenant. */
  shards: number;
  keepsColumn(name: string): boolean;
  /** A bucket with data may have no block, and finer tiers are then read. No tier is built from an optional one. */
  isOptional?: true;
  /** An optional bucket is built only from a source of at least this size: a smaller one is read about as fast. */
  minSourceBytes?: number;
  /** For a `perLabel` cube: the tier that is read in the buckets in which the label does not occur. */
  unlabelledTier?: Tier;
}

/** The quarter hour serves time zones that are not a whole hour from UTC. */
export const GRAINS = [1, 15, 60, 1440];

/** Every series by the minute. Ingest appends signed blocks to it; all other tiers are rebuilt from it. */
export const BASE_TIER: Tier = {
  id: 0,
  cube: CUBES.all,
  grain: 1,
  source: null,
  measures: MEASURES,
  rawRetention: true,
  shards: 1,
  keepsColumn: () => true,
};

const getPolicy = (measure: Measure) => (isDistribution(measure) ? DISTRIBUTIONS[measure] : "sum");

function keepsMeasure(cube: Cube, grain: number, measure: Measure): boolean {
  if (isLoadMeasure(measure) !== (cube === CUBES.load)) return false;
  return getPolicy(measure) === "minute" ? grain === 1 : getPolicy(measure) !== "all" || !cube.omitsHistograms;
}

const defineTier = (cube: Cube, id: number, grain: number, source: Tier, options: Partial<Tier> = {}): Tier => ({
  id,
  cube,
  grain,
  source,
  measures: MEASURES.filter((measure) => keepsMeasure(cube, grain, measure)),
  rawRetention: false,
  shards: grain >= 60 ? (cube.shards ?? 1) : 1,
  keepsColumn: (name) => cube.keepsColumn?.(name, grain) ?? false,
  ...options,
});

/** Defines a tier for each of `grains`, each built from the previous one. */
function defineTierChain(cube: Cube, firstId: number, grains: number[], getOptions?: (grain: number) => Partial<Tier>) {
  let source = BASE_TIER;
  return grains.map((grain, index) => {
    source = defineTier(cube, firstId + index, grain, source, getOptions?.(grain));
    return source;
  });
}

const POOL_TIERS = defineTierChain(CUBES.pool, 10, GRAINS);
const ALL_TIERS = defineTierChain(CUBES.all, 30, [60, 1440]);

/** The hours of every series, with every custom label. */
export const LABELLED_HOURS_TIER = ALL_TIERS[0]!;

export const DERIVED_TIERS: readonly Tier[] = [
  ...POOL_TIERS,
  defineTier(CUBES.tenant, 20, 1, BASE_TIER, { rawRetention: true, isOptional: true, minSourceBytes: 32 << 10 }),
  ...defineTierChain(CUBES.tenant, 21, [15, 60, 1440]),
  ...ALL_TIERS,
  defineTier(CUBES.all, 32, 15, BASE_TIER, { rawRetention: true, shards: 8, isOptional: true }),
  ...defineTierChain(CUBES.load, 40, [1, 60, 1440]),
  ...defineTierChain(CUBES.queue, 50, [1]),
  ...defineTierChain(CUBES.shared, 60, [15, 60, 1440]),
  defineTier(CUBES.caller, 70, 60, BASE_TIER, { isOptional: true }),
  defineTier(CUBES.caller, 71, 1440, LABELLED_HOURS_TIER, { isOptional: true }),
  ...defineTierChain(CUBES.label, 80, [15, 60, 1440], (grain) => ({
    unlabelledTier: POOL_TIERS.find((tier) => tier.grain === grain),
  })),
  defineTier(CUBES.labelTenant, 90, 1440, LABELLED_HOURS_TIER, { isOptional: true }),
];

export const TIERS = new Map([BASE_TIER, ...DERIVED_TIERS].map((tier) => [tier.id, tier]));

/** Whether the blocks of the tier `id` have the series of the base tier, and not those of a projection. */
export const hasEverySeries = (id: number) => TIERS.get(id)?.cube === CUBES.all;

/** Stored as a block's `part`, so this can never change for a tier. */
export const getShardIndex = (tier: Tier, tenant: string | null) =>
  tenant === null ? 0 : (hashId(tenant, null) / SCOPE_COUNT) % tier.shards;

const BLOCKS_PER_SHARD = 2 ** 20;

/** The `part` of the zero-based `index`th block of one shard of a bucket. */
export const getShardPart = (shard: number, index: number) =>
  index === 0 ? shard : (shard + 1) * BLOCKS_PER_SHARD + index;

/** The `part` of the zero-based `index`th block of a custom label in a bucket. */
export const getLabelPart = (name: string, index: number) => hashId(name, name) + index;

/** The first and last `part` that a custom label's blocks can have. */
export const getLabelPartRange = (name: string): [number, number] => [
  getLabelPart(name, 0),
  getLabelPart(name, BLOCKS_PER_SHARD - 1),
];

const TIERS_BY_CUBE = Map.groupBy(
  DERIVED_TIERS.toSorted((a, b) => b.grain - a.grain),
  ({ cube }) => cube.name,
);

/** Lists the tiers that can give `measures` for `cube`, coarsest first: its own, and those of `all` that fill their gaps. */
export function listReadableTiers(cube: Cube, measures: readonly Measure[]): Tier[] {
  const lacksMeasures = cube.omitsHistograms && measures.some((measure) => getPolicy(measure) === "all");
  const ownTiers = lacksMeasures || cube.name === CUBES.all.name ? [] : TIERS_BY_CUBE.get(cube.name)!;
  const label = cube.requested?.find(isLabelDimension);
  const finestRequiredGrain = ownTiers.findLast(({ isOptional }) => !isOptional)?.grain ?? Infinity;
  const fullTiers = TIERS_BY_CUBE.get(CUBES.all.name)!.filter(
    (tier) => tier.grain < finestRequiredGrain && (!label || tier.keepsColumn(label)),
  );
  return [...ownTiers, ...fullTiers].sort((a, b) => b.grain - a.grain).concat(BASE_TIER);
}

export const getCoarsestTier = (cube: Cube) => listReadableTiers(cube, [])[0]!;

export const getFinestTier = (cube: Cube) => listReadableTiers(cube, []).find(({ grain }) => grain === 1)!;

/** The finest grain of a cube that outlives the raw records. */
export const getLongRetentionGrain = (cube: Cube) =>
  listReadableTiers(cube, []).findLast(({ rawRetention }) => !rawRetention)!.grain;
