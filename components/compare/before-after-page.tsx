"use client";

import { useParams } from "next/navigation";
import { parseAsStringLiteral, useQueryState } from "nuqs";
import { useMemo } from "react";
import { AnnotationDialog } from "#components/annotations/annotation-dialog.tsx";
import { IMPACT_METRICS, MetricCharts, useTrends } from "#components/dashboard/metric-charts.tsx";
import { SubjectScope } from "#components/dashboard/subject-scope.tsx";
import { useApi } from "#components/data/use-api.ts";
import { useMetrics } from "#components/data/use-metrics.ts";
import { Notice } from "#components/ui/badge.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { Term } from "#components/ui/hint.tsx";
import { Page } from "#components/ui/page.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import { Segmented } from "#components/ui/tabs.tsx";
import { Time } from "#components/ui/time.tsx";
import { omitFilter, pickFilter, TRAFFIC_DIMENSIONS } from "#components/view/dimensions.ts";
import { useTimeZone } from "#components/view/preferences.ts";
import { createFixedRange } from "#components/view/range.ts";
import { useNow } from "#components/view/use-now.ts";
import { describeFilter, toMilliseconds } from "#lib/alerts/pure.ts";
import type { Filter } from "#lib/model/index.ts";
import type { Annotation } from "#lib/query/index.ts";
import type { Versioned } from "#lib/util/index.ts";
import { ceilTo, floorTo, formatBounded, formatDuration, formatPercent, MINUTE, UNKNOWN } from "#lib/util/pure.ts";
import { createMeasure } from "./measures.ts";

const PARENT = { href: "/alerts/annotations", label: "Annotations" };
const PERIODS = ["15m", "1h", "6h", "1d"] as const;
const LOWER_IS_BETTER = [
  "impact_rate",
  "final_failure_rate",
  "throttle_rate",
  "error_rate",
  "retry_amplification",
  "latency_p95_ms",
  "e2e_p95_ms",
  "tokens_p50",
  "cost_per_task",
] as const;
const LOAD_METRICS = ["rpm", "quota_tpm"] as const;
const COMPARED_METRICS = [...LOAD_METRICS, ...LOWER_IS_BETTER];
const MEASURES = [
  ...LOAD_METRICS.map((metric) => createMeasure(metric)),
  ...LOWER_IS_BETTER.map((metric) => createMeasure(metric, "lower")),
];
const CHARTED_METRICS = [...IMPACT_METRICS, ...LOAD_METRICS, "latency_p95_ms", "cost_per_task"] as const;
/** A smaller relative change is not highlighted. */
const MIN_HIGHLIGHTED_CHANGE = 0.1;

type Measure = (typeof MEASURES)[number];

function RelativeChange({
  measure,
  before,
  after,
}: {
  measure: Measure;
  before?: number | null;
  after?: number | null;
}) {
  if (before == null || after == null) return UNKNOWN;
  if (before === after) return <span className="text-muted">no change</span>;
  const change = after / before - 1;
  const text = before === 0 ? "up from 0" : `${change > 0 ? "+" : "−"}${formatPercent(Math.abs(change))}`;
  if (!measure.better || Math.abs(change) < MIN_HIGHLIGHTED_CHANGE) return text;
  return (
    <span className={change > 0 ? "text-danger" : "text-ok"}>
      {text}, {change > 0 ? "worse" : "better"}
    </span>
  );
}

/** Compares the `durationMs` before `time` with the same duration after it. The minute that contains `time` is in neither. */
function BeforeAfterTable({ time, durationMs, filter }: { time: number; durationMs: number; filter: Filter }) {
  const [now, timeZone] = [useNow(MINUTE), useTimeZone()];
  const [beforeEnd, afterStart] = [floorTo(time, MINUTE), ceilTo(time, MINUTE)];
  const query = { metrics: COMPARED_METRICS, filter };
  const before = useMetrics(createFixedRange(beforeEnd - durationMs, beforeEnd, now, timeZone), query);
  const after = useMetrics(createFixedRange(afterStart, afterStart + durationMs, now, timeZone), query).data;
  const readValue = (response: typeof after, { getValue }: Measure) =>
    response?.rows[0] ? getValue(response.rows[0]) : null;
  const createValueColumn = (header: string, response: typeof after): Column<Measure> => ({
    key: header,
    header,
    numeric: true,
    cell: (measure) =>
      formatBounded(response && measure.getBound?.(response.bounds), measure.unit, readValue(response, measure)),
  });
  const columns: Column<Measure>[] = [
    { key: "metric", header: "Metric", cell: ({ label, meaning }) => <Term meaning={meaning}>{label}</Term> },
    createValueColumn("Before", before.data),
    createValueColumn("After", after),
    {
      key: "change",
      header: "Change",
      numeric: true,
      className: "max-md:whitespace-normal",
      cell: (measure) => (
        <RelativeChange measure={measure} before={readValue(before.data, measure)} after={readValue(after, measure)} />
      ),
    },
  ];
  return (
    <Card title="Before and after" description={`${formatDuration(durationMs)} on each side.`} flush>
      <QueryBoundary query={before} height={420}>
        {() => <Table label="Before and after" columns={columns} rows={MEASURES} rowKey={({ label }) => label} />}
      </QueryBoundary>
    </Card>
  );
}

function TrendCharts() {
  return <MetricCharts metrics={CHARTED_METRICS} trends={useTrends(CHARTED_METRICS)} />;
}

function AnnotationComparison({ annotation }: { annotation: Versioned<Annotation> }) {
  const [period, setPeriod] = useQueryState("period", parseAsStringLiteral(PERIODS).withDefault("1h"));
  const now = useNow(MINUTE);
  const time = Date.parse(annotation.ts);
  const periodMs = toMilliseconds(period);
  const durationMs = Math.min(periodMs, floorTo(now, MINUTE) - ceilTo(time, MINUTE));
  // A filter on the new version would match nothing before its deploy.
  const filter = useMemo(
    () => omitFilter(pickFilter(annotation.filter, TRAFFIC_DIMENSIONS), "labels.version"),
    [annotation.filter],
  );
  const description = (
    <span className="wrap-anywhere">
      <Time value={time} format="second" /> by {annotation.created_by} · {describeFilter(filter) || "all traffic"}
    </span>
  );
  const actions = (
    <>
      <AnnotationDialog annotation={annotation} trigger={<Button>Edit</Button>} />
      <Segmented
        label="Period"
        options={PERIODS.map((value) => ({ value, label: value }))}
        value={period}
        onChange={setPeriod}
      />
    </>
  );
  return (
    <Page title={annotation.text} parent={PARENT} description={description} actions={actions}>
      {durationMs >= MINUTE ? (
        <BeforeAfterTable time={time} durationMs={durationMs} filter={filter} />
      ) : (
        <Notice>The comparison appears once a whole minute has passed since this change.</Notice>
      )}
      <SubjectScope
        filter={filter}
        from={time - periodMs}
        to={Math.max(time + MINUTE, Math.min(time + periodMs, now + MINUTE))}
      >
        <TrendCharts />
      </SubjectScope>
    </Page>
  );
}

export function BeforeAfterPage() {
  const { id } = useParams<{ id: string }>();
  const query = useApi<Versioned<Annotation>>(`/api/v1/annotations/${id}`);
  if (query.data) return <AnnotationComparison annotation={query.data} />;
  return (
    <Page title="Annotation" parent={PARENT}>
      <QueryBoundary query={query}>{() => null}</QueryBoundary>
    </Page>
  );
}
