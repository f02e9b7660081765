import type { SeededRandom } from "#lib/simulator/index.ts";
import { MINUTE, SECOND } from "#lib/util/time.ts";
import { type IncidentBehaviour, type ProviderFailure, QUIET_TENANT } from "./model.ts";
import type { ReporterName } from "./reporters.ts";

export interface CallerScenario {
  /** Draws the scenario's parameters. */
  createBehaviour(random: SeededRandom): IncidentBehaviour;
  /** The senders whose logs can show it. */
  reporters: readonly ReporterName[];
}

/** The senders that show which failures were retried. */
const LINKING_SENDERS: readonly ReporterName[] = [
  "client",
  "client_without_final",
  "kong",
  "envoy",
  "litellm",
  "spans",
];
const ALL_SENDERS: readonly ReporterName[] = [...LINKING_SENDERS, "kong_without_count"];
/** A gateway does not see what happens in the caller's process. */
const IN_PROCESS_SENDERS: readonly ReporterName[] = ["client", "client_without_final", "spans"];

const RATE_LIMITED = { status: 429, message: "Rate limit reached on tokens per min (TPM)" };

const failShare = (share: number, failure: ProviderFailure, maxRetries?: number[]): IncidentBehaviour => ({
  respond: ({ random }) => (random.nextBoolean(share) ? failure : null),
  maxRetries,
});

/** Fails the first `count` attempts of a `share` of requests. */
const failFirstAttempts = (share: number, count: number, failure: ProviderFailure): IncidentBehaviour => ({
  respond: ({ attemptIndex, random }) =>
    attemptIndex < count && (attemptIndex > 0 || random.nextBoolean(share)) ? failure : null,
});

const define = (createBehaviour: CallerScenario["createBehaviour"], reporters = LINKING_SENDERS): CallerScenario => ({
  createBehaviour,
  reporters,
});

const drawThrottling = (random: SeededRandom, minSeconds: number, maxSeconds: number): ProviderFailure => ({
  ...RATE_LIMITED,
  retryAfterMs: random.nextInteger(minSeconds, maxSeconds) * SECOND,
});

const failTenant = (name: string, failure: ProviderFailure): IncidentBehaviour => ({
  respond: ({ tenant }) => (tenant === name ? failure : null),
});

const createOutage = (random: SeededRandom) => failShare(1, { status: random.pickElement([500, 502, 503]) });

const createRetriedThrottling = (random: SeededRandom) =>
  failFirstAttempts(random.nextFloat(0.05, 0.9), 1, drawThrottling(random, 1, 20));

const drawSlowModel = (random: SeededRandom) => ({ msPerToken: random.nextFloat(80, 200) });

const drawShipping = (random: SeededRandom) => ({
  shipping: random.pickElement([
    { flushIntervalMs: random.nextInteger(20, 60) * SECOND },
    { delayMs: random.nextInteger(20, 60) * SECOND },
    { skewMs: random.nextInteger(1, 5) * MINUTE },
    { skewMs: -random.nextInteger(1, 5) * MINUTE },
  ]),
});

/** The names state the intent. Whether a run is harmful is read from its callers. */
export const CALLER_SCENARIOS = {
  total_outage: define(createOutage, ALL_SENDERS),
  outage_of_new_pool: define((random) => ({ ...createOutage(random), isNewPool: true })),
  outage_of_slow_model: define((random) => ({ ...createOutage(random), ...drawSlowModel(random) })),
  outage_with_late_sender: define((random) => ({ ...createOutage(random), ...drawShipping(random) })),
  partial_outage: define((random) => failShare(random.nextFloat(0.35, 0.8), { status: 500 })),
  intermittent_outage: define((random) => {
    const [outageMs, periodMs] = [random.nextInteger(8, 25) * SECOND, random.nextInteger(50, 100) * SECOND];
    return { respond: ({ elapsedMs }) => (elapsedMs % periodMs < outageMs ? { status: 503 } : null) };
  }),
  rising_failures: define((random) => {
    const finalShare = random.nextFloat(0.1, 0.3);
    return {
      respond: (call) => (call.random.nextBoolean(call.progress * finalShare) ? { status: 500 } : null),
      maxRetries: [0],
    };
  }),
  timeouts: define((random) =>
    failShare(random.nextFloat(0.3, 1), { status: null, latencyMs: random.nextFloat(30, 60) * SECOND }),
  ),
  connection_errors: define(() => failShare(1, { status: null, message: "Connection error." })),
  broken_streams: define(
    (random) =>
      failShare(random.nextFloat(0.1, 0.5), {
        status: 200,
        isPartial: true,
        latencyMs: 3 * SECOND,
        message: "terminated",
      }),
    ["client", "client_without_final", "envoy", "spans"],
  ),
  total_throttling: define((random) => failShare(1, drawThrottling(random, 1, 12)), ALL_SENDERS),
  heavy_throttling: define(
    (random) => failShare(random.nextFloat(0.82, 0.95), drawThrottling(random, 1, 12)),
    ALL_SENDERS,
  ),
  partial_throttling: define((random) => failShare(random.nextFloat(0.35, 0.6), drawThrottling(random, 2, 12))),
  few_percent_unretried: define((random) =>
    failShare(random.nextFloat(0.035, 0.08), random.pickElement([RATE_LIMITED, { status: 500 }]), [0]),
  ),
  mixed_retry_policies: define((random) => failShare(random.nextFloat(0.15, 0.4), RATE_LIMITED, [0, 2, 5])),
  long_retry_after: define(
    (random) => failFirstAttempts(random.nextFloat(0.1, 0.9), 1, drawThrottling(random, 38, 58)),
    ALL_SENDERS,
  ),
  repeated_retry_after: define((random) =>
    failFirstAttempts(random.nextFloat(0.2, 0.9), 2, drawThrottling(random, 18, 28)),
  ),
  limiter_wait: define(() => ({ getQueueDelayMs: (random) => random.nextFloat(20, 70) * SECOND }), IN_PROCESS_SENDERS),
  governor_refusals: define(
    (random) => failShare(random.nextFloat(0.3, 0.9), { status: 429, refusedBy: "governor" }),
    IN_PROCESS_SENDERS,
  ),
  credit_exhausted: define(() => failShare(1, { status: 400 }), ALL_SENDERS),
  access_lost: define((random) => failShare(1, { status: random.pickElement([401, 402, 403, 404]) }), ALL_SENDERS),
  quiet_tenant_shut_out: define(() => failTenant(QUIET_TENANT, { status: 403 })),

  retried_throttling: define(createRetriedThrottling, ALL_SENDERS),
  retried_on_slow_model: define((random) => ({ ...createRetriedThrottling(random), ...drawSlowModel(random) })),
  retried_on_new_pool: define((random) => ({ ...createRetriedThrottling(random), isNewPool: true })),
  retried_with_late_sender: define((random) => ({ ...createRetriedThrottling(random), ...drawShipping(random) })),
  retried_with_paused_sender: define((random) => ({
    ...createRetriedThrottling(random),
    shipping: { pauseMs: random.nextInteger(30, 110) * SECOND },
  })),
  retried_overload: define(
    (random) => failFirstAttempts(random.nextFloat(0.05, 0.5), 1, { status: 529, message: "Overloaded" }),
    ALL_SENDERS,
  ),
  retried_errors: define((random) => failShare(random.nextFloat(0.03, 0.15), { status: 500 })),
  two_quick_retries: define((random) => failFirstAttempts(random.nextFloat(0.6, 0.95), 2, RATE_LIMITED), ALL_SENDERS),
  four_quick_retries: define((random) => ({
    ...failFirstAttempts(random.nextFloat(0.2, 0.6), 4, RATE_LIMITED),
    maxRetries: [5],
  })),
  slow_backoff: define((random) => {
    const maxExtraMs = random.nextInteger(10, 24) * SECOND;
    return {
      ...failFirstAttempts(random.nextFloat(0.2, 0.7), 1, drawThrottling(random, 1, 3)),
      getExtraBackoffMs: (backoffRandom) => backoffRandom.nextFloat(0, maxExtraMs),
    };
  }),
  short_bursts: define((random) => {
    const burstMs = random.nextInteger(3, 20) * SECOND;
    return {
      respond: ({ elapsedMs }) =>
        elapsedMs % (3 * MINUTE) < burstMs
          ? { ...RATE_LIMITED, retryAfterMs: burstMs - (elapsedMs % (3 * MINUTE)) + SECOND }
          : null,
    };
  }, ALL_SENDERS),
  brief_outage: define((random) => {
    const outageMs = random.nextFloat(1, 3.5) * SECOND;
    return { respond: ({ elapsedMs }) => (elapsedMs < outageMs ? { status: 503 } : null) };
  }),
  rare_failures: define((random) => failShare(random.nextFloat(0.001, 0.005), { status: 500 }, [0])),
  working_fallback: define(
    (random) => ({ ...createOutage(random), hasFallback: true }),
    ["client", "client_without_final", "litellm"],
  ),
  two_failed_requests: define(() => {
    let remainingAttempts = 6;
    return { respond: ({ tenant }) => (tenant === QUIET_TENANT && remainingAttempts-- > 0 ? RATE_LIMITED : null) };
  }),
  invalid_requests: define(
    (random) => failTenant(random.pickElement(["acme", "globex"]), { status: 400, isCallerError: true }),
    ALL_SENDERS,
  ),
  tenant_limit: define(
    () => failTenant("globex", { status: 429, refusedBy: "tenant_limit" }),
    ALL_SENDERS.filter((name) => name !== "spans"),
  ),
  batch_failures: define(
    () => ({ ...failTenant("globex", { status: 500 }), batchTenant: "globex" }),
    IN_PROCESS_SENDERS,
  ),
  short_limiter_wait: define(
    () => ({ getQueueDelayMs: (random) => random.nextFloat(0, 25) * SECOND }),
    IN_PROCESS_SENDERS,
  ),
  long_responses: define((random) => ({ outputFactor: random.nextInteger(5, 15) })),
  load_surge: define(() => ({ loadFactor: 2, maxRetries: [0] })),
} satisfies Record<string, CallerScenario>;

export type CallerScenarioName = keyof typeof CALLER_SCENARIOS;
