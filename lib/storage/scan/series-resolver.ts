import {
  type ByDimension,
  createSeriesMatcher,
  type Dimension,
  type Filter,
  getCustomName,
  isAttributeDimension,
  isLabelDimension,
  LABELS,
  type Label,
  type Series,
} from "#lib/model/index.ts";
import type { CellFilter } from "../rollups/cell-keys.ts";
import {
  EMPTY_LABEL_SET,
  isCustomColumn,
  type LabelSets,
  SENDER_COLUMN,
  STATUS_COLUMN,
  UNLISTED_COLUMN,
} from "../rollups/label-sets.ts";
import { findPoolName } from "../series/dictionary.ts";
import type { DimensionLookups } from "../series/lookups.ts";

/** In a correction block, the column that holds the actual value of a label that is `(other)` in the series. */
export const toRestoredColumn = (label: Label | "queue") => `@${label}`;

const RESTORED_COLUMNS = new Set([...LABELS, "queue" as const].map(toRestoredColumn));

/** Combines a stored series with the label set of a cell, into the series that a scan's `getGroupIndex` receives. */
export class SeriesResolver {
  /** The stored columns that the requested dimensions need. */
  readonly columns: readonly string[];
  private readonly dimensions: readonly Dimension[];
  private readonly lookups: DimensionLookups;
  private readonly unlistedLabels: ReadonlySet<string>;
  private readonly everyLabel: boolean;
  private readonly valuesBySet = new Map<number, ReadonlyMap<string, string>>();

  /** `unlistedLabels` are the requested labels that no rollup has, because their names may have exceeded the limit. */
  constructor(
    dimensions: readonly string[],
    lookups: DimensionLookups,
    unlistedLabels: ReadonlySet<string>,
    everyLabel: boolean,
  ) {
    this.everyLabel = everyLabel;
    this.lookups = lookups;
    this.unlistedLabels = unlistedLabels;
    this.dimensions = dimensions.filter(
      (name): name is Dimension =>
        name === "status" || name === "sender" || isLabelDimension(name) || isAttributeDimension(name),
    );
    this.columns = this.dimensions.flatMap((dimension) => {
      if (isLabelDimension(dimension))
        return unlistedLabels.has(dimension) ? UNLISTED_COLUMN : getCustomName(dimension);
      return dimension === "status" ? STATUS_COLUMN : dimension === "sender" ? SENDER_COLUMN : [];
    });
  }

  /** Correction blocks have more columns than `columns`. */
  readonly selectsColumn = (column: string) =>
    this.columns.includes(column) ||
    RESTORED_COLUMNS.has(column) ||
    (this.everyLabel && isCustomColumn(column)) ||
    (this.unlistedLabels.size > 0 && this.unlistedLabels.has(`labels.${column}`));

  /** Returns the conditions of `filter` that can be tested on a stored label column or series alone. */
  createCellFilter(filter: Filter): CellFilter {
    const labels = this.dimensions.filter(isLabelDimension).flatMap((dimension) => {
      const condition = filter[dimension];
      if (!condition || this.unlistedLabels.has(dimension)) return [];
      const isAllowlist = Array.isArray(condition);
      const values = new Set(isAllowlist ? condition : condition.not);
      return { column: getCustomName(dimension), accepts: (value: string | null) => values.has(value) === isAllowlist };
    });
    const conditions = LABELS.flatMap((label) => (filter[label] ? [[label, filter[label]]] : []));
    if (conditions.length === 0) return { labels };
    return { labels, acceptsSeries: createSeriesMatcher(Object.fromEntries(conditions), new Map()) };
  }

  resolveSeries(stored: Series, labelSet: number, labelSets: LabelSets): Series {
    if (labelSet === EMPTY_LABEL_SET && this.dimensions.length === 0) return stored;
    const values = this.valuesBySet.getOrInsertComputed(labelSet, () => {
      const byColumn = new Map<string, string>();
      labelSets.forEachValue(labelSet, (column, value) => byColumn.set(column, value));
      return byColumn;
    });
    const extraValues: ByDimension<string | null> = {};
    const series: Series = { ...stored, extraValues };
    for (const [column, value] of values) {
      if (!RESTORED_COLUMNS.has(column)) continue;
      if (column === toRestoredColumn("queue")) series.queue = value;
      else series.labels = { ...series.labels, [column.slice(1)]: value };
      series.pool = findPoolName(series.labels);
    }
    for (const dimension of this.dimensions) extraValues[dimension] = this.readValue(dimension, series, values);
    return series;
  }

  private readValue(dimension: Dimension, series: Series, values: ReadonlyMap<string, string>): string | null {
    if (isAttributeDimension(dimension)) return this.lookups.getAttribute(dimension, series.labels.tenant);
    if (isLabelDimension(dimension)) {
      const value = values.get(getCustomName(dimension));
      return value ?? (this.unlistedLabels.has(dimension) ? values.get(UNLISTED_COLUMN) : null) ?? null;
    }
    const value = values.get(dimension === "status" ? STATUS_COLUMN : SENDER_COLUMN) ?? null;
    return dimension === "sender" && value !== null ? this.lookups.getSenderName(value) : value;
  }
}
