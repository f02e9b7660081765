import { z } from "zod";
import { SEVERITIES, TIMELINE_KINDS, TREND_STATES } from "#lib/alerts/index.ts";
import { alertResponseSchema } from "./alerting-responses.ts";

const isoTimeSchema = z.iso.datetime();
const count = z.number().nullable();

export const incidentResponseSchema = z
  .object({
    id: z.uuid(),
    state: z.enum(["firing", "no_data", "resolved"]),
    severity: z.enum(SEVERITIES),
    title: z.string(),
    started_at: isoTimeSchema.describe("When the impact began, which is usually before the first alert"),
    resolved_at: isoTimeSchema.nullable(),
    pools: z.array(z.string()),
    cause: z.string().nullable(),
    impacted_requests: count.describe("Failed plus delayed requests; null if no pool or tenant is known"),
    tenants: z.array(z.string()).describe("The tenants that its alerts name; empty if any alert is about all tenants"),
    alert_count: z.int(),
    acknowledged: alertResponseSchema.shape.acknowledged,
    silenced: z.boolean(),
  })
  .meta({ id: "Incident" });

export const timelineEventSchema = z.object({
  ts: isoTimeSchema,
  kind: z.enum(TIMELINE_KINDS),
  text: z.string(),
  id: z.string().nullable(),
  author: z.string().nullable(),
});

export const incidentDetailSchema = incidentResponseSchema.extend({
  filter: z.record(z.string(), z.unknown()).nullable().describe("Selects the traffic that its figures cover"),
  impact: z.object({
    requests: count,
    failed_requests: count,
    tenant_count: count,
    top_tenants: z.array(z.object({ tenant: z.string().nullable(), impacted_requests: z.number() })),
    duration_ms: z.number(),
  }),
  trend: z.object({ state: z.enum(TREND_STATES), current_rate: count, peak_rate: count }).nullable(),
  episode: z.unknown().describe("The diagnosis, as in GET /api/v1/episodes; null if there is none"),
  alerts: z.array(alertResponseSchema),
  timeline: z.array(timelineEventSchema),
});
