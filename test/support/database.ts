import { randomBytes } from "node:crypto";
import { inject } from "vitest";
import { startCluster } from "#db/cluster/postmaster.ts";
import { connectDatabase, createPool, type Database } from "#db/connect.ts";
import { applyMigrations } from "#db/migrate.ts";
import { registerCitusNodes } from "./citus.ts";

declare module "vitest" {
  interface ProvidedContext {
    clusterDir: string;
  }
}

/** With DATABASE_URL on a Citus coordinator: its workers, as `host:port,host:port`, which take the same login. */
const CITUS_WORKERS = process.env.TEST_CITUS_WORKERS?.split(",") ?? [];

export async function querySql(url: string, text: string) {
  const sql = createPool(url, { max: 1 });
  return sql.unsafe(text).finally(() => sql.end());
}

/** A new, empty database: on the server in DATABASE_URL if that is set, else in the test run's own cluster. */
export async function createEmptyDatabase(): Promise<Database> {
  const serverUrl = process.env.DATABASE_URL || (await startCluster(inject("clusterDir"), { durable: false }));
  const name = `loadline_test_${randomBytes(6).toString("hex")}`;
  const buildUrl = (parts: Partial<URL>) => Object.assign(new URL(serverUrl), parts).href;
  const hosts = [new URL(serverUrl).host, ...CITUS_WORKERS];
  for (const host of hosts) {
    await querySql(buildUrl({ host }), `create database ${name} template template0`);
    if (hosts.length > 1) await querySql(buildUrl({ host, pathname: name }), "create extension citus");
  }
  const db = connectDatabase(buildUrl({ pathname: name }));
  if (hosts.length > 1) {
    // Adding a node also writes the roles, which all databases share, so concurrent tests take turns.
    const lockPool = createPool(serverUrl, { max: 1 });
    await lockPool
      .begin(async (tx) => {
        await tx`select pg_advisory_xact_lock(1)`;
        await registerCitusNodes(db.sql, hosts);
      })
      .finally(() => lockPool.end());
  }
  return {
    ...db,
    async close() {
      await db.close();
      for (const host of hosts) await querySql(buildUrl({ host }), `drop database ${name} with (force)`);
    },
  };
}

/** A new, migrated database. `close` drops it. */
export async function createTestDatabase(): Promise<Database> {
  const db = await createEmptyDatabase();
  await applyMigrations(db.sql);
  return db;
}
