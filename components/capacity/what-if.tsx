"use client";

import { useMutation } from "@tanstack/react-query";
import { useEffect } from "react";
import { getSeriesColor } from "#components/charts/colors.ts";
import { TimeChart } from "#components/charts/time-chart.tsx";
import { fetchJson } from "#components/data/api.ts";
import { serializeRange } from "#components/data/use-metrics.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Field, FormError, Select } from "#components/ui/field.tsx";
import { NumberField, readNumberFields } from "#components/ui/number-field.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { Time } from "#components/ui/time.tsx";
import type { PageRange } from "#components/view/range.ts";
import { RATE_LIMIT_KINDS, RETRY_PRESETS, type ReplayOutcome, type WhatIfResponse } from "#lib/analysis/pure.ts";
import { LIMIT_NAMES } from "#lib/query/pure.ts";
import { formatCount, formatTimeRange, formatValue, type Unit } from "#lib/util/pure.ts";

const RETRY_PRESET_LABELS: Record<(typeof RETRY_PRESETS)[number], string> = {
  none: "No retries",
  sdk: "The SDKs' default: 3 attempts",
  patient: "Patient: 6 attempts, retry-after and jitter",
  eager: "Eager: 6 attempts, ignores retry-after",
};

const RUN_LABELS = { observed: "Recorded", before: "Replayed as it was", after: "With the changes" } as const;
const COLORS = { observed: "var(--color-muted)", before: getSeriesColor(0), after: getSeriesColor(1) };
const RUN_NAMES = Object.keys(RUN_LABELS) as (keyof typeof RUN_LABELS)[];

type OutcomeMetric = { field: keyof ReplayOutcome; label: string; unit: Unit };
const OUTCOME_METRICS: OutcomeMetric[] = [
  { field: "requests", label: "Requests", unit: "count" },
  { field: "attempts", label: "Attempts", unit: "count" },
  { field: "throttle_rate", label: "Throttle rate", unit: "ratio" },
  { field: "oldest_queue_age_ms", label: "Oldest queue age", unit: "ms" },
  { field: "failed_requests", label: "Failed requests", unit: "count" },
  { field: "final_failure_rate", label: "Final failure rate", unit: "ratio" },
];

/** `viewKey` identifies the selected range. Unlike `range`, it does not change as the clock advances. */
export function WhatIfCard({ pool, range, viewKey }: { pool: string; range: PageRange; viewKey: string }) {
  const replay = useMutation({
    mutationFn(form: HTMLFormElement) {
      const { growth, max_tokens, workers, ...limits } = readNumberFields(form);
      const retry = new FormData(form).get("retry") || undefined;
      const body = { pool, ...serializeRange(range), limits, growth, max_tokens, workers, retry };
      return fetchJson<WhatIfResponse>("/api/v1/capacity/what-if", { body });
    },
  });
  const { reset } = replay;
  // biome-ignore lint/correctness/useExhaustiveDependencies: a change of `viewKey` discards the result
  useEffect(reset, [reset, viewKey]);
  return (
    <Card
      title="What if"
      description="Replays the range's requests against a simulated provider. Empty fields stay as they were."
    >
      <form
        aria-label="Changes"
        className="grid grid-cols-2 items-end gap-3 sm:grid-cols-4 xl:grid-cols-5"
        onSubmit={(event) => {
          event.preventDefault();
          replay.mutate(event.currentTarget);
        }}
      >
        {RATE_LIMIT_KINDS.map((limit) => (
          <NumberField key={limit} name={limit} label={LIMIT_NAMES[limit]} fallback={replay.data?.limits[limit]} />
        ))}
        <NumberField name="growth" label="Traffic ×" fallback={1} />
        <NumberField name="max_tokens" label="max_tokens cap" step={1} />
        <NumberField name="workers" label="Workers" step={1} fallback={replay.data?.model.workers} />
        <Field label="Retries">
          <Select name="retry">
            <option value="">As recorded</option>
            {RETRY_PRESETS.map((preset) => (
              <option key={preset} value={preset}>
                {RETRY_PRESET_LABELS[preset]}
              </option>
            ))}
          </Select>
        </Field>
        <Button type="submit" variant="primary" disabled={replay.isPending}>
          {replay.isPending ? "Replaying…" : "Replay"}
        </Button>
      </form>
      <div className="mt-4 empty:hidden">
        <FormError error={replay.error} />
        {replay.data && <ReplayComparison reply={replay.data} timeZone={range.timeZone} />}
      </div>
    </Card>
  );
}

function ReplayComparison({ reply, timeZone }: { reply: WhatIfResponse; timeZone: string }) {
  const { timeline, smallest_limits, truncated_requests } = reply;
  const [from, to] = [Date.parse(reply.from), Date.parse(reply.to)];
  const columns: Column<OutcomeMetric>[] = [
    { key: "measure", header: formatTimeRange(from, to, timeZone), cell: ({ label }) => label },
    ...RUN_NAMES.map((run) => ({
      key: run,
      header: RUN_LABELS[run],
      numeric: true,
      cell: ({ field, unit }: OutcomeMetric) => formatValue(unit, reply[run][field]),
    })),
  ];
  const smallestLimitLabels = RATE_LIMIT_KINDS.flatMap((limit) => {
    const value = smallest_limits[limit];
    return value === undefined ? [] : `${LIMIT_NAMES[limit]} ${value.toLocaleString("en-US")}`;
  });
  return (
    <div className="grid gap-3">
      {smallestLimitLabels.length > 0 && (
        <Notice tone="accent">
          The smallest limits that would have avoided throttling: {smallestLimitLabels.join(", ")}.
        </Notice>
      )}
      {reply.limit_schedule.length > 1 && (
        <Notice>
          The limits changed {formatCount(reply.limit_schedule.length - 1, "time")} in this range, first at{" "}
          <Time value={reply.limit_schedule[1]?.from ?? from} />. Each minute is replayed against the limits of its
          time.
        </Notice>
      )}
      {!reply.faithful && (
        <Notice tone="warn">
          With nothing changed, the replay differs from the records, so these limits do not explain all of the
          throttling. The provider's capacity or a consumer that sends no logs may.
        </Notice>
      )}
      {truncated_requests > 0 && (
        <Notice tone="warn">That cap would have cut {formatCount(truncated_requests, "response")} short.</Notice>
      )}
      <div className="grid items-start gap-4 lg:grid-cols-2">
        <div className="min-w-0 rounded-lg border">
          <Table label="Before and after" columns={columns} rows={OUTCOME_METRICS} rowKey={({ field }) => field} />
        </div>
        <div className="min-w-0">
          <h3 className="mb-2 font-medium text-xs">Throttle rate</h3>
          <TimeChart
            label="Throttle rate before and after"
            unit="ratio"
            height={200}
            times={timeline.map(({ ts }) => Date.parse(ts))}
            to={to}
            series={RUN_NAMES.map((run) => ({
              label: RUN_LABELS[run],
              color: COLORS[run],
              values: timeline.map((step) => step[run]),
            }))}
          />
        </div>
      </div>
    </div>
  );
}
