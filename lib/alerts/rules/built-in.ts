import type { Filter } from "#lib/model/index.ts";
import { DAY, MINUTE } from "#lib/util/index.ts";
import type { Condition, RuleExpression } from "./conditions.ts";
import type { RuleInput } from "./schema.ts";

const NOT_BATCH: Filter = { service_tier: { not: ["batch"] } };
/** Throttling by a gateway that enforces a tenant's own limit is intended. */
const NOT_BY_GATEWAY: Filter = { throttled_by: { not: ["gateway"] } };

export const USER_IMPACT_RULE_NAME = "Users hurt";
export const TENANT_IMPACT_RULE_NAME = "Tenant hurt";

/** Met once the evidence in `window` rules out an impact rate of `rate` or less. */
const buildEvidenceCondition = (rate: number, window: string): Condition => ({
  metric: "impact_rate_lower_bound",
  op: ">",
  value: rate,
  window,
});

/** The bound alone is met by any rate above it, given enough traffic, so the rate itself must also be significant. */
const buildSustainedImpact = (backgroundRate: number, window: string): RuleExpression => ({
  all: [buildEvidenceCondition(backgroundRate, window), { metric: "impact_rate", op: ">", value: 0.02, window }],
});

const poolImpact: RuleExpression = {
  all: [
    { metric: "impacted_requests", op: ">=", value: 3 },
    {
      any: [
        // An outage of a few seconds, which is over before anyone could act, stays below this.
        buildEvidenceCondition(0.1, "1m"),
        // Requests that may still be retried count only once they are overdue, so many of them lower the bar.
        {
          all: [
            buildEvidenceCondition(0.01, "1m"),
            { metric: "first_try_success_rate", op: "<", value: 0.8, window: "1m" },
          ],
        },
        {
          all: [
            {
              any: [
                buildSustainedImpact(0.01, "2m"),
                buildSustainedImpact(0.005, "5m"),
                buildSustainedImpact(0.005, "10m"),
              ],
            },
            // Excludes a single spike, and ends the alert before the longest window has drained.
            {
              any: [
                { metric: "impact_rate", op: ">", value: 0.02, window: "5m", minutes: 2 },
                { metric: "impact_rate", op: ">", value: 0.5, window: "5m" },
              ],
            },
          ],
        },
      ],
    },
  ],
};

const byPool = { group_by: ["pool"], filter: NOT_BATCH, join_incidents: true } satisfies Partial<RuleInput>;

/** They name no channel, so each goes to the default channels of its severity. Inhibitors come first. */
export const BUILT_IN_RULES: RuleInput[] = [
  {
    name: USER_IMPACT_RULE_NAME,
    description: "Requests to this pool are failing or waiting too long, whatever the cause.",
    severity: "page",
    ...byPool,
    window: "10m",
    when: poolImpact,
    keep_firing_for: "3m",
  },
  {
    name: TENANT_IMPACT_RULE_NAME,
    description: "A tenant's requests are failing or waiting too long, although its pool's figures may not show it.",
    severity: "page",
    join_incidents: true,
    group_by: ["tenant"],
    filter: { ...NOT_BATCH, tenant: { not: [null] } },
    window: "30m",
    when: {
      all: [
        { metric: "impacted_requests", op: ">=", value: 4 },
        {
          any: [
            buildEvidenceCondition(0.1, "2m"),
            buildEvidenceCondition(0.05, "10m"),
            buildEvidenceCondition(0.05, "30m"),
          ],
        },
        { metric: "impact_rate", op: ">", value: 0.05, window: "5m" },
      ],
    },
    for: "30s",
    keep_firing_for: "5m",
    every: "15s",
    inhibited_by: [USER_IMPACT_RULE_NAME],
  },
  {
    name: "Billing or spend cap hit",
    description:
      "The provider is refusing calls for lack of credit. No retry will help: someone has to pay or raise the cap.",
    severity: "page",
    join_incidents: true,
    group_by: ["provider", "account"],
    filter: { ...NOT_BATCH, ...NOT_BY_GATEWAY, throttle_class: ["billing"] },
    window: "5m",
    when: { metric: "throttled", op: ">=", value: 1 },
    keep_firing_for: "5m",
  },
  {
    name: "Queue stalled",
    description: "Work has waited for minutes, or a queue's samples stopped with work waiting and nothing took over.",
    join_incidents: true,
    severity: "page",
    filter: NOT_BATCH,
    window: "1h",
    when: { metric: "queue_wait_ms", op: ">", value: 2 * MINUTE },
    for: "1m",
    keep_firing_for: "2m",
    every: "15s",
    inhibited_by: [USER_IMPACT_RULE_NAME],
  },
  {
    name: "Headroom low",
    description: "This pool has been within 10% of a limit for more than one bad minute.",
    severity: "ticket",
    ...byPool,
    window: "10m",
    when: {
      any: (["rpm_headroom", "tpm_headroom", "concurrency_headroom"] as const).map((metric) => ({
        metric,
        op: "<",
        value: 0.1,
        minutes: 3,
      })),
    },
    keep_firing_for: "10m",
    every: "30s",
    inhibited_by: [USER_IMPACT_RULE_NAME],
  },
  {
    name: "Headroom running out",
    description: "On its present trend, this pool reaches a limit within a quarter of an hour.",
    severity: "ticket",
    ...byPool,
    window: "15m",
    when: {
      any: (["rpm_headroom", "tpm_headroom"] as const).map((metric) => ({
        all: [
          { metric, op: "<", value: 0.35, window: "3m", minutes: 2 },
          { metric, op: "<", value: 0, forecast: "15m" },
        ],
      })),
    },
    for: "2m",
    keep_firing_for: "10m",
    every: "30s",
    inhibited_by: [USER_IMPACT_RULE_NAME, "Headroom low"],
  },
  {
    name: "Daily quota will run out",
    description: "At its recent rate, this pool uses up its daily quota before the reset.",
    severity: "ticket",
    join_incidents: true,
    window: "1h",
    when: { metric: "daily_quota_shortfall_ms", op: ">", value: 0 },
    for: "10m",
    keep_firing_for: "30m",
    every: "1m",
  },
  {
    name: "Quota will be outgrown",
    description: "This pool's peak demand reaches a limit within two weeks. Capacity has the limit to request.",
    severity: "ticket",
    window: "1h",
    when: { metric: "quota_crossing_ms", op: "<=", value: 14 * DAY },
    every: "1m",
    repeat_interval: "1d",
  },
  {
    name: "Monthly budget will run out",
    description: "At its recent rate, this budget is spent before the month ends.",
    severity: "ticket",
    window: "1h",
    when: { metric: "budget_shortfall_ms", op: ">", value: 0 },
    for: "30m",
    keep_firing_for: "6h",
    every: "1m",
    repeat_interval: "1d",
  },
  {
    name: "Retry storm",
    description:
      "Requests have averaged over 1.5 attempts each for minutes, which adds to the load that throttles them.",
    severity: "ticket",
    ...byPool,
    window: "5m",
    when: { metric: "retry_amplification", op: ">", value: 1.5, minutes: 4 },
    min_attempts: 30,
    keep_firing_for: "5m",
  },
  {
    name: "Provider capacity event",
    description: "The provider is short of capacity, whatever your quota. Keep retries few, and fall back.",
    severity: "ticket",
    ...byPool,
    window: "5m",
    when: {
      metric: "throttle_rate",
      op: ">",
      value: 0.05,
      minutes: 2,
      filter: { throttle_class: [null, "capacity"] },
    },
    min_attempts: 20,
    keep_firing_for: "5m",
  },
  {
    name: "Cost per task jumped",
    description: "A task costs more than twice what it did at this time yesterday or last week.",
    severity: "ticket",
    filter: NOT_BATCH,
    group_by: ["workload"],
    window: "1h",
    when: {
      any: [
        { metric: "cost_per_task", op: ">", value: 2, compare_to: "1d" },
        { metric: "cost_per_task", op: ">", value: 2, compare_to: "1w" },
      ],
    },
    min_attempts: 100,
    for: "15m",
    keep_firing_for: "30m",
    every: "5m",
    repeat_interval: "1d",
  },
  {
    name: "Sender silent or behind",
    description:
      "A steady sender has stopped, its records arrive late, or its clock is wrong. Alerts may be late or missing.",
    severity: "ticket",
    window: "1d",
    when: {
      any: [
        {
          all: [
            { metric: "sender_silence_ms", op: ">", value: 10 * MINUTE },
            { metric: "sender_regularity", op: ">=", value: 0.8 },
          ],
        },
        { metric: "sender_lag_ms", op: ">", value: 8 * MINUTE },
        { metric: "sender_skew_ms", op: ">", value: MINUTE },
      ],
    },
    // After an outage of Loadline itself, senders get time to come back.
    for: "2m",
    keep_firing_for: "2m",
    every: "30s",
  },
];
