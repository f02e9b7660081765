import { Link } from "#components/ui/link.tsx";
import type { Column } from "#components/ui/table.tsx";
import { RelativeTime, Time } from "#components/ui/time.tsx";
import type { Alert } from "#lib/alerts/index.ts";
import { describeMetConditions } from "#lib/alerts/pure.ts";
import { formatDuration } from "#lib/util/pure.ts";
import { AlertGroupLabels, StateBadge } from "./badges.tsx";

const STATE_COLUMN: Column<Alert> = {
  key: "state",
  header: "State",
  className: "w-20",
  cell: (alert) => <StateBadge alert={alert} />,
};

const NAME_COLUMN: Column<Alert> = {
  key: "alert",
  header: "Alert",
  className: "min-w-40 py-1.5",
  cell: ({ id, rule, labels }) => (
    <>
      <Link href={`/alerts/${id}`} className="quiet-link wrap-anywhere font-medium">
        {rule}
      </Link>
      <p className="text-xs">
        <AlertGroupLabels labels={labels} />
      </p>
    </>
  ),
};

const SEVERITY_COLUMN: Column<Alert> = {
  key: "severity",
  header: "Severity",
  secondary: true,
  cell: ({ severity }) => severity,
};
const VALUES_COLUMN = { key: "readings", secondary: true, className: "text-muted" };

export const ALERT_COLUMNS: Column<Alert>[] = [
  STATE_COLUMN,
  NAME_COLUMN,
  SEVERITY_COLUMN,
  {
    ...VALUES_COLUMN,
    header: "Values",
    cell: ({ conditions, fired_conditions, state }) =>
      describeMetConditions(state === "resolved" ? (fired_conditions ?? []) : conditions) ||
      (state === "no_data" ? "Too little traffic" : "Clearing"),
  },
  {
    key: "since",
    header: "Since",
    numeric: true,
    cell: (alert) => <RelativeTime value={alert.fired_at ?? alert.since} />,
  },
];

export const HISTORY_COLUMNS: Column<Alert>[] = [
  { ...STATE_COLUMN, header: "Outcome", secondary: true },
  NAME_COLUMN,
  SEVERITY_COLUMN,
  { ...VALUES_COLUMN, header: "When it fired", cell: (alert) => describeMetConditions(alert.fired_conditions ?? []) },
  { key: "fired", header: "Fired", numeric: true, cell: (alert) => <Time value={alert.fired_at ?? alert.since} /> },
  {
    key: "lasted",
    header: "Lasted",
    numeric: true,
    secondary: true,
    cell: ({ fired_at, resolved_at }) =>
      fired_at && resolved_at ? formatDuration(Date.parse(resolved_at) - Date.parse(fired_at)) : "ongoing",
  },
];
