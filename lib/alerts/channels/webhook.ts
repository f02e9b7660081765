import { randomBytes } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { z } from "zod";
import { formatIsoTime } from "#lib/util/index.ts";
import { omitEmptyLabels } from "../labels.ts";
import type { ChannelMessage } from "../message.ts";
import {
  createReceiverShape,
  defineChannel,
  GROUP_INTERVAL_FORM_FIELD,
  HEADERS_FORM_FIELD,
  httpHeadersSchema,
  httpUrlSchema,
} from "./definition.ts";
import { sendHttpRequest } from "./http.ts";
import { buildPrometheusAlert, findCommonLabels } from "./prometheus-alert.ts";

const signingSecretSchema = z.string().refine((secret) => {
  const key = secret.replace(/^whsec_/, "");
  return z.base64().safeParse(key).success && key.length >= 32 && key.length <= 88;
}, "expected whsec_ and then 24 to 64 bytes in base64; omit it to generate one");

const schema = z.strictObject({
  ...createReceiverShape("webhook", "0s"),
  url: httpUrlSchema,
  secret: signingSecretSchema.optional(),
  headers: httpHeadersSchema.optional(),
});

const MAX_ALERTS = 1000;
/** Go's zero time, which is what Alertmanager sends while an alert fires. */
const NO_END = "0001-01-01T00:00:00Z";

/** Alertmanager's version 4 body, signed by Standard Webhooks. */
function sendWebhook(channel: z.output<typeof schema>, message: ChannelMessage, now: number) {
  const alerts = message.alerts.slice(0, MAX_ALERTS).map((alert) => ({
    status: alert.resolvedAt === null ? "firing" : "resolved",
    ...buildPrometheusAlert(message, alert),
    endsAt: alert.resolvedAt === null ? NO_END : formatIsoTime(alert.resolvedAt),
    fingerprint: alert.fingerprint,
    values: alert.values,
  }));
  const groupLabels = { alertname: message.rule.name, ...omitEmptyLabels(message.group) };
  const matchers = Object.entries(groupLabels).map(([label, value]) => `${label}=${JSON.stringify(value)}`);
  const body = JSON.stringify({
    version: "4",
    groupKey: `{}:{${matchers.join(", ")}}`,
    status: message.status,
    receiver: channel.name,
    groupLabels,
    commonLabels: findCommonLabels(alerts.map(({ labels }) => labels)),
    commonAnnotations: findCommonLabels(alerts.map(({ annotations }) => annotations)),
    externalURL: message.baseUrl,
    truncatedAlerts: message.alerts.length - alerts.length,
    alerts,
  });
  return sendHttpRequest({
    url: channel.url,
    body,
    headers: {
      ...channel.headers,
      "webhook-id": message.id,
      "webhook-timestamp": String(Math.floor(now / 1000)),
      ...(channel.secret && { "webhook-signature": new Webhook(channel.secret).sign(message.id, new Date(now), body) }),
    },
  });
}

export const WEBHOOK_CHANNEL = defineChannel(schema, {
  label: "Webhook",
  secretFields: ["url", "secret", "headers"],
  localSecretFields: ["secret"],
  formFields: [
    {
      name: "url",
      label: "URL",
      placeholder: "https://example.com/hook",
      hint: "Receives Alertmanager's webhook body, signed by Standard Webhooks.",
    },
    { name: "secret", label: "Signing secret", placeholder: "Leave empty to generate one", optional: true },
    HEADERS_FORM_FIELD,
    GROUP_INTERVAL_FORM_FIELD,
  ],
  generateSecrets: ({ secret }): Record<string, string> =>
    secret ? {} : { secret: `whsec_${randomBytes(32).toString("base64")}` },
  tracksIncidents: true,
  maxThreadsPerRule: 100,
  send: sendWebhook,
});
