import { z } from "zod";
import { listRuleUpdates, resolveRuleUpdate } from "#lib/alerts/index.ts";
import { ruleUpdatesResponseSchema } from "../openapi/alerting-responses.ts";
import { defineRoute } from "../route.ts";

export const ruleUpdateRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/rule-updates",
    summary: "List the new versions of built-in rules that were kept because they had been edited",
    access: "read",
    responseSchema: ruleUpdatesResponseSchema,
    handler: async ({ services }) => ({ rule_updates: await listRuleUpdates(services.db.orm) }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/rule-updates/:id",
    summary: "Accept or decline the new version of a built-in rule, and list the remaining ones",
    access: "edit",
    body: z.strictObject({ accept: z.boolean() }),
    responseSchema: ruleUpdatesResponseSchema,
    async handler({ services: { db }, params, body, now }) {
      await resolveRuleUpdate(db, params.id, body.accept, now);
      return { rule_updates: await listRuleUpdates(db.orm) };
    },
  }),
];
