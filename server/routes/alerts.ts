import { z } from "zod";
import {
  createSilence,
  endSilence,
  findAlert,
  findChannel,
  getAlert,
  listAlertHistory,
  listDeliveries,
  listOpenAlerts,
  listSilences,
  resendDelivery,
  setAlertAcknowledgement,
  silenceSchema,
} from "#lib/alerts/index.ts";
import { formatObjectName } from "#lib/auth/index.ts";
import { timeSchema } from "#lib/model/index.ts";
import { DAY } from "#lib/util/index.ts";
import {
  alertResponseSchema,
  deliveryResponseSchema,
  openAlertsResponseSchema,
  silenceResponseSchema,
} from "../openapi/alerting-responses.ts";
import { defineRoute } from "../route.ts";

const createLimitSchema = (defaultLimit: number) => z.coerce.number().int().min(1).max(10_000).default(defaultLimit);

const acknowledgementResponseSchema = alertResponseSchema.extend({
  changed_alerts: z.int().describe("How many alerts were changed, this one included"),
});

export const alertRoutes = [
  defineRoute({
    method: "GET",
    path: "/api/v1/alerts",
    summary: "List pending and firing alerts, worst first",
    access: "read",
    tenantScoped: true,
    responseSchema: openAlertsResponseSchema,
    handler: ({ services, principal, now }) => listOpenAlerts(services.db, principal, now),
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/alerts/history",
    summary: "List the alerts that were firing in a range (default: the last 7 days), latest first",
    access: "read",
    tenantScoped: true,
    query: z.object({
      from: timeSchema.optional(),
      to: timeSchema.optional(),
      rule: z.string().optional(),
      limit: createLimitSchema(1000),
    }),
    responseSchema: z.object({ alerts: z.array(alertResponseSchema) }),
    handler({ services, principal, query, now }) {
      const to = query.to ? Date.parse(query.to) : now + 1;
      const from = query.from ? Date.parse(query.from) : to - 7 * DAY;
      return listAlertHistory(services.db, { ...query, from, to }, principal, now);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/alerts/:id",
    summary: "Read an alert",
    access: "read",
    tenantScoped: true,
    responseSchema: alertResponseSchema,
    handler: ({ services, principal, params, now }) => getAlert(services.db, params.id, principal, now),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/alerts/:id/acknowledge",
    summary: "Acknowledge an alert and those that share its message, which stops their repeats",
    access: "edit",
    responseSchema: acknowledgementResponseSchema,
    handler: ({ services, principal, params, now }) =>
      setAlertAcknowledgement(services.db, params.id, true, principal, now),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/alerts/:id/acknowledge",
    summary: "Withdraw the acknowledgement of an alert and of those acknowledged with it",
    access: "edit",
    responseSchema: acknowledgementResponseSchema,
    handler: ({ services, principal, params, now }) =>
      setAlertAcknowledgement(services.db, params.id, false, principal, now),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/deliveries/:id/resend",
    summary: "Retry a delivery now, or send the current state of its alerts again",
    access: "edit",
    async handler({ services, params, now, recordChanges }) {
      await resendDelivery(services.db, params.id, now);
      recordChanges([{ object: formatObjectName("delivery", params.id) }]);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/deliveries",
    summary: "List deliveries and their attempts, latest first",
    access: "read",
    query: z.object({ alert: z.string().optional(), channel: z.string().optional(), limit: createLimitSchema(200) }),
    responseSchema: z.object({ deliveries: z.array(deliveryResponseSchema) }),
    async handler({ services: { db }, principal, query }) {
      const alert = query.alert ? await findAlert(db, query.alert, principal) : undefined;
      const channel = query.channel ? await findChannel(db.orm, query.channel) : undefined;
      const alerts = alert && { ids: [alert.id], since: alert.activeAt };
      return { deliveries: await listDeliveries(db, { alerts, channelId: channel?.id, limit: query.limit }) };
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/v1/silences",
    summary: "List silences, with those that ended in the last week",
    access: "read",
    responseSchema: z.object({ silences: z.array(silenceResponseSchema) }),
    handler: async ({ services, now }) => ({ silences: await listSilences(services.db, now) }),
  }),
  defineRoute({
    method: "POST",
    path: "/api/v1/silences",
    summary: "Silence the alerts of a rule, with some labels, or both",
    access: "edit",
    status: 201,
    body: silenceSchema,
    responseSchema: silenceResponseSchema,
    handler: ({ services, principal, body, now }) => createSilence(services.db, body, principal.name, now),
  }),
  defineRoute({
    method: "DELETE",
    path: "/api/v1/silences/:id",
    summary: "End a silence now",
    access: "edit",
    handler: ({ services, params, now }) => endSilence(services.db, params.id, now),
  }),
];
