import { eq } from "drizzle-orm";
import type { Database, Executor } from "#db/connect.ts";
import { alertEvaluator, alertRules, type RuleRow } from "#db/schema/alerts.ts";
import { builtInRules } from "#db/schema/built-in-rules.ts";
import { createNotFoundError, editAlertConfiguration, type Transaction } from "../storage.ts";
import type { RuleUpdate } from "../types.ts";
import { BUILT_IN_RULES, TENANT_IMPACT_RULE_NAME, USER_IMPACT_RULE_NAME } from "./built-in.ts";
import { hashRule } from "./rule-hash.ts";
import { type Rule, ruleSchema } from "./schema.ts";
import { buildRuleRow, findRule, removeRule, renameRuleReferences, updateRule } from "./store.ts";

/** The hashes of the built-in rules of 0.1.0 and 0.2.0, which did not record what they installed. */
const UNTRACKED_VERSIONS: Record<string, string> = {
  "Users hurt by throttling": "bf0a8a19bae53b22",
  "Tenant hurt by throttling": "a9bc2fd817051a2b",
  "Billing or spend cap hit": "2ef8c87bfa66dcc9",
  "Queue stalled": "f0a356e203656797",
  "Headroom low": "e442c558c47ab6ec",
  "Headroom running out": "36ed7f9f1eddcbcf",
  "Daily quota will run out": "61c0e4f1626836d4",
  "Monthly budget will run out": "7906eeaec094755b",
  "Retry storm": "53d5559ffef4bd71",
  "Provider capacity event": "68f2ec2abaf919a4",
  "Success objective burning": "7f29e5ef3f96475f",
  "Cost per task jumped": "2777e1fa1d5b89f9",
  "Sender silent or behind": "f9a9348a5e4cf872",
};
const RENAMED_RULES: Record<string, string> = {
  "Users hurt by throttling": USER_IMPACT_RULE_NAME,
  "Tenant hurt by throttling": TENANT_IMPACT_RULE_NAME,
};

const getCurrentVersions = () => new Map(BUILT_IN_RULES.map((rule) => [rule.name, ruleSchema.parse(rule)]));

/** Records the rules that a release without `built_in_rules` installed, and groups them into incidents as now. */
async function trackUntrackedRules(tx: Transaction): Promise<void> {
  const saved = await tx.select().from(alertRules);
  const current = getCurrentVersions();
  for (const [oldName, version] of Object.entries(UNTRACKED_VERSIONS)) {
    const name = RENAMED_RULES[oldName] ?? oldName;
    const row = saved.find((rule) => rule.name === oldName);
    await tx.insert(builtInRules).values({ name, ruleId: row?.id, version });
    if (row && current.get(name)?.join_incidents)
      await tx
        .update(alertRules)
        .set({ spec: { ...row.spec, join_incidents: true } })
        .where(eq(alertRules.id, row.id));
  }
}

const isNameTaken = async (tx: Transaction, name: string) =>
  (await tx.$count(alertRules, eq(alertRules.name, name))) > 0;

/** Maps the built-in rules in `inhibited_by` to their saved names, and drops those that were deleted. */
async function resolveInhibitors(tx: Transaction, rule: Rule): Promise<string[]> {
  const installed = await tx
    .select({ name: builtInRules.name, savedName: alertRules.name })
    .from(builtInRules)
    .innerJoin(alertRules, eq(alertRules.id, builtInRules.ruleId));
  return rule.inhibited_by.flatMap((inhibitor) => installed.find(({ name }) => name === inhibitor)?.savedName ?? []);
}

/** Replaces the definition of the saved rule `id` with `rule`. Its id, silences, routing and inhibitors are kept. */
async function replaceDefinition(tx: Transaction, id: string, rule: Rule, now: number): Promise<void> {
  const { name: oldName, spec } = await findRule(tx, id);
  const name = (await isNameTaken(tx, rule.name)) ? oldName : rule.name;
  const inhibited_by = [...new Set([...spec.inhibited_by, ...(await resolveInhibitors(tx, rule))])];
  await updateRule(tx, oldName, { ...rule, name, inhibited_by, enabled: spec.enabled, channels: spec.channels }, now);
  await renameRuleReferences(tx, "inhibited_by", oldName, name);
  await setVersion(tx, rule);
}

const setVersion = (tx: Transaction, rule: Rule) =>
  tx
    .update(builtInRules)
    .set({ version: hashRule(rule) })
    .where(eq(builtInRules.name, rule.name));

const listInstalledRules = (executor: Executor) =>
  executor
    .select({ name: builtInRules.name, version: builtInRules.version, saved: alertRules })
    .from(builtInRules)
    .leftJoin(alertRules, eq(alertRules.id, builtInRules.ruleId));

/**
 * Installs the built-in rules that are new in this release, and replaces or removes those that the user never edited.
 * Edits and deletions persist.
 */
export function installBuiltInRules(db: Database, now: number): Promise<void> {
  return editAlertConfiguration(db, async (tx) => {
    const isFirstStart = (await tx.insert(alertEvaluator).values({}).onConflictDoNothing().returning()).length > 0;
    if (!isFirstStart && (await tx.$count(builtInRules)) === 0) await trackUntrackedRules(tx);
    const installed = new Map((await listInstalledRules(tx)).map((entry) => [entry.name, entry]));
    const getUnedited = (name: string): RuleRow | undefined => {
      const { saved, version } = installed.get(name) ?? {};
      return saved && hashRule(saved.spec) === version ? saved : undefined;
    };

    const current = getCurrentVersions();
    for (const [name, rule] of current) {
      const unedited = getUnedited(name);
      if (unedited && hashRule(unedited.spec) !== hashRule(rule)) await replaceDefinition(tx, unedited.id, rule, now);
      if (installed.has(name)) continue;
      const spec = { ...rule, inhibited_by: rule.inhibited_by.length > 0 ? await resolveInhibitors(tx, rule) : [] };
      const [row] = await tx.insert(alertRules).values(buildRuleRow(spec, now)).onConflictDoNothing().returning();
      await tx.insert(builtInRules).values({ name, ruleId: row?.id, version: hashRule(rule) });
    }
    for (const name of installed.keys()) {
      const retired = current.has(name) ? undefined : getUnedited(name);
      if (retired) await removeRule(tx, retired.name);
    }
  });
}

/** Lists the edited built-in rules that have a newer version which has been neither accepted nor declined. */
export async function listRuleUpdates(executor: Executor): Promise<RuleUpdate[]> {
  const current = getCurrentVersions();
  return (await listInstalledRules(executor)).flatMap(({ name, version, saved }) => {
    const rule = current.get(name);
    const isOffered = saved && rule && ![version, hashRule(saved.spec)].includes(hashRule(rule));
    return isOffered ? [{ id: saved.id, name: saved.name, rule }] : [];
  });
}

/** Accepts or declines the update of the rule `id`. */
export function resolveRuleUpdate(db: Database, id: string, accept: boolean, now: number): Promise<void> {
  return editAlertConfiguration(db, async (tx) => {
    const update = (await listRuleUpdates(tx)).find((candidate) => candidate.id === id);
    if (!update) throw createNotFoundError("update of the rule", id);
    await (accept ? replaceDefinition(tx, id, update.rule, now) : setVersion(tx, update.rule));
  });
}
