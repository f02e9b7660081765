import { expect, test } from "vitest";
import { listPartitionDays } from "#db/partitions.ts";
import { syncStore } from "#lib/query/store.ts";
import { applyRetention } from "#lib/storage/maintenance/retention.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { DAY, formatIsoTime, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import {
  createAttempt,
  expectVerified,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();

test("retention drops old partitions, keeps their coarse rollups, and later drops those too", async () => {
  const { store } = server.services;
  const createOldAttempt = (days: number, minutes = 0) =>
    createAttempt((minutes * MINUTE - days * DAY) / SECOND, { tenant: "acme", route: "/a" });
  await sendRecords(server, [
    createOldAttempt(30),
    createOldAttempt(10, 5),
    createOldAttempt(10, 50),
    createOldAttempt(0),
  ]);
  await buildRollups(store, Infinity);
  for (const _ of ["announce", "remove"]) await applyRetention(store, { rawDays: 5, rollupDays: 20 }, Date.now());
  await syncStore(store, Date.now());

  expect(await listPartitionDays(server.db.sql)).toEqual([Math.floor(T0 / DAY)]);
  expect(await queryMetrics(server, ["attempts"], { from: formatIsoTime(T0 - 40 * DAY) })).toEqual([{ attempts: 3 }]);
  const old = T0 - 10 * DAY;
  const narrow = { metrics: ["attempts"], from: formatIsoTime(old + 2 * MINUTE), to: formatIsoTime(old + 10 * MINUTE) };
  expect((await server.post("/api/v1/query", { ...narrow, group_by: ["route", "tenant"] })).body).toMatchObject({
    rows: [{ attempts: 2 }],
    from: formatIsoTime(old),
    to: formatIsoTime(old + HOUR),
  });
  expect((await server.post("/api/v1/query", { ...narrow, group_by: ["tenant"] })).body).toMatchObject({
    rows: [{ attempts: 1 }],
    to: formatIsoTime(old + 15 * MINUTE),
  });
  await expectVerified(server);

  // This server would take 35 days, as after the setting is raised again.
  const late = await server.post("/api/v1/ingest", createOldAttempt(10, 7));
  expect(late.status).toBe(400);
  expect(JSON.stringify(late.body)).toMatch(/retention/);
});
