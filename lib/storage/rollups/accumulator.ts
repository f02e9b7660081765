import { type CustomLabels, createSeriesSpec, NO_LABELS, type Series } from "#lib/model/index.ts";
import { MINUTE } from "#lib/util/index.ts";
import { toEpochDay } from "../epoch.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import { encodeBlock, type KeyedCells, type RollupBlock } from "./block.ts";
import { MeasureCells } from "./cells.ts";
import { EMPTY_LABEL_SET, LabelSets, SENDER_COLUMN, STATUS_COLUMN } from "./label-sets.ts";
import { PairIndex } from "./pair-index.ts";
import type { Tier } from "./tiers.ts";

const PLACEHOLDER_SERIES: Series = {
  ...createSeriesSpec("traffic", NO_LABELS),
  id: 0,
  lastDay: Infinity,
  pool: null,
  derivedSeries: null,
};

/** An HTTP status is from 100 to 599. */
const STATUS_SLOTS = 600;

/** Accumulates the measures of records by bucket, series and label set, to be encoded as blocks. */
export class RollupAccumulator extends MeasureCells {
  readonly labelSets = new LabelSets();
  /** By bucket and series, an index into `seriesByRoot`. */
  private readonly buckets = new Map<number, Map<Series, number>>();
  private readonly seriesByRoot: Series[] = [];
  private readonly bucketsByRoot: number[] = [];
  /** Pairs of a root and a label set. A pair's index is its cell. */
  private readonly cellKeys = new PairIndex();
  private readonly seriesById = new Map<number, Series>();
  private readonly setsByLabels = new Map<CustomLabels, number>();
  /** The sets without custom labels, by sender and status. */
  private readonly unlabelledSets = new Map<number, number>();
  readonly dictionary: SeriesDictionary;

  constructor(dictionary: SeriesDictionary) {
    super();
    this.dictionary = dictionary;
  }

  getCell(bucket: number, series: Series, labelSet = EMPTY_LABEL_SET): number {
    let roots = this.buckets.get(bucket);
    if (!roots) {
      roots = new Map();
      this.buckets.set(bucket, roots);
    }
    let root = roots.get(series);
    if (root === undefined) {
      root = this.seriesByRoot.push(series) - 1;
      this.bucketsByRoot.push(bucket);
      roots.set(series, root);
      this.seriesById.set(series.id, series);
    }
    const cell = this.cellKeys.getOrAdd(root, labelSet);
    return cell === this.count ? this.allocateCell() : cell;
  }

  /** Returns a stored series of which only the `id` is known, for a cell of the base tier. */
  getSeriesReference(id: number): Series {
    return this.seriesById.getOrInsertComputed(id, () => ({ ...PLACEHOLDER_SERIES, id }));
  }

  getLabelSet(labels: CustomLabels | null, sender: number | null, status: number | null): number {
    if (labels !== null || sender === null) return this.buildLabelSet(labels, sender, status);
    const key = sender * STATUS_SLOTS + (status ?? 0);
    return (
      this.unlabelledSets.get(key) ?? this.unlabelledSets.getOrInsert(key, this.buildLabelSet(null, sender, status))
    );
  }

  private buildLabelSet(labels: CustomLabels | null, sender: number | null, status: number | null): number {
    const { labelSets } = this;
    let set = labels === null ? EMPTY_LABEL_SET : this.setsByLabels.get(labels);
    if (set === undefined) {
      set = EMPTY_LABEL_SET;
      for (const name in labels) set = labelSets.extend(set, name, labels[name]!);
      this.setsByLabels.set(labels!, set);
    }
    if (sender !== null) set = labelSets.extend(set, SENDER_COLUMN, `${sender}`);
    return status === null ? set : labelSets.extend(set, STATUS_COLUMN, `${status}`);
  }

  forEachCell(visit: (cell: number, bucket: number, series: Series, labelSet: number) => void): void {
    const { firsts: roots, seconds: sets } = this.cellKeys;
    for (let cell = 0; cell < this.count; cell++)
      visit(cell, this.bucketsByRoot[roots[cell]!]!, this.seriesByRoot[roots[cell]!]!, sets[cell]!);
  }

  /** Sets the ids of the series that are already stored, without writing to the database. */
  lookUpSeries(): Promise<void> {
    return this.dictionary.lookUp(this.seriesByRoot);
  }

  /** Saves the series, and encodes the cells as blocks of `tier`. */
  async toBlocks(tier: Tier): Promise<RollupBlock[]> {
    const lastBucket = this.buckets.keys().reduce((last, bucket) => Math.max(last, bucket), 0);
    await this.dictionary.save(this.seriesByRoot, toEpochDay(lastBucket * MINUTE));
    return this.encodeBlocks(tier);
  }

  /** Encodes the cells as blocks of `tier`. The series must have ids. */
  encodeBlocks(tier: Tier): RollupBlock[] {
    const { firsts: roots, seconds: sets } = this.cellKeys;
    const cellsByBucket = new Map(this.buckets.keys().map((bucket) => [bucket, [] as number[]]));
    const cellListsByRoot = this.bucketsByRoot.map((bucket) => cellsByBucket.get(bucket)!);
    for (let cell = 0; cell < this.count; cell++) cellListsByRoot[roots[cell]!]!.push(cell);
    const keyedCells: KeyedCells = {
      cells: this,
      labelSets: this.labelSets,
      getSeriesId: (cell) => this.seriesByRoot[roots[cell]!]!.id,
      getLabelSet: (cell) => sets[cell]!,
    };
    return Array.from(cellsByBucket, ([bucket, cells]) => encodeBlock(tier, bucket, keyedCells, cells));
  }
}
