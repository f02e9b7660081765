import type { Store } from "#lib/query/index.ts";
import { UserError } from "#lib/util/index.ts";
import { toMilliseconds } from "../durations.ts";
import { buildLabelsKey, matchesFilter } from "../labels.ts";
import { type Condition, hasHistory, listConditions } from "../rules/conditions.ts";
import type { Rule } from "../rules/schema.ts";
import { SIGNALS, type SignalName, type SignalSubject } from "../rules/signals.ts";
import { loadBudgetSignals, loadQuotaSignals } from "../signals/forecasts.ts";
import { loadGrowthSignals } from "../signals/growth.ts";
import { loadQueueSignals } from "../signals/queues.ts";
import { loadSenderSignals } from "../signals/senders.ts";
import { loadSloSignals } from "../signals/slos.ts";
import type { SignalLoader } from "../signals/types.ts";
import type { AlertLabels, EvaluationPeriod } from "../types.ts";
import { createRuleEvaluator, type RuleEvaluator } from "./rule-evaluator.ts";

const SIGNAL_LOADERS: Record<SignalSubject, SignalLoader> = {
  sampler: loadQueueSignals,
  sender: loadSenderSignals,
  quota: loadQuotaSignals,
  growth: loadGrowthSignals,
  slo: loadSloSignals,
  budget: loadBudgetSignals,
};

/** Creates the evaluator of a signal rule. A group in `openAlertLabels` that no longer has a source has no data. */
export async function loadSignalEvaluator(
  store: Store,
  rule: Rule,
  period: EvaluationPeriod,
  openAlertLabels: AlertLabels[],
): Promise<RuleEvaluator> {
  const signal = listConditions(rule.when)[0]?.metric as SignalName;
  const { subject } = SIGNALS[signal];
  if (period.first < period.now && !hasHistory(rule))
    throw new UserError(`${signal} is a present state that has no history, so this rule cannot be backtested.`);

  const { merges } = await store.settings.getSnapshot();
  const getWindow = ({ window }: Condition) => toMilliseconds(window ?? rule.window);
  const conditionWindows = listConditions(rule.when).map(getWindow);
  const allSources = await SIGNAL_LOADERS[subject](
    store,
    { filter: rule.filter, window: toMilliseconds(rule.window), slo: rule.slo, conditionWindows },
    period,
  );
  const sources = allSources.filter(({ labels }) => matchesFilter(labels, rule.filter, merges));
  const labelsByKey = new Map(
    [...sources.map(({ labels }) => labels), ...openAlertLabels].map((labels) => [buildLabelsKey(labels), labels]),
  );
  const groups = [...labelsByKey].map(([key, labels]) => ({ key, labels, lagMs: 0 }));
  const createReader = (condition: Condition) => {
    const window = getWindow(condition);
    const value = (groupIndex: number, now: number) =>
      sources[groupIndex]?.read(condition.metric as SignalName, now, window) ?? Number.NaN;
    return { value, isConclusive: (groupIndex: number, now: number) => !Number.isNaN(value(groupIndex, now)) };
  };
  return createRuleEvaluator(rule, groups, createReader);
}
