import { expect, onTestFinished, test } from "vitest";
import { syncStore } from "#lib/query/store.ts";
import { applyRetention } from "#lib/storage/maintenance/retention.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { DAY, floorTo, formatIsoTime, SECOND } from "#lib/util/time.ts";
import { startTestServer } from "#test/support/server.ts";
import { createAttempt, expectVerified, queryMetrics, sendRecords, T0 } from "#test/support/traffic.ts";

const createOldAttempt = (days: number, id: string) => createAttempt((-days * DAY) / SECOND, { id });

/** Stores a record from 20 days ago, runs the retention job `runCount` times at 3 days, and then sets 35 again. */
async function shortenAndRestoreRetention(runCount: number) {
  const server = await startTestServer();
  onTestFinished(server.close);
  const { store } = server.services;
  await sendRecords(server, [createOldAttempt(20, "stored"), createOldAttempt(0, "recent")]);
  await buildRollups(store, Infinity);
  await server.put("/api/v1/storage/retention", { raw_days: 3, rollup_days: 400 });
  for (let run = 0; run < runCount; run++) await applyRetention(store, { rawDays: 3, rollupDays: 400 }, Date.now());
  await syncStore(store, Date.now());
  await server.put("/api/v1/storage/retention", { raw_days: 35, rollup_days: 400 });
  await applyRetention(store, { rawDays: 35, rollupDays: 400 }, Date.now());
  return server;
}

test("raising retention before the deletion keeps the records, and accepts all 35 days", async () => {
  const server = await shortenAndRestoreRetention(1);
  const response = await sendRecords(server, [createOldAttempt(20, "stored"), createOldAttempt(30, "new")]);
  expect(response).toMatchObject({ accepted: 1, duplicates: 1 });
  expect((await server.get("/api/v1/storage")).body.deleted_before).toBeNull();
  await expectVerified(server);
});

test("raising retention after the deletion accepts the later days, and names the cutoff for the deleted ones", async () => {
  const server = await shortenAndRestoreRetention(2);
  const cutoff = formatIsoTime(floorTo(T0, DAY) - 19 * DAY);
  const { body } = await server.post("/api/v1/ingest", [createOldAttempt(20, "stored"), createOldAttempt(19, "new")]);
  expect(body).toMatchObject({
    accepted: 1,
    errors: [{ index: 0, message: expect.stringContaining(`raw records before ${cutoff}`) }],
  });
  expect((await server.get("/api/v1/storage")).body.deleted_before).toBe(cutoff);
  await buildRollups(server.services.store, Infinity);
  expect(await queryMetrics(server, ["attempts"], { from: formatIsoTime(T0 - 40 * DAY) })).toEqual([{ attempts: 3 }]);
  await expectVerified(server);
});
