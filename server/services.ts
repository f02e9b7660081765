import { isDistributed } from "#db/citus.ts";
import type { Database } from "#db/connect.ts";
import { IngestService } from "#ingest/service.ts";
import { RecordWriter } from "#ingest/writer/writer.ts";
import { openAlerting } from "#lib/alerts/index.ts";
import { createKeyChecker, createLoginService } from "#lib/auth/index.ts";
import { createReportingViews, openStore } from "#lib/query/index.ts";
import { LeaseService } from "#lib/quota/index.ts";
import { createSettingsStore } from "#lib/settings/index.ts";
import { openRetention, watchDisk } from "#lib/storage/index.ts";
import { type Logger, MINUTE } from "#lib/util/index.ts";
import { type Config, getBaseUrl } from "./config.ts";
import { openInstanceSecret } from "./instance-secret.ts";
import { TrafficCounters } from "./prometheus/counters.ts";
import { createInstruments } from "./prometheus/instruments.ts";
import { ReadPool } from "./reads/pool.ts";
import { UsageRefresher } from "./usage-job.ts";

const CITUS_WRITE_PARTITIONS = 4;

/** Creates the services that routes, jobs and commands share. `clusterDir` is a private cluster's data directory. */
export async function createServices(config: Config, db: Database, log: Logger, clusterDir?: string) {
  const keys = createKeyChecker(db, config.adminKey);
  const { secret } = await openInstanceSecret(db, config);
  const logins = createLoginService(() => ({ db, log, secret, url: getBaseUrl(config), oidc: config.oidc }));
  const settings = createSettingsStore(db);
  const store = await openStore(db.sql, settings, Date.now());
  const alerting = await openAlerting({ db, store, log, secret, baseUrl: () => getBaseUrl(config) }, Date.now());
  await createReportingViews(db.sql, log);
  const reads = new ReadPool(store, { databaseUrl: db.url, logLevel: config.logLevel });
  const counters = new TrafficCounters(config.metricsLabels, config.metricsMaxLabelSets);
  const sink = new RecordWriter(
    { store, writerSql: db.writerSql, log, onCommit: (change, isRevision) => counters.countChange(change, isRevision) },
    config.writePartitions ?? ((await isDistributed(db.sql)) ? CITUS_WRITE_PARTITIONS : 1),
  );
  const retention = await openRetention(db, config.retention);
  const ingest = new IngestService({
    db,
    sink,
    settings,
    get retentionDays() {
      return retention.current().raw_days;
    },
    get retentionCutoff() {
      return store.cutoffs.retentionCutoff * MINUTE;
    },
  });

  return {
    config,
    db,
    log,
    keys,
    /** The same on every replica and across restarts. Encrypts channel secrets and signs cookies. */
    secret,
    logins,
    instruments: createInstruments(),
    settings,
    store,
    counters,
    reads,
    usage: new UsageRefresher(),
    alerting,
    leases: new LeaseService({ db, store, log }),
    sink,
    ingest,
    retention,
    disk: watchDisk(clusterDir),
    /** Finishes pending work. Runs after the last request and job, and before the database closes. */
    async close(): Promise<void> {
      await ingest.counters.flush().catch((err) => log.warn({ err }, "The last source statistics were not stored"));
      await Promise.all([sink.close(), reads.close(), alerting.deliveryWorker.close()]);
    },
  };
}

export type Services = Awaited<ReturnType<typeof createServices>>;
