"use client";

import { useMutation } from "@tanstack/react-query";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { FormError } from "#components/ui/field.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { useTimeZone } from "#components/view/preferences.ts";
import type { WhatIfResponse } from "#lib/analysis/pure.ts";
import type { QueryResponse } from "#lib/query/pure.ts";
import type { OverrideEffect, OverrideFilter } from "#lib/quota/pure.ts";
import { formatCount, formatPercent, formatTimeRange, formatValue, type Unit, UserError } from "#lib/util/pure.ts";

/** A time range as ISO 8601 text. */
export type Period = { from: string; to: string };

/** States how much of the traffic that matches `filter` passes through a governor. */
export function GovernedShareNotice({ filter, period }: { filter: OverrideFilter; period: Period }) {
  const body = { metrics: ["attempts", "governed_share"], filter, ...period };
  const { data } = useApi<QueryResponse>("/api/v1/query", { body });
  if (!data) return null;
  const { attempts, governed_share: share } = data.rows[0] ?? {};
  if (!attempts || share == null)
    return <Notice tone="warn">No traffic in this period matches. Check the names.</Notice>;
  if (share === 1) return <Notice tone="ok">100% of this traffic is governed, so all of it can be capped.</Notice>;
  return (
    <Notice tone={share < 0.9 ? "warn" : "neutral"}>
      {formatPercent(share)} of this traffic is governed, and only that part can be capped. The rest does not pass
      through a Loadline client or proxy with a policy.
    </Notice>
  );
}

interface ComparisonRow {
  label: string;
  unit: Unit;
  before: number | null;
  after: number | null;
}

const COLUMNS: Column<ComparisonRow>[] = [
  { key: "measure", header: "Whole pool", cell: ({ label }) => label },
  { key: "before", header: "Without", numeric: true, cell: ({ unit, before }) => formatValue(unit, before) },
  { key: "after", header: "With", numeric: true, cell: ({ unit, after }) => formatValue(unit, after) },
];

const buildComparison = ({ before, after, override }: WhatIfResponse): ComparisonRow[] => [
  { label: "Throttle rate", unit: "ratio", before: before.throttle_rate, after: after.throttle_rate },
  { label: "Failed requests", unit: "count", before: before.failed_requests, after: after.failed_requests },
  { label: "Refused by the override", unit: "count", before: 0, after: override?.refused_requests ?? null },
];

/** Replays `period` on the pool in which the matching traffic used the most tokens. */
async function replayOverride(override: OverrideEffect, period: Period) {
  const query = { metrics: ["quota_tokens"], group_by: ["pool"], order_by: "-quota_tokens", limit: 1 };
  const { rows } = await fetchJson<QueryResponse>("/api/v1/query", {
    body: { ...query, ...period, filter: override.filter },
  });
  const pool = rows[0]?.pool;
  if (!pool) throw new UserError("No traffic in this period matches, so there is nothing to replay.");
  return {
    pool,
    whatIf: await fetchJson<WhatIfResponse>("/api/v1/capacity/what-if", { body: { pool, ...period, override } }),
  };
}

export function OverridePreview({ effect, period }: { effect: OverrideEffect; period: Period }) {
  const timeZone = useTimeZone();
  const { data, error, isPending, mutate } = useMutation({ mutationFn: () => replayOverride(effect, period) });
  const periodText = formatTimeRange(period.from, period.to, timeZone);
  if (!data) {
    return (
      <div className="grid gap-1">
        <Button disabled={isPending} onClick={() => mutate()}>
          {isPending ? "Replaying…" : `Preview on ${periodText}`}
        </Button>
        <FormError error={error} />
      </div>
    );
  }
  const { pool, whatIf } = data;
  return (
    <div className="grid gap-2">
      <div className="min-w-0 rounded-lg border">
        <Table label="Preview" columns={COLUMNS} rows={buildComparison(whatIf)} rowKey={({ label }) => label} />
      </div>
      <p className="wrap-anywhere text-muted text-xs">
        A replay of {pool}, {periodText}. The override covers{" "}
        {formatCount(whatIf.override?.governed_requests ?? 0, "governed request")} of{" "}
        {formatCount(whatIf.override?.matched_requests ?? 0, "matching request")}.
        {!whatIf.faithful && " The replay without it differs from the records, so treat these figures as approximate."}
      </p>
    </div>
  );
}
