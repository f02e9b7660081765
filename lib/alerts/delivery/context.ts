import { setTimeout as sleep } from "node:timers/promises";
import { diagnosePool, type Episode } from "#lib/analysis/index.ts";
import { type Dimension, type Filter, isAttemptDimension } from "#lib/model/index.ts";
import { formatMetric, type MetricName, readTimeline, type Store } from "#lib/query/index.ts";
import {
  ceilTo,
  floorTo,
  formatCount,
  formatDuration,
  formatLabel,
  formatPercent,
  HOUR,
  type Logger,
  MINUTE,
  SECOND,
} from "#lib/util/index.ts";
import { getOnsetTime, type Notification, type NotificationContext } from "../notification.ts";
import { usesSignals } from "../rules/conditions.ts";
import { MEASURABLES } from "../rules/signals.ts";

/** After this timeout a notification is sent with partial context, so that a slow query cannot delay a page. */
const CONTEXT_TIMEOUT_MS = 1.5 * SECOND;
const MAX_RANGE_MS = HOUR;
const TOP_TENANT_COUNT = 5;
const SIGNAL_METRICS = ["throttle_rate", "oldest_queue_age_ms", "retry_amplification", "final_failure_rate"] as const;

/** Request metrics cannot be filtered by a dimension that describes one attempt. */
const hasAttemptFilter = (filter: Filter) => Object.keys(filter).some(isAttemptDimension);

interface DiagnosisRange {
  from: number;
  to: number;
}

/** Ranks the values of `label` by impacted requests, then by throttled attempts. */
async function rankByImpact(store: Store, label: Dimension, filter: Filter, { from, to }: DiagnosisRange, now: number) {
  const metrics: MetricName[] = hasAttemptFilter(filter) ? ["throttled"] : ["throttled", "impacted_requests"];
  const { groups } = await readTimeline(store, { metrics, edges: [from, to], group_by: [label], filter }, now);
  return groups
    .map((group) => {
      const [throttled = 0, impacted = 0] = metrics.map((metric) => group.getValue(metric, from, to) ?? 0);
      return {
        name: group.labels[label] ?? null,
        attempts: group.getValue("attempts", from, to) ?? 0,
        throttled,
        impacted,
      };
    })
    .sort((a, b) => b.impacted - a.impacted || b.throttled - a.throttled || b.attempts - a.attempts);
}

function describeTenants(tenants: Awaited<ReturnType<typeof rankByImpact>>) {
  if (!tenants.some(({ name }) => name !== null)) return undefined;
  const total = tenants.reduce((sum, { attempts }) => sum + attempts, 0);
  const describeTenant = ({ name, attempts, throttled, impacted }: (typeof tenants)[number]) => {
    const impact = impacted > 0 ? `, ${formatCount(impacted, "request")} impacted` : "";
    return `${formatLabel(name)} (${formatPercent(attempts / total)} of attempts, ${formatPercent(throttled / attempts)} throttled${impact})`;
  };
  return tenants.slice(0, TOP_TENANT_COUNT).map(describeTenant).join(", ");
}

async function describeSignals(store: Store, filter: Filter, { from, to }: DiagnosisRange, now: number) {
  const trafficFilter = Object.fromEntries(Object.entries(filter).filter(([name]) => !isAttemptDimension(name)));
  const request = { metrics: SIGNAL_METRICS, edges: [from, to], group_by: [], filter: trafficFilter };
  const [total] = (await readTimeline(store, request, now)).groups;
  const values = SIGNAL_METRICS.flatMap((metric) => {
    const value = total?.getValue(metric, from, to) ?? null;
    return value === null ? [] : `${MEASURABLES[metric].label} ${formatMetric(metric, value)}`;
  });
  return values.join(" · ");
}

function describeEpisode({
  title,
  pool,
  summary,
  advice,
  contributors,
  retry_findings,
  runbook,
}: Episode): NotificationContext {
  const growth = contributors
    .slice(0, 1)
    .map(
      ({ label, value, excess_share }) =>
        `The ${label} ${value} accounts for ${formatPercent(excess_share)} of the demand added since the 15 minutes before.`,
    );
  return {
    diagnosis: [`${title} on ${pool}.`, summary, ...growth].join(" "),
    advice: [advice, ...retry_findings.map((finding) => finding.advice)].join(" "),
    runbook,
  };
}

async function addTrafficSummary(
  store: Store,
  filter: Filter,
  range: DiagnosisRange,
  now: number,
  context: NotificationContext,
) {
  const [tenants, signals] = await Promise.all([
    rankByImpact(store, "tenant", filter, range, now),
    describeSignals(store, filter, range, now),
  ]);
  const appendPeriod = (text: string | undefined) =>
    text && `${text}, over the last ${formatDuration(ceilTo(now - range.from, MINUTE))}`;
  context.top_tenants = appendPeriod(describeTenants(tenants));
  context.signals = appendPeriod(signals);
}

/** Mutates `context` after each query, so that a caller that times out still gets partial results. */
async function populateContext(store: Store, { rule, alerts, at }: Notification, context: NotificationContext) {
  const firing = alerts.filter(({ resolvedAt }) => resolvedAt === null);
  const [first] = firing;
  if (!first || usesSignals({ when: { all: first.readings } })) return;
  const earliest = at - MAX_RANGE_MS - store.lag.current.max_ms;
  const range = { from: floorTo(Math.max(getOnsetTime(firing), earliest), MINUTE), to: ceilTo(at + 1, MINUTE) };
  const grouped = Object.keys(first.labels).map((label) => [label, firing.map(({ labels }) => labels[label] ?? null)]);
  const { queue, ...filter }: Filter = { ...rule.filter, ...Object.fromEntries(grouped) };

  const [[worstPool]] = await Promise.all([
    rankByImpact(store, "pool", filter, range, at),
    addTrafficSummary(store, filter, range, at, context),
  ]);
  // A throttling diagnosis would be misleading when every condition is on cost.
  if (
    !worstPool?.name ||
    worstPool.throttled + worstPool.impacted === 0 ||
    first.readings.every(({ metric }) => MEASURABLES[metric].unit === "usd")
  )
    return;
  context.pool = worstPool.name;
  const episode = await diagnosePool(store, worstPool.name, range, at);
  if (!episode) return;
  Object.assign(context, describeEpisode(episode));
  // A page can come seconds into an episode, whose figures the rest of the rule's window would dilute.
  const onset = Date.parse(episode.from);
  if (onset > range.from && onset < at) await addTrafficSummary(store, filter, { ...range, from: onset }, at, context);
}

/** Loads a notification's pool, diagnosis and top tenants. Identical notifications of one cycle share one lookup. */
export function createContextLoader({ store, log }: { store: Store; log: Logger }) {
  let cache = { at: 0, lookups: new Map<string, { context: NotificationContext; done: Promise<void> }>() };
  return async (notification: Notification): Promise<NotificationContext> => {
    if (notification.at !== cache.at) cache = { at: notification.at, lookups: new Map() };
    const key = JSON.stringify([
      notification.rule,
      notification.alerts.map((alert) => [alert.labels, alert.resolvedAt]),
    ]);
    const { context, done } = cache.lookups.getOrInsertComputed(key, () => {
      const context = {};
      const logFailure = (err: unknown) =>
        log.warn({ err }, "Failed to load the diagnosis; sending the notification without it");
      return { context, done: populateContext(store, notification, context).catch(logFailure) };
    });
    await Promise.race([done, sleep(CONTEXT_TIMEOUT_MS, undefined, { ref: false })]);
    return { ...context };
  };
}
