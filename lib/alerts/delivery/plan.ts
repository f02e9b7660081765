import { randomUUID } from "node:crypto";
import type { AlertRow, ChannelRow, NewDelivery, ThreadRow } from "#db/schema/alerts.ts";
import { getChannelDefinition } from "../channels/registry.ts";
import { isUrgent } from "../describe.ts";
import { toMilliseconds } from "../durations.ts";
import type { Severity } from "../rules/severities.ts";
import type { DeliveryKind } from "../types.ts";
import { ThreadGrouper } from "./grouping.ts";
import type { AlertRouter } from "./router.ts";
import { advanceThread, type ThreadContext } from "./thread.ts";

interface PlanningState extends Pick<ThreadContext, "rules" | "resumedAlertIds" | "residualAlertIds" | "backlog"> {
  /** Retired ones included. */
  channels: ChannelRow[];
  threads: ThreadRow[];
  /** Open alerts, and every alert that a thread references, by id. */
  alerts: ReadonlyMap<string, AlertRow>;
  routeAlert: AlertRouter;
  /** Queued deliveries by `buildQueueKey()`. */
  queuedCounts: ReadonlyMap<string, number>;
}

export const buildQueueKey = (channelId: string, rule: string) => `${channelId} ${rule}`;

/** Pages go before tickets, and within each, a message that may report a new alert goes before the others. */
const getDeliveryPriority = (severity: Severity, kind: DeliveryKind) =>
  (isUrgent(severity) ? 0 : 2) + (kind === "firing" || kind === "update" ? 0 : 1);

function groupAlertsByChannel({ alerts, rules, routeAlert }: PlanningState): Map<string, AlertRow[]> {
  const alertsByChannel = new Map<string, AlertRow[]>();
  for (const alert of alerts.values()) {
    const rule = rules.get(alert.ruleId);
    if (!rule || alert.firedAt === null || alert.resolvedAt !== null) continue;
    for (const { id } of routeAlert(alert, rule)) alertsByChannel.getOrInsertComputed(id, () => []).push(alert);
  }
  return alertsByChannel;
}

/** Diffs the firing alerts against each channel's threads, and returns the deliveries to queue and the new threads. */
export function planDeliveries(state: PlanningState, now: number) {
  const plan = { deliveries: [] as NewDelivery[], threads: [] as ThreadRow[], endedThreads: [] as string[] };
  const alertsByChannel = groupAlertsByChannel(state);
  const threadsByChannel = Map.groupBy(state.threads, ({ channelId }) => channelId);
  const queuedCounts = new Map(state.queuedCounts);
  const findAlerts = (ids: string[]) => ids.flatMap((id) => state.alerts.get(id) ?? []);

  for (const channel of state.channels) {
    const { id: channelId, settings } = channel;
    if (settings.type === "heartbeat") continue;
    const routedAlerts = alertsByChannel.get(channelId) ?? [];
    const context: ThreadContext = {
      ...state,
      definition: getChannelDefinition(settings.type),
      groupIntervalMs: toMilliseconds(settings.group_interval),
      routedAlertIds: new Set(routedAlerts.map(({ id }) => id)),
      isChannelActive: settings.enabled && channel.retiredAt === null,
      now,
    };
    const drafts = (threadsByChannel.get(channelId) ?? []).map((row) => ({
      row,
      members: findAlerts(row.alertIds),
      followers: findAlerts(row.followerIds),
      additions: [],
    }));
    const grouper = new ThreadGrouper(channel, drafts, context);
    grouper.distributeAlerts(routedAlerts);

    for (const draft of grouper.drafts) {
      const { delivery, next } = advanceThread(draft, context);
      if (next === null) plan.endedThreads.push(draft.row.id);
      else if (next !== draft.row) plan.threads.push(next);
      if (!delivery) continue;
      const queueKey = buildQueueKey(channelId, delivery.rule);
      const ruleRank = queuedCounts.get(queueKey) ?? 0;
      queuedCounts.set(queueKey, ruleRank + 1);
      const priority = getDeliveryPriority(draft.row.rule.severity, delivery.kind);
      plan.deliveries.push({
        ...delivery,
        channelId,
        priority,
        ruleRank,
        receivedAlertIds: [],
        createdAt: now,
        nextTryAt: now,
      });
    }
  }
  return plan;
}

/** Heartbeats are queued with a cycle's commit, so receiving one verifies evaluation, the database and delivery. */
export function planHeartbeats({ channels, backlog }: Pick<PlanningState, "channels" | "backlog">, now: number) {
  return channels.flatMap(({ id, name, settings, lastTryAt, retiredAt }): NewDelivery[] => {
    if (settings.type !== "heartbeat" || !settings.enabled || retiredAt !== null || backlog.has(id)) return [];
    // Cycles are 5 s apart; 2500 ms of tolerance selects the cycle nearest to the due time.
    if (lastTryAt !== null && now + 2500 < lastTryAt + toMilliseconds(settings.interval)) return [];
    const rule = { name, severity: "info" as const, description: "", filter: {} };
    const notice = { incident: id, at: now, rule, group: {}, alerts: [], context: {} };
    const times = { createdAt: now, nextTryAt: now };
    return [
      {
        id: randomUUID(),
        channelId: id,
        thread: id,
        rule: "",
        kind: "heartbeat",
        alertIds: [],
        priority: 0,
        ruleRank: 0,
        receivedAlertIds: [],
        notice,
        ...times,
      },
    ];
  });
}
