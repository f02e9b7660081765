import { z } from "zod";
import {
  applyRules,
  applyRulesSchema,
  backtestSchema,
  deleteRule,
  findRule,
  getRule,
  type ListedRule,
  listRules,
  previewSchema,
  ruleSchema,
  saveRule,
  toAuditedRuleChange,
} from "#lib/alerts/index.ts";
import { validateInput } from "#lib/util/index.ts";
import {
  applyResponseSchema,
  backtestResponseSchema,
  previewResponseSchema,
  ruleResponseSchema,
} from "../openapi/alerting-responses.ts";
import { defineRoute } from "../route.ts";
import type { Services } from "../services.ts";
import { addVersion, runSerializedEdit } from "../versions.ts";
import { ruleUpdateRoutes } from "./rule-updates.ts";

/** Resolves `rule`, a saved rule's id or name or a draft, to a spec. A draft's `name` is optional. */
async function resolveRuleSpec({ db }: Services, rule: string | object) {
  if (typeof rule === "string") return (await findRule(db.orm, rule)).spec;
  return validateInput(z.object({ rule: ruleSchema }), { rule: { name: "Draft", ...rule } }).rule;
}

const addRuleVersion = (rule: ListedRule) => addVersion(rule, ["receivers", "error"]);

export const ruleRoutes = [
  ...ruleUpdateRoutes,
  defineRoute({
    method: "GET",
    path: "/api/v1/rules",
    summary: "List alert rules",
    access: "read",
    responseSchema: z.object({ rules: z.array(ruleResponseSchema) }),
    handler: async ({ services }) => ({ rules: (await listRules(services.db)).map(addRuleVersion) }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/rules",
    summary: "Create an alert rule",
    access: "edit",
    status: 201,
    body: ruleSchema,
    responseSchema: ruleResponseSchema,
    handler: ({ services, body, now }) => saveRule(services.db, body, now).then(addRuleVersion),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/rules/apply",
    summary: "Make the saved rules match a list, by name, all or nothing",
    access: "edit",
    body: applyRulesSchema,
    responseSchema: applyResponseSchema,
    async handler({ services, body, now, recordChanges }) {
      const changes = await runSerializedEdit(services, () => applyRules(services.db, body, now));
      recordChanges(body.dry_run ? [] : changes.map(toAuditedRuleChange));
      return { changes };
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/rules/backtest",
    summary: "Find when a rule would have fired",
    access: "read",
    readOnly: true,
    body: backtestSchema,
    responseSchema: backtestResponseSchema,
    async handler({ services, body, now, response }) {
      const range = { from: Date.parse(body.from), to: Date.parse(body.to) };
      const spec = await resolveRuleSpec(services, body.rule);
      return services.reads.runInWorker({ response, now }, "runBacktest", spec, range, now);
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/rules/preview",
    summary: "Read a rule's conditions now, and over a range for one group",
    access: "read",
    readOnly: true,
    body: previewSchema,
    responseSchema: previewResponseSchema,
    async handler({ services, body, now, response }) {
      const spec = await resolveRuleSpec(services, body.rule);
      return services.reads.runInWorker({ response, now }, "previewRule", spec, body, now);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/rules/:id",
    summary: "Read an alert rule, by id or name",
    access: "read",
    responseSchema: ruleResponseSchema,
    handler: ({ services, params }) => getRule(services.db, params.id).then(addRuleVersion),
  }),
  defineRoute({
    method: "PUT",
    path: "/api/v1/rules/:id",
    summary: "Replace an alert rule",
    access: "edit",
    body: ruleSchema,
    responseSchema: ruleResponseSchema,
    readCurrent: ({ services, params }) => getRule(services.db, params.id).then(addRuleVersion),
    handler: ({ services, params, body, now }) => saveRule(services.db, body, now, params.id).then(addRuleVersion),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/rules/:id",
    summary: "Delete an alert rule and close its alerts",
    access: "edit",
    handler: ({ services, params }) => deleteRule(services.db, params.id),
  }),
];
