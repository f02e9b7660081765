"use client";

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { TimeChart } from "#components/charts/time-chart.tsx";
import type { ChartMark } from "#components/charts/types.ts";
import { AddToDashboard } from "#components/controls/add-to-dashboard.tsx";
import { fetchJson } from "#components/data/api.ts";
import { Badge } from "#components/ui/badge.tsx";
import type { AlertLabels, BacktestEpisode, PreviewResponse } from "#lib/alerts/index.ts";
import {
  describeThreshold,
  formatConditionValue,
  isSignal,
  listConditions,
  MEASURABLES,
  type Rule,
} from "#lib/alerts/pure.ts";
import { intersectFilters } from "#lib/model/index.ts";
import { formatIsoTime } from "#lib/util/pure.ts";
import { describeGroup } from "./badges.tsx";

export interface PreviewRange {
  from: number;
  to: number;
}

/** A preview with its request parameters, because it stays on screen while the next one loads. */
export interface RuleSignals extends PreviewResponse, PreviewRange {
  rule: Rule;
}

/** Omits the fields that cannot change the evaluation result, so that typing a name sends no request. */
export function buildPreviewRequest(
  { group_by, filter, window, slo, when, min_attempts, for: pendingPeriod, keep_firing_for }: Rule,
  { from, to }: PreviewRange,
) {
  const rule = { group_by, filter, window, slo, when, min_attempts, for: pendingPeriod, keep_firing_for };
  return { rule, from: formatIsoTime(from), to: formatIsoTime(to) };
}

export function useSignals(rule: Rule, range: PreviewRange, labels: AlertLabels | undefined, enabled = true) {
  const body = { ...buildPreviewRequest(rule, range), labels };
  return useQuery({
    queryKey: ["signals", body],
    queryFn: async ({ signal }): Promise<RuleSignals> => ({
      ...(await fetchJson<PreviewResponse>("/api/v1/rules/preview", { body, signal })),
      ...range,
      rule,
    }),
    placeholderData: keepPreviousData,
    enabled,
  });
}

interface SignalChartsProps {
  signals: RuleSignals;
  firings: Omit<BacktestEpisode, "reason">[];
  /** Show each condition's present reading. */
  current?: boolean;
  className?: string;
}

/** A chart for each condition of one group, with its threshold and the times that the rule fired. */
export function SignalCharts({ signals: { rule, trace, groups, to }, firings, current, className }: SignalChartsProps) {
  if (!trace) return null;
  const group = describeGroup(trace.labels);
  const readings = groups.find(({ labels }) => describeGroup(labels) === group)?.conditions;
  const marks = firings
    .filter(({ labels }) => describeGroup(labels) === group)
    .map(
      ({ fired_at, resolved_at }): ChartMark => ({
        from: Date.parse(fired_at),
        to: resolved_at ? Date.parse(resolved_at) : Infinity,
        label: "Firing",
        tone: "danger",
      }),
    );
  return (
    <div className={clsx("grid gap-x-6 gap-y-4", className)}>
      {listConditions(rule.when).map((condition, index) => {
        const { label, unit } = MEASURABLES[condition.metric];
        const reading = current ? readings?.[index] : undefined;
        const values = trace.values[index] ?? [];
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: a condition is identified only by its index
          <figure key={index} className="grid min-w-0 content-between">
            <figcaption className="mb-2.5 flex items-start gap-2 text-xs">
              <span className="wrap-anywhere grow text-muted">
                <span className="font-medium text-ink">{label}</span>{" "}
                {describeThreshold({ window: rule.window, ...condition })}
              </span>
              {reading && reading.current !== null && (
                <Badge tone={reading.met ? "danger" : "neutral"}>
                  {reading.met ? "Met now:" : "Now"} {formatConditionValue(reading, reading.current)}
                </Badge>
              )}
              {!isSignal(condition.metric) && (
                <AddToDashboard
                  panel={{
                    type: "timeseries",
                    title: label,
                    metrics: [condition.metric],
                    group_by: rule.group_by,
                    filter: intersectFilters(rule.filter, condition.filter ?? {}),
                  }}
                />
              )}
            </figcaption>
            {values.some((value) => value !== null) ? (
              <TimeChart
                label={label}
                height={120}
                times={trace.times}
                to={to}
                unit={condition.compare_to ? "factor" : unit}
                series={[{ label, values }]}
                thresholds={[{ value: condition.value, label: formatConditionValue(condition, condition.value) }]}
                marks={marks}
              />
            ) : (
              <p className="rounded-md bg-subtle px-3 py-4 text-center text-muted text-xs">
                No values in this time range.
              </p>
            )}
          </figure>
        );
      })}
    </div>
  );
}
