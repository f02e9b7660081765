import type { Metric, Registry } from "prom-client";
import { getOwnThrottleClass, isSuccessful } from "#lib/model/index.ts";
import { isBatch } from "#lib/providers/index.ts";
import { findLowerBound, isAttempt, isUnpriced, LIVE_ORIGIN, type RecordRow } from "#lib/storage/index.ts";
import { SECOND } from "#lib/util/index.ts";
import { type CounterLabel, TotalsTable } from "./totals.ts";

const LATENCY_BUCKETS_SECONDS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300];

/** One slot of a label set's totals for each exported sample. */
const COUNTER_SAMPLES = [
  ["attempts_total", "outcome", "succeeded"],
  ["attempts_total", "outcome", "throttled"],
  ["attempts_total", "outcome", "failed"],
  ["tokens_total", "type", "input"],
  ["tokens_total", "type", "output"],
  ["cache_tokens_total", "type", "read"],
  ["cache_tokens_total", "type", "write"],
  ["cost_usd_total"],
  ["unpriced_attempts_total"],
] as const;
const SLOTS = {
  succeeded: 0,
  throttled: 1,
  failed: 2,
  input: 3,
  output: 4,
  cacheRead: 5,
  cacheWrite: 6,
  cost: 7,
  unpriced: 8,
};

const COUNTER_HELP = {
  attempts_total: "Attempts that this replica stored.",
  tokens_total: "Tokens of those attempts. Input includes cached tokens, and output includes reasoning.",
  cache_tokens_total: "The part of the input tokens that was read from, or written to, the provider's cache.",
  cost_usd_total: "Cost of the attempts that have a price.",
  unpriced_attempts_total: "Attempts whose cost is unknown.",
};

const HISTOGRAMS = {
  latency_seconds: { field: "latency_ms", help: "Time to the last byte of successful attempts." },
  ttft_seconds: { field: "ttft_ms", help: "Time to the first byte of successful attempts." },
} as const;
type HistogramName = keyof typeof HISTOGRAMS;

interface Sample {
  metricName?: string;
  labels: Record<string, string | number>;
  value: number;
}

/** prom-client's own classes cannot be given finished totals, but its registry takes any object with `get`. */
function registerSamples(registry: Registry, name: string, help: string, type: string, values: Sample[]): void {
  const metric = { name: `loadline_${name}`, help, type, aggregator: "sum", values };
  registry.registerMetric({ ...metric, get: async () => metric } as unknown as Metric);
}

/** Counts the attempts that this replica commits, so that the sum over replicas counts each once. */
export class TrafficCounters {
  readonly #live: TotalsTable;
  /** Imports and repricing, which have a label of their own so that a graph of current traffic can omit them. */
  readonly #history: TotalsTable;
  readonly #histograms: [HistogramName, TotalsTable][];

  constructor(labels: readonly CounterLabel[], maxLabelSets: number) {
    this.#live = new TotalsTable(labels, COUNTER_SAMPLES.length, maxLabelSets);
    this.#history = new TotalsTable(labels, COUNTER_SAMPLES.length, maxLabelSets, { origin: "history" });
    const histogramLabels = labels.filter((label) => label !== "tenant");
    // One slot for each bucket, one for larger values and one for the sum.
    this.#histograms = (Object.keys(HISTOGRAMS) as HistogramName[]).map((name) => [
      name,
      new TotalsTable(histogramLabels, LATENCY_BUCKETS_SECONDS.length + 2, Math.ceil(maxLabelSets / 10)),
    ]);
  }

  countChange(
    { added, removed }: { added: Iterable<RecordRow>; removed: Iterable<RecordRow> },
    isRevision: boolean,
  ): void {
    for (const row of removed) this.#countRow(row, -1, isRevision);
    for (const row of added) this.#countRow(row, 1, isRevision);
  }

  #countRow(row: RecordRow, sign: number, isRevision: boolean): void {
    if (!isAttempt(row)) return;
    const isHistory = isRevision || row.imports?.includes(LIVE_ORIGIN) === false;
    const { record } = row;
    const totals = (isHistory ? this.#history : this.#live).getTotals(row);
    const succeeded = isSuccessful(record);
    totals.addAmount(succeeded ? SLOTS.succeeded : getOwnThrottleClass(record) ? SLOTS.throttled : SLOTS.failed, sign);
    totals.addAmount(record.throttle_class ? SLOTS.throttled : SLOTS.failed, sign * ((record.attempts ?? 1) - 1));
    totals.addAmount(SLOTS.input, sign * (record.input_tokens ?? 0));
    totals.addAmount(SLOTS.output, sign * (record.output_tokens ?? 0));
    totals.addAmount(SLOTS.cacheRead, sign * (record.cache_read_tokens ?? 0));
    totals.addAmount(SLOTS.cacheWrite, sign * (record.cache_write_tokens ?? 0));
    totals.addAmount(SLOTS.cost, sign * (row.cost_usd ?? 0));
    if (isUnpriced(row)) totals.addAmount(SLOTS.unpriced, sign);
    if (isHistory || !succeeded || isBatch(row.series.labels.service_tier)) return;
    for (const [name, table] of this.#histograms) {
      const durationMs = record[HISTOGRAMS[name].field];
      if (durationMs === null) continue;
      const histogram = table.getTotals(row);
      histogram.addAmount(findLowerBound(LATENCY_BUCKETS_SECONDS, durationMs / SECOND), sign);
      histogram.addAmount(LATENCY_BUCKETS_SECONDS.length + 1, (sign * durationMs) / SECOND);
    }
  }

  registerMetrics(registry: Registry): void {
    for (const [name, help] of Object.entries(COUNTER_HELP)) {
      const samples = COUNTER_SAMPLES.flatMap(([sampleName, label, value], slot) =>
        sampleName !== name
          ? []
          : [...this.#live.byKey.values(), ...this.#history.byKey.values()].map((totals) => ({
              labels: label ? { ...totals.labels, [label]: value } : totals.labels,
              value: totals.exportValue(slot),
            })),
      );
      registerSamples(registry, name, help, "counter", samples);
    }
    for (const [name, table] of this.#histograms) {
      const samples = [...table.byKey.values()].flatMap((totals): Sample[] => {
        const { labels } = totals;
        let count = 0;
        const buckets = [...LATENCY_BUCKETS_SECONDS, "+Inf"].map((le, slot) => {
          count += totals.exportValue(slot);
          return { metricName: `loadline_${name}_bucket`, labels: { ...labels, le }, value: count };
        });
        const sum = totals.exportValue(buckets.length);
        return [
          ...buckets,
          { metricName: `loadline_${name}_sum`, labels, value: sum },
          { metricName: `loadline_${name}_count`, labels, value: count },
        ];
      });
      registerSamples(registry, name, HISTOGRAMS[name].help, "histogram", samples);
    }
  }
}
