import { join } from "node:path";
import { fileURLToPath } from "node:url";
import postgres from "postgres";
import { expect, onTestFinished, test } from "vitest";
import { restoreDatabase } from "#db/backup.ts";
import { LOCKS } from "#db/locks.ts";
import { applyMigrations } from "#db/migrate.ts";
import { isDatabaseOutage } from "#db/outage.ts";
import { getApplicationName, installWriteFence, SCHEMA_VERSION } from "#db/write-fence.ts";
import {
  BASE_RECORD,
  FAULT_TEST_TIMEOUT_MS,
  POLL_OPTIONS,
  startSenders,
  startServerProcess,
} from "#test/faults/support.ts";
import { createEmptyDatabase } from "#test/support/database.ts";
import { runLoadline } from "#test/support/process.ts";
import { startTestServer } from "#test/support/server.ts";

const RELEASES = fileURLToPath(new URL("../fixtures/releases", import.meta.url));
/** The dist/loadline.js of a built earlier release. */
const { TEST_PREVIOUS_RELEASE } = process.env;

async function restorePreviousRelease() {
  const db = await createEmptyDatabase();
  onTestFinished(db.close);
  await restoreDatabase(db, join(RELEASES, "0.2.0.dump"));
  return db;
}

test.each(["loadline", getApplicationName(SCHEMA_VERSION - 1)])(
  "a migration waits for the write in progress, and then no table accepts a write from %j",
  async (application_name) => {
    const db = await restorePreviousRelease();
    const oldReplica = postgres(db.url, { max: 1, connection: { application_name } });
    onTestFinished(() => oldReplica.end());
    let migration: Promise<void> | undefined;
    await oldReplica.begin(async (tx) => {
      await tx`select pg_advisory_xact_lock(${LOCKS.writer})`;
      migration = applyMigrations(db.sql);
      await expect
        .poll(async () => (await tx`select from pg_locks where not granted and objid = ${LOCKS.writer}`).length)
        .toBeGreaterThan(0);
      await tx`insert into horizons values (1)`;
    });
    await migration;

    const tables = await db.sql`
      select relname from pg_class where relnamespace = 'public'::regnamespace and relkind in ('r', 'p')
        and not relispartition and relname <> 'loadline_migrations'`;
    expect(tables).toContainEqual({ relname: "records" });
    for (const { relname } of tables) {
      const error = await oldReplica`delete from ${oldReplica(relname)}`.catch((cause) => cause);
      expect([relname, error.code, isDatabaseOutage(error)]).toEqual([relname, "25006", true]);
    }
    expect(await oldReplica`select minute from horizons`).toEqual([{ minute: 1 }]);
  },
);

test("after a later migration, this version responds to writes and readiness checks with 503", async () => {
  const server = await startTestServer({ env: { LOADLINE_LOG_LEVEL: "silent" } });
  onTestFinished(server.close);
  await server.db.sql.begin(async (tx) => {
    await tx`insert into loadline_migrations (position, hash) values (${SCHEMA_VERSION}, 'later')`;
    await installWriteFence(tx, ["records", "api_keys"], SCHEMA_VERSION + 1);
  });
  expect((await server.post("/api/v1/ingest", BASE_RECORD)).status).toBe(503);
  expect((await server.post("/api/v1/keys", { name: "late", scopes: ["read"] })).status).toBe(503);
  expect((await server.get("/readyz")).body.error.message).toContain("Upgrade this replica");
  expect((await server.get("/healthz")).status).toBe(200);
});

test("a replica without LOADLINE_SECRET prints a value, and does not migrate", async () => {
  const db = await restorePreviousRelease();
  const result = await runLoadline(["serve"], { DATABASE_URL: db.url, LOADLINE_SECRET: undefined });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/LOADLINE_SECRET=[\w-]{43}/) });
  expect(await db.sql`select from loadline_migrations`).toHaveLength(3);
});

test.runIf(TEST_PREVIOUS_RELEASE)(
  "a rolling upgrade under load loses nothing",
  { timeout: FAULT_TEST_TIMEOUT_MS },
  async () => {
    const db = await createEmptyDatabase();
    onTestFinished(db.close);
    const oldReplica = await startServerProcess({
      DATABASE_URL: db.url,
      TEST_PROGRAM: TEST_PREVIOUS_RELEASE!,
      LOADLINE_SECRET: "",
    });
    let target = oldReplica;
    const senders = startSenders({ ...oldReplica, post: (path, body) => target.post(path, body) });
    await senders.waitForProgress();
    const newReplica = await startServerProcess({ DATABASE_URL: db.url });
    await expect.poll(() => senders.statuses, POLL_OPTIONS).toContain(503);
    expect((await oldReplica.post("/api/v1/ingest", BASE_RECORD)).status).toBe(503);
    expect((await oldReplica.post("/api/v1/limits", { pool: "a/b/c", rpm: 1 })).status).toBe(503);
    target = newReplica;
    await senders.waitForProgress();
    await senders.stop();
    await senders.expectExactlyOnce(db.url);
  },
);
