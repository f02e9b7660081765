import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { restoreDatabase } from "#db/backup.ts";
import { distributeRecords } from "#db/citus.ts";
import { applyMigrations } from "#db/migrate.ts";
import { backfillNextRange } from "#lib/storage/maintenance/rebuild.ts";
import { formatIsoTime, HOUR } from "#lib/util/time.ts";
import { BASE_RECORD, createTemporaryDirectory, startServerProcess } from "#test/faults/support.ts";
import { createEmptyDatabase, createTestDatabase } from "#test/support/database.ts";
import { runLoadline } from "#test/support/process.ts";
import { startTestServer } from "#test/support/server.ts";
import { expectVerified } from "#test/support/traffic.ts";
import { readStoredContents } from "./contents.ts";

const RELEASES = fileURLToPath(new URL("../fixtures/releases", import.meta.url));

test.each(readdirSync(RELEASES).filter((name) => name.endsWith(".dump")))(
  "%s restores and migrates without data loss",
  async (name) => {
    const db = await createEmptyDatabase();
    await restoreDatabase(db, join(RELEASES, name));
    // On Citus, the release's records were already distributed.
    await db.sql.begin(distributeRecords);
    await applyMigrations(db.sql);
    const server = await startTestServer({ db });
    onTestFinished(server.close);
    const { range, contents } = JSON.parse(readFileSync(join(RELEASES, name.replace(/dump$/, "json")), "utf8"));
    expect(contents.totals[0].attempts).toBeGreaterThan(100);
    expect(await readStoredContents(server, range)).toMatchObject(contents);

    const queryImpact = async () =>
      (await server.post("/api/v1/query", { metrics: ["impacted_requests"], ...range })).body.rows[0].impacted_requests;
    if (server.services.store.cutoffs.measuredFrom > 0) expect(await queryImpact()).toBeNull();
    while (await backfillNextRange(server.services.store));
    expect(server.services.store.cutoffs.measuredFrom).toBe(0);
    expect(await db.sql`select from reporting.attempts where pool is null`).toHaveLength(0);
    expect(await queryImpact()).toEqual(expect.any(Number));
    expect(await readStoredContents(server, range)).toMatchObject(contents);
    await expectVerified(server);
  },
);

test("a backup of a running Loadline restores only into a new data directory", { timeout: 180_000 }, async () => {
  const [first, second] = [createTemporaryDirectory(), createTemporaryDirectory()];
  const file = join(first, "backup.dump");
  const server = await startServerProcess({ LOADLINE_DATA_DIR: first });
  const key = await server.createKey(["ingest", "read"]);
  const record = { ...BASE_RECORD, id: "once", ts: Date.now(), input_tokens: 7 };
  await server.post("/api/v1/ingest", record);
  expect(await runLoadline(["backup", file], { LOADLINE_DATA_DIR: first })).toMatchObject({ code: 0 });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await server.stop();

  const rejectedRestore = await runLoadline(["restore", file], { LOADLINE_DATA_DIR: first });
  expect(rejectedRestore).toMatchObject({ code: 1, stderr: expect.stringContaining("already has Loadline data") });
  writeFileSync(`${file}.cut`, readFileSync(file).subarray(0, -500));
  expect(await runLoadline(["restore", `${file}.cut`], { LOADLINE_DATA_DIR: second })).toMatchObject({ code: 1 });
  expect(await runLoadline(["restore", file], { LOADLINE_DATA_DIR: second })).toMatchObject({ code: 0 });

  const restored = await startServerProcess({ LOADLINE_DATA_DIR: second });
  expect((await restored.post("/api/v1/ingest", record, { key })).body.duplicates).toBe(1);
  const range = { from: formatIsoTime(Date.now() - HOUR), to: formatIsoTime(Date.now() + HOUR) };
  const { body } = await restored.post("/api/v1/query", { metrics: ["input_tokens"], ...range }, { key });
  expect(body.rows).toEqual([{ input_tokens: 7 }]);
});

test("rejects a database with a newer schema", async () => {
  const db = await createTestDatabase();
  onTestFinished(db.close);
  await db.sql`insert into loadline_migrations (position, hash) values (1000, 'later')`;
  const result = await runLoadline(["serve"], { DATABASE_URL: db.url, PORT: "0" });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("newer schema") });
});
