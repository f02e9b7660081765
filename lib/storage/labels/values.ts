import type { Sql } from "postgres";

export interface LabelValue {
  dimension: string;
  value: string;
}

const toRecordSet = (sql: Sql, values: readonly LabelValue[]) =>
  sql`json_to_recordset(${JSON.stringify(values)}::text::json) as requested (dimension text, value text)`;

/** Returns those of `values` that have been admitted, with the last day on which each was seen. */
export const findLabelValues = (sql: Sql, values: readonly LabelValue[]) => sql<(LabelValue & { last_day: number })[]>`
  select found.* from ${toRecordSet(sql, values)}, lateral (
    select * from label_values where dimension = requested.dimension and value = requested.value offset 0
  ) found`;

/** Admits `values`, or marks them as seen on `day`. Sorting gives all replicas the same lock order. */
export async function saveLabelValues(sql: Sql, values: readonly LabelValue[], day: number): Promise<void> {
  if (values.length === 0) return;
  await sql`
    insert into label_values select dimension, value, ${day} from ${toRecordSet(sql, values)} order by dimension, value
    on conflict (dimension, value) do update set last_day = excluded.last_day
    where label_values.last_day < excluded.last_day`;
}

/** Adds `count` to the new values that `sender` has requested on `day`, and returns the previous total. */
export async function addBudgetRequest(
  sql: Sql,
  { day, sender, dimension }: { day: number; sender: number; dimension: string },
  count: number,
): Promise<number> {
  const [row] = await sql<{ requested: number }[]>`
    insert into label_budgets values (${day}, ${sender}, ${dimension}, ${count})
    on conflict (day, sender, dimension) do update set requested = label_budgets.requested + excluded.requested
    returning requested::float8`;
  return (row?.requested ?? count) - count;
}

/** Deletes what describes only the data before `firstRetainedDay`, and the budgets of the days before yesterday. */
export async function deleteExpiredLabels(sql: Sql, firstRetainedDay: number, today: number): Promise<void> {
  await sql`delete from label_values where last_day < ${firstRetainedDay}`;
  await sql`delete from overflow_days where day < ${firstRetainedDay}`;
  await sql`delete from label_budgets where day < ${today - 1}`;
}
