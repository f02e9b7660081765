import { LRUCache } from "lru-cache";
import type { Sql } from "postgres";
import { type AttributeDimension, getCustomName, isAttributeDimension, OVERFLOW_LABEL } from "#lib/model/index.ts";

/** The `sender` of records from the admin key, a login or the command line. */
export const ADMIN_SENDER = "admin key or login";

const MAX_CACHED_ATTRIBUTE_VALUES = 500_000;

type ValuesByTenant = ReadonlyMap<string, string>;

const attributeCaches = new WeakMap<Sql, LRUCache<string, { version: number; values: ValuesByTenant }>>();

export async function readTenantsVersion(sql: Sql): Promise<number> {
  const [row] = await sql<{ version: number }[]>`select version from tenants_version`;
  return row?.version ?? 0;
}

async function loadAttribute(sql: Sql, name: string, version: number): Promise<ValuesByTenant> {
  const cache = attributeCaches.getOrInsertComputed(
    sql,
    () => new LRUCache({ maxSize: MAX_CACHED_ATTRIBUTE_VALUES, sizeCalculation: ({ values }) => values.size + 100 }),
  );
  const cached = cache.get(name);
  if (cached?.version === version) return cached.values;
  const rows = await sql`select tenant, attributes ->> ${name}::text from tenants where attributes ? ${name}`.values();
  const values = new Map(rows as unknown as [string, string][]);
  cache.set(name, { version, values });
  return values;
}

/** The tables behind the dimensions that are resolved at query time: `sender` and `tenant.NAME`. */
export class DimensionLookups {
  readonly senderNames = new Map<string, string>([["0", ADMIN_SENDER]]);
  readonly attributes = new Map<AttributeDimension, ValuesByTenant>();

  /** Loads the current tables of `dimensions`. */
  static async load(sql: Sql, dimensions: readonly string[]): Promise<DimensionLookups> {
    const lookups = new DimensionLookups();
    if (dimensions.includes("sender")) {
      for (const { id, name } of await sql<{ id: number; name: string }[]>`select id, name from api_keys`)
        lookups.senderNames.set(String(id), name);
    }
    const attributes = dimensions.filter(isAttributeDimension);
    const version = attributes.length === 0 ? 0 : await readTenantsVersion(sql);
    for (const dimension of attributes)
      lookups.attributes.set(dimension, await loadAttribute(sql, getCustomName(dimension), version));
    return lookups;
  }

  getSenderName(keyId: string): string {
    return this.senderNames.get(keyId) ?? `key ${keyId}`;
  }

  /** The attributes of an overflowed tenant are unknown, so they are `(other)` too. */
  getAttribute(dimension: AttributeDimension, tenant: string | null): string | null {
    return tenant === null || tenant === OVERFLOW_LABEL
      ? tenant
      : (this.attributes.get(dimension)?.get(tenant) ?? null);
  }
}
