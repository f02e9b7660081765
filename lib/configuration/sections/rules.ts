import { isDeepStrictEqual } from "node:util";
import { alertRules } from "#db/schema/alerts.ts";
import {
  buildBurnRateRules,
  buildRuleRow,
  checkRuleReferences,
  deleteSlo,
  getSlo,
  listSlos,
  omitRuleDefaults,
  type Rule,
  removeRule,
  ruleSchema,
  type Slo,
  saveSlo,
  sloSchema,
  updateRule,
} from "#lib/alerts/index.ts";
import { defineSection } from "./section.ts";

export const SLOS_SECTION = defineSection<Slo>({
  type: "SLO",
  schema: sloSchema,
  keyFields: ["name"],
  listEntries: async ({ tx }) => (await listSlos(tx)).map(({ id, ...slo }) => slo),
  saveEntry: ({ tx, now }, slo, stored) => saveSlo(tx, sloSchema.parse(slo), now, stored?.name),
  deleteEntry: ({ tx }, { name }) => deleteSlo(tx, name),
});

export const RULES_SECTION = defineSection<Rule>({
  type: "rule",
  schema: ruleSchema,
  keyFields: ["name"],
  listEntries: async ({ tx }) => (await tx.select().from(alertRules).orderBy(alertRules.name)).map(({ spec }) => spec),
  /** A burn-rate rule's condition follows its SLO, so that an exported copy cannot revert a new target. */
  async resolveEntry({ tx, listedSlos }, rule) {
    if (!rule.slo) return rule;
    const slo = await getSlo(tx, rule.slo);
    const generated = buildBurnRateRules(slo).find(({ derived }) => derived.name === rule.name);
    return generated && listedSlos.has(slo.name) ? ruleSchema.parse({ ...rule, ...generated.derived }) : rule;
  },
  saveEntry: async ({ tx, now }, rule, stored) =>
    stored ? updateRule(tx, stored.name, rule, now) : tx.insert(alertRules).values(buildRuleRow(rule, now)),
  deleteEntry: ({ tx }, { name }) => removeRule(tx, name),
  checkEntry: ({ tx }, rule) => checkRuleReferences(tx, [rule]),
  isGenerated: ({ slo }) => slo !== undefined,
  formatEntry: omitRuleDefaults,
  /** Omits the unedited burn-rate rules, which applying their SLO creates. */
  async exportEntries({ tx }, rules) {
    const generatedRules = (await listSlos(tx))
      .flatMap(buildBurnRateRules)
      .map(({ defaults, derived }) => ruleSchema.parse({ ...defaults, ...derived }));
    return rules
      .filter((rule) => !generatedRules.some((generated) => isDeepStrictEqual(generated, rule)))
      .map(omitRuleDefaults);
  },
});
