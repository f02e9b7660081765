import { and, count, eq, getTableColumns, gt, inArray, isNull, lte, or, sql } from "drizzle-orm";
import type { PgTable } from "drizzle-orm/pg-core";
import type { Database } from "#db/connect.ts";
import {
  type AlertRow,
  alertChannels,
  alertDeliveries,
  alertEvaluator,
  alertRules,
  alertSilences,
  alerts,
  alertThreads,
  type NewDelivery,
  type ThreadRow,
} from "#db/schema/alerts.ts";
import { type IncidentState, incidents } from "#db/schema/incidents.ts";
import { MAX_TICKET_GRACE_MS } from "../correlation/assign-incidents.ts";
import { buildQueueKey } from "../delivery/plan.ts";
import { getLongestWindow } from "../rules/conditions.ts";
import { matchesAnyId, type Transaction } from "../storage.ts";

/** Loads the input of an evaluation cycle from one consistent database snapshot. */
export function loadAlertStateSnapshot({ orm }: Database, now: number) {
  return orm.transaction(
    async (tx) => {
      const [evaluator] = await tx.select().from(alertEvaluator);
      const { round = 0, evaluatedAt = null } = evaluator ?? {};
      const { measurement, measuredAt, ...incidentColumns } = getTableColumns(incidents);
      const { thread, channelId, rule } = alertDeliveries;
      const [rules, channels, threads, recentIncidents, recentSilences, queuedThreads] = await Promise.all([
        tx.select().from(alertRules),
        tx.select().from(alertChannels),
        tx.select().from(alertThreads),
        tx
          .select(incidentColumns)
          .from(incidents)
          .where(or(isNull(incidents.resolvedAt), gt(incidents.resolvedAt, now - MAX_TICKET_GRACE_MS))),
        tx
          .select()
          .from(alertSilences)
          .where(and(lte(alertSilences.startsAt, now), gt(alertSilences.endsAt, Math.min(evaluatedAt ?? now, now)))),
        tx
          .select({ thread, channelId, rule, deliveryCount: count() })
          .from(alertDeliveries)
          .where(sql`state = 'queued'`)
          .groupBy(thread, channelId, rule),
      ]);
      const inhibited = rules.filter(({ spec }) => spec.inhibited_by.length > 0).map(({ spec }) => spec);
      const mayStillInhibit = and(
        gt(alerts.resolvedAt, now - Math.max(0, ...inhibited.map(getLongestWindow))),
        inArray(
          alerts.ruleId,
          rules.filter(({ name }) => inhibited.some((spec) => spec.inhibited_by.includes(name))).map(({ id }) => id),
        ),
      );
      const rows = await tx
        .select()
        .from(alerts)
        .where(or(isNull(alerts.resolvedAt), mayStillInhibit));
      const loaded = new Set(rows.map(({ id }) => id));
      const unnotifiedResolvedIds = threads
        .flatMap(({ alertIds, followerIds }) => [...alertIds, ...followerIds])
        .filter((id) => !loaded.has(id));
      const resolvedAlerts =
        unnotifiedResolvedIds.length > 0
          ? await tx.select().from(alerts).where(matchesAnyId(alerts.id, unnotifiedResolvedIds))
          : [];
      const backlog = new Set(queuedThreads.map(({ thread }) => thread));
      const queuedCounts = new Map<string, number>();
      for (const queued of queuedThreads) {
        const key = buildQueueKey(queued.channelId, queued.rule);
        queuedCounts.set(key, (queuedCounts.get(key) ?? 0) + queued.deliveryCount);
      }
      return {
        round,
        evaluatedAt,
        rules,
        channels,
        threads,
        incidents: recentIncidents,
        silences: recentSilences.filter(({ endsAt }) => endsAt > now),
        /** The silences that ended since the previous cycle. */
        endedSilences: recentSilences.filter(({ endsAt, startsAt }) => endsAt <= now && startsAt <= endsAt),
        queuedCounts,
        backlog,
        alerts: [...rows, ...resolvedAlerts],
      };
    },
    { isolationLevel: "repeatable read", accessMode: "read only" },
  );
}

export type AlertStateSnapshot = Awaited<ReturnType<typeof loadAlertStateSnapshot>>;

/** Writes any number of rows in one statement. Columns that the rows leave out are not touched. */
async function upsertRows<Table extends PgTable>(
  tx: Transaction,
  table: Table,
  rows: Partial<Table["$inferInsert"]>[],
) {
  const [first] = rows;
  if (!first) return;
  const columns = Object.entries(getTableColumns<PgTable>(table)).filter(([field]) => field in first);
  const records = rows.map((row: Record<string, unknown>) =>
    Object.fromEntries(
      columns.map(([field, column]) => {
        const value = row[field];
        return [column.name, typeof value === "number" ? column.mapToDriverValue(value) : value];
      }),
    ),
  );
  const names = columns.map(([, column]) => `"${column.name}"`);
  await tx.execute(sql`
    insert into ${table} (${sql.raw(names.join())})
    select ${sql.raw(names.join())} from json_populate_recordset(null::${table}, ${JSON.stringify(records)}::json)
    on conflict (id) do update set ${sql.raw(names.map((name) => `${name} = excluded.${name}`).join())}`);
}

export interface CycleCommit {
  round: number;
  alerts: AlertRow[];
  droppedAlerts: string[];
  incidents: IncidentState[];
  threads: ThreadRow[];
  endedThreads: string[];
  deliveries: NewDelivery[];
  ruleErrors: { id: string; error: string | null }[];
}

/** Commits states and deliveries atomically. Returns false if another replica committed since the snapshot. */
export function commitEvaluationCycle({ orm }: Database, commit: CycleCommit, now: number): Promise<boolean> {
  return orm.transaction(async (tx) => {
    // A suspended replica must not hold this row lock and block the next leader.
    await tx.execute(sql`set local idle_in_transaction_session_timeout = '8s'`);
    const updatedRows = await tx
      .update(alertEvaluator)
      .set({ round: commit.round + 1, evaluatedAt: now })
      .where(eq(alertEvaluator.round, commit.round))
      .returning();
    if (updatedRows.length === 0) return false;

    // Users can acknowledge during a cycle, so the cycle never writes those columns.
    await upsertRows(
      tx,
      alerts,
      commit.alerts.map(({ acknowledgedAt, acknowledgedBy, ...alert }) => alert),
    );
    await upsertRows(tx, incidents, commit.incidents);
    await upsertRows(tx, alertThreads, commit.threads);
    await upsertRows(tx, alertDeliveries, commit.deliveries);
    if (commit.droppedAlerts.length > 0) await tx.delete(alerts).where(matchesAnyId(alerts.id, commit.droppedAlerts));
    if (commit.endedThreads.length > 0)
      await tx.delete(alertThreads).where(matchesAnyId(alertThreads.id, commit.endedThreads));
    for (const { id, error } of commit.ruleErrors)
      await tx.update(alertRules).set({ error }).where(eq(alertRules.id, id));
    return true;
  });
}
