"use client";

import { useMemo, useState } from "react";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { buildTimeAxis, getStepValues, groupRows } from "#components/charts/to-series.ts";
import { AddToDashboard } from "#components/controls/add-to-dashboard.tsx";
import { useLabelValue } from "#components/dashboard/label-value.tsx";
import { MetricValue, useMetricColumn } from "#components/dashboard/metric.tsx";
import { NoMatch } from "#components/dashboard/no-match.tsx";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { usePoolScope } from "#components/dashboard/use-incidents.ts";
import { useIsInitialLoadDone } from "#components/data/use-initial-load.ts";
import { useLivePools } from "#components/data/use-live-pools.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { Link } from "#components/ui/link.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { type Column, MoreRows, Table } from "#components/ui/table.tsx";
import type { LimitKind } from "#lib/model/index.ts";
import type { LivePool } from "#lib/query/index.ts";
import { LIMIT_NAMES, METRICS, type QueryRow } from "#lib/query/pure.ts";
import { formatNumber, formatPercent, UNKNOWN } from "#lib/util/pure.ts";
import type { PoolDemand } from "./demand.ts";
import { HeadroomBar } from "./headroom-bar.tsx";
import { LoadStrip } from "./load-strip.tsx";
import {
  buildLimitsLink,
  findTightestLimit,
  getHeadroomTone,
  getLowestHeadroom,
  getPoolStatus,
  mergeHeadroomMetrics,
} from "./status.ts";
import { DEMAND_MEANING, usePoolDemand } from "./use-demand.ts";
import { useHeadroomSteps, usePoolTotals } from "./use-pools.ts";

interface PoolRow {
  pool: string;
  /** Absent for a pool that has been idle for long. */
  live?: LivePool;
  inRange?: QueryRow;
}

function HeadroomCell({ live }: { live?: LivePool }) {
  if (!live) return <span className="text-muted">Idle</span>;
  const status = getPoolStatus(live);
  const { headroom, blocked } = live;
  if (headroom === null && !blocked && !live.silent) {
    // `gauges` is omitted for a tenant-scoped viewer, who cannot open the limits.
    if (!live.gauges) return <span className="whitespace-nowrap text-muted">No known limit</span>;
    return (
      <Link href={buildLimitsLink(live.pool)} className="quiet-link whitespace-nowrap text-muted">
        No known limit
      </Link>
    );
  }
  const limit = findTightestLimit(live);
  return (
    <span className="flex items-center gap-2.5 whitespace-nowrap">
      <HeadroomBar headroom={headroom} blocked={blocked} className="w-12 max-sm:hidden" />
      <span className="flex max-sm:sr-only">
        {status ? (
          <Badge tone={status.tone}>{status.label}</Badge>
        ) : (
          limit && <span className="text-muted text-xs">{LIMIT_NAMES[limit.kind]}</span>
        )}
      </span>
    </span>
  );
}

function LoadCell({ live, kinds }: { live?: LivePool; kinds: [LimitKind, ...LimitKind[]] }) {
  const gauge = live?.gauges && (findTightestLimit(live, kinds) ?? { kind: kinds[0], ...live.gauges[kinds[0]] });
  if (gauge?.charged == null) return <span className="text-muted">{UNKNOWN}</span>;
  return (
    <span title={LIMIT_NAMES[gauge.kind]}>
      <span className={getHeadroomTone(gauge.headroom) === "neutral" ? undefined : "font-semibold"}>
        {formatNumber(gauge.charged)}
      </span>
      <span className="inline-block w-18 pl-1 text-left text-muted">
        {gauge.limit && `/ ${formatNumber(gauge.limit.value)}`}
        {gauge.kind.includes("_") && ` ${gauge.kind.replace("put_tpm", "")}`}
      </span>
    </span>
  );
}

function DemandCell({ demand }: { demand?: PoolDemand }) {
  return (
    <span className="whitespace-nowrap tabular-nums">
      <span className="inline-block w-10 text-right">
        {demand?.share == null ? UNKNOWN : formatPercent(demand.share)}
      </span>
      {demand && demand.retryRatio >= 0.01 && (
        <span className="pl-1.5 text-muted text-xs">+{formatPercent(demand.retryRatio)} retries</span>
      )}
    </span>
  );
}

function useLoadStrips(pools: string[] | undefined) {
  const { data } = useHeadroomSteps(useIsInitialLoadDone() ? pools : undefined);
  return useMemo(() => {
    const times = data ? buildTimeAxis(data, data.range).times : [];
    const groups = groupRows(data ? mergeHeadroomMetrics(data).rows : [], (row) => row.pool);
    return (pool: string) => <LoadStrip headrooms={getStepValues(groups.get(pool) ?? [], "tpm_headroom", times)} />;
  }, [data]);
}

/** The page's pools, lowest headroom first, with current load and metrics over the range. */
export function PoolsTable({ pageSize = 8 }: { pageSize?: number }) {
  const hasPool = usePoolScope();
  const { filter } = useDashboard();
  const getDemand = usePoolDemand();
  const renderLabelValue = useLabelValue();
  const query = useLivePools();
  const isTenantScoped = Boolean(useCurrentUser().currentUser?.tenants);
  const [limit, setLimit] = useState(pageSize);
  const history = usePoolTotals().data;
  const throttleRate = useMetricColumn(history)("throttle_rate");

  const byName = new Map<string, PoolRow>();
  for (const live of query.data?.pools ?? []) if (hasPool(live.pool)) byName.set(live.pool, { pool: live.pool, live });
  for (const inRange of history?.rows ?? []) {
    if (inRange.pool) byName.set(inRange.pool, { pool: inRange.pool, ...byName.get(inRange.pool), inRange });
  }
  const rows = [...byName.values()].slice(0, limit);
  const renderLoadStrip = useLoadStrips(query.data && history && rows.map(({ pool }) => pool));

  const columns: Column<PoolRow>[] = [
    { key: "pool", header: "Pool", className: "font-medium", cell: ({ pool }) => renderLabelValue("pool", pool) },
    {
      key: "headroom",
      header: "Headroom now",
      hint: "Share of the pool's tightest limit left over the latest complete 60 seconds. The bar empties as the limit is used.",
      cell: ({ live }) => <HeadroomCell live={live} />,
    },
    {
      key: "demand",
      header: "Demand",
      hint: DEMAND_MEANING,
      secondary: true,
      cell: ({ live }) => <DemandCell demand={getDemand(live)} />,
    },
    {
      key: "rpm",
      header: <span className="pr-18">RPM now</span>,
      hint: "Requests charged in the latest complete 60 seconds, and the limit.",
      className: "max-[1400px]:hidden",
      numeric: true,
      secondary: true,
      cell: ({ live }) => <LoadCell live={live} kinds={["rpm"]} />,
    },
    {
      key: "tpm",
      header: <span className="pr-18">TPM now</span>,
      hint: "Tokens charged in the latest complete 60 seconds, and the limit. Of separate input and output limits, the tighter.",
      numeric: true,
      secondary: true,
      cell: ({ live }) => <LoadCell live={live} kinds={["tpm", "input_tpm", "output_tpm"]} />,
    },
    {
      key: "trend",
      header: "Load over the range",
      hint: "Share of the RPM or TPM limit used, whichever is higher. A full bar is the limit.",
      secondary: true,
      className: "w-1/5 max-[1600px]:hidden",
      cell: ({ pool }) => renderLoadStrip(pool),
    },
    {
      key: "lowest",
      header: "Lowest",
      hint: "RPM or TPM headroom in the worst minute of the range. It includes the load of retries.",
      numeric: true,
      secondary: true,
      cell: ({ inRange }) => <MetricValue metric="tpm_headroom" value={getLowestHeadroom(inRange)} />,
    },
    {
      key: "throttle_rate",
      header: "Throttle rate",
      hint: `${METRICS.throttle_rate.meaning} Over the range.`,
      numeric: true,
      secondary: true,
      cell: ({ pool, inRange }) => throttleRate.cell(inRange ?? { pool }),
    },
  ];

  return (
    <Card
      title="Headroom by pool"
      flush
      actions={<AddToDashboard panel={{ type: "headroom", title: "Headroom by pool", filter }} />}
    >
      <QueryBoundary query={query} height={180}>
        {() => (
          <>
            <Table
              label="Pools"
              columns={columns.filter(({ key }) => !isTenantScoped || !["demand", "rpm", "tpm"].includes(key))}
              rows={rows}
              rowKey={({ pool }) => pool}
              empty={history && <NoMatch what="pools" />}
            />
            <MoreRows shown={rows.length} total={byName.size} onMore={() => setLimit(limit + 50)} />
          </>
        )}
      </QueryBoundary>
    </Card>
  );
}
