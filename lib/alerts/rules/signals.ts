import { METRIC_NAMES, METRICS, type MetricName } from "#lib/query/pure.ts";
import type { Unit } from "#lib/util/pure.ts";

export type SignalSubject = "quota" | "growth" | "budget" | "slo" | "sender" | "sampler";

interface SignalDefinition {
  label: string;
  unit: Unit;
  meaning: string;
  subject: SignalSubject;
}

/** What a condition can test besides metrics: the present state of a quota, budget, sender or queue. */
export const SIGNALS = {
  daily_quota_shortfall_ms: {
    label: "Daily quota shortfall",
    unit: "ms",
    meaning: "How long before its reset a pool's daily quota is forecast to run out; 0 if it will last.",
    subject: "quota",
  },
  quota_crossing_ms: {
    label: "Time until demand reaches a limit",
    unit: "ms",
    meaning: "How long until a pool's daily peak demand is forecast to reach a limit; 180 days if it is not.",
    subject: "growth",
  },
  budget_shortfall_ms: {
    label: "Budget shortfall",
    unit: "ms",
    meaning: "How long before the month ends a budget is forecast to run out; 0 if it will last.",
    subject: "budget",
  },
  slo_burn_rate: {
    label: "Burn rate",
    unit: "factor",
    meaning: "The share of bad requests in the window, as a multiple of the share that the rule's SLO allows.",
    subject: "slo",
  },
  slo_bad_requests: {
    label: "Bad requests",
    unit: "count",
    meaning: "The requests in the window that count against the rule's SLO.",
    subject: "slo",
  },
  sender_silence_ms: {
    label: "Sender silence",
    unit: "ms",
    meaning: "Time since a sender's last record arrived.",
    subject: "sender",
  },
  sender_regularity: {
    label: "Sender regularity",
    unit: "ratio",
    meaning: "The share of the 30 minutes up to a sender's last record in which it sent any.",
    subject: "sender",
  },
  sender_lag_ms: {
    label: "Sender lag",
    unit: "ms",
    meaning: "How late a sender's records steadily arrive.",
    subject: "sender",
  },
  sender_skew_ms: {
    label: "Sender clock skew",
    unit: "ms",
    meaning: "How far a sender's clock is ahead, or over an hour behind; 0 if it is neither.",
    subject: "sender",
  },
  queue_wait_ms: {
    label: "Queue wait",
    unit: "ms",
    meaning:
      "The oldest age in a queue's latest sample. If samples stop while work is waiting, it grows until something takes over.",
    subject: "sampler",
  },
} as const satisfies Record<string, SignalDefinition>;

export type SignalName = keyof typeof SIGNALS;
export type Measurable = MetricName | SignalName;

export const MEASURABLES = { ...METRICS, ...SIGNALS };
export const MEASURABLE_NAMES: [Measurable, ...Measurable[]] = [
  ...METRIC_NAMES,
  ...(Object.keys(SIGNALS) as SignalName[]),
];

export const isSignal = (name: Measurable): name is SignalName => name in SIGNALS;
