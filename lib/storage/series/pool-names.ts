import type { Sql } from "postgres";
import { type Labels, NO_LABELS, POOL_LABELS } from "#lib/model/index.ts";
import { findPoolName } from "./dictionary.ts";

/** Sets `pool` on the series that a version without that column stored. */
export async function fillSeriesPools(sql: Sql): Promise<void> {
  const unnamed = await sql<Partial<Labels>[]>`
    select distinct ${sql(POOL_LABELS)} from series where pool is null and provider is not null and model is not null`;
  const named = unnamed.map((labels) => ({ ...labels, pool: findPoolName({ ...NO_LABELS, ...labels }) }));
  const formatKey = (table: string) => sql.unsafe(`array[${POOL_LABELS.map((label) => `${table}.${label}`)}]`);
  await sql`
    update series set pool = named.pool from json_populate_recordset(null::series, ${JSON.stringify(named)}::text::json) named
    where series.pool is null and ${formatKey("series")} = ${formatKey("named")}`;
}
