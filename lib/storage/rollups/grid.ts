import type { Measure, Series, SeriesKind } from "#lib/model/index.ts";
import { growTypedArray } from "../encoding/typed-arrays.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import { addBlock } from "./add-block.ts";
import { CellKeys, type CellSelection, type KeyLayout } from "./cell-keys.ts";
import { MeasureCells } from "./cells.ts";
import type { DecodedBlock } from "./decoded-block.ts";
import type { LabelSets } from "./label-sets.ts";

export interface GridLayout extends KeyLayout {
  /** Series of other kinds are excluded; `null` includes all. */
  kinds: readonly SeriesKind[] | null;
  measures: readonly Measure[];
  /** Returns the first minute of the step that contains `bucket`. It is called with ascending buckets. */
  getStepStart(bucket: number): number;
  /** Whether every value of a maximum or minimum in `bucket` is needed, and not only the extreme. */
  keepsEveryValue(bucket: number): boolean;
  /** Returns the zero-based group index of a series and label set, or -1 to exclude them. Called once for each pair. */
  getGroupIndex(series: Series, labelSet: number, labelSets: LabelSets): number;
  /** Receives the count of the numbers held in memory, and may throw to stop the aggregation. */
  checkValueCount?(valueCount: number): void;
  /** Receives each block's cells, with their cells in the grid as targets. */
  visitSelection?(selection: CellSelection): void;
}

/** Resolving a key costs about as much as aggregating this many values. */
const VALUES_PER_KEY = 4;

/** Adds up blocks into a cell for each group and step that has data, in order of time. */
export class RollupGrid {
  readonly cells = new MeasureCells();
  readonly groups: number[] = [];
  /** The first minute of each cell's step. */
  readonly starts: number[] = [];
  private readonly keys: CellKeys;
  /** By cell key: its group, or -1 if it is excluded. */
  private readonly groupsByKey: number[] = [];
  /** By group: 1 more than its latest cell. */
  private latestCells = new Int32Array(64);
  private stepFirstCell = 0;
  private readonly layout: GridLayout;

  constructor(dictionary: SeriesDictionary, layout: GridLayout) {
    this.keys = new CellKeys(dictionary, layout);
    this.layout = layout;
  }

  get labelSets(): LabelSets {
    return this.keys.labelSets;
  }

  /** The number of cells in the step at `start`, which must not precede the latest step. */
  countStepCells(start: number): number {
    return this.starts.at(-1) === start ? this.cells.count - this.stepFirstCell : 0;
  }

  /** `blocks` must be in order of time, and no earlier than those of the previous call. */
  async addBlocks(blocks: readonly DecodedBlock[]): Promise<void> {
    const { layout, keys, cells } = this;
    const selections = await keys.selectCells(blocks);
    layout.checkValueCount?.(keys.size * VALUES_PER_KEY);
    await keys.resolveNewKeys((series, labelSet) => {
      const isIncluded = series && (layout.kinds?.includes(series.kind) ?? true);
      const group = isIncluded ? layout.getGroupIndex(series, labelSet, keys.labelSets) : -1;
      if (group >= this.latestCells.length) this.latestCells = growTypedArray(this.latestCells, group * 4);
      this.groupsByKey.push(group);
    });
    for (const selection of selections) {
      const { bucket } = selection.block;
      this.mapKeysToCells(selection, layout.getStepStart(bucket));
      if (selection.from === selection.to) continue;
      layout.checkValueCount?.(cells.count * layout.measures.length);
      addBlock(selection, cells, layout.measures, !layout.keepsEveryValue(bucket));
      layout.visitSelection?.(selection);
    }
  }

  /** Replaces each target, a cell key, with its cell in the step at `start`, and drops the excluded ones. */
  private mapKeysToCells(selection: CellSelection, start: number): void {
    const { groupsByKey, latestCells, starts } = this;
    const { sources, targets, from, to } = selection;
    if (starts.length > 0 && starts[starts.length - 1] !== start) this.stepFirstCell = starts.length;
    let end = from;
    for (let index = from; index < to; index++) {
      const group = groupsByKey[targets[index]!]!;
      if (group < 0) continue;
      if (latestCells[group]! <= this.stepFirstCell) {
        latestCells[group] = this.cells.allocateCell() + 1;
        this.groups.push(group);
        starts.push(start);
      }
      sources[end] = sources[index]!;
      targets[end++] = latestCells[group]! - 1;
    }
    selection.to = end;
  }
}
