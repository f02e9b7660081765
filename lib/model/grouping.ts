import type { ByDimension } from "./dimensions.ts";
import { type Dimension, isCustomDimension } from "./dimensions.ts";
import type { Filter } from "./filter.ts";
import type { Series } from "./series.ts";

export type GroupLabels = ByDimension<string | null>;
type PoolMerges = ReadonlyMap<string, string>;
type DimensionReader = (series: Series) => string | null;

/** Pools are stored unmerged, so that a merge applies to history too. */
export const resolveMergedPool = (pool: string, merges: PoolMerges) => merges.get(pool) ?? pool;

function createDimensionReader(dimension: Dimension, merges: PoolMerges): DimensionReader {
  switch (dimension) {
    case "pool":
      return ({ pool }) => pool && resolveMergedPool(pool, merges);
    case "throttle_class":
    case "throttled_by":
    case "queue":
      return (series) => series[dimension];
    default:
      return dimension === "status" || dimension === "sender" || isCustomDimension(dimension)
        ? (series) => series.extraValues?.[dimension] ?? null
        : (series) => series.labels[dimension];
  }
}

export const getFilteredDimensions = (filter: Filter) =>
  Object.keys(filter).filter((name) => filter[name as Dimension]) as Dimension[];

export const getTenantAllowlist = ({ tenant }: Filter) => (Array.isArray(tenant) ? tenant : undefined);

export function createSeriesMatcher(filter: Filter, merges: PoolMerges): (series: Series) => boolean {
  const predicates = getFilteredDimensions(filter).map((dimension) => {
    const condition = filter[dimension] ?? [];
    const isAllowlist = Array.isArray(condition);
    const listedValues = isAllowlist ? condition : condition.not;
    const values = new Set(
      dimension === "pool" ? listedValues.map((pool) => pool && resolveMergedPool(pool, merges)) : listedValues,
    );
    const readDimension = createDimensionReader(dimension, merges);
    return (series: Series) => {
      const value = readDimension(series);
      if (value === null && series.kind === "queue" && isAllowlist) return false;
      return values.has(value) === isAllowlist;
    };
  });
  return (series) => {
    for (const predicate of predicates) if (!predicate(series)) return false;
    return true;
  };
}

/** Assigns series to group indexes (-1 if filtered out). A queue sample matches only its non-null labels. */
export class Grouping {
  readonly labels: GroupLabels[] = [];
  readonly filter: Filter;
  private readonly groupIndexes = new Map<string | null, number>();
  private readonly readers: DimensionReader[];
  private readonly matchesFilter: (series: Series) => boolean;
  readonly dimensions: readonly Dimension[];

  constructor(dimensions: readonly Dimension[], filter: Filter, merges: PoolMerges) {
    this.dimensions = dimensions;
    this.readers = dimensions.map((dimension) => createDimensionReader(dimension, merges));
    this.filter = filter;
    this.matchesFilter = createSeriesMatcher(filter, merges);
    if (dimensions.length === 0) this.groupIndexes.set(null, this.labels.push({}) - 1);
  }

  getGroupIndex(series: Series): number {
    if (!this.matchesFilter(series)) return -1;
    let key: string | null = null;
    for (let index = 0; index < this.readers.length; index++) {
      const value = this.readers[index]!(series);
      if (value === null && series.kind === "queue") return -1;
      key = index === 0 ? value : `${key ?? ""}\0${value ?? ""}`;
    }
    return this.groupIndexes.get(key) ?? this.addGroup(key, series);
  }

  private addGroup(key: string | null, series: Series): number {
    const labels: GroupLabels = {};
    for (let index = 0; index < this.readers.length; index++)
      labels[this.dimensions[index]!] = this.readers[index]!(series);
    this.groupIndexes.set(key, this.labels.length);
    return this.labels.push(labels) - 1;
  }
}
