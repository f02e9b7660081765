"use client";

import { useState } from "react";
import { useApi } from "#components/data/use-api.ts";
import { serializeRange } from "#components/data/use-metrics.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Card, Stat, Stats } from "#components/ui/card.tsx";
import { NumberField, readNumberFields } from "#components/ui/number-field.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { useTimeZone } from "#components/view/preferences.ts";
import type { PageRange } from "#components/view/range.ts";
import { type CapacityPlan, type PoolMeasurements, RATE_LIMIT_KINDS } from "#lib/analysis/pure.ts";
import { LIMIT_NAMES } from "#lib/query/pure.ts";
import { formatCount, formatPercent, formatTimeRange, formatValue, UNKNOWN } from "#lib/util/pure.ts";

const formatCountValue = (value: number | null | undefined) => formatValue("count", value);

export function CapacityPlanner({ pool, range }: { pool?: string; range: PageRange }) {
  const [inputs, setInputs] = useState<Record<string, number>>({});
  const ready = pool !== undefined || RATE_LIMIT_KINDS.some((limit) => limit in inputs);
  const body = { ...inputs, ...(pool && { pool, ...serializeRange(range) }) };
  const plan = useApi<CapacityPlan>("/api/v1/capacity/plan", { body, enabled: ready });
  const measured = plan.data?.measured;
  const hasLimit = (limit: "input_tpm" | "output_tpm") => limit in inputs || measured?.limits[limit] !== undefined;

  return (
    <Card
      title="Safe rate"
      description={`The rate that stays within a share of every limit.${pool ? " Grey figures are measured; type over them to plan." : ""}`}
    >
      <form
        aria-label="Planning figures"
        className="mb-4 grid grid-cols-2 gap-3 sm:grid-cols-4 xl:grid-cols-5"
        onChange={(event) => setInputs(readNumberFields(event.currentTarget))}
      >
        {RATE_LIMIT_KINDS.map((limit) => (
          <NumberField key={limit} name={limit} label={LIMIT_NAMES[limit]} fallback={measured?.limits[limit]} />
        ))}
        <NumberField name="tokens_per_request" label="Quota tokens a request" fallback={measured?.mean.tokens} />
        <NumberField name="latency_ms" label="Latency (ms)" fallback={measured?.latency_ms} />
        <NumberField name="safety" label="Safety factor" max={1} fallback={0.8} />
        {hasLimit("input_tpm") && (
          <NumberField name="input_tokens_per_request" label="Input tokens a request" fallback={measured?.mean.input} />
        )}
        {hasLimit("output_tpm") && (
          <NumberField
            name="output_tokens_per_request"
            label="Output tokens a request"
            fallback={measured?.mean.output}
          />
        )}
      </form>
      {!ready ? (
        <EmptyState title="Enter at least one limit">
          Add the tokens a request and the latency to size the workers.
        </EmptyState>
      ) : (
        <QueryBoundary query={plan}>{(response) => <PlanResult plan={response} />}</QueryBoundary>
      )}
    </Card>
  );
}

function PlanResult({ plan }: { plan: CapacityPlan }) {
  const { safe_rpm, bound_by, bounds, workers, at_p95, room_to_grow, measured, safety } = plan;
  const unappliedLimits = bounds.filter((bound) => bound.safe_rpm === null).map(({ limit }) => LIMIT_NAMES[limit]);
  const nonBindingLimits = bounds.filter((bound) => bound.limit !== bound_by && bound.safe_rpm !== null);
  return (
    <div className="grid gap-3">
      <Stats>
        <Stat
          label="Requests a minute"
          value={formatCountValue(safe_rpm)}
          note={`At ${formatPercent(safety)} of the limit`}
        />
        <Stat
          label="Bound by"
          value={bound_by ? LIMIT_NAMES[bound_by] : UNKNOWN}
          note={nonBindingLimits
            .map((bound) => `${LIMIT_NAMES[bound.limit]} allows ${formatCountValue(bound.safe_rpm)}`)
            .join(", ")}
        />
        <Stat label="Workers" value={formatCountValue(workers)} note="Rate × latency" />
        {at_p95 && (
          <Stat label="If all were p95 size" value={formatCountValue(at_p95.safe_rpm)} note="Requests a minute" />
        )}
        {measured && (
          <Stat
            label="Room to grow"
            value={room_to_grow === null ? UNKNOWN : `${formatValue("factor", room_to_grow)}×`}
            note={`Busiest minute: ${formatCountValue(measured.peak_demand_rpm)} requests`}
          />
        )}
      </Stats>
      {bounds.length === 0 && <Notice>No limit is known for this pool. Enter one above.</Notice>}
      {unappliedLimits.length > 0 && (
        <Notice>Enter a request's size or latency to apply {unappliedLimits.join(" and ")}.</Notice>
      )}
      {room_to_grow !== null && room_to_grow < 1 && (
        <Notice tone="warn">Demand in the busiest minute was above the safe rate. Pace it, or raise the limit.</Notice>
      )}
      {measured && <MeasurementSummary measured={measured} />}
    </div>
  );
}

function MeasurementSummary({ measured }: { measured: PoolMeasurements }) {
  const { from, to, sample, sample_from, mean, p95, used_tokens, demand_rpm } = measured;
  const timeZone = useTimeZone();
  return (
    <p className="text-muted text-xs">
      Demand without retries averaged {formatCountValue(demand_rpm)} a minute over {formatTimeRange(from, to, timeZone)}
      .{" "}
      {sample > 0 &&
        `In ${formatCount(sample, "successful attempt")}${sample_from === from ? "" : " from its last 7 days"}, the provider charged ${formatCountValue(mean.tokens)} tokens a request (p95 ${formatCountValue(p95.tokens)}), and ${formatCountValue(used_tokens)} were used.`}
    </p>
  );
}
