import { eq, sql } from "drizzle-orm";
import type { Database, Executor } from "#db/connect.ts";
import { matchIdOrName } from "#db/references.ts";
import { alertChannels, alertRules, type ChannelRow, type RuleRow } from "#db/schema/alerts.ts";
import { formatIsoTime, UserError } from "#lib/util/index.ts";
import {
  createConflictError,
  createNotFoundError,
  editAlertConfiguration,
  IS_LIVE_CHANNEL,
  type Transaction,
} from "../storage.ts";
import type { ListedRule } from "../types.ts";
import { diffRules, type RuleChange } from "./diff.ts";
import { receivesRule } from "./routing.ts";
import type { Rule } from "./schema.ts";

const serializeRule = (row: RuleRow, channels: ChannelRow[]): ListedRule => ({
  id: row.id,
  ...row.spec,
  receivers: channels.filter(({ settings }) => receivesRule(settings, row.spec)).map(({ name }) => name),
  error: row.error,
  created_at: formatIsoTime(row.createdAt),
  updated_at: formatIsoTime(row.updatedAt),
});

export async function findRule(executor: Executor, reference: string): Promise<RuleRow> {
  const [row] = await executor.select().from(alertRules).where(matchIdOrName(alertRules, reference));
  if (!row) throw createNotFoundError("rule", reference);
  return row;
}

export async function listRules({ orm }: { orm: Executor }): Promise<ListedRule[]> {
  const channels = await orm.select().from(alertChannels).where(IS_LIVE_CHANNEL);
  return (await orm.select().from(alertRules).orderBy(alertRules.name)).map((row) => serializeRule(row, channels));
}

export const getRule = async ({ orm }: Database, reference: string) =>
  serializeRule(await findRule(orm, reference), await orm.select().from(alertChannels).where(IS_LIVE_CHANNEL));

/** Finds the rules whose `field` contains `name`. */
export const findReferencingRules = (tx: Transaction, field: "channels" | "inhibited_by", name: string) =>
  tx.select().from(alertRules).where(sql`(${alertRules.spec} -> ${field})::jsonb ? ${name}`);

export async function renameRuleReferences(
  tx: Transaction,
  field: "channels" | "inhibited_by",
  oldName: string,
  newName: string,
) {
  for (const { id, spec } of oldName === newName ? [] : await findReferencingRules(tx, field, oldName)) {
    const renamed = { ...spec, [field]: spec[field].map((name) => (name === oldName ? newName : name)) };
    await tx.update(alertRules).set({ spec: renamed }).where(eq(alertRules.id, id));
  }
}

/** Rejects unknown channel and rule names: a typo would silently drop notifications. */
export async function checkRuleReferences(tx: Transaction, rules: Rule[]) {
  const channels = new Map(
    (await tx.select().from(alertChannels).where(IS_LIVE_CHANNEL)).map(({ name, settings }) => [name, settings]),
  );
  for (const rule of rules) {
    const createRuleError = (cause: string) => new UserError(`Rule ${JSON.stringify(rule.name)}: ${cause}.`);
    for (const name of rule.channels) {
      const channel = channels.get(name);
      if (!channel) throw createRuleError(`channels: there is no channel ${JSON.stringify(name)}; create it first`);
      if (channel.type === "heartbeat") throw createRuleError(`channels: ${JSON.stringify(name)} is a heartbeat`);
    }
    for (const name of rule.inhibited_by) {
      const [source] = await tx.select().from(alertRules).where(eq(alertRules.name, name));
      if (!source) throw createRuleError(`inhibited_by: there is no rule ${JSON.stringify(name)}`);
      const missing = source.spec.group_by.filter((label) => label !== "pool" && !rule.group_by.includes(label));
      if (missing.length > 0)
        throw createRuleError(
          `to be inhibited by ${JSON.stringify(name)} it must also be grouped by ${missing.join(" and ")}`,
        );
      if (await isInhibitedBy(tx, source.spec, rule.name))
        throw createRuleError(`inhibited_by: it and ${JSON.stringify(name)} would inhibit each other`);
    }
  }
}

async function isInhibitedBy(tx: Transaction, rule: Rule, name: string): Promise<boolean> {
  const ancestors = new Set(rule.inhibited_by);
  for (const ancestor of ancestors) {
    const [row] = await tx.select().from(alertRules).where(eq(alertRules.name, ancestor));
    for (const next of row?.spec.inhibited_by ?? []) ancestors.add(next);
  }
  return ancestors.has(name);
}

export const buildRuleRow = (rule: Rule, now: number) => ({
  name: rule.name,
  spec: rule,
  createdAt: now,
  updatedAt: now,
});

export const updateRule = (tx: Transaction, oldName: string, rule: Rule, now: number) =>
  tx
    .update(alertRules)
    .set({ name: rule.name, spec: rule, error: null, updatedAt: now })
    .where(eq(alertRules.name, oldName));

/** Creates a rule, or replaces the one at `reference`. */
export function saveRule(db: { orm: Executor }, rule: Rule, now: number, reference?: string): Promise<ListedRule> {
  return editAlertConfiguration(db, async (tx) => {
    const existing = reference === undefined ? undefined : await findRule(tx, reference);
    if (existing?.name !== rule.name && (await tx.$count(alertRules, eq(alertRules.name, rule.name))) > 0)
      throw createConflictError(`There is already a rule named ${JSON.stringify(rule.name)}.`);
    if (existing) {
      await updateRule(tx, existing.name, rule, now);
      await renameRuleReferences(tx, "inhibited_by", existing.name, rule.name);
    } else await tx.insert(alertRules).values(buildRuleRow(rule, now));
    await checkRuleReferences(tx, [rule]);
    return serializeRule(await findRule(tx, rule.name), await tx.select().from(alertChannels).where(IS_LIVE_CHANNEL));
  });
}

/** Deletes the rule `name` and removes it from every `inhibited_by`, which cannot suppress a notification. */
export async function removeRule(tx: Transaction, name: string) {
  await tx.delete(alertRules).where(eq(alertRules.name, name));
  for (const { id, spec } of await findReferencingRules(tx, "inhibited_by", name)) {
    const updatedSpec = { ...spec, inhibited_by: spec.inhibited_by.filter((other) => other !== name) };
    await tx.update(alertRules).set({ spec: updatedSpec }).where(eq(alertRules.id, id));
  }
}

export const deleteRule = (db: { orm: Executor }, reference: string) =>
  editAlertConfiguration(db, async (tx) => removeRule(tx, (await findRule(tx, reference)).name));

/** Makes the saved rules match these, by name, all or nothing. A dry run does the same and rolls back. */
export function applyRules(
  db: Database,
  { rules, prune, dry_run }: { rules: Rule[]; prune: boolean; dry_run: boolean },
  now: number,
): Promise<RuleChange[]> {
  return editAlertConfiguration(db, async (tx) => {
    const saved = (await tx.select().from(alertRules).orderBy(alertRules.name)).map(({ spec }) => spec);
    const changes = diffRules(saved, rules, prune);
    await tx.execute(sql`savepoint before_changes`);
    for (const { before, after } of changes) if (before && !after) await removeRule(tx, before.name);
    for (const { before, after } of changes) {
      if (after)
        await (before
          ? updateRule(tx, before.name, after, now)
          : tx.insert(alertRules).values(buildRuleRow(after, now)));
    }
    await checkRuleReferences(tx, rules);
    if (dry_run) await tx.execute(sql`rollback to savepoint before_changes`);
    return changes;
  });
}
