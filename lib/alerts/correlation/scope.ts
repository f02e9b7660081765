import type { AlertRow } from "#db/schema/alerts.ts";
import { isUrgent } from "../describe.ts";
import { parsePoolLabels } from "../labels.ts";
import type { Rule } from "../rules/schema.ts";
import { SEVERITIES } from "../rules/severities.ts";

type ScopedAlert = Pick<AlertRow, "labels" | "severity" | "activeAt" | "id">;

/** Whether the alerts of `rule` share one page per incident. */
export const sharesPages = (rule: Rule | undefined) => Boolean(rule?.join_incidents && isUrgent(rule.severity));

/** Whether `alert` is about a whole provider account, as a billing alert is. */
export const isAccountAlert = ({ labels }: Pick<AlertRow, "labels">) =>
  Boolean(labels.provider) && "account" in labels && !labels.pool && !labels.model && !labels.tenant;

export function isPoolInAccount(pool: string, { labels }: Pick<AlertRow, "labels">): boolean {
  const { provider, account } = parsePoolLabels(pool);
  return provider === labels.provider && account === (labels.account ?? "default");
}

/** Whether a page for `alert` also accounts for `other`, of the same incident. One tenant's does not for another's. */
export const coversAlert = ({ labels }: Pick<AlertRow, "labels">, other: Pick<AlertRow, "labels">) =>
  !labels.tenant || !other.labels.tenant || labels.tenant === other.labels.tenant;

const getScopeRank = (alert: ScopedAlert) => {
  if (isAccountAlert(alert)) return 0;
  return alert.labels.pool && !alert.labels.tenant && !alert.labels.queue ? 1 : 2;
};

/** Orders alerts by which should lead an incident: the most severe, then the widest in scope, then the earliest. */
export const compareByPrecedence = (a: ScopedAlert, b: ScopedAlert) =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
  getScopeRank(a) - getScopeRank(b) ||
  a.activeAt - b.activeAt;
