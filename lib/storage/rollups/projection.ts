import { LRUCache } from "lru-cache";
import { buildSeriesKey, type Series, type SeriesKind, type SeriesSpec } from "#lib/model/index.ts";
import { growTypedArray } from "../encoding/typed-arrays.ts";
import { findPoolName, type SeriesDictionary } from "../series/dictionary.ts";
import { PairIndex } from "./pair-index.ts";

/** Selects some kinds of series, and drops some of their fields. */
export interface ProjectionSpec {
  /** The cache key: projections with equal names must be equal. */
  name: string;
  kinds: readonly SeriesKind[];
  /** Omitted if every field is kept. */
  project?(series: Series): SeriesSpec;
}

/** The key of a series that the projection excludes, or that has expired. */
export const EXCLUDED_KEY = 0;
/** The key of a series that has not been added yet. */
export const UNKNOWN_KEY = -(2 ** 30);

/** Past this many projected series, a projection merges too few series to be worth its memory. */
const MAX_PROJECTED_SERIES = 10_000;
const MAX_CACHED_BYTES = 16 << 20;
const BYTES_PER_ID = 40;
const BYTES_PER_PROJECTED_SERIES = 500;

/**
 * Maps series ids to series keys, so that an aggregation resolves all series with an equal projection once. A positive
 * key is the id of a stored series, and a negative one is the bitwise complement of an index into `projectedSeries`.
 */
export class SeriesProjection {
  readonly instanceId = crypto.randomUUID();
  /** Each has the `id` of the first stored series that was mapped to it. */
  readonly projectedSeries: Series[] = [];
  private readonly ids = new PairIndex();
  private keysByIndex = new Int32Array(64);
  private readonly indexesBySpec = new Map<string, number>();
  private readonly spec: ProjectionSpec;

  constructor(spec: ProjectionSpec) {
    this.spec = spec;
  }

  get estimatedBytes(): number {
    return (this.ids.size + 100) * BYTES_PER_ID + this.projectedSeries.length * BYTES_PER_PROJECTED_SERIES;
  }

  findKey(id: number): number {
    const index = this.ids.findIndex(id, 0);
    return index < 0 ? UNKNOWN_KEY : this.keysByIndex[index]!;
  }

  /** `series` is `undefined` if `id` is not stored. */
  addSeries(id: number, series: Series | undefined): void {
    const index = this.ids.getOrAdd(id, 0);
    if (index === this.keysByIndex.length) this.keysByIndex = growTypedArray(this.keysByIndex, 2 * index);
    this.keysByIndex[index] = series && this.spec.kinds.includes(series.kind) ? this.computeKey(series) : EXCLUDED_KEY;
  }

  private computeKey(series: Series): number {
    const spec = this.spec.project?.(series);
    if (!spec) return series.id;
    const specKey = buildSeriesKey(spec);
    let index = this.indexesBySpec.get(specKey);
    if (index === undefined) {
      if (this.projectedSeries.length === MAX_PROJECTED_SERIES) return series.id;
      const projected = { ...series, ...spec, pool: findPoolName(spec.labels), derivedSeries: null };
      index = this.projectedSeries.push(projected) - 1;
      this.indexesBySpec.set(specKey, index);
    }
    return ~index;
  }
}

/** Series are immutable and their ids are never reused, so a cached projection is never out of date. */
const cachesByDictionary = new WeakMap<SeriesDictionary, LRUCache<string, { projection: SeriesProjection }>>();

export function getProjection(dictionary: SeriesDictionary, spec: ProjectionSpec): SeriesProjection {
  const cache = cachesByDictionary.getOrInsertComputed(
    dictionary,
    () => new LRUCache({ maxSize: MAX_CACHED_BYTES, sizeCalculation: ({ projection }) => projection.estimatedBytes }),
  );
  const projection = cache.get(spec.name)?.projection ?? new SeriesProjection(spec);
  // The cache recalculates an entry's size only for a new value.
  cache.set(spec.name, { projection });
  return projection;
}
