import { and, eq, gte, inArray, lt } from "drizzle-orm";
import type { Database } from "#db/connect.ts";
import { type AlertRow, alertSilences } from "#db/schema/alerts.ts";
import { limitChanges } from "#db/schema/capacity.ts";
import { type IncidentRow, incidentEvents } from "#db/schema/incidents.ts";
import { type Filter, LIMIT_KINDS, resolveMergedPool } from "#lib/model/index.ts";
import { listAnnotations, readHourlyHistories, type Store } from "#lib/query/index.ts";
import { describeOverrideEffect, describeOverrideFilter, listOverrides } from "#lib/quota/index.ts";
import { formatCount, formatIsoTime, formatNumber, HOUR, MINUTE, type TimeRange } from "#lib/util/index.ts";
import { listDeliveries } from "../delivery/log.ts";
import { isSilenced } from "../delivery/mute.ts";
import { CLOSE_REASON_LABELS, describeMetConditions, formatAlertSummary } from "../describe.ts";
import { iterateMinutes } from "../evaluation/windows.ts";
import { matchesFilter, parsePoolLabels } from "../labels.ts";
import type { Delivery } from "../types.ts";
import type { IncidentSources } from "./list.ts";
import { serializeIncidentEvent } from "./store.ts";
import type { TimelineEvent } from "./types.ts";

const MAX_DELIVERIES = 200;
/** Reported limits are compared minute by minute over at most this long. */
const MAX_LIMIT_HISTORY_MS = 24 * HOUR;
const MAX_REPORTED_LIMIT_CHANGES = 20;

const createEvent = (
  time: number,
  kind: TimelineEvent["kind"],
  text: string,
  fields: Partial<TimelineEvent> = {},
): TimelineEvent => ({
  ts: formatIsoTime(time),
  kind,
  text,
  id: null,
  author: null,
  ...fields,
});

/** One event for the alerts of a rule that fired, or closed, in the same evaluation cycle. */
export function listAlertEvents(alerts: AlertRow[]): TimelineEvent[] {
  const transitions = alerts.flatMap((alert) => [
    { alert, time: alert.firedAt ?? alert.activeAt, verb: "Fired" },
    ...(alert.resolvedAt !== null && alert.reason
      ? [{ alert, time: alert.resolvedAt, verb: CLOSE_REASON_LABELS[alert.reason] }]
      : []),
  ]);
  const batches = Map.groupBy(transitions, ({ alert, time, verb }) => `${alert.ruleId} ${time} ${verb}`);
  return [...batches.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const { alert, time, verb } = first;
    const values = verb === "Fired" && describeMetConditions(alert.firedReadings ?? []);
    const suffix = others.length > 0 ? `, and ${formatCount(others.length, "other")}` : values ? ` (${values})` : "";
    return createEvent(time, "alert", `${verb}: ${formatAlertSummary(alert.rule, alert.labels)}${suffix}`, {
      id: alert.id,
    });
  });
}

function toDeliveryEvent({ id, kind, channel, state, tries, log, created_at }: Delivery): TimelineEvent {
  const lastAttempt = log.at(-1);
  const outcomes = {
    delivered: tries > 1 ? `delivered after ${formatCount(tries, "attempt")}` : "delivered",
    queued: lastAttempt ? `retrying after ${lastAttempt.result}` : "queued",
    failed: `failed with ${lastAttempt?.result}`,
    cancelled: `cancelled. ${lastAttempt?.result}`,
  };
  const time = Date.parse((state === "delivered" && lastAttempt?.at) || created_at);
  return createEvent(time, "delivery", `Notification to ${channel} (${kind}): ${outcomes[state]}`, { id });
}

async function listSilenceEvents({ orm }: Database, alerts: AlertRow[], { from, to }: TimeRange, now: number) {
  const silences = await orm
    .select()
    .from(alertSilences)
    .where(and(lt(alertSilences.startsAt, to), gte(alertSilences.endsAt, from)));
  return silences
    .filter(
      (silence) =>
        silence.startsAt <= Math.min(silence.endsAt, now) && alerts.some((alert) => isSilenced(alert, [silence])),
    )
    .flatMap(({ id, startsAt, endsAt, comment, createdBy }) => [
      createEvent(startsAt, "silence", comment ? `Silenced: ${comment}` : "Silenced", { id, author: createdBy }),
      ...(endsAt <= Math.min(now, to) ? [createEvent(endsAt, "silence", "The silence ended", { id })] : []),
    ]);
}

const formatLimit = (value: number | null | undefined) => (value == null ? "none" : formatNumber(value));

async function listConfiguredLimitEvents({ orm }: Database, pools: string[], { from, to }: TimeRange) {
  const { pool, changedAt } = limitChanges;
  const changes = await orm
    .select()
    .from(limitChanges)
    .where(and(inArray(pool, pools), gte(changedAt, new Date(from)), lt(changedAt, new Date(to))));
  return changes.flatMap(({ pool, changedAt, previous, current }) =>
    LIMIT_KINDS.filter((kind) => (previous?.[kind] ?? null) !== (current?.[kind] ?? null)).map((kind) =>
      createEvent(
        changedAt.getTime(),
        "limit",
        `The configured ${kind} limit of ${pool} changed from ${formatLimit(previous?.[kind])} to ${formatLimit(current?.[kind])}`,
      ),
    ),
  );
}

async function listReportedLimitEvents(store: Store, pools: string[], { from, to }: TimeRange) {
  const edges = [...iterateMinutes(from, Math.min(to, from + MAX_LIMIT_HISTORY_MS))];
  const events: TimelineEvent[] = [];
  for (const [pool, history] of await readHourlyHistories(store, edges, new Set(pools))) {
    for (const kind of LIMIT_KINDS) {
      let previous: number | undefined;
      for (const minute of edges.slice(0, -1)) {
        const { limit } = history.getWorstGauge(kind, minute, minute + MINUTE);
        if (limit?.source !== "reported") continue;
        if (previous !== undefined && previous !== limit.value) {
          const text = `The reported ${kind} limit of ${pool} changed from ${formatLimit(previous)} to ${formatLimit(limit.value)}`;
          events.push(createEvent(minute, "limit", text));
        }
        previous = limit.value;
      }
    }
  }
  return events.slice(0, MAX_REPORTED_LIMIT_CHANGES);
}

/** Lists everything that happened to an incident, or to its traffic within `range`, in no particular order. */
export async function listIncidentEvents(
  { db, store }: IncidentSources,
  incident: IncidentRow,
  alerts: AlertRow[],
  tenants: string[],
  range: TimeRange,
  now: number,
): Promise<TimelineEvent[]> {
  const { merges } = await store.settings.getSnapshot();
  const pools = incident.pools.map((pool) => resolveMergedPool(pool, merges));
  const concernsIncident = ({ filter }: { filter: Filter }) =>
    (pools.length === 0 || pools.some((pool) => matchesFilter(parsePoolLabels(pool), filter, merges))) &&
    (tenants.length === 0 || tenants.some((tenant) => matchesFilter({ tenant }, filter, merges)));
  const [deliveries, storedEvents, annotations, overrides, ...otherEvents] = await Promise.all([
    listDeliveries(db, { alerts: { ids: incident.alertIds, since: incident.openedAt }, limit: MAX_DELIVERIES }),
    db.orm.select().from(incidentEvents).where(eq(incidentEvents.incidentId, incident.id)),
    listAnnotations(db, range, { tenants: null }),
    listOverrides(db, range.from, range.to),
    listSilenceEvents(db, alerts, range, now),
    listConfiguredLimitEvents(db, pools, range),
    listReportedLimitEvents(store, pools, range),
  ]);
  return [
    ...listAlertEvents(alerts),
    ...deliveries.toReversed().map(toDeliveryEvent),
    ...storedEvents.map(serializeIncidentEvent),
    ...annotations
      .filter(concernsIncident)
      .map(({ id, ts, text, created_by }) =>
        createEvent(Date.parse(ts), "annotation", text, { id, author: created_by }),
      ),
    // An override of any tenant on the incident's pools can be the fix.
    ...overrides
      .filter(({ filter: { tenant, ...filter } }) => concernsIncident({ filter }))
      .flatMap((override) => {
        const { id, reason, created_at, created_by, expires_at } = override;
        const [description, endsAt] = [
          `${describeOverrideEffect(override)}: ${describeOverrideFilter(override.filter)}`,
          Date.parse(expires_at),
        ];
        return [
          createEvent(Date.parse(created_at), "override", reason ? `${description} (${reason})` : description, {
            id,
            author: created_by,
          }),
          ...(endsAt <= Math.min(now, range.to)
            ? [createEvent(endsAt, "override", `Ended: ${description}`, { id })]
            : []),
        ];
      }),
    ...otherEvents.flat(),
  ];
}
