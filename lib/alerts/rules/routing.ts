import type { Filter } from "#lib/model/index.ts";
import type { Rule } from "./schema.ts";
import type { Severity } from "./severities.ts";

/** Labels that identify a quota's consumer. By default, alerts that differ only in these share a notification. */
export const CONSUMER_LABELS: readonly string[] = ["tenant", "project", "route", "workload"];

/** Returns the labels that group a rule's alerts into notifications. */
export const getNotificationGroupLabels = (rule: Pick<Rule, "notify_by" | "group_by">): string[] =>
  rule.notify_by ?? rule.group_by.filter((label) => !CONSUMER_LABELS.includes(label));

/** The channel settings that routing reads. A channel without `default_for`, such as a heartbeat, receives no alerts. */
interface RoutingSettings {
  name: string;
  enabled: boolean;
  default_for?: readonly Severity[];
  filter?: readonly Filter[];
}

/** Whether `rule` names `channel`, or has it as a default. A channel with a `filter` is never a default. */
export function receivesRule(channel: RoutingSettings, rule: Pick<Rule, "channels" | "severity">): boolean {
  if (!channel.enabled || !channel.default_for) return false;
  if (rule.channels.length > 0) return rule.channels.includes(channel.name);
  return !channel.filter?.length && channel.default_for.includes(rule.severity);
}
