import { randomUUID } from "node:crypto";
import type { AlertRow, ChannelRow } from "#db/schema/alerts.ts";
import { MINUTE, splitIntoBatches } from "#lib/util/index.ts";
import { compareByPrecedence, coversAlert, sharesPages } from "../correlation/scope.ts";
import { buildLabelsKey, calculateFingerprint, pickLabels } from "../labels.ts";
import { toNotificationRule } from "../notification.ts";
import { getNotificationGroupLabels } from "../rules/routing.ts";
import type { Rule } from "../rules/schema.ts";
import type { AlertLabels } from "../types.ts";
import { getChannelFilters } from "./router.ts";
import type { ThreadContext, ThreadDraft } from "./thread.ts";

const STORM_WINDOW_MS = 5 * MINUTE;
const DEFAULT_MAX_THREADS_PER_RULE = 10;
/** The most alerts that a webhook body lists. */
const MAX_SUMMARY_ALERTS = 1000;
/** With `immutableIncidents`, each further thread of a group waits a minute longer than the last, up to this. */
const MAX_REPAGE_DELAY_MS = 5 * MINUTE;

/** Alerts of one rule that share a message. */
interface AlertBatch {
  rule: Rule;
  group: AlertLabels;
  summary: boolean;
  alerts: AlertRow[];
}

function getGroupLabels(alert: AlertRow, rule: Rule): AlertLabels {
  const group = pickLabels(alert.labels, getNotificationGroupLabels(rule));
  return sharesPages(rule) && alert.pool !== null ? { pool: alert.pool, ...group } : group;
}

const buildRuleKey = ({ ruleId, severity }: AlertRow) => `${ruleId} ${severity}`;

const buildPageKey = ({ incidentId, severity }: AlertRow) => `${incidentId} ${severity}`;

/** Distributes a channel's new alerts over its threads: as followers, as additions, or in new threads. */
export class ThreadGrouper {
  readonly drafts: ThreadDraft[] = [];
  private readonly draftsByGroup = new Map<string, ThreadDraft[]>();
  /** The alerts that have paged, or followed a page, by incident and severity. */
  private readonly pagedAlerts = new Map<string, { alert: AlertRow; draft: ThreadDraft }[]>();
  private readonly recentThreadCounts = new Map<string, number>();
  private readonly channel: ChannelRow;
  private readonly context: ThreadContext;

  constructor(channel: ChannelRow, drafts: ThreadDraft[], context: ThreadContext) {
    this.channel = channel;
    this.context = context;
    for (const draft of drafts) this.registerDraft(draft);
  }

  /** `routedAlerts` are all the open alerts that are routed to the channel. */
  distributeAlerts(routedAlerts: AlertRow[]) {
    const threadAlerts = this.drafts.flatMap(({ members, followers }) => [...members, ...followers]);
    const threadAlertIds = new Set(threadAlerts.map(({ id }) => id));
    const newAlerts = routedAlerts.filter(({ id }) => !threadAlertIds.has(id)).sort(compareByPrecedence);
    const notifiableAlerts = newAlerts.filter((alert) => this.isNotifiable(alert));
    for (const alerts of Map.groupBy(notifiableAlerts, buildRuleKey).values()) {
      const unexplainedAlerts = alerts.filter((alert) => !this.attachFollower(alert));
      for (const batch of this.createBatches(unexplainedAlerts)) this.addBatch(batch);
    }
  }

  private isNotifiable(alert: AlertRow): boolean {
    const { rules, residualAlertIds } = this.context;
    if (alert.clearSince !== null) return false;
    if (alert.muted !== "inhibited") return alert.muted === null;
    // A team's channel may not receive the inhibiting alert. If it does, this alert becomes a follower.
    const isTeamChannel = getChannelFilters(this.channel).length > 0;
    return isTeamChannel && sharesPages(rules.get(alert.ruleId)) && !residualAlertIds.has(alert.id);
  }

  private buildGroupKey(alert: AlertRow, group: AlertLabels, summary: boolean): string {
    const incidentId = sharesPages(this.context.rules.get(alert.ruleId)) ? alert.incidentId : "";
    return `${buildRuleKey(alert)} ${summary ? "summary" : `${incidentId} ${buildLabelsKey(group)}`}`;
  }

  private registerPagedAlerts(alerts: AlertRow[], draft: ThreadDraft) {
    for (const alert of alerts) {
      if (sharesPages(this.context.rules.get(alert.ruleId)))
        this.pagedAlerts.getOrInsertComputed(buildPageKey(alert), () => []).push({ alert, draft });
    }
  }

  private registerDraft(draft: ThreadDraft) {
    const { row, members, followers, additions } = draft;
    const { routedAlertIds, now } = this.context;
    this.drafts.push(draft);
    const firstAlert = members[0] ?? additions[0];
    if (!firstAlert) return;
    this.draftsByGroup
      .getOrInsertComputed(this.buildGroupKey(firstAlert, row.group, row.summary), () => [])
      .push(draft);
    if (now - row.toldAt < STORM_WINDOW_MS) {
      const ruleKey = buildRuleKey(firstAlert);
      this.recentThreadCounts.set(ruleKey, (this.recentThreadCounts.get(ruleKey) ?? 0) + 1);
    }
    // A member that has just resolved still covers its incident. One that is open but rerouted does not.
    const isCovering = ({ id, resolvedAt }: AlertRow) => routedAlertIds.has(id) || resolvedAt !== null;
    this.registerPagedAlerts([...members, ...followers, ...additions].filter(isCovering), draft);
  }

  /** Adds `alert` to the thread that has already paged for its incident. Returns false if there is none. */
  private attachFollower(alert: AlertRow): boolean {
    if (!sharesPages(this.context.rules.get(alert.ruleId))) return false;
    const page = this.pagedAlerts.get(buildPageKey(alert))?.find((paged) => coversAlert(paged.alert, alert));
    if (!page) return false;
    page.draft.followers.push(alert);
    this.registerPagedAlerts([alert], page.draft);
    return true;
  }

  /** Groups one rule's `alerts`. If that would open too many threads, the new groups are combined into summaries. */
  private createBatches(alerts: AlertRow[]): AlertBatch[] {
    const { rules, definition } = this.context;
    const [firstAlert] = alerts;
    const rule = firstAlert && rules.get(firstAlert.ruleId);
    if (!rule) return [];
    const batches = new Map<string, AlertBatch>();
    for (const alert of alerts) {
      const group = getGroupLabels(alert, rule);
      const createBatch = () => ({ rule, group, summary: false, alerts: [] });
      batches.getOrInsertComputed(this.buildGroupKey(alert, group, false), createBatch).alerts.push(alert);
    }
    const { existing = [], opening = [] } = Object.groupBy(batches, ([key]) =>
      this.draftsByGroup.has(key) ? "existing" : "opening",
    );
    const threadCount = opening.length + (this.recentThreadCounts.get(buildRuleKey(firstAlert)) ?? 0);
    if (threadCount <= (definition.maxThreadsPerRule ?? DEFAULT_MAX_THREADS_PER_RULE)) return [...batches.values()];
    const summarizedAlerts = opening.flatMap(([, batch]) => batch.alerts);
    const summaries = [...splitIntoBatches(summarizedAlerts, MAX_SUMMARY_ALERTS)];
    return [
      ...existing.map(([, batch]) => batch),
      ...summaries.map((summaryAlerts) => ({ rule, group: {}, summary: true, alerts: summaryAlerts })),
    ];
  }

  /** A batch that has to wait is left out, and a later cycle finds its alerts again. */
  private addBatch(batch: AlertBatch) {
    const { definition, groupIntervalMs, now } = this.context;
    const { rule, group, summary } = batch;
    const alerts = batch.alerts.filter((alert) => !this.attachFollower(alert));
    const [firstAlert] = alerts;
    if (!firstAlert) return;
    const groupDrafts = this.draftsByGroup.get(this.buildGroupKey(firstAlert, group, summary)) ?? [];
    if (definition.immutableIncidents) {
      const earlierDrafts = groupDrafts.filter(({ members }) => members.length > 0);
      const delayMs = Math.max(groupIntervalMs, Math.min((earlierDrafts.length - 1) * MINUTE, MAX_REPAGE_DELAY_MS));
      if (earlierDrafts.some(({ row }) => now - row.toldAt < delayMs)) return;
    } else {
      const draft = groupDrafts.find(
        ({ members, additions }) => !summary || members.length + additions.length + alerts.length <= MAX_SUMMARY_ALERTS,
      );
      if (draft) {
        draft.hasWaitingAlerts = draft.members.length > 0 && now - draft.row.toldAt < groupIntervalMs;
        if (draft.hasWaitingAlerts) return;
        draft.additions = [...draft.additions, ...alerts];
        this.registerPagedAlerts(alerts, draft);
        return;
      }
    }
    const row = {
      id: randomUUID(),
      channelId: this.channel.id,
      thread: calculateFingerprint(this.channel.id, rule.name, rule.severity, buildLabelsKey(group)),
      rule: toNotificationRule(rule),
      group,
      summary,
      alertIds: [],
      followerIds: [],
      acknowledged: false,
      toldAt: now,
      resendRequestedAt: null,
    };
    this.registerDraft({ row, members: [], followers: [], additions: alerts });
  }
}
