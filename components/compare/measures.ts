import { getLowestHeadroom } from "#components/pools/status.ts";
import { METRICS, type MetricName, type QueryResponse, type QueryRow } from "#lib/query/pure.ts";
import type { Unit } from "#lib/util/pure.ts";

export interface ComparisonMeasure {
  label: string;
  meaning: string;
  unit: Unit;
  getValue: (row: QueryRow) => number | null | undefined;
  /** Which way is better, where one is. */
  better?: "lower" | "higher";
  /** Whether the value is a lower or upper bound, given the `bounds` of the query response. */
  getBound?: (bounds: QueryResponse["bounds"]) => "lower" | "upper" | undefined;
}

export const createMeasure = (metric: MetricName, better?: ComparisonMeasure["better"]): ComparisonMeasure => {
  const { label, meaning, unit } = METRICS[metric];
  return { label, meaning, unit, better, getValue: (row) => row[metric], getBound: (bounds) => bounds[metric] };
};

const calculateRatio = (numerator: number | null | undefined, denominator: number | null | undefined) =>
  numerator != null && denominator ? numerator / denominator : null;

export const COMPARED_METRICS = [
  "attempts",
  "requests",
  "tasks",
  "throttle_rate",
  "error_rate",
  "latency_p50_ms",
  "latency_p95_ms",
  "queue_delay_p95_ms",
  "retry_delay_ms",
  "e2e_p95_ms",
  "first_try_success_rate",
  "final_failure_rate",
  "fallback_rate",
  "input_tokens",
  "output_tokens",
  "cost_usd",
  "cost_per_task",
] as const;

export const COMPARISON_SECTIONS: Record<string, ComparisonMeasure[]> = {
  Time: [
    { ...createMeasure("latency_p50_ms", "lower"), label: "Model latency p50" },
    { ...createMeasure("latency_p95_ms", "lower"), label: "Model latency p95" },
    createMeasure("queue_delay_p95_ms", "lower"),
    {
      label: "Retry delay a request",
      meaning: "Time spent backing off before retries ÷ requests.",
      unit: "ms",
      better: "lower",
      getValue: (row) => calculateRatio(row.retry_delay_ms, row.requests),
    },
    createMeasure("e2e_p95_ms", "lower"),
  ],
  Success: [
    createMeasure("first_try_success_rate", "higher"),
    {
      label: "Final success",
      meaning: "Succeeded ÷ (failed + succeeded) requests, after retries and fallbacks.",
      unit: "ratio",
      better: "higher",
      getValue: ({ final_failure_rate: failed }) => (failed == null ? null : 1 - failed),
      getBound: (bounds) => bounds.final_failure_rate && "lower",
    },
    createMeasure("throttle_rate", "lower"),
    createMeasure("error_rate", "lower"),
    createMeasure("fallback_rate", "lower"),
  ],
  Cost: [
    {
      label: "Tokens a task",
      meaning: "Input and output tokens used on this side ÷ the tasks that began on it.",
      unit: "tokens",
      better: "lower",
      getValue: (row) => calculateRatio((row.input_tokens ?? 0) + (row.output_tokens ?? 0), row.tasks),
    },
    {
      label: "Attempts a task",
      meaning: "Attempts on this side ÷ the tasks that began on it.",
      unit: "factor",
      better: "lower",
      getValue: (row) => calculateRatio(row.attempts, row.tasks),
      getBound: (bounds) => bounds.attempts,
    },
    { ...createMeasure("cost_per_task", "lower"), label: "Cost per accepted task" },
    createMeasure("cost_usd"),
  ],
};

/** Utilisation of the tightest limit: the mean of each step's peak, weighted by its attempts. */
export function calculateUtilisation(steps: QueryRow[]): number | null {
  let [sum, attempts] = [0, 0];
  for (const step of steps) {
    const headroom = getLowestHeadroom(step);
    if (headroom === null) continue;
    sum += (1 - headroom) * (step.attempts ?? 0);
    attempts += step.attempts ?? 0;
  }
  return calculateRatio(sum, attempts);
}

const UTILISATION_GAP_THRESHOLD = 0.3;

/** Returns the most and least utilised `sides` if they differ by `UTILISATION_GAP_THRESHOLD` or more. */
export function findUtilisationGap<Side extends { utilisation: number | null }>(sides: Side[]): [Side, Side] | null {
  const measuredSides = sides.filter(({ utilisation }) => utilisation !== null);
  const sorted = measuredSides.sort((a, b) => (b.utilisation ?? 0) - (a.utilisation ?? 0));
  const [busiest, idlest] = [sorted[0], sorted.at(-1)];
  return busiest && idlest && (busiest.utilisation ?? 0) - (idlest.utilisation ?? 0) >= UTILISATION_GAP_THRESHOLD
    ? [busiest, idlest]
    : null;
}
