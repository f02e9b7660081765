import type { Fragment, Sql } from "postgres";
import {
  type ByDimension,
  createSeriesMatcher,
  type Dimension,
  type Filter,
  getCustomName,
  getFilteredDimensions,
  isAttributeDimension,
  isLabelDimension,
  LABELS,
  OVERFLOW_LABEL,
  type Series,
} from "#lib/model/index.ts";
import type { StorageDependencies } from "../dependencies.ts";
import { DimensionLookups } from "../series/lookups.ts";
import { buildSeriesBitmap, buildValueCondition } from "../series/matching-series.ts";
import { TYPE_FLAGS } from "./columns.ts";
import { buildOverflowCondition, getRecordValue, isOverflowed } from "./overflow.ts";
import { type AttemptRow, getThrottler, isAttempt, type RecordRow } from "./row.ts";

function listsOverflowLabel(filter: Filter, dimension: Dimension): boolean {
  const condition = filter[dimension] ?? [];
  return (Array.isArray(condition) ? condition : condition.not).includes(OVERFLOW_LABEL);
}

/** A row matches by its actual values, except that `(other)` in a condition stands for every overflowed value. */
function createRowMatcher(filter: Filter, merges: ReadonlyMap<string, string>, lookups: DimensionLookups) {
  const dimensions = getFilteredDimensions(filter);
  const matchesSeries = createSeriesMatcher(filter, merges);
  const byOverflowLabel = new Set(dimensions.filter((dimension) => listsOverflowLabel(filter, dimension)));
  return (row: RecordRow): row is AttemptRow => {
    if (!isAttempt(row)) return false;
    const { record } = row;
    const labels = { ...record.labels };
    for (const label of LABELS) if (byOverflowLabel.has(label)) labels[label] = row.series.labels[label];
    const extraValues: ByDimension<string | null> = {};
    for (const dimension of dimensions) {
      if (dimension === "status") extraValues.status = record.status === null ? null : String(record.status);
      else if (dimension === "sender") extraValues.sender = lookups.getSenderName(String(row.sender));
      else if (isAttributeDimension(dimension)) {
        const { tenant } = byOverflowLabel.has(dimension) ? row.series.labels : record.labels;
        extraValues[dimension] = lookups.getAttribute(dimension, tenant);
      } else if (isLabelDimension(dimension)) {
        const isOther = byOverflowLabel.has(dimension) && isOverflowed(row.overflowed, dimension);
        extraValues[dimension] = isOther ? OVERFLOW_LABEL : getRecordValue(record, dimension);
      }
    }
    const { throttle_class } = record;
    const series: Series = { ...row.series, labels, throttle_class, throttled_by: getThrottler(record), extraValues };
    return matchesSeries(series);
  };
}

/** The conditions on the columns of `records` itself. */
function buildColumnConditions(sql: Sql, filter: Filter, lookups: DimensionLookups): Fragment[] {
  return getFilteredDimensions(filter).flatMap((dimension) => {
    const condition = filter[dimension] ?? [];
    if (dimension === "throttle_class" || dimension === "throttled_by") {
      const onlyThrottled = Array.isArray(condition) && !condition.includes(null);
      return onlyThrottled ? [sql`coalesce(throttle_class, throttled_by) is not null`] : [];
    }
    if (dimension === "status") return [buildValueCondition(sql, sql`status::text`, condition)];
    if (dimension === "sender") {
      const names = JSON.stringify(Object.fromEntries(lookups.senderNames));
      return [buildValueCondition(sql, sql`${names}::text::jsonb ->> sender::text`, condition)];
    }
    if (!isLabelDimension(dimension)) return [];
    const matchesValue = buildValueCondition(sql, sql`labels ->> ${getCustomName(dimension)}::text`, condition);
    return [listsOverflowLabel(filter, dimension) ? sql`(${matchesValue} or overflowed is not null)` : matchesValue];
  });
}

/** Compiles `filter` into an exact predicate, `matches`, and an SQL `condition` that selects a superset of its rows. */
export async function createRowFilter(storage: StorageDependencies, filter: Filter) {
  const { sql } = storage;
  const dimensions = getFilteredDimensions(filter);
  const [{ merges }, lookups] = await Promise.all([
    storage.settings.getSnapshot(),
    DimensionLookups.load(sql, dimensions),
  ]);
  const conditions = [sql`flags & ${TYPE_FLAGS.queue | TYPE_FLAGS.task}::int4 = 0`];
  conditions.push(...buildColumnConditions(sql, filter, lookups));
  const bitmap = await buildSeriesBitmap(sql, merges, filter);
  if (bitmap) {
    const { bits, firstId, lastId } = bitmap;
    const seriesDimensions = dimensions.filter((dimension) => !isLabelDimension(dimension));
    conditions.push(sql`(
      case when series between ${firstId} and ${lastId} then get_bit(${bits}::bytea, series - ${firstId}) = 1 else true end
      or ${buildOverflowCondition(sql, filter, seriesDimensions, lookups)})`);
  }
  return {
    merges,
    condition: conditions.reduce((all, condition) => sql`${all} and ${condition}`),
    matches: createRowMatcher(filter, merges, lookups),
  };
}
