import { formatIsoTime } from "#lib/util/index.ts";
import { omitEmptyLabels } from "../labels.ts";
import type { ChannelMessage, ChannelMessageAlert } from "../message.ts";

type LabelSet = Record<string, string>;

export const findCommonLabels = ([first = {}, ...rest]: LabelSet[]): LabelSet =>
  Object.fromEntries(Object.entries(first).filter(([name, value]) => rest.every((other) => other[name] === value)));

/** Labels are the alert's identity, so everything that changes goes in annotations. */
export const buildPrometheusAlert = ({ rule, context }: ChannelMessage, alert: ChannelMessageAlert) => ({
  labels: { alertname: rule.name, severity: rule.severity, ...omitEmptyLabels(alert.labels) },
  annotations: omitEmptyLabels({
    summary: alert.summary,
    description: rule.description,
    values: alert.readings.join("\n"),
    state: alert.state,
    reason: alert.reason,
    signals: context.signals,
    diagnosis: context.diagnosis,
    advice: context.advice,
    top_tenants: context.top_tenants,
    incident_url: alert.incidentUrl,
    runbook_url: context.runbook_url,
  }),
  startsAt: formatIsoTime(alert.firedAt),
  generatorURL: alert.url,
});
