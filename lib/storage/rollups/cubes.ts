import {
  createSeriesSpec,
  isAttributeDimension,
  isLabelDimension,
  LABELS,
  type Label,
  LIMIT_KINDS,
  POOL_LABELS,
  pickLabels,
  type SeriesKind,
} from "#lib/model/index.ts";
import { isCustomColumn, STATUS_COLUMN } from "./label-sets.ts";
import type { ProjectionSpec } from "./projection.ts";

/** Some kinds of series of the base tier, grouped by a subset of their labels. */
export interface Cube {
  name: string;
  dimensions: ReadonlySet<string>;
  /** Maps a base series to its series in this cube. */
  projection: ProjectionSpec;
  /** Its hours and days are split into this many blocks by tenant, so that one tenant's queries read only one. */
  shards?: number;
  /** Whether its tiers keep a label column; they keep none if this is omitted. */
  keepsColumn?(name: string, grain: number): boolean;
  /** It is crossed with each custom label separately, so that its size is their sum and not their product. */
  perLabel?: true;
  /** Its tiers keep no percentile histograms, which would double their size. A percentile reads the `all` cube. */
  omitsHistograms?: true;
  /** The dimensions that a scan needs. Those that series do not store are read only if they are listed here. */
  requested?: readonly string[];
}

const TRAFFIC: SeriesKind[] = ["traffic", "queue"];
const TENANT_LABELS = ["tenant", "service_tier"] as const;
const OUTCOME = ["throttle_class", "throttled_by"] as const;
const POOL_DIMENSIONS = [...POOL_LABELS, "pool", ...OUTCOME];
const SERIES_FIELDS = [...LABELS, ...OUTCOME, "queue"] as const;

/** Defines the projection of traffic onto those of `dimensions` that series store. */
function defineProjection(dimensions: readonly string[]): ProjectionSpec {
  const fields = SERIES_FIELDS.filter((field) => dimensions.includes(field));
  const labels = fields.filter((field): field is Label => LABELS.includes(field as Label));
  const [keepsClass, keepsThrottler, keepsQueue] = [...OUTCOME, "queue"].map((field) => dimensions.includes(field));
  return {
    name: fields.join(" "),
    kinds: TRAFFIC,
    project: (series) =>
      createSeriesSpec(series.kind, pickLabels(series.labels, labels), {
        throttle_class: keepsClass ? series.throttle_class : null,
        throttled_by: keepsThrottler ? series.throttled_by : null,
        queue: keepsQueue ? series.queue : null,
      }),
  };
}

const defineTrafficCube = (name: string, dimensions: readonly string[], options: Partial<Cube> = {}): Cube => ({
  name,
  dimensions: new Set(dimensions),
  projection: defineProjection(dimensions),
  ...options,
});

const defineKindCube = (name: string, kinds: readonly SeriesKind[], options: Partial<Cube> = {}): Cube => ({
  name,
  dimensions: new Set(),
  projection: { name: `kinds of ${name}`, kinds },
  ...options,
});

const keepsStatus = (name: string) => name === STATUS_COLUMN;

export const CUBES = {
  pool: defineTrafficCube("pool", [...POOL_DIMENSIONS, "status"], { keepsColumn: keepsStatus }),
  label: defineTrafficCube("label", [...POOL_DIMENSIONS, "status"], { keepsColumn: keepsStatus, perLabel: true }),
  tenant: defineTrafficCube("tenant", TENANT_LABELS, { shards: 8 }),
  labelTenant: defineTrafficCube("label and tenant", TENANT_LABELS, { perLabel: true, omitsHistograms: true }),
  shared: defineTrafficCube("shared", [...POOL_DIMENSIONS, "project", "route", "workload"]),
  caller: defineTrafficCube("caller", [...TENANT_LABELS, "project", "route", "workload"], {
    shards: 4,
    omitsHistograms: true,
  }),
  /** Only its hours keep custom labels: crossed with every series, a day has about as many cells. */
  all: defineKindCube("all", TRAFFIC, {
    dimensions: new Set([...SERIES_FIELDS, "pool", "status", "sender"]),
    shards: 16,
    keepsColumn: (name, grain) => grain === 60 || !isCustomColumn(name),
  }),
  load: defineKindCube("load", ["load", ...LIMIT_KINDS]),
  queue: defineKindCube("queue", ["queue"], { keepsColumn: () => true }),
};

/** By the number of custom labels, the cubes to try, smallest first. */
const CANDIDATE_CUBES = [
  [CUBES.pool, CUBES.tenant, CUBES.shared, CUBES.caller],
  [CUBES.label, CUBES.labelTenant],
];

/** Selects the smallest traffic cube that has all of `dimensions`. A scan of it may read only those, and the pool. */
export function selectCube(dimensions: readonly string[]): Cube {
  const labelCount = new Set(dimensions.filter(isLabelDimension)).size;
  const stored = dimensions
    .filter((name) => !isLabelDimension(name))
    .map((name) => (isAttributeDimension(name) ? "tenant" : name));
  const cube = CANDIDATE_CUBES[labelCount]?.find((candidate) => stored.every((name) => candidate.dimensions.has(name)));
  return { ...(cube ?? CUBES.all), projection: defineProjection([...stored, ...POOL_LABELS]), requested: dimensions };
}
