import { type DistributionMeasure, MICROS_PER_MS, PICO_PER_USD, type SumMeasure } from "#lib/model/index.ts";
import { calculateBinomialLowerBound, type Unit } from "#lib/util/pure.ts";

/** The measures of one group over one time range, as a formula reads them. */
export interface MeasureTotals {
  readonly minutes: number;
  sum(measure: SumMeasure): number;
  highest(measure: DistributionMeasure): number | null;
  percentile(measure: DistributionMeasure, percent: number): number | null;
}

interface MetricDescription {
  label: string;
  unit: Unit;
  meaning: string;
}

/** Computed from rollup measures. */
export interface RollupMetric extends MetricDescription {
  subject: "attempt" | "request" | "task";
  formula(totals: MeasureTotals): number | null;
  /** A ratio or percentile: it needs a complete window and enough attempts to mean anything. */
  relative?: true;
  /** Whether the value is a lower or an upper bound when a sender hides retries or cannot link failures to them. */
  bound?: "lower" | "upper";
}

/** Evaluated per minute; the value of a longer range is that of its worst minute. */
export interface GaugeMetric extends MetricDescription {
  subject: "queue" | "pool";
}

export type Metric = RollupMetric | GaugeMetric;

type Formula = RollupMetric["formula"];
type MetricOptions = Pick<RollupMetric, "relative" | "bound">;

const createMetricFactory =
  (subject: RollupMetric["subject"]) =>
  (label: string, unit: Unit, meaning: string, formula: Formula, options: MetricOptions = {}): RollupMetric => ({
    subject,
    label,
    unit,
    meaning,
    formula,
    ...options,
  });
const defineAttemptMetric = createMetricFactory("attempt");
const defineRequestMetric = createMetricFactory("request");
const defineTaskMetric = createMetricFactory("task");
const defineHeadroomMetric = (label: string, meaning: string): GaugeMetric => ({
  subject: "pool",
  label,
  unit: "ratio",
  meaning,
});

const divideOrNull = (numerator: number | null, denominator: number) =>
  numerator === null || denominator === 0 ? null : numerator / denominator;
const createSumFormula =
  (measure: SumMeasure): Formula =>
  (totals) =>
    totals.sum(measure);
const createSumMsFormula =
  (measure: SumMeasure): Formula =>
  (totals) =>
    totals.sum(measure) / MICROS_PER_MS;
const createRateFormula =
  (measure: SumMeasure): Formula =>
  (totals) =>
    divideOrNull(totals.sum(measure), totals.minutes);
const createRatioFormula =
  (numerator: SumMeasure, denominator: SumMeasure): Formula =>
  (totals) =>
    divideOrNull(totals.sum(numerator), totals.sum(denominator));
const createPercentileMsFormula =
  (measure: DistributionMeasure, percent: number): Formula =>
  (totals) =>
    divideOrNull(totals.percentile(measure, percent), MICROS_PER_MS);

const RELATIVE: MetricOptions = { relative: true };
const LOWER_BOUND: MetricOptions = { bound: "lower" };
const RELATIVE_LOWER_BOUND: MetricOptions = { ...RELATIVE, ...LOWER_BOUND };

const defineTokenPercentile = (percent: number) =>
  defineAttemptMetric(
    `Tokens p${percent}`,
    "tokens",
    `p${percent} of input plus output tokens of successful attempts.`,
    (totals) => totals.percentile("tokens_bins", percent),
    RELATIVE,
  );
const defineLatencyPercentile = (percent: number) =>
  defineAttemptMetric(
    `Latency p${percent}`,
    "ms",
    `p${percent} latency of successful attempts, so that a quick 429 does not make a model look fast.`,
    createPercentileMsFormula("latency_bins", percent),
    RELATIVE,
  );
const defineFirstBytePercentile = (percent: number) =>
  defineAttemptMetric(
    `First byte p${percent}`,
    "ms",
    `p${percent} time to the first byte of successful attempts.`,
    createPercentileMsFormula("ttft_bins", percent),
    RELATIVE,
  );
const defineEndToEndPercentile = (percent: number) =>
  defineRequestMetric(
    `End to end p${percent}`,
    "ms",
    `p${percent} time of succeeded requests from entering the queue to the last byte, retries included.`,
    createPercentileMsFormula("e2e_bins", percent),
    RELATIVE,
  );

const IMPACT_SIGNIFICANCE = 0.001;

export const countImpactedRequests = (totals: MeasureTotals) =>
  totals.sum("impact_failures") + totals.sum("requests_delayed");

/** The denominator of `impact_rate`. A request that is known to be delayed counts before its success is reported. */
export const countFinishedRequests = (totals: MeasureTotals) =>
  Math.max(totals.sum("requests_succeeded") - totals.sum("batch_successes"), totals.sum("requests_delayed")) +
  totals.sum("impact_failures") +
  totals.sum("exempt_failures");

/** Every metric, declared once. The API, the pages, alerts and the table in the docs all read this. */
export const METRICS = {
  attempts: defineAttemptMetric(
    "Attempts",
    "count",
    "HTTP calls to a provider.",
    createSumFormula("attempts"),
    LOWER_BOUND,
  ),
  rpm: defineAttemptMetric("RPM", "per_minute", "Attempts per minute.", createRateFormula("attempts"), LOWER_BOUND),
  throttled: defineAttemptMetric(
    "Throttled",
    "count",
    "Attempts that have a throttle class, whatever their status.",
    createSumFormula("throttled"),
    LOWER_BOUND,
  ),
  throttle_rate: defineAttemptMetric(
    "Throttle rate",
    "ratio",
    "Share of attempts that were throttled.",
    createRatioFormula("throttled", "attempts"),
    RELATIVE_LOWER_BOUND,
  ),
  error_rate: defineAttemptMetric(
    "Error rate",
    "ratio",
    "Share of attempts that failed without being throttled.",
    createRatioFormula("errors", "attempts"),
    RELATIVE_LOWER_BOUND,
  ),
  input_tokens: defineAttemptMetric(
    "Input tokens",
    "tokens",
    "Input tokens used, cached ones included.",
    createSumFormula("input_tokens"),
  ),
  output_tokens: defineAttemptMetric(
    "Output tokens",
    "tokens",
    "Output tokens used, reasoning included.",
    createSumFormula("output_tokens"),
  ),
  cache_read_tokens: defineAttemptMetric(
    "Cache reads",
    "tokens",
    "Input tokens read from the provider's prompt cache.",
    createSumFormula("cache_read_tokens"),
  ),
  cache_write_tokens: defineAttemptMetric(
    "Cache writes",
    "tokens",
    "Input tokens written to the provider's prompt cache.",
    createSumFormula("cache_write_tokens"),
  ),
  tpm: defineAttemptMetric("Used TPM", "tokens_per_minute", "Input plus output tokens per minute.", (totals) =>
    divideOrNull(totals.sum("input_tokens") + totals.sum("output_tokens"), totals.minutes),
  ),
  estimated_tpm: defineAttemptMetric(
    "Estimated TPM",
    "tokens_per_minute",
    "Tokens that senders reserved per minute, for successes that also report what they used.",
    createRateFormula("estimate_reserved"),
  ),
  quota_tokens: defineAttemptMetric(
    "Quota tokens",
    "tokens",
    "Tokens that the provider charged to the limit, by its own rule.",
    createSumFormula("quota_tokens"),
  ),
  quota_tpm: defineAttemptMetric(
    "Charged TPM",
    "tokens_per_minute",
    "Quota tokens per minute.",
    createRateFormula("quota_tokens"),
  ),
  demand_rpm: defineAttemptMetric(
    "Demand RPM",
    "per_minute",
    "First attempts per minute: the load without retries.",
    createRateFormula("first_tries"),
  ),
  demand_tpm: defineAttemptMetric(
    "Demand TPM",
    "tokens_per_minute",
    "Quota tokens that first attempts requested, throttled or not, per minute: the load without retries.",
    createRateFormula("demand_tokens"),
  ),
  estimate_ratio: defineAttemptMetric(
    "Estimate ratio",
    "factor",
    "Estimated ÷ used tokens, over successes that have both.",
    createRatioFormula("estimate_reserved", "estimate_used"),
    RELATIVE,
  ),
  tokens_p50: defineTokenPercentile(50),
  tokens_p95: defineTokenPercentile(95),
  tokens_max: defineAttemptMetric(
    "Tokens max",
    "tokens",
    "The most input plus output tokens of a successful attempt.",
    (totals) => totals.highest("tokens_max"),
  ),
  latency_p50_ms: defineLatencyPercentile(50),
  latency_p95_ms: defineLatencyPercentile(95),
  latency_p99_ms: defineLatencyPercentile(99),
  ttft_p50_ms: defineFirstBytePercentile(50),
  ttft_p95_ms: defineFirstBytePercentile(95),
  ttft_p99_ms: defineFirstBytePercentile(99),
  queue_delay_p95_ms: defineAttemptMetric(
    "Queue delay p95",
    "ms",
    "p95 of the time that attempts were queued before being sent.",
    createPercentileMsFormula("queue_delay_bins", 95),
    RELATIVE,
  ),
  limiter_wait_ms: defineAttemptMetric(
    "Limiter wait",
    "ms",
    "Total time spent waiting for rate capacity.",
    createSumMsFormula("limiter_wait_us"),
  ),
  retry_delay_ms: defineAttemptMetric(
    "Retry delay",
    "ms",
    "Total time spent backing off before retries.",
    createSumMsFormula("retry_delay_us"),
  ),
  concurrency: defineAttemptMetric(
    "Concurrency",
    "factor",
    "Mean calls in flight: total latency ÷ elapsed time.",
    (totals) => divideOrNull(totals.sum("latency_us"), totals.minutes * 60e6),
  ),
  cost_usd: defineAttemptMetric(
    "Cost",
    "usd",
    "Cost of the attempts that have a price, at token prices. A statement replaces these with a provisioned pool's fixed cost.",
    (totals) => divideOrNull(totals.sum("cost"), totals.sum("priced") && PICO_PER_USD),
  ),
  unpriced_attempts: defineAttemptMetric(
    "Unpriced attempts",
    "count",
    "Attempts that used tokens and have no price.",
    createSumFormula("unpriced"),
  ),
  governed_share: defineAttemptMetric(
    "Governed share",
    "ratio",
    "Share of attempts from governors that take leases.",
    createRatioFormula("governed_attempts", "attempts"),
    RELATIVE,
  ),
  oldest_queue_age_ms: defineAttemptMetric(
    "Oldest queue age",
    "ms",
    "The highest age in a queue sample, or queue delay of an attempt.",
    (totals) => divideOrNull(totals.highest("queue_age_us"), MICROS_PER_MS),
  ),
  queue_depth: {
    subject: "queue",
    label: "Queue depth",
    unit: "count",
    meaning: "Each queue's highest sample in a minute, summed over queues; the highest such minute.",
  },

  requests: defineRequestMetric(
    "Requests",
    "count",
    "Sets of attempts made to get one response.",
    createSumFormula("requests"),
  ),
  retry_amplification: defineRequestMetric(
    "Retry amplification",
    "factor",
    "Attempts ÷ requests.",
    (totals) => divideOrNull(totals.sum("requests") + totals.sum("retries"), totals.sum("requests")),
    RELATIVE_LOWER_BOUND,
  ),
  retries_per_success: defineRequestMetric(
    "Retries per success",
    "factor",
    "(Attempts − requests) ÷ succeeded requests.",
    createRatioFormula("retries", "requests_succeeded"),
    RELATIVE_LOWER_BOUND,
  ),
  first_try_success_rate: defineRequestMetric(
    "First-try success",
    "ratio",
    "Share of requests that succeeded with one attempt.",
    (totals) =>
      divideOrNull(totals.sum("requests_succeeded") - totals.sum("requests_succeeded_late"), totals.sum("requests")),
    RELATIVE,
  ),
  failed_requests: defineRequestMetric(
    "Failed requests",
    "count",
    "Requests with no success and a final attempt, or that began more than 2 minutes plus the lag ago.",
    createSumFormula("requests_failed"),
    { bound: "upper" },
  ),
  final_failure_rate: defineRequestMetric(
    "Final failure rate",
    "ratio",
    "Failed ÷ (failed + succeeded) requests.",
    (totals) =>
      divideOrNull(totals.sum("requests_failed"), totals.sum("requests_failed") + totals.sum("requests_succeeded")),
    { ...RELATIVE, bound: "upper" },
  ),
  delayed_requests: defineRequestMetric(
    "Delayed requests",
    "count",
    "Succeeded requests that waited over 30 s, or their workload's maximum, before the successful attempt was sent.",
    createSumFormula("requests_delayed"),
  ),
  impacted_requests: defineRequestMetric(
    "Impacted requests",
    "count",
    "Failed plus delayed requests, without batch traffic, intended refusals and callers' own errors.",
    countImpactedRequests,
  ),
  impact_rate: defineRequestMetric(
    "Impact rate",
    "ratio",
    "Impacted ÷ finished requests.",
    (totals) => divideOrNull(countImpactedRequests(totals), countFinishedRequests(totals)),
    RELATIVE,
  ),
  impact_rate_lower_bound: defineRequestMetric(
    "Impact rate, lower bound",
    "ratio",
    "The 99.9% lower confidence bound of the impact rate, which approaches it as requests accumulate.",
    (totals) => {
      const [impacted, finished] = [countImpactedRequests(totals), countFinishedRequests(totals)];
      return finished > 0 ? calculateBinomialLowerBound(impacted, finished, IMPACT_SIGNIFICANCE) : null;
    },
    RELATIVE,
  ),
  fallback_rate: defineRequestMetric(
    "Fallback rate",
    "ratio",
    "Share of requests whose attempts span more than one provider, account or model.",
    createRatioFormula("fallbacks", "requests"),
    RELATIVE,
  ),
  fallback_success_rate: defineRequestMetric(
    "Fallback success",
    "ratio",
    "Share of the requests that fell back which succeeded.",
    createRatioFormula("fallbacks_succeeded", "fallbacks"),
    RELATIVE,
  ),
  e2e_p50_ms: defineEndToEndPercentile(50),
  e2e_p95_ms: defineEndToEndPercentile(95),
  e2e_p99_ms: defineEndToEndPercentile(99),
  early_retries: defineRequestMetric(
    "Early retries",
    "count",
    "Retries to the same pool sent before the previous attempt's retry-after elapsed.",
    createSumFormula("early_retries"),
    LOWER_BOUND,
  ),
  futile_retries: defineRequestMetric(
    "Futile retries",
    "count",
    "Retries to the same pool after a daily, billing or oversize rejection.",
    createSumFormula("futile_retries"),
    LOWER_BOUND,
  ),

  tasks: defineTaskMetric("Tasks", "count", "Sets of requests made for one piece of work.", createSumFormula("tasks")),
  accepted_tasks: defineTaskMetric(
    "Accepted tasks",
    "count",
    "Tasks whose task record says so or, with none, whose latest attempt succeeded.",
    createSumFormula("tasks_accepted"),
  ),
  cost_per_task: defineTaskMetric(
    "Cost per task",
    "usd",
    "The cost of all tasks, failed ones too, ÷ accepted tasks.",
    (totals) =>
      divideOrNull(totals.sum("task_cost"), (totals.sum("task_priced") && PICO_PER_USD) * totals.sum("tasks_accepted")),
    RELATIVE,
  ),

  rpm_headroom: defineHeadroomMetric(
    "RPM headroom",
    "Share of the request limit left in the worst minute: the lower of computed and reported.",
  ),
  tpm_headroom: defineHeadroomMetric(
    "TPM headroom",
    "Share of the tightest token limit left in the worst minute: the lower of computed and reported.",
  ),
  daily_headroom: defineHeadroomMetric(
    "Daily headroom",
    "Share of the tightest daily limit left: the lower of computed and reported.",
  ),
  concurrency_headroom: defineHeadroomMetric(
    "Concurrency headroom",
    "Share of the concurrency limit left in the worst minute.",
  ),
} as const satisfies Record<string, Metric>;

export type MetricName = keyof typeof METRICS;
export const METRIC_NAMES = Object.keys(METRICS) as [MetricName, ...MetricName[]];

export const isRollupMetric = (metric: Metric): metric is RollupMetric => "formula" in metric;
