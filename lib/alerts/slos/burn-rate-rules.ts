import { DAY, HOUR, MINUTE, parseDuration } from "#lib/util/index.ts";
import type { RuleExpression } from "../rules/conditions.ts";
import type { RuleInput } from "../rules/schema.ts";
import type { Slo } from "./schema.ts";

/** Fewer bad requests than this never alert, whatever their share. */
const MIN_BAD_REQUESTS = 10;
/** Caps the threshold of a low target: at 14.4 times its budget, a 90% objective could never alert. */
const MAX_BAD_SHARE = 0.5;
const [MIN_WINDOW_MS, MAX_WINDOW_MS] = [5 * MINUTE, 7 * DAY];
const SHORT_WINDOW_RATIO = 12;

function formatWindow(ms: number): string {
  const minutes = Math.max(1, Math.round(ms / MINUTE));
  if (minutes % (DAY / MINUTE) === 0) return `${minutes / (DAY / MINUTE)}d`;
  return minutes % (HOUR / MINUTE) === 0 ? `${minutes / (HOUR / MINUTE)}h` : `${minutes}m`;
}

/** Met once `budgetShare` of the error budget has been spent at `nominalRate` or faster, while that continues. */
function buildBurnCondition({ target, window }: Slo, budgetShare: number, nominalRate: number): RuleExpression {
  const spentMs = budgetShare * (parseDuration(window) ?? 30 * DAY);
  const maxRate = Math.max(1, MAX_BAD_SHARE / (1 - target));
  const longMs = Math.min(MAX_WINDOW_MS, Math.max(MIN_WINDOW_MS, spentMs / Math.min(nominalRate, maxRate)));
  const value = Number(Math.min(maxRate, Math.max(nominalRate, spentMs / longMs)).toPrecision(3));
  return {
    all: [
      { metric: "slo_burn_rate", op: ">", value, window: formatWindow(longMs) },
      { metric: "slo_burn_rate", op: ">", value, window: formatWindow(longMs / SHORT_WINDOW_RATIO) },
      { metric: "slo_bad_requests", op: ">=", value: MIN_BAD_REQUESTS, window: formatWindow(longMs) },
    ],
  };
}

/**
 * Builds the page and the ticket of `slo`. `derived` follows the SLO; `defaults` apply to a new rule, and can be edited.
 * For a 30-day window, these are the multi-window alerts of Google's SRE workbook.
 */
export function buildBurnRateRules(slo: Slo): { derived: RuleInput; defaults: Partial<RuleInput> }[] {
  const [fastName, slowName] = [`${slo.name}: fast burn`, `${slo.name}: slow burn`];
  const scope = { slo: slo.name, filter: slo.filter, window: "5m" };
  const shared = { join_incidents: true, keep_firing_for: "5m" };
  return [
    {
      derived: {
        name: fastName,
        ...scope,
        when: { any: [buildBurnCondition(slo, 0.02, 14.4), buildBurnCondition(slo, 0.05, 6)] },
      },
      defaults: {
        ...shared,
        description: "This SLO's error budget is being spent many times faster than its target allows.",
        severity: "page",
        every: "15s",
      },
    },
    {
      derived: { name: slowName, ...scope, when: buildBurnCondition(slo, 0.1, 1) },
      defaults: {
        ...shared,
        description: "At this rate, this SLO's error budget will not last for its window.",
        severity: "ticket",
        every: "1m",
        repeat_interval: "1d",
        inhibited_by: [fastName],
      },
    },
  ];
}
