import { METRICS, type MetricName, type Store, usesQueueSamples } from "#lib/query/index.ts";
import { ceilTo, MINUTE } from "#lib/util/index.ts";
import { toMilliseconds } from "../durations.ts";
import { buildLabelsKey, matchesFilter, pickLabels } from "../labels.ts";
import {
  type Condition,
  compareToThreshold,
  getLongestWindow,
  listConditions,
  type Operator,
  usesSignals,
} from "../rules/conditions.ts";
import { CONSUMER_LABELS } from "../rules/routing.ts";
import { isOutcomeLabel, type Rule } from "../rules/schema.ts";
import type { AlertLabels, EvaluationPeriod } from "../types.ts";
import {
  createMetricReader,
  type GroupTimelines,
  getEmptyValue,
  isRelativeMetric,
  memoizeReader,
  type WindowMeasurement,
} from "./metric-readers.ts";
import { type ReadScope, type TimelineRead, TimelineReadBatch } from "./reads.ts";
import {
  type AlertGroup,
  type ConditionReader,
  createRuleEvaluator,
  type GroupPredicate,
  type GroupValueReader,
  type RuleEvaluator,
} from "./rule-evaluator.ts";
import { loadSignalEvaluator } from "./signal-evaluator.ts";

/** An open request may turn into a failure this long after its minute began, besides lag and grace. */
const OPEN_REQUEST_WINDOW_MS = 4 * MINUTE;

/** A requested measurement, readable after `load()`. */
interface MeasurementRequest {
  read: TimelineRead;
  measurement: WindowMeasurement;
}

const omitKeys = <T extends object>(object: T, isOmitted: (key: string) => boolean) =>
  Object.fromEntries(Object.entries(object).filter(([key]) => !isOmitted(key))) as T;

const isMetWithoutData = ({ metric, op, value }: Condition) =>
  compareToThreshold(getEmptyValue(metric as MetricName), op, value);

/** Evaluates metric rules as a batch. Rules share reads and, in a live cycle, the values computed from them. */
export class EvaluationBatch {
  private readonly reads: TimelineReadBatch;
  private merges: ReadonlyMap<string, string> = new Map();
  private readonly groupSets = new Map<string, AlertGroup[]>();
  private readonly readerCache = new Map<readonly AlertGroup[], Map<string, GroupValueReader>>();
  private readonly store: Store;
  private readonly period: EvaluationPeriod;

  constructor(store: Store, period: EvaluationPeriod) {
    this.store = store;
    this.period = period;
    this.reads = new TimelineReadBatch(store, period);
  }

  async load() {
    this.merges = (await this.store.settings.getSnapshot()).merges;
    await this.reads.load();
  }

  /** Registers the reads of `rule`. After `load()`, the returned function creates its evaluator. */
  prepareRule(rule: Rule): (openAlertLabels: AlertLabels[]) => RuleEvaluator {
    const reads = new Set<TimelineRead>();
    const requestMeasurement = (scope: ReadScope, measurement: WindowMeasurement): MeasurementRequest => {
      const { metric, window, rank, forecast, grace = 0 } = measurement;
      const perMinuteMs =
        rank || forecast ? window : METRICS[metric].subject === "request" ? OPEN_REQUEST_WINDOW_MS + grace : 0;
      const read = this.reads.requestMetric(scope, metric, window, Math.min(perMinuteMs, window));
      reads.add(read);
      return { read, measurement };
    };

    // A filter on a grouped consumer label only selects groups, so per-tenant rules share one read.
    const selectsGroups = (label: string) =>
      CONSUMER_LABELS.includes(label) && rule.group_by.some((by) => by === label);
    const selected = Object.fromEntries(
      Object.entries(rule.filter).flatMap(([label, values]) =>
        selectsGroups(label) && Array.isArray(values) ? [[label, values]] : [],
      ),
    );
    const scope = { group_by: rule.group_by, filter: omitKeys(rule.filter, selectsGroups), selected, offset: 0 };
    const conditions = listConditions(rule.when);
    const plans = new Map(
      conditions.map((condition) => [condition, planCondition(condition, rule, scope, requestMeasurement)]),
    );
    const traffic = requestMeasurement(getTrafficScope(scope), {
      metric: "attempts",
      window: toMilliseconds(rule.window),
    });
    // `attempts < 5` is true for any nonexistent tenant, so such an alert starts only for a group with recent traffic.
    const longest = getLongestWindow(rule) + toMilliseconds(rule.every) + 2 * MINUTE;
    const recentTraffic =
      rule.group_by.length > 0 &&
      conditions.some(isMetWithoutData) &&
      requestMeasurement(getTrafficScope(scope), { metric: "attempts", window: ceilTo(longest, MINUTE) });
    const usesOnlyQueueMetrics = conditions.every(({ metric }) => usesQueueSamples(metric as MetricName));

    return (openAlertLabels) => {
      for (const read of reads) if (read.error) throw read.error;
      const groups = this.collectGroups(rule, [...reads], openAlertLabels);
      const getReader = (request: MeasurementRequest) => this.getValueReader(request, groups);
      const attempts = getReader(traffic);
      const hasTraffic: GroupPredicate = (groupIndex, now) =>
        attempts(groupIndex, now) >= Math.max(1, rule.min_attempts);
      const createReader = (condition: Condition) => (plans.get(condition) as ConditionPlan)(getReader, hasTraffic);
      const readRecentAttempts = recentTraffic && getReader(recentTraffic);
      return createRuleEvaluator(rule, groups, createReader, {
        hasTraffic: usesOnlyQueueMetrics ? undefined : hasTraffic,
        exists: readRecentAttempts ? (groupIndex, now) => readRecentAttempts(groupIndex, now) > 0 : undefined,
      });
    };
  }

  private collectGroups(rule: Rule, reads: TimelineRead[], openAlertLabels: AlertLabels[]): AlertGroup[] {
    const grouped = reads.filter(({ group_by }) => group_by.length === rule.group_by.length);
    const groupFilter = omitKeys(rule.filter, (label) => !rule.group_by.some((by) => by === label));
    const id = JSON.stringify([grouped.map((read) => read.id), groupFilter]);
    const groups = this.groupSets.getOrInsertComputed(id, () => {
      const found = new Map<string, AlertGroup>();
      for (const read of grouped) {
        for (const [key, { labels, lag_ms }] of read.groups)
          if (!found.has(key) && matchesFilter(labels, groupFilter, this.merges))
            found.set(key, { key, labels, lagMs: lag_ms });
      }
      return [...found.values()];
    });
    const groupsWithoutData = openAlertLabels
      .map((labels) => ({ key: buildLabelsKey(labels), labels, lagMs: 0 }))
      .filter(({ key }) => !grouped.some((read) => read.groups.has(key)));
    return groupsWithoutData.length === 0 ? groups : [...groups, ...groupsWithoutData];
  }

  private getValueReader({ read, measurement }: MeasurementRequest, groups: readonly AlertGroup[]): GroupValueReader {
    const readers = this.readerCache.getOrInsertComputed(groups, () => new Map<string, GroupValueReader>());
    return readers.getOrInsertComputed(`${read.id} ${JSON.stringify(measurement)}`, () => {
      const timelines: GroupTimelines = groups.map(
        ({ key, labels }) => read.groups.get(key) ?? read.groups.get(buildLabelsKey(pickLabels(labels, read.group_by))),
      );
      const reader = createMetricReader(measurement, timelines, this.period);
      return this.period.first === this.period.last ? memoizeReader(reader, groups.length) : reader;
    });
  }
}

/** Loads the data and creates the evaluator for a single metric or signal rule. */
export async function loadRuleEvaluator(
  store: Store,
  rule: Rule,
  period: EvaluationPeriod,
  openAlertLabels: AlertLabels[],
): Promise<RuleEvaluator> {
  if (usesSignals(rule)) return loadSignalEvaluator(store, rule, period, openAlertLabels);
  const batch = new EvaluationBatch(store, period);
  const createEvaluator = batch.prepareRule(rule);
  await batch.load();
  return createEvaluator(openAlertLabels);
}

/** A group's traffic is all of its attempts, whatever their outcome. */
const getTrafficScope = ({ group_by, filter, selected }: ReadScope): ReadScope => {
  const isOmitted = (label: string) => isOutcomeLabel(label) || label === "queue";
  return {
    group_by: group_by.filter((label) => !isOmitted(label)),
    filter: omitKeys(filter, isOmitted),
    selected,
    offset: 0,
  };
};

const WORST_BY_OPERATOR: Partial<Record<Operator, WindowMeasurement["worst"]>> = {
  ">": "highest",
  ">=": "highest",
  "<": "lowest",
  "<=": "lowest",
};

type ConditionPlan = (
  getReader: (request: MeasurementRequest) => GroupValueReader,
  hasTraffic: GroupPredicate,
) => ConditionReader;

function planCondition(
  condition: Condition,
  rule: Rule,
  ruleScope: ReadScope,
  requestMeasurement: (scope: ReadScope, measurement: WindowMeasurement) => MeasurementRequest,
): ConditionPlan {
  const metric = condition.metric as MetricName;
  const scope = { ...ruleScope, filter: { ...ruleScope.filter, ...condition.filter } };
  const window = toMilliseconds(condition.window ?? rule.window);
  const offset = toMilliseconds(condition.compare_to);
  const measurement: WindowMeasurement = {
    metric,
    window,
    grace: toMilliseconds(condition.grace),
    complete: offset > 0,
    rank: condition.minutes && (condition.op.startsWith("<") ? -condition.minutes : condition.minutes),
    forecast: toMilliseconds(condition.forecast),
    worst: offset > 0 ? undefined : WORST_BY_OPERATOR[condition.op],
  };
  const shifts = offset > 0 ? [0, offset] : [0];
  const requestWithOffsets = (requested: WindowMeasurement) =>
    shifts.map((shift) => requestMeasurement({ ...scope, offset: shift }, { ...requested, offset: shift }));
  const values = requestWithOffsets(measurement);
  const needsAttempts = isRelativeMetric(METRICS[metric]) || (offset > 0 && !usesQueueSamples(metric));
  const samples = needsAttempts
    ? requestWithOffsets({ metric: "attempts", window, complete: true, worst: measurement.worst && "highest" })
    : [];
  const recent = requestMeasurement(getTrafficScope(ruleScope), { metric: "attempts", window: MINUTE });

  return (getReader, hasTraffic) => {
    const [readCurrent, readBaseline] = values.map(getReader) as [GroupValueReader, GroupValueReader?];
    const value: GroupValueReader = readBaseline
      ? (groupIndex, now) => divideOrNaN(readCurrent(groupIndex, now), readBaseline(groupIndex, now))
      : readCurrent;
    const [attempts, pastAttempts] = samples.map(getReader);
    if (attempts) {
      const minAttempts = Math.max(1, rule.min_attempts);
      const hasEnoughAttempts: GroupPredicate = (groupIndex, now) =>
        attempts(groupIndex, now) >= minAttempts && (!pastAttempts || pastAttempts(groupIndex, now) >= minAttempts);
      // A condition with its own filter can match no attempts while its group has traffic.
      return {
        value,
        hasEnoughAttempts,
        isConclusive: (groupIndex, now) => Boolean(condition.filter) || attempts(groupIndex, now) >= minAttempts,
      };
    }
    if (usesQueueSamples(metric))
      return {
        value,
        isConclusive: (groupIndex, now) => !Number.isNaN(value(groupIndex, now)) || hasTraffic(groupIndex, now),
      };
    // A count also falls when traffic stops and the window drains.
    const recentAttempts = getReader(recent);
    return { value, isConclusive: (groupIndex, now) => recentAttempts(groupIndex, now) > 0 };
  };
}

const divideOrNaN = (numerator: number, denominator: number) =>
  denominator > 0 ? numerator / denominator : Number.NaN;
