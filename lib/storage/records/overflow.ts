import type { Fragment, Sql } from "postgres";
import { formatTextArray } from "#db/arrays.ts";
import {
  type CustomLabels,
  createSeriesSpec,
  type Dimension,
  type Filter,
  getCustomName,
  getOwnValue,
  isAttemptDimension,
  isAttributeDimension,
  isLabelDimension,
  LABEL_VALUE_PATTERN,
  LABELS,
  type Label,
  type LabelDimension,
  type Labels,
  type NormalizedRecord,
  OVERFLOW_LABEL,
  POOL_LABELS,
  type SeriesSpec,
} from "#lib/model/index.ts";
import type { DimensionLookups } from "../series/lookups.ts";

/** By dimension, the actual values of a record's labels that the rollups count under `(other)`. */
export type OverflowedValues = Readonly<Partial<Record<Dimension, string>>>;

/** The dimensions that a record itself has, as opposed to those derived from it. */
export type RecordDimension = Label | "queue" | `labels.${string}`;

export function getRecordValue(record: NormalizedRecord, dimension: RecordDimension): string | null {
  if (isLabelDimension(dimension)) return getOwnValue(record.custom_labels, getCustomName(dimension));
  if (dimension === "queue") return record.type === "queue" ? record.queue : null;
  return record.labels[dimension];
}

/** Returns the spec of the series that counts `record`, with `(other)` for each label in `overflowed`. */
export function buildRecordSeriesSpec(record: NormalizedRecord, overflowed: OverflowedValues | null): SeriesSpec {
  const labels: Labels = overflowed ? { ...record.labels } : record.labels;
  if (overflowed) for (const label of LABELS) if (label in overflowed) labels[label] = OVERFLOW_LABEL;
  return record.type === "queue"
    ? createSeriesSpec("queue", labels, { queue: overflowed?.queue ? OVERFLOW_LABEL : record.queue })
    : createSeriesSpec("traffic", labels);
}

/** Returns a series' `labels` with the actual values of `overflowed` in place of `(other)`. */
export function restoreLabels(labels: Labels, overflowed: OverflowedValues | CustomLabels): Labels {
  const restored = { ...labels };
  for (const label of LABELS) restored[label] = overflowed[label] ?? labels[label];
  return restored;
}

/** The dimension whose values are the names of custom labels, which have a cardinality limit of their own. */
export const LABEL_NAMES_DIMENSION = "labels";

/** The key in `OverflowedValues` of a custom label whose name, rather than its value, exceeded the limit. */
export const toUnlistedKey = (dimension: LabelDimension) => `un${dimension}` as LabelDimension;

export const isOverflowed = (overflowed: OverflowedValues | null, dimension: LabelDimension) =>
  overflowed !== null && (dimension in overflowed || toUnlistedKey(dimension) in overflowed);

/** Returns the dimension that a key of `OverflowedValues` refers to. */
export const toRecordDimension = (key: string) => key.replace(/^unlabels\./, "labels.") as RecordDimension;

/** Lists the keys of `OverflowedValues` that make the value of `dimension` unknown in the rollups. */
export function listOverflowKeys(dimension: Dimension): string[] {
  if (dimension === "pool") return [...POOL_LABELS];
  if (isLabelDimension(dimension)) return [dimension, toUnlistedKey(dimension)];
  return isAttemptDimension(dimension) ? [] : [isAttributeDimension(dimension) ? "tenant" : dimension];
}

const MAX_INDEX_PROBES = 10_000;

/** Returns the overflowed values that `condition` may treat differently from `(other)`; `null` for all of them. */
function listDecisiveValues(dimension: Dimension, filter: Filter, lookups: DimensionLookups): string[] | null {
  const condition = filter[dimension] ?? [];
  const listed = Array.isArray(condition) ? condition : condition.not;
  if (dimension === "pool") return null;
  if (!isAttributeDimension(dimension))
    return listed.filter((value): value is string => value !== null && LABEL_VALUE_PATTERN.test(value));
  if (listed.includes(null)) return null;
  const values = new Set(listed);
  const tenants = [...(lookups.attributes.get(dimension) ?? [])].filter(([, value]) => values.has(value));
  return tenants.length > MAX_INDEX_PROBES ? null : tenants.map(([tenant]) => tenant);
}

/** Selects the records with an overflowed value that the condition of `filter` on one of `dimensions` lists. */
export function buildOverflowCondition(
  sql: Sql,
  filter: Filter,
  dimensions: readonly Dimension[],
  lookups: DimensionLookups,
): Fragment {
  const anyValueKeys: string[] = [];
  const entries: string[] = [];
  for (const dimension of dimensions) {
    const values = listDecisiveValues(dimension, filter, lookups);
    for (const key of listOverflowKeys(dimension)) {
      if (values === null) anyValueKeys.push(key);
      else for (const value of values) entries.push(JSON.stringify({ [key]: value }));
    }
  }
  const hasEntry = sql`overflowed @> any(${formatTextArray(entries)}::text::text[]::jsonb[])`;
  return anyValueKeys.length === 0
    ? sql`(overflowed is not null and ${hasEntry})`
    : sql`(overflowed is not null and (overflowed ?| ${formatTextArray(anyValueKeys)}::text::text[] or ${hasEntry}))`;
}
