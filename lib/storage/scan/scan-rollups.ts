import {
  type Dimension,
  type Filter,
  getFilteredDimensions,
  getTenantAllowlist,
  isExtremeMeasure,
  isLabelDimension,
  type Measure,
  OVERFLOW_LABEL,
  type Series,
} from "#lib/model/index.ts";
import { MINUTE } from "#lib/util/index.ts";
import type { StorageDependencies } from "../dependencies.ts";
import { toEpochDay } from "../epoch.ts";
import { findOverflowedDimensions } from "../labels/overflow-days.ts";
import type { Cube } from "../rollups/cubes.ts";
import type { DecodedBlock } from "../rollups/decoded-block.ts";
import { type GridLayout, RollupGrid } from "../rollups/grid.ts";
import { getProjection } from "../rollups/projection.ts";
import { findLowerBound } from "../rollups/sparse-histogram.ts";
import { listReadableTiers } from "../rollups/tiers.ts";
import { DimensionLookups } from "../series/lookups.ts";
import { BucketReducer } from "./bucket-reducer.ts";
import { buildCorrections } from "./corrections.ts";
import { addStaleMinutes, readStaleBuckets, ScanPlanner, type StaleBuckets, type TierRange } from "./plan.ts";
import { BlockReader } from "./read-blocks.ts";
import { SeriesResolver } from "./series-resolver.ts";

export interface ScanRequest {
  cube: Cube;
  /** Ascending minutes: each step runs from one to the next. */
  edges: readonly number[];
  /** From this edge on, every minute is a step of its own. */
  perMinuteFrom?: number;
  /** Reads those minutes from the base tier, which holds every value and not only the highest or lowest. */
  everyValue?: boolean;
  /** Calls `getGroupIndex` for each combination of all custom labels, and not only of the requested ones. */
  everyLabel?: boolean;
  measures: readonly Measure[];
  /** The filter that `getGroupIndex` applies. It lets the scan skip blocks and cells, and resolve `(other)`. */
  filter?: Filter;
  /** Returns the zero-based group index of `series`, or -1 to exclude it. It may be called repeatedly for one series. */
  getGroupIndex(series: Series): number;
}

function planScan({ cube, edges, measures, perMinuteFrom = Infinity, everyValue }: ScanRequest, stale: StaleBuckets) {
  const tiers = listReadableTiers(cube, measures);
  const planner = new ScanPlanner(tiers, stale);
  const minuteLevel = everyValue ? tiers.length - 1 : tiers.findIndex(({ grain }) => grain === 1);
  const ranges: TierRange[] = [];
  for (let index = 1; index < edges.length; index++)
    planner.coverRange(ranges, edges[index - 1]! >= perMinuteFrom ? minuteLevel : 0, edges[index - 1]!, edges[index]!);
  return { planner, ranges };
}

/** Whether `filter` can match `(other)` in any of `dimensions`. */
const acceptsOverflow = (filter: Filter, dimensions: readonly Dimension[]) =>
  dimensions.some((dimension) => {
    const condition = filter[dimension];
    return !Array.isArray(condition) || condition.some((value) => value?.includes(OVERFLOW_LABEL));
  });

/** Adds up rollups by group and step. Every read of them goes through here. */
export async function scanRollups(storage: StorageDependencies, request: ScanRequest): Promise<RollupGrid> {
  const { sql, dictionary, checkReadSize } = storage;
  const { cube, edges, measures, perMinuteFrom = Infinity, everyValue, everyLabel = false, filter = {} } = request;
  const filtered = getFilteredDimensions(filter);
  const dimensions = [...new Set([...(cube.requested ?? []), ...filtered])];
  const [from = 0, to = 0] = [edges[0], edges.at(-1)];
  const candidates = [...new Set([...filtered, ...dimensions.filter(isLabelDimension)])];
  const [stale, lookups, overflow] = await Promise.all([
    readStaleBuckets(sql, from, to),
    DimensionLookups.load(sql, dimensions),
    findOverflowedDimensions(sql, candidates, toEpochDay(from * MINUTE), toEpochDay(to * MINUTE)),
  ]);
  const inexact = overflow.dimensions.filter((dimension) => filtered.includes(dimension));
  const corrections =
    inexact.length === 0 ? [] : await buildCorrections(storage, { edges, measures, filter }, inexact, lookups);
  // Only the base tier has the values below a maximum, which are needed where a correction retracts it from `(other)`.
  const retractsExtremes = measures.some(isExtremeMeasure) && acceptsOverflow(filter, inexact);
  const retractedMinutes = retractsExtremes ? corrections.map(({ bucket }) => bucket) : [];
  const retractingBuckets = new Set(retractedMinutes);

  const { planner, ranges } = planScan(request, retractsExtremes ? addStaleMinutes(stale, retractedMinutes) : stale);
  const resolver = new SeriesResolver(dimensions, lookups, overflow.unlistedLabels, everyLabel);
  let byteCount = 0;
  const layout: GridLayout = {
    projection: getProjection(dictionary, cube.projection),
    kinds: cube.projection.kinds,
    measures,
    selectsColumn: resolver.selectsColumn,
    filter: corrections.length === 0 ? resolver.createCellFilter(filter) : undefined,
    getStepStart: (bucket) => (bucket >= perMinuteFrom ? bucket : edges[findLowerBound(edges, bucket + 1) - 1]!),
    keepsEveryValue: (bucket) => retractingBuckets.has(bucket) || (everyValue === true && bucket >= perMinuteFrom),
    getGroupIndex: (series, labelSet, labelSets) =>
      request.getGroupIndex(resolver.resolveSeries(series, labelSet, labelSets)),
    checkValueCount: checkReadSize && ((valueCount) => checkReadSize(byteCount, valueCount)),
  };
  const grid = new RollupGrid(dictionary, layout);
  const createReducer = () => new BucketReducer(dictionary, layout, [resolver.columns, layout.filter && filter]);
  const selection = {
    measures,
    columns: resolver.columns,
    everyColumn: everyLabel,
    tenants: getTenantAllowlist(filter),
  };
  const batches = new BlockReader(sql, planner, selection, createReducer).readBlocks(ranges, (listedBytes) => {
    byteCount = listedBytes;
    checkReadSize?.(byteCount, 0);
  });
  for await (const blocks of batches) {
    for (const { retracts, bucket } of blocks) if (retracts) retractingBuckets.add(bucket);
    await grid.addBlocks(mergeCorrections(blocks, corrections));
  }
  if (corrections.length > 0) await grid.addBlocks(corrections);
  return grid;
}

/** Moves those of `corrections` that are no later than the last of `blocks` among them. Both are in order of time. */
function mergeCorrections(blocks: DecodedBlock[], corrections: DecodedBlock[]): DecodedBlock[] {
  const lastBucket = blocks.at(-1)?.bucket ?? -1;
  const dueCount = corrections.findLastIndex(({ bucket }) => bucket <= lastBucket) + 1;
  return dueCount === 0 ? blocks : blocks.concat(corrections.splice(0, dueCount)).sort((a, b) => a.bucket - b.bucket);
}
