import { z } from "zod";
import { type ChannelMessage, truncateText } from "../message.ts";
import type { Severity } from "../rules/severities.ts";
import { createReceiverShape, defineChannel, GROUP_INTERVAL_FORM_FIELD, httpUrlSchema } from "./definition.ts";
import { sendHttpRequest } from "./http.ts";

const EVENTS_URL = "https://events.pagerduty.com/v2/enqueue";

const schema = z.strictObject({
  ...createReceiverShape("pagerduty", "0s"),
  routing_key: z.string("expected the integration key").trim().min(1).max(200),
  url: httpUrlSchema.default(EVENTS_URL),
});

const PAGERDUTY_SEVERITIES: Record<Severity, string> = {
  page: "critical",
  critical: "critical",
  ticket: "warning",
  warning: "warning",
  info: "info",
};

function sendPagerDuty(channel: z.output<typeof schema>, message: ChannelMessage) {
  const action = message.kind === "acknowledged" ? "acknowledge" : message.status === "firing" ? "trigger" : "resolve";
  const details = action === "trigger" && {
    payload: {
      summary: truncateText(message.title, 1024),
      source: "Loadline",
      severity: PAGERDUTY_SEVERITIES[message.rule.severity],
      custom_details: Object.fromEntries(message.sections.map(({ heading, lines }) => [heading, lines])),
    },
    client: "Loadline",
    client_url: message.url,
    links: message.links.map(({ text, url }) => ({ text, href: url })),
  };
  const event = { routing_key: channel.routing_key, event_action: action, dedup_key: message.incident, ...details };
  return sendHttpRequest({ url: channel.url, body: JSON.stringify(event) });
}

export const PAGERDUTY_CHANNEL = defineChannel(schema, {
  label: "PagerDuty",
  secretFields: ["url", "routing_key"],
  formFields: [
    { name: "routing_key", label: "Integration key", hint: "From a service's Events API v2 integration." },
    {
      name: "url",
      label: "Events URL",
      placeholder: EVENTS_URL,
      hint: "Only for the EU region or a proxy.",
      optional: true,
    },
    GROUP_INTERVAL_FORM_FIELD,
  ],
  tracksIncidents: true,
  supportsAcknowledgement: true,
  immutableIncidents: true,
  requiresConfirmedRecovery: true,
  getReceiverId: ({ url, routing_key }) => `${url} ${routing_key}`,
  send: sendPagerDuty,
});
