import { and, eq, ne, sql } from "drizzle-orm";
import type { Executor } from "#db/connect.ts";
import { matchIdOrName } from "#db/references.ts";
import { alertRules } from "#db/schema/alerts.ts";
import { slos } from "#db/schema/slos.ts";
import { isWithinTenants, type Principal } from "#lib/auth/index.ts";
import { renameSloInPanels } from "#lib/query/index.ts";
import { UserError } from "#lib/util/index.ts";
import { ruleSchema } from "../rules/schema.ts";
import { deleteRule, saveRule } from "../rules/store.ts";
import { createConflictError, createNotFoundError, editAlertConfiguration } from "../storage.ts";
import { buildBurnRateRules } from "./burn-rate-rules.ts";
import type { Slo, StoredSlo } from "./schema.ts";

/** Each SLO's rules read the rollups several times a minute. */
const MAX_SLOS = 200;
const ALL_TENANTS: Pick<Principal, "tenants"> = { tenants: null };

const serializeSlo = ({ id, spec }: typeof slos.$inferSelect): StoredSlo => ({ id, ...spec });

/** A tenant-scoped `viewer` sees only the SLOs whose filter is within its tenants. */
export const listSlos = async (executor: Executor, viewer = ALL_TENANTS) =>
  (await executor.select().from(slos).orderBy(slos.name))
    .map(serializeSlo)
    .filter(({ filter }) => isWithinTenants(viewer, filter));

/** `reference` is an id or a name. */
export async function getSlo(executor: Executor, reference: string, viewer = ALL_TENANTS): Promise<StoredSlo> {
  const [row] = await executor.select().from(slos).where(matchIdOrName(slos, reference));
  if (!row || !isWithinTenants(viewer, row.spec.filter)) throw createNotFoundError("SLO", reference);
  return serializeSlo(row);
}

const findSloRules = (executor: Executor, name: string) =>
  executor.select().from(alertRules).where(sql`${alertRules.spec} ->> 'slo' = ${name}`);

/** Creates or updates the rules of `slo`, keeping the user's edits to their routing. */
async function saveBurnRateRules(tx: Executor, slo: Slo, previous: Slo, now: number): Promise<void> {
  for (const { id, spec } of await findSloRules(tx, previous.name))
    await tx
      .update(alertRules)
      .set({ spec: { ...spec, slo: slo.name } })
      .where(eq(alertRules.id, id));
  const previousRules = buildBurnRateRules(previous);
  for (const [index, { derived, defaults }] of buildBurnRateRules(slo).entries()) {
    const existing = (await findSloRules(tx, slo.name)).find(({ name }) => name === previousRules[index]?.derived.name);
    await saveRule({ orm: tx }, ruleSchema.parse({ ...(existing?.spec ?? defaults), ...derived }), now, existing?.id);
  }
}

/** Creates an SLO, or replaces the one at `reference`, together with its rules. */
export function saveSlo(executor: Executor, slo: Slo, now: number, reference?: string): Promise<StoredSlo> {
  return editAlertConfiguration({ orm: executor }, async (tx) => {
    const previous = reference === undefined ? undefined : await getSlo(tx, reference);
    const row = { id: previous?.id ?? crypto.randomUUID(), name: slo.name, spec: slo };
    const isOther = ne(slos.id, row.id);
    if ((await tx.$count(slos, and(isOther, eq(slos.name, slo.name)))) > 0)
      throw createConflictError(`name: there is already an SLO named ${JSON.stringify(slo.name)}`);
    if ((await tx.$count(slos, isOther)) >= MAX_SLOS) throw new UserError(`There can be at most ${MAX_SLOS} SLOs.`);
    await tx.insert(slos).values(row).onConflictDoUpdate({ target: slos.id, set: row });
    await saveBurnRateRules(tx, slo, previous ?? slo, now);
    if (previous && previous.name !== slo.name) await renameSloInPanels(tx, previous.name, slo.name);
    return serializeSlo(row);
  });
}

/** Also deletes every rule on the SLO. */
export function deleteSlo(executor: Executor, reference: string): Promise<void> {
  return editAlertConfiguration({ orm: executor }, async (tx) => {
    const { id, name } = await getSlo(tx, reference);
    for (const rule of await findSloRules(tx, name)) await deleteRule({ orm: tx }, rule.id);
    await tx.delete(slos).where(eq(slos.id, id));
  });
}
