import { and, desc, eq, gt, lt, sql } from "drizzle-orm";
import { z } from "zod";
import type { Database } from "#db/connect.ts";
import { overrides } from "#db/schema/quota.ts";
import { DAY, formatIsoTime, parseDuration, UserError } from "#lib/util/index.ts";
import "../column-types.ts";
import type { Override } from "./response-schema.ts";
import type { OverrideInput } from "./schema.ts";

const MAX_DURATION_DAYS = 31;
/** Every lease response carries the active overrides. */
const MAX_ACTIVE_OVERRIDES = 200;
const MAX_LISTED_OVERRIDES = 1000;

type OverrideRow = typeof overrides.$inferSelect;

const serializeOverride = (row: OverrideRow): Override => ({
  ...row,
  created_at: formatIsoTime(row.created_at.getTime()),
  expires_at: formatIsoTime(row.expires_at.getTime()),
});

function serializeOrThrow([row]: OverrideRow[], id: string): Override {
  if (!row) throw new UserError(`There is no active override ${JSON.stringify(id)}.`, "not_found", 404);
  return serializeOverride(row);
}

const matchActiveOverride = (id: string, now: number) =>
  z.guid().safeParse(id).success ? and(eq(overrides.id, id), gt(overrides.expires_at, new Date(now))) : sql`false`;

function buildColumns(input: OverrideInput, now: number) {
  const { filter, paused, rpm, tpm, max_share, reason } = input;
  const expiresAt = input.for ? now + (parseDuration(input.for) ?? 0) : Date.parse(input.expires_at ?? "");
  if (expiresAt <= now) throw new UserError("expires_at: expected a time in the future");
  if (expiresAt > now + MAX_DURATION_DAYS * DAY)
    throw new UserError(
      `An override must expire within ${MAX_DURATION_DAYS} days. Use the policy for a permanent limit.`,
    );
  return { filter, paused, rpm, tpm, max_share, reason, expires_at: new Date(expiresAt) };
}

/** Lists the overrides that were active at any time after `from` and before `to`, newest first. */
export async function listOverrides({ orm }: Database, from: number, to?: number): Promise<Override[]> {
  const startsBefore = to === undefined ? undefined : lt(overrides.created_at, new Date(to));
  const rows = await orm
    .select()
    .from(overrides)
    .where(and(gt(overrides.expires_at, new Date(from)), startsBefore))
    .orderBy(desc(overrides.created_at))
    .limit(MAX_LISTED_OVERRIDES);
  return rows.map(serializeOverride);
}

export async function getOverride({ orm }: Database, id: string, now: number): Promise<Override> {
  return serializeOrThrow(await orm.select().from(overrides).where(matchActiveOverride(id, now)), id);
}

export async function createOverride({ orm }: Database, input: OverrideInput, createdBy: string, now: number) {
  const row = {
    ...buildColumns(input, now),
    id: crypto.randomUUID(),
    created_by: createdBy,
    created_at: new Date(now),
  };
  if ((await orm.$count(overrides, gt(overrides.expires_at, new Date(now)))) >= MAX_ACTIVE_OVERRIDES)
    throw new UserError(`At most ${MAX_ACTIVE_OVERRIDES} overrides can be active. End one first.`, "conflict", 409);
  await orm.insert(overrides).values(row);
  return serializeOverride(row);
}

export async function replaceOverride({ orm }: Database, id: string, input: OverrideInput, now: number) {
  const columns = buildColumns(input, now);
  return serializeOrThrow(await orm.update(overrides).set(columns).where(matchActiveOverride(id, now)).returning(), id);
}

/** Expires the override at `now`. The row is retained, so that charts still show it. */
export async function endOverride({ orm }: Database, id: string, now: number): Promise<void> {
  const columns = { expires_at: new Date(now) };
  serializeOrThrow(await orm.update(overrides).set(columns).where(matchActiveOverride(id, now)).returning(), id);
}

/** Deletes the overrides that ended more than `retentionDays` before `now`. */
export async function pruneOverrides({ orm }: Database, retentionDays: number, now: number): Promise<void> {
  await orm.delete(overrides).where(lt(overrides.expires_at, new Date(now - retentionDays * DAY)));
}

/** Returns the overrides that apply to `tenants`, without other tenants' names and without free text. */
export function restrictOverrides(allOverrides: Override[], tenants: readonly string[] | null): Override[] {
  if (!tenants) return allOverrides;
  return allOverrides.flatMap((override) => {
    const tenant = override.filter.tenant?.filter((name) => name !== null && tenants.includes(name));
    if (tenant?.length === 0) return [];
    return { ...override, filter: { ...override.filter, tenant }, reason: null, created_by: null };
  });
}
