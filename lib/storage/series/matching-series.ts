import { LRUCache } from "lru-cache";
import type { Fragment, Sql } from "postgres";
import { formatTextArray } from "#db/arrays.ts";
import {
  createSeriesMatcher,
  type Filter,
  getCustomName,
  getFilteredDimensions,
  isAttributeDimension,
  LABELS,
  NO_LABELS,
  OVERFLOW_LABEL,
  POOL_LABELS,
  type Series,
} from "#lib/model/index.ts";
import { findPoolName } from "./dictionary.ts";
import { readTenantsVersion } from "./lookups.ts";

type FilterCondition = NonNullable<Filter["tenant"]>;

interface SeriesBitmap {
  /** One bit per series id, from `firstId` to `lastId`. */
  bits: Buffer;
  firstId: number;
  lastId: number;
}

const MAX_CACHED_BYTES = 16 << 20;
/** Series are immutable and their ids ascend, so a cached filter is evaluated only for the series added since. */
const cachesByConnection = new WeakMap<Sql, LRUCache<string, SeriesBitmap>>();

const toJsonParameter = (sql: Sql, value: unknown) => sql`${JSON.stringify(value)}::text::jsonb`;

/** Tests the text `expression` against `condition`. The empty string stands for null, because no label has it. */
export function buildValueCondition(sql: Sql, expression: Fragment, condition: FilterCondition): Fragment {
  const listed = (Array.isArray(condition) ? condition : condition.not)
    .filter((value) => value !== "" && !value?.includes("\0"))
    .map((value) => value ?? "");
  return sql`(coalesce(${expression}, '') = any(${formatTextArray(listed)}::text::text[])) = ${Array.isArray(condition)}`;
}

/** Pool names are computed in JavaScript, so the matching label combinations are found among the load series. */
async function buildPoolCondition(sql: Sql, pool: FilterCondition, merges: ReadonlyMap<string, string>) {
  const matchesPool = createSeriesMatcher({ pool }, merges);
  const pools = await sql`select distinct ${sql(POOL_LABELS)} from series where kind = 'load'`;
  const matching = pools
    .filter((labels) => matchesPool({ kind: "load", pool: findPoolName({ ...NO_LABELS, ...labels }) } as Series))
    .map((labels) => POOL_LABELS.map((label) => labels[label]));
  return {
    condition: sql`jsonb_build_array(${sql(POOL_LABELS)}) in (select jsonb_array_elements(${toJsonParameter(sql, matching)}))`,
    cacheKey: matching.map(String).sort(),
  };
}

/** Finds the traffic series that match the conditions of `filter` on series' labels; `null` if it has none. */
export async function buildSeriesBitmap(
  sql: Sql,
  merges: ReadonlyMap<string, string>,
  filter: Filter,
): Promise<SeriesBitmap | null> {
  const conditions: Fragment[] = [];
  const keyParts: unknown[] = [];
  for (const dimension of getFilteredDimensions(filter)) {
    const condition = filter[dimension] ?? [];
    if (dimension === "pool") {
      const pools = await buildPoolCondition(sql, condition, merges);
      conditions.push(pools.condition);
      keyParts.push(pools.cacheKey);
    } else if (isAttributeDimension(dimension)) {
      const attribute = sql`case when tenant = ${OVERFLOW_LABEL} then tenant
        else (select attributes ->> ${getCustomName(dimension)}::text from tenants where tenants.tenant = series.tenant) end`;
      conditions.push(buildValueCondition(sql, attribute, condition));
      keyParts.push(dimension, condition, await readTenantsVersion(sql));
    } else if (dimension === "queue" || LABELS.some((label) => label === dimension)) {
      conditions.push(buildValueCondition(sql, sql`${sql(dimension)}`, condition));
      keyParts.push(dimension, condition);
    }
  }
  if (conditions.length === 0) return null;

  const cache = cachesByConnection.getOrInsertComputed(
    sql,
    () =>
      new LRUCache({ maxSize: MAX_CACHED_BYTES, sizeCalculation: ({ bits }, key) => bits.length + key.length + 1000 }),
  );
  const key = JSON.stringify(keyParts);
  const cached = cache.get(key);
  const [found] = await sql<{ first_id: number | null; last_id: number | null; ids: string | null }[]>`
    select (select min(id) from series) as first_id, (select max(id) from series) as last_id, json_agg(id)::text as ids
    from series where id > ${cached?.lastId ?? 0} and kind = 'traffic'
      and ${conditions.reduce((all, condition) => sql`${all} and ${condition}`)}`;
  const firstId = cached?.firstId ?? found?.first_id ?? 1;
  const lastId = Math.max(cached?.lastId ?? 0, found?.last_id ?? 0);
  const bits = Buffer.alloc(((lastId - firstId) >> 3) + 2);
  cached?.bits.copy(bits);
  for (const id of JSON.parse(found?.ids ?? "[]") as number[]) bits[(id - firstId) >> 3]! |= 1 << ((id - firstId) & 7);
  const bitmap = { bits, firstId, lastId };
  cache.set(key, bitmap);
  return bitmap;
}
