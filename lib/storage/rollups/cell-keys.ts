import type { Series } from "#lib/model/index.ts";
import { splitIntoBatches, sumBy } from "#lib/util/index.ts";
import { createScratchArray, growTypedArray } from "../encoding/typed-arrays.ts";
import type { SeriesDictionary } from "../series/dictionary.ts";
import type { DecodedBlock } from "./decoded-block.ts";
import { EMPTY_LABEL_SET, LabelSets } from "./label-sets.ts";
import { PairIndex } from "./pair-index.ts";
import { EXCLUDED_KEY, type SeriesProjection, UNKNOWN_KEY } from "./projection.ts";
import { hasEverySeries } from "./tiers.ts";

/** The items `from` up to `to` of the arrays pair each selected cell of `block` with its target. */
export interface CellSelection {
  block: DecodedBlock;
  sources: Int32Array;
  targets: Int32Array;
  from: number;
  to: number;
}

/** Conditions that exclude cells before their keys are resolved. They may accept cells that the caller then excludes. */
export interface CellFilter {
  labels: readonly { column: string; accepts(value: string | null): boolean }[];
  /** Applies to projected series only. */
  acceptsSeries?(series: Series): boolean;
}

export interface KeyLayout {
  /** Applies to the blocks of the tiers that have every series. */
  projection: SeriesProjection | null;
  /** Whether the label column `name` is part of a cell's key. */
  selectsColumn(name: string): boolean;
  filter?: CellFilter;
}

/** Series are loaded this many at a time, so that a large scan does not hold them all. */
const SERIES_PER_LOAD = 20_000;
const [UNCHECKED, ACCEPTED, REJECTED] = [0, 1, 2];

const getLabelSets = createScratchArray(Int32Array);
const getValueTable = createScratchArray(Int32Array);

/** Numbers the distinct pairs of a series and a label set among the cells of blocks. */
export class CellKeys {
  readonly labelSets = new LabelSets();
  /** Pairs of a series key, as in `SeriesProjection`, and a label set. A pair's index is its cell key. */
  private readonly pairs = new PairIndex();
  private resolvedCount = 0;
  private sources = new Int32Array(0);
  private targets = new Int32Array(0);
  /** The result of `acceptsSeries`, by the index of a projected series. */
  private seriesVerdicts = new Int32Array(0);
  private readonly dictionary: SeriesDictionary;
  private readonly layout: KeyLayout;

  constructor(dictionary: SeriesDictionary, layout: KeyLayout) {
    this.dictionary = dictionary;
    this.layout = layout;
  }

  get size(): number {
    return this.pairs.size;
  }

  /** Selects the cells of each of `blocks` that pass the filter, with their keys as targets. The next call overwrites them. */
  async selectCells(blocks: readonly DecodedBlock[]): Promise<CellSelection[]> {
    const cellCount = sumBy(blocks, ({ seriesIds }) => seriesIds.length);
    if (this.sources.length < cellCount) {
      this.sources = new Int32Array(Math.max(cellCount, 2 * this.sources.length));
      this.targets = new Int32Array(this.sources.length);
    }
    const { sources, targets } = this;
    const selections: CellSelection[] = [];
    for (let index = 0, from = 0; index < blocks.length; index++) {
      const selection = { block: blocks[index]!, sources, targets, from, to: from };
      while (!this.selectSeries(selection)) await this.projectSeries(blocks.slice(index));
      this.addLabelSets(selection);
      selections.push(selection);
      from = selection.to;
    }
    return selections;
  }

  /** Calls `visit` for each key that was added since the last call, in order. An expired series is `undefined`. */
  async resolveNewKeys(visit: (series: Series | undefined, labelSet: number) => void): Promise<void> {
    const { pairs } = this;
    while (this.resolvedCount < pairs.size) {
      const seriesKeys = pairs.firsts.subarray(
        this.resolvedCount,
        Math.min(pairs.size, this.resolvedCount + SERIES_PER_LOAD),
      );
      const seriesById = await this.dictionary.load(seriesKeys.filter((key) => key > 0));
      for (const key of seriesKeys) {
        const series = key > 0 ? seriesById.get(key) : this.layout.projection?.projectedSeries[~key];
        visit(series, pairs.seconds[this.resolvedCount++]!);
      }
    }
  }

  /** Applies the filter, and sets each target to its series key. Returns `false` if a series must be projected first. */
  private selectSeries(selection: CellSelection): boolean {
    const { block, sources, targets, from } = selection;
    const { seriesIds } = block;
    const projection = hasEverySeries(block.tier) ? this.layout.projection : null;
    const isFiltered = this.layout.filter?.acceptsSeries !== undefined;
    const end = this.filterByLabels(selection);
    let to = from;
    for (let index = from, previousId = -1, key = EXCLUDED_KEY; index < end; index++) {
      const source = sources[index]!;
      const id = seriesIds[source]!;
      if (id !== previousId) {
        previousId = id;
        key = projection ? projection.findKey(id) : id;
        if (key === UNKNOWN_KEY) return false;
        if (key < 0 && isFiltered && !this.acceptsProjectedSeries(~key)) key = EXCLUDED_KEY;
      }
      if (key === EXCLUDED_KEY) continue;
      sources[to] = source;
      targets[to++] = key;
    }
    selection.to = to;
    return true;
  }

  /** Lists the cells that pass the label conditions in `sources`, and returns the end of that list. */
  private filterByLabels({ block, sources, from }: CellSelection): number {
    let end = from + block.seriesIds.length;
    for (let index = from; index < end; index++) sources[index] = index - from;
    for (const { column, accepts } of this.layout.filter?.labels ?? []) {
      const label = block.labels.get(column);
      if (!label) {
        if (accepts(null)) continue;
        return from;
      }
      const { values, valueIndexes } = label;
      const isAccepted = getValueTable(values.length);
      for (let index = 0; index < values.length; index++) isAccepted[index] = accepts(values[index]!) ? 1 : 0;
      const previousEnd = end;
      end = from;
      for (let index = from; index < previousEnd; index++) {
        const source = sources[index]!;
        sources[end] = source;
        end += isAccepted[valueIndexes[source]!]!;
      }
    }
    return end;
  }

  private acceptsProjectedSeries(index: number): boolean {
    if (index >= this.seriesVerdicts.length) this.seriesVerdicts = growTypedArray(this.seriesVerdicts, 2 * index + 64);
    if (this.seriesVerdicts[index] === UNCHECKED) {
      const isAccepted = this.layout.filter!.acceptsSeries!(this.layout.projection!.projectedSeries[index]!);
      this.seriesVerdicts[index] = isAccepted ? ACCEPTED : REJECTED;
    }
    return this.seriesVerdicts[index] === ACCEPTED;
  }

  /** Replaces each target, a series key, with the key of that series and the cell's label set. */
  private addLabelSets({ block, sources, targets, from, to }: CellSelection): void {
    const { labelSets, pairs } = this;
    const names = block.labels.size === 0 ? [] : [...block.labels.keys()].filter(this.layout.selectsColumn).sort();
    const sets = getLabelSets(to - from).fill(EMPTY_LABEL_SET, 0, to - from);
    for (const name of names) {
      const label = block.labels.get(name);
      if (!label) continue;
      const { values, valueIndexes } = label;
      const valueIds = getValueTable(values.length).fill(-1, 0, values.length);
      for (let index = from; index < to; index++) {
        const valueIndex = valueIndexes[sources[index]!]!;
        if (valueIndex === 0) continue;
        if (valueIds[valueIndex] === -1) valueIds[valueIndex] = labelSets.getValueId(name, values[valueIndex]!);
        sets[index - from] = labelSets.extendById(sets[index - from]!, valueIds[valueIndex]!);
      }
    }
    for (let index = from; index < to; index++) targets[index] = pairs.getOrAdd(targets[index]!, sets[index - from]!);
  }

  /** Adds the series of `blocks` that the projection lacks. */
  private async projectSeries(blocks: readonly DecodedBlock[]): Promise<void> {
    const projection = this.layout.projection!;
    const unknownIds = new Set<number>();
    for (const { tier, seriesIds } of blocks)
      if (hasEverySeries(tier))
        for (const id of seriesIds) if (projection.findKey(id) === UNKNOWN_KEY) unknownIds.add(id);
    for (const ids of splitIntoBatches(unknownIds, SERIES_PER_LOAD)) {
      const seriesById = await this.dictionary.load(ids);
      for (const id of ids) projection.addSeries(id, seriesById.get(id));
    }
  }
}
