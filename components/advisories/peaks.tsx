"use client";

import type { ReactNode } from "react";
import { useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { RelativeTime, Time } from "#components/ui/time.tsx";
import type { PoolReport } from "#lib/analysis/index.ts";
import { LIMIT_KINDS, type LimitKind } from "#lib/model/index.ts";
import { LIMIT_NAMES, LOW_HEADROOM } from "#lib/query/pure.ts";
import { formatHeadroom, formatNumber, formatPercent, UNKNOWN } from "#lib/util/pure.ts";
import { MinuteLink } from "./minute-link.tsx";
import { usePoolReport } from "./use-advisories.ts";

const ValueWithNote = ({ note, children }: { note: ReactNode; children: ReactNode }) => (
  <>
    <div className="flex items-center justify-end gap-1.5 pt-1">{children}</div>
    <div className="text-muted text-xs leading-6">{note}</div>
  </>
);

function buildColumns({ pool, limits, bursts }: PoolReport): Column<LimitKind>[] {
  const createLimitCell =
    (renderSummary: (summary: PoolReport["limits"][number]) => ReactNode) => (kind: LimitKind) => {
      const summary = limits.find((candidate) => candidate.kind === kind);
      return summary ? renderSummary(summary) : UNKNOWN;
    };
  const createBurstColumn = (seconds: number, header: string): Column<LimitKind> => ({
    key: header,
    header,
    hint: "What was charged, and what the minute's limit allows in that time pro rata. Providers can throttle a burst whose minute is within the limit.",
    numeric: true,
    cell(kind) {
      const burst = bursts.find((candidate) => candidate.kind === kind && candidate.seconds === seconds);
      if (!burst) return UNKNOWN;
      const { charged, allowance, at } = burst;
      // One large call exceeds the per-second share of any token limit, so only longer windows are flagged.
      const exceedsAllowance = seconds > 1 && allowance !== null && charged > allowance;
      return (
        <ValueWithNote note={<MinuteLink pool={pool} at={at} format="second" />}>
          {exceedsAllowance && <Badge tone="warn">Burst</Badge>}
          {formatNumber(charged)}
          {allowance !== null && <span className="text-muted">/ {formatNumber(allowance)}</span>}
        </ValueWithNote>
      );
    },
  });
  return [
    { key: "kind", header: "", className: "whitespace-nowrap font-medium", cell: (kind) => LIMIT_NAMES[kind] },
    {
      key: "worst",
      header: "Lowest headroom",
      hint: "In the worst minute of the range.",
      numeric: true,
      cell: createLimitCell(({ worst: { headroom }, worst_at }) => (
        <ValueWithNote note={<MinuteLink pool={pool} at={worst_at} />}>
          {headroom === null ? UNKNOWN : formatHeadroom(headroom)}
        </ValueWithNote>
      )),
    },
    {
      key: "near",
      header: "Near the limit",
      hint: `Share of the range's minutes with less than ${formatPercent(LOW_HEADROOM)} headroom.`,
      numeric: true,
      cell: createLimitCell(({ share_near_limit, minutes_near_limit, minutes }) => (
        <ValueWithNote note={`${formatNumber(minutes_near_limit)} of ${formatNumber(minutes)} min`}>
          {formatPercent(share_near_limit)}
        </ValueWithNote>
      )),
    },
    createBurstColumn(10, "Busiest 10 s"),
    createBurstColumn(1, "Busiest second"),
    {
      key: "limit",
      header: "Limit",
      hint: "The limit in force in the worst minute, where it came from, and when.",
      numeric: true,
      cell: createLimitCell(
        ({ worst: { limit } }) =>
          limit && (
            <ValueWithNote
              note={
                <>
                  {limit.source} {limit.as_of && <RelativeTime value={limit.as_of} />}
                </>
              }
            >
              {formatNumber(limit.value)}
            </ValueWithNote>
          ),
      ),
    },
  ];
}

/** How close a pool came to each limit in the page's range, by the minute and by the second. */
export function PeaksCard({ pool }: { pool: string }) {
  const query = usePoolReport(pool);
  if (!useHasAllTenantAccess()) return null;
  const { from, detail_from } = query.data ?? {};
  const description = detail_from && detail_from !== from && (
    <>
      Seconds are read from <Time value={detail_from} /> on. Zoom in for earlier ones.
    </>
  );
  return (
    <Card title="Peaks" description={description} flush>
      <QueryBoundary query={query} height={150}>
        {(report) => (
          <Table
            label="Peaks"
            columns={buildColumns(report)}
            rows={LIMIT_KINDS.filter((kind) =>
              [...report.limits, ...report.bursts].some((candidate) => candidate.kind === kind),
            )}
            rowKey={(kind) => kind}
            empty={
              <EmptyState title="Nothing counted against a per-minute limit in this range">
                Try a longer range.
              </EmptyState>
            }
          />
        )}
      </QueryBoundary>
    </Card>
  );
}
