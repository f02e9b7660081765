import { z } from "zod";
import { DAY, formatIsoTime, MINUTE } from "#lib/util/index.ts";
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
import { buildPrometheusAlert } from "./prometheus-alert.ts";

const schema = z.strictObject({
  ...createReceiverShape("alertmanager", "0s"),
  url: httpUrlSchema,
  headers: httpHeadersSchema.optional(),
});

const API_PATH = "/api/v2/alerts";

/**
 * Alertmanager resolves an alert at `endsAt`. Prometheus sets that minutes ahead; here it is a day, so that an outage
 * of Loadline is not announced as a recovery.
 */
function sendAlertmanager(channel: z.output<typeof schema>, message: ChannelMessage, now: number) {
  const url = new URL(channel.url);
  if (!url.pathname.endsWith(API_PATH)) url.pathname = url.pathname.replace(/\/$/, "") + API_PATH;
  const alerts = message.alerts.map((alert) => {
    const { labels, ...fields } = buildPrometheusAlert(message, alert);
    // In its classic mode, Alertmanager rejects a label name such as `labels.environment`.
    const labelEntries = Object.entries(labels).map(([name, value]) => [name.replace(/\W/g, "_"), value]);
    return {
      ...fields,
      labels: Object.fromEntries(labelEntries),
      endsAt: formatIsoTime(alert.resolvedAt ?? now + DAY),
    };
  });
  return sendHttpRequest({ url, body: JSON.stringify(alerts), headers: channel.headers });
}

export const ALERTMANAGER_CHANNEL = defineChannel(schema, {
  label: "Alertmanager",
  secretFields: ["url", "headers"],
  formFields: [
    { name: "url", label: "URL", placeholder: "http://alertmanager:9093" },
    HEADERS_FORM_FIELD,
    GROUP_INTERVAL_FORM_FIELD,
  ],
  tracksIncidents: true,
  // Alertmanager loses its alerts on restart.
  resendIntervalMs: MINUTE,
  // Its API asks clients to repeat a resolution for up to 5 minutes.
  repeatResolutionForMs: 5 * MINUTE,
  maxThreadsPerRule: 100,
  send: sendAlertmanager,
});
