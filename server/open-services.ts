import { joinPrivateCluster } from "#db/cluster/private-cluster.ts";
import { requireVolume } from "#db/cluster/volume.ts";
import { connectDatabase, createPool, type Database } from "#db/connect.ts";
import { applyMigrations } from "#db/migrate.ts";
import { isDatabaseOutage } from "#db/outage.ts";
import { detectPooler } from "#db/pooler.ts";
import { createLogger, type Logger, UserError } from "#lib/util/index.ts";
import type { Config } from "./config.ts";
import { checkSecretKey } from "./instance-secret.ts";
import { createServices, type Services } from "./services.ts";

interface OpenOptions {
  /** Fail if a server is already using the private cluster. Without it, a command shares the cluster. */
  exclusive?: boolean;
}

export interface DatabaseResource extends AsyncDisposable {
  db: Database;
  log: Logger;
}

/**
 * Connects to `config.databaseUrl`, or else to the private cluster, without applying migrations.
 * Disposal closes the connections and then releases the cluster.
 */
export async function openDatabase(config: Config, { exclusive = false }: OpenOptions = {}): Promise<DatabaseResource> {
  await using stack = new AsyncDisposableStack();
  const log = createLogger(config.logLevel);
  let url = config.databaseUrl;
  if (!url) {
    if (config.requireVolume) requireVolume(config.dataDir);
    const cluster = await joinPrivateCluster(config.dataDir, exclusive, log);
    stack.defer(() => cluster.release());
    url = cluster.url;
  }
  const db = connectDatabase(
    await detectPooler(url).catch((error: Error) => {
      const problem = isDatabaseOutage(error) ? "cannot be reached" : "refused the connection";
      throw new UserError(`The database in DATABASE_URL ${problem}: ${error.message}`);
    }),
  );
  stack.defer(() => db.close());
  return transferOwnership(stack, { db, log });
}

/** Uses a connection of its own, because a migration can outlast the shared pool's `query_timeout`. */
export async function migrateDatabase({ url }: Database): Promise<void> {
  const migrator = createPool(url, { max: 1 });
  await applyMigrations(migrator).finally(() => migrator.end());
}

/** Opens and migrates the database, and creates the services. Disposal closes the services and then the database. */
export async function openServices(config: Config, options?: OpenOptions): Promise<Services & AsyncDisposable> {
  await using stack = new AsyncDisposableStack();
  const { db, log } = stack.use(await openDatabase(config, options));
  // A migration stops the writes of older replicas, so it must not run if this one cannot start.
  await checkSecretKey(db, config);
  await migrateDatabase(db);
  const services = await createServices(config, db, log, config.databaseUrl ? undefined : config.dataDir);
  stack.defer(() => services.close());
  return transferOwnership(stack, services);
}

/** Moves the resources of `stack` to `owner`, so that they are disposed with `owner` instead of with `stack`. */
function transferOwnership<T extends object>(stack: AsyncDisposableStack, owner: T): T & AsyncDisposable {
  const resources = stack.move();
  return Object.assign(owner, { [Symbol.asyncDispose]: () => resources.disposeAsync() });
}
