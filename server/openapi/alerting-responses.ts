import { z } from "zod";
import { conditionSchema, type RuleExpression, ruleFieldsSchema, SEVERITIES } from "#lib/alerts/index.ts";
import { VERSION_SHAPE } from "../versions.ts";
import { isoTimeSchema } from "./metric-responses.ts";

const labels = z.record(z.string(), z.string().nullable()).describe("null is the absent label");
const reason = z.enum(["recovered", "no_data", "rule_changed"]).nullable();
const storedFields = { id: z.uuid(), created_at: isoTimeSchema, updated_at: isoTimeSchema, ...VERSION_SHAPE };

const operands = z.array(z.lazy(() => whenSchema)).min(1);
export const whenSchema: z.ZodType<RuleExpression> = z
  .union([
    conditionSchema.meta({ title: "A condition" }),
    z.strictObject({ all: operands }).meta({ title: "All of several" }),
    z.strictObject({ any: operands }).meta({ title: "Any of several" }),
    z.strictObject({ at_least: z.int().positive(), of: operands }).meta({ title: "Some of several" }),
  ])
  .meta({ id: "When" });

const conditionResults = z.array(
  conditionSchema
    .extend({ window: z.string(), current: z.number().nullable(), met: z.boolean() })
    .meta({ id: "Reading" }),
);

const ruleSpec = ruleFieldsSchema.extend({ when: whenSchema });

export const ruleResponseSchema = ruleSpec
  .extend({
    ...storedFields,
    receivers: z.array(z.string()).describe("The enabled channels that its alerts would reach"),
    error: z.string().nullable().describe("Why its latest evaluation failed"),
  })
  .meta({ id: "Rule" });

export const ruleUpdatesResponseSchema = z.object({
  rule_updates: z.array(z.object({ id: z.string(), name: z.string(), rule: ruleSpec })),
});

export const applyResponseSchema = z.object({
  changes: z.array(z.object({ name: z.string(), before: ruleSpec.nullable(), after: ruleSpec.nullable() })),
});

export const backtestResponseSchema = z.object({
  episodes: z.array(z.object({ labels, fired_at: isoTimeSchema, resolved_at: isoTimeSchema.nullable(), reason })),
  from: isoTimeSchema,
  to: isoTimeSchema,
  warning: z.string().optional().describe("Why the range begins later than requested"),
});

export const previewResponseSchema = z.object({
  groups: z
    .array(z.object({ labels, met: z.boolean(), conditions: conditionResults }))
    .describe("The 50 that meet most conditions"),
  total_groups: z.int(),
  met_groups: z.int(),
  trace: z
    .object({ labels, times: z.array(z.number()), values: z.array(z.array(z.number().nullable())) })
    .nullable()
    .describe("For each condition, its value at each of the times, which are in epoch milliseconds"),
});

export const alertResponseSchema = z
  .object({
    id: z.uuid(),
    rule: z.string(),
    rule_id: z.uuid(),
    severity: z.enum(SEVERITIES),
    labels,
    state: z.enum(["pending", "firing", "no_data", "resolved"]),
    since: isoTimeSchema.describe("When it entered that state"),
    values: z.record(z.string(), z.number().nullable()).describe("The latest values, by metric"),
    conditions: conditionResults,
    fired_conditions: conditionResults.nullable(),
    active_at: isoTimeSchema.describe("When its conditions were first met"),
    fired_at: isoTimeSchema.nullable(),
    resolved_at: isoTimeSchema.nullable(),
    reason,
    acknowledged: z.object({ by: z.string(), at: isoTimeSchema }).nullable(),
    muted: z.enum(["silenced", "inhibited"]).nullable(),
    incident_id: z.uuid().nullable(),
    link: z.string().describe("The path of the page that shows its group around that time"),
  })
  .meta({ id: "Alert" });

export const openAlertsResponseSchema = z.object({
  alerts: z.array(alertResponseSchema),
  evaluated_at: isoTimeSchema.nullable(),
});

export const silenceResponseSchema = z
  .object({
    id: z.uuid(),
    rule: z.string().nullable().describe("null is every rule"),
    incident: z.uuid().nullable(),
    labels,
    starts_at: isoTimeSchema,
    ends_at: isoTimeSchema,
    comment: z.string(),
    created_by: z.string(),
  })
  .meta({ id: "Silence" });

export const deliveryAttemptSchema = z.object({ ok: z.boolean(), result: z.string() });

export const deliveryResponseSchema = z.object({
  id: z.uuid(),
  channel: z.string(),
  rule: z.string(),
  kind: z.enum(["firing", "update", "repeat", "acknowledged", "resolved", "heartbeat", "test"]),
  alerts: z.int(),
  state: z.enum(["queued", "delivered", "failed", "cancelled"]),
  created_at: isoTimeSchema,
  next_try_at: isoTimeSchema.nullable(),
  tries: z.int(),
  log: z.array(deliveryAttemptSchema.extend({ at: isoTimeSchema })).describe("The latest attempts, oldest first"),
});

export const channelResponseSchema = z
  .object({
    ...storedFields,
    name: z.string(),
    type: z.string(),
    enabled: z.boolean(),
    target: z.string().describe("The scheme and host of its URL"),
    stored_secrets: z.array(z.string()).describe("The secret fields that have a value"),
    health: z.object({
      error: z.string().nullable().describe("Why its latest attempt failed"),
      last_try_at: isoTimeSchema.nullable(),
      queued: z.int(),
      needs_secrets: z.boolean().describe("Its secrets cannot be decrypted, and must be entered again"),
    }),
    secret: z.string().optional().describe("A webhook's signing secret, only in the response that generated it"),
  })
  .meta({ id: "Channel", description: "It also has the settings of its type that are not secret" });
