import type { Sql, TransactionSql } from "postgres";
import { formatTextArray } from "#db/arrays.ts";
import { type CustomLabels, MAX_CUSTOM_LABELS } from "#lib/model/index.ts";
import { formatIsoTime, splitIntoBatches, UserError } from "#lib/util/index.ts";
import type { Tenant, TenantChange, TenantListQuery } from "./schemas.ts";

const TENANTS_PER_STATEMENT = 5000;

/** The tenants that a caller may see; `null` for all. */
type TenantScope = readonly string[] | null;

interface TenantRow {
  tenant: string;
  attributes: CustomLabels;
  updated_at: Date;
}

const toTenant = ({ tenant, attributes, updated_at }: TenantRow): Tenant => ({
  id: tenant,
  tenant,
  attributes,
  updated_at: formatIsoTime(updated_at.getTime()),
});

const buildScopeCondition = (sql: Sql, scope: TenantScope) =>
  scope ? sql`tenant = any((select ${formatTextArray(scope)}::text::text[])::text[])` : sql`true`;

const createTenantNotFoundError = (tenant: string) =>
  new UserError(`The tenant ${JSON.stringify(tenant)} has no attributes.`, "not_found", 404);

/** Runs `change` after incrementing the version, whose row lock serializes all changes. */
async function changeTenants<Result>(sql: Sql, change: (tx: TransactionSql) => Promise<Result>): Promise<Result> {
  const { result } = await sql.begin(async (tx) => {
    await tx`insert into tenants_version values (true, 1) on conflict (id) do update set version = tenants_version.version + 1`;
    return { result: await change(tx) };
  });
  return result;
}

/** Lists the tenants that have attributes, by name. */
export async function listTenants(sql: Sql, scope: TenantScope, { tenant, q, after, limit }: TenantListQuery) {
  const matchesSearch = q
    ? sql`(strpos(lower(tenant), lower(${q})) > 0
        or exists (select from jsonb_each_text(attributes) where strpos(lower(value), lower(${q})) > 0))`
    : sql`true`;
  const rows = await sql<TenantRow[]>`
    select * from tenants where ${buildScopeCondition(sql, scope)} and tenant > ${after ?? ""} and ${matchesSearch}
      and ${buildScopeCondition(sql, tenant ? [tenant] : null)}
    order by tenant limit ${limit + 1}`;
  return {
    tenants: rows.slice(0, limit).map(toTenant),
    next: rows.length > limit ? (rows[limit - 1]?.tenant ?? null) : null,
  };
}

export async function findTenant(sql: Sql, scope: TenantScope, tenant: string): Promise<Tenant | undefined> {
  const [row] = await sql<
    TenantRow[]
  >`select * from tenants where tenant = ${tenant} and ${buildScopeCondition(sql, scope)}`;
  return row && toTenant(row);
}

export async function getTenant(sql: Sql, scope: TenantScope, tenant: string): Promise<Tenant> {
  const found = await findTenant(sql, scope, tenant);
  if (!found) throw createTenantNotFoundError(tenant);
  return found;
}

/** Merges `changes` into the tenants' attributes in order, all or none. */
export function mergeTenantAttributes(sql: Sql, changes: readonly TenantChange[], now: number): Promise<Tenant[]> {
  const merged = new Map<string, TenantChange["attributes"]>();
  for (const { tenant, attributes } of changes) merged.set(tenant, { ...merged.get(tenant), ...attributes });
  return changeTenants(sql, async (tx) => {
    const saved: Tenant[] = [];
    for (const batch of splitIntoBatches(merged, TENANTS_PER_STATEMENT)) {
      const rows = await tx<TenantRow[]>`
        insert into tenants
        select key, jsonb_strip_nulls(coalesce((select attributes from tenants where tenant = key), '{}') || value), ${new Date(now)}
        from jsonb_each(${JSON.stringify(Object.fromEntries(batch))}::text::jsonb)
        on conflict (tenant) do update set attributes = excluded.attributes, updated_at = excluded.updated_at
        returning *`;
      const oversized = rows.find(({ attributes }) => Object.keys(attributes).length > MAX_CUSTOM_LABELS);
      if (oversized)
        throw new UserError(
          `The tenant ${JSON.stringify(oversized.tenant)} would have more than ${MAX_CUSTOM_LABELS} attributes.`,
        );
      saved.push(...rows.map(toTenant));
    }
    return saved;
  });
}

/** Sets all attributes of `tenant`, which need not have had any. */
export async function replaceTenant(sql: Sql, tenant: string, attributes: CustomLabels, now: number): Promise<Tenant> {
  await changeTenants(
    sql,
    (tx) => tx`
      insert into tenants values (${tenant}, ${JSON.stringify(attributes)}::text::jsonb, ${new Date(now)})
      on conflict (tenant) do update set attributes = excluded.attributes, updated_at = excluded.updated_at`,
  );
  return toTenant({ tenant, attributes, updated_at: new Date(now) });
}

export async function deleteTenant(sql: Sql, tenant: string): Promise<void> {
  const { count } = await changeTenants(sql, (tx) => tx`delete from tenants where tenant = ${tenant}`);
  if (count === 0) throw createTenantNotFoundError(tenant);
}

const MAX_LISTED_ATTRIBUTES = 200;

/** Lists the attribute names of the tenants in `scope`, the most used first. */
export const listAttributeNames = (sql: Sql, scope: TenantScope) => sql<{ name: string; tenants: number }[]>`
  select name, count(*)::int4 as tenants from tenants, jsonb_object_keys(attributes) name
  where ${buildScopeCondition(sql, scope)} group by name order by 2 desc, 1 limit ${MAX_LISTED_ATTRIBUTES}`;
