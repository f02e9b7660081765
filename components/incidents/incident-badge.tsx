import { Badge } from "#components/ui/badge.tsx";
import type { Incident } from "#lib/alerts/index.ts";
import { isUrgent } from "#lib/alerts/pure.ts";

export function IncidentBadge({ incident: { state, severity, silenced, acknowledged } }: { incident: Incident }) {
  if (state === "resolved") return <Badge>Resolved</Badge>;
  if (silenced) return <Badge>Silenced</Badge>;
  if (state === "no_data") return <Badge tone="warn">No data</Badge>;
  if (acknowledged) return <Badge tone="accent">Acknowledged</Badge>;
  return <Badge tone={isUrgent(severity) ? "danger" : "warn"}>Firing</Badge>;
}
