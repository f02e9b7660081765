import { Badge } from "#components/ui/badge.tsx";
import type { Alert, AlertLabels } from "#lib/alerts/index.ts";
import { CLOSE_REASON_LABELS, describeLabels, getDisplayLabels, isUrgent } from "#lib/alerts/pure.ts";

export const describeGroup = (labels: AlertLabels) => describeLabels(labels) || "all traffic";

export const capitalizeText = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function StateBadge({ alert: { state, reason, muted, severity } }: { alert: Alert }) {
  if (state === "resolved") {
    return (
      <Badge tone={reason === "recovered" ? "ok" : "neutral"}>{reason ? CLOSE_REASON_LABELS[reason] : "Closed"}</Badge>
    );
  }
  if (state === "pending") return <Badge>Pending</Badge>;
  if (muted) return <Badge>{capitalizeText(muted)}</Badge>;
  if (state === "no_data") return <Badge tone="warn">No data</Badge>;
  return <Badge tone={isUrgent(severity) ? "danger" : "warn"}>Firing</Badge>;
}

/** A group's labels, with the names muted. */
export function AlertGroupLabels({ labels }: { labels: AlertLabels }) {
  const entries = getDisplayLabels(labels);
  if (entries.length === 0) return <span className="text-muted">all traffic</span>;
  return entries.map(([name, value], index) => (
    <span key={name} className="wrap-anywhere">
      {index > 0 && ", "}
      <span className="text-muted">{name}</span> {value ?? "(none)"}
    </span>
  ));
}
