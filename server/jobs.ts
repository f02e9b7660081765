import { repriceRecords } from "#ingest/writer/reprice.ts";
import { measurePendingIncidents, pruneAlertHistory } from "#lib/alerts/index.ts";
import { deleteExpiredLogins } from "#lib/auth/index.ts";
import { annotateVersionChanges, deleteExpiredUsage, syncStore } from "#lib/query/index.ts";
import { pruneOverrides } from "#lib/quota/index.ts";
import { applyRetention, backfillNextRange, buildRollups, packFinishedDays } from "#lib/storage/index.ts";
import { HOUR, MINUTE, SECOND } from "#lib/util/index.ts";
import type { Job } from "./run-jobs.ts";

/** The background work of a server. */
export const backgroundJobs: Job[] = [
  { name: "store source statistics", intervalMs: 2 * SECOND, run: ({ ingest }) => ingest.counters.flush() },
  { name: "prune sources", intervalMs: MINUTE, singleton: true, run: ({ ingest }, now) => ingest.pruneExpired(now) },
  { name: "expire logins", intervalMs: HOUR, singleton: true, run: ({ db }, now) => deleteExpiredLogins(db, now) },
  {
    name: "rollups",
    intervalMs: SECOND / 2,
    singleton: true,
    run: ({ store }, now, signal) => buildRollups(store, now, signal),
  },
  {
    name: "evaluate rules",
    intervalMs: 5 * SECOND,
    singleton: true,
    run: ({ alerting }, now) => alerting.evaluateRules(now),
  },
  { name: "deliver alerts", intervalMs: SECOND, run: ({ alerting }) => alerting.deliveryWorker.dispatchPending() },
  { name: "measure incidents", intervalMs: MINUTE, singleton: true, run: measurePendingIncidents },
  {
    name: "detect deploys",
    intervalMs: 15 * SECOND,
    singleton: true,
    run: ({ db, store }, now) => annotateVersionChanges(db, store, now),
  },
  {
    name: "prune alerts",
    intervalMs: HOUR,
    singleton: true,
    run: ({ db, retention }, now) => pruneAlertHistory(db, retention.current().rollup_days, now),
  },
  {
    name: "prune overrides",
    intervalMs: HOUR,
    singleton: true,
    run: ({ db, retention }, now) => pruneOverrides(db, retention.current().rollup_days, now),
  },
  {
    name: "reporting",
    intervalMs: SECOND,
    singleton: true,
    run: ({ usage, store, reads }, now, signal) => usage.refreshHours(store, reads, now, signal),
  },
  { name: "backfill", intervalMs: SECOND / 4, singleton: true, run: ({ store }) => backfillNextRange(store) },
  { name: "reprice records", intervalMs: SECOND, singleton: true, run: repriceRecords },
  { name: "lag", intervalMs: 2 * SECOND, run: ({ store }, now) => syncStore(store, now) },
  { name: "overflows", intervalMs: 2 * SECOND, run: ({ sink, db }) => sink.budget.flushOverflows(db.sql) },
  { name: "read retention", intervalMs: 10 * SECOND, run: ({ retention }) => retention.refresh() },
  {
    name: "pack indexes",
    intervalMs: MINUTE,
    singleton: true,
    run: ({ db }, now, signal) => packFinishedDays(db, now, signal),
  },
  {
    name: "retention",
    intervalMs: MINUTE,
    singleton: true,
    async run({ store, retention }, now) {
      await retention.persistPinned();
      const { raw_days, rollup_days } = await retention.refresh();
      await applyRetention(store, { rawDays: raw_days, rollupDays: rollup_days }, now);
      await deleteExpiredUsage(store.sql, rollup_days, now);
    },
  },
];
