import type { Sql } from "postgres";
import { formatTextArray } from "#db/arrays.ts";
import { type Dimension, getCustomName, isLabelDimension, type LabelDimension } from "#lib/model/index.ts";
import { LABEL_NAMES_DIMENSION, listOverflowKeys } from "../records/overflow.ts";

export interface OverflowedDimensions {
  /** The dimensions of which some values are counted under `(other)`. */
  dimensions: Dimension[];
  /** Those of them that are custom labels whose name is not in the rollups at all. */
  unlistedLabels: Set<string>;
}

/** Finds which of `candidates` overflowed on the days from `firstDay` to `lastDay`. */
export async function findOverflowedDimensions(
  sql: Sql,
  candidates: readonly Dimension[],
  firstDay: number,
  lastDay: number,
): Promise<OverflowedDimensions> {
  const labels = candidates.filter(isLabelDimension);
  const keys = [...candidates.flatMap(listOverflowKeys), ...(labels.length > 0 ? [LABEL_NAMES_DIMENSION] : [])];
  const rows =
    keys.length === 0
      ? []
      : await sql<{ dimension: string }[]>`
          select distinct dimension from overflow_days
          where dimension = any(${formatTextArray(keys)}::text::text[]) and day between ${firstDay} and ${lastDay}`;
  const overflowed = new Set(rows.map(({ dimension }) => dimension));
  const hasUnlistedNames = overflowed.has(LABEL_NAMES_DIMENSION);
  return {
    dimensions: candidates.filter(
      (dimension) =>
        (hasUnlistedNames && isLabelDimension(dimension)) ||
        listOverflowKeys(dimension).some((key) => overflowed.has(key)),
    ),
    unlistedLabels: new Set(hasUnlistedNames ? await findUnlistedLabels(sql, labels) : []),
  };
}

async function findUnlistedLabels(sql: Sql, labels: readonly LabelDimension[]): Promise<LabelDimension[]> {
  const listed = await sql<{ value: string }[]>`
    select value from label_values
    where dimension = ${LABEL_NAMES_DIMENSION} and value = any(${formatTextArray(labels.map(getCustomName))}::text::text[])`;
  return labels.filter((label) => !listed.some(({ value }) => value === getCustomName(label)));
}

export async function insertOverflowDays(
  sql: Sql,
  entries: readonly { dimension: string; day: number }[],
): Promise<void> {
  await sql`
    insert into overflow_days select * from json_populate_recordset(null::overflow_days, ${JSON.stringify(entries)}::text::json)
    order by dimension, day on conflict do nothing`;
}
