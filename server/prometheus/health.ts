import type { Sql } from "postgres";
import type { Database } from "#db/connect.ts";
import { listChannels, listOpenAlerts, listRules } from "#lib/alerts/index.ts";
import { MINUTE, SECOND } from "#lib/util/index.ts";
import type { AddGauge } from "./gauges.ts";

const MAX_EXPORTED_RULES = 500;
const OPEN_STATES = ["pending", "firing", "no_data"] as const;

export async function addStorageGauges(addGauge: AddGauge, sql: Sql, now: number) {
  const [[database], [backlog]] = await Promise.all([
    sql<{ bytes: number; connections: number }[]>`
      select pg_database_size(oid)::float8 as bytes, pg_stat_get_db_numbackends(oid) as connections
      from pg_database where datname = current_database()`,
    // A bucket can be built once it has ended and its last write is in.
    sql<{ buckets: number; since: number | null }[]>`
      select count(distinct (grain, bucket))::int as buckets, min(greatest(touched_at, (bucket + grain) * ${MINUTE}::float8)) as since
      from stale_buckets where bucket + grain <= ${Math.floor(now / MINUTE)}`,
  ]);
  addGauge("database_size_bytes", "Size of the database on disk.", database?.bytes ?? null);
  addGauge("database_connections", "Connections to the database, of all clients.", database?.connections ?? null);
  addGauge("rollup_backlog_buckets", "Ended buckets whose rollups are yet to be built.", backlog?.buckets ?? null);
  addGauge(
    "rollup_backlog_age_seconds",
    "Age of the oldest such bucket. A backlog slows queries but does not change their results.",
    Math.max(0, now - (backlog?.since ?? now)) / SECOND,
  );
}

export async function addAlertingGauges(
  addGauge: AddGauge,
  { db, secret }: { db: Database; secret: string },
  now: number,
) {
  const [{ alerts, evaluated_at }, rules, channels, failedDeliveries] = await Promise.all([
    listOpenAlerts(db, { tenants: null }, now),
    listRules(db),
    listChannels({ db, secret }),
    db.sql<{ channel_id: string; deliveries: number }[]>`
      select channel_id, count(*)::int as deliveries from alert_deliveries
      where state = 'failed' and created_at > now() - interval '1 day' group by channel_id`,
  ]);
  const enabledRules = rules.filter((rule) => rule.enabled);
  const counts = new Map<string, number>();
  for (const { rule_id, state } of alerts) counts.set(rule_id + state, (counts.get(rule_id + state) ?? 0) + 1);

  addGauge(
    "alerts",
    "Open alerts of each enabled rule, by state.",
    enabledRules
      .slice(0, MAX_EXPORTED_RULES)
      .flatMap(({ id, name, severity }) =>
        OPEN_STATES.map((state) => [{ rule: name, severity, state }, counts.get(id + state) ?? 0]),
      ),
  );
  addGauge(
    "alert_evaluation_timestamp_seconds",
    "When the latest rule evaluation cycle ended, on any replica.",
    evaluated_at === null ? null : Date.parse(evaluated_at) / SECOND,
  );
  addGauge(
    "rules_failing",
    "Enabled rules whose latest evaluation failed.",
    enabledRules.filter(({ error }) => error).length,
  );
  addGauge(
    "rules_without_receiver",
    "Enabled rules whose alerts would reach no channel.",
    enabledRules.filter(({ receivers }) => receivers.length === 0).length,
  );

  const addChannelGauge = (name: string, help: string, getValue: (channel: (typeof channels)[number]) => number) =>
    addGauge(
      name,
      help,
      channels
        .filter((channel) => channel.enabled)
        .map((channel) => [{ channel: channel.name, type: channel.type }, getValue(channel)]),
    );
  addChannelGauge("channel_failing", "1 if a channel's latest delivery attempt failed.", ({ health }) =>
    Number(health.error !== null),
  );
  addChannelGauge("channel_queued_deliveries", "Notifications waiting to be sent.", ({ health }) => health.queued);
  addChannelGauge(
    "channel_failed_deliveries",
    "Notifications of the last 24 hours whose delivery failed permanently.",
    ({ id }) => failedDeliveries.find(({ channel_id }) => channel_id === id)?.deliveries ?? 0,
  );
}
