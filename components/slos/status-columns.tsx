import clsx from "clsx";
import { Meter } from "#components/ui/meter.tsx";
import type { Column } from "#components/ui/table.tsx";
import type { SloStatusRow } from "#lib/analysis/index.ts";
import { formatValue, UNKNOWN } from "#lib/util/pure.ts";
import { formatBudget, formatSli } from "./describe.ts";

const LOW_BUDGET = 0.25;

export const BURN_RATE_MEANING = "The last hour's share of bad requests ÷ the share that the target allows.";

/** The burn rate at which the fast-burn rule of a 30-day SLO starts to page. */
const FAST_BURN_RATE = 6;

export function BurnRate({ rate }: { rate: number | null }) {
  if (rate === null) return UNKNOWN;
  const color = rate > FAST_BURN_RATE ? "text-danger" : rate > 1 ? "text-warn" : undefined;
  return <span className={color}>{Number(rate.toFixed(rate < 10 ? 2 : 0)).toLocaleString("en-US")}×</span>;
}

/** A bar that empties as the error budget is spent, and the figure. */
export function ErrorBudget({ remaining }: { remaining: number | null }) {
  return (
    <span className="inline-flex items-center gap-2">
      <span className={clsx(remaining !== null && remaining < 0 && "text-danger")}>{formatBudget(remaining)}</span>
      {remaining !== null && (
        <Meter
          share={remaining}
          tone={remaining <= 0 ? "danger" : remaining < LOW_BUDGET ? "warn" : "neutral"}
          className="w-16 max-md:hidden"
        />
      )}
    </span>
  );
}

/** `getStatus` returns `undefined` while a row's status is loading, or if it has no requests. */
export function createStatusColumns<Row>(getStatus: (row: Row) => SloStatusRow | undefined): Column<Row>[] {
  return [
    {
      key: "budget",
      header: "Error budget",
      hint: "The share that remains of the bad requests that the target allows.",
      numeric: true,
      cell: (row) => <ErrorBudget remaining={getStatus(row)?.error_budget_remaining ?? null} />,
    },
    { key: "sli", header: "Good", numeric: true, cell: (row) => formatSli(getStatus(row)?.sli ?? null) },
    {
      key: "burn",
      header: "Burn rate",
      hint: BURN_RATE_MEANING,
      numeric: true,
      secondary: true,
      cell: (row) => <BurnRate rate={getStatus(row)?.burn_rate_1h ?? null} />,
    },
    {
      key: "total",
      header: "Requests",
      numeric: true,
      secondary: true,
      cell: (row) => formatValue("count", getStatus(row)?.total),
    },
  ];
}
