import * as fc from "fast-check";
import { expect, test } from "vitest";
import { METRIC_NAMES } from "#lib/query/metrics/catalogue.ts";
import { syncStore } from "#lib/query/store.ts";
import { toEpochMinute } from "#lib/storage/epoch.ts";
import { backfillNextRange, rebuildRollups } from "#lib/storage/maintenance/rebuild.ts";
import { applyRetention } from "#lib/storage/maintenance/retention.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { DAY, formatIsoTime, HOUR, SECOND } from "#lib/util/time.ts";
import { MIDNIGHT, traffic } from "#test/lib/query/metrics/random-traffic.ts";
import { runLoadline } from "#test/support/process.ts";
import {
  createAttempt,
  deleteTraffic,
  expectVerified,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();

const queryEverything = () =>
  queryMetrics(server, [...METRIC_NAMES], {
    from: formatIsoTime(MIDNIGHT - DAY),
    to: formatIsoTime(MIDNIGHT + DAY),
    step: "6h",
    group_by: ["pool", "tenant"],
  });

test("restores every answer after the rollups are deleted or corrupted", async () => {
  const damage = fc.constantFrom(
    "delete from rollups; delete from stale_buckets",
    "delete from rollups; delete from task_days",
    "update rollups set series = '\\xffffffff7f', attempts = '\\x80'",
    "update rollups set bucket = bucket + 100 where tier = 10 and bucket = (select max(bucket) from rollups where tier = 10)",
  );
  const property = fc.asyncProperty(traffic, damage, async (records, statements) => {
    await deleteTraffic(server);
    await sendRecords(server, records);
    await buildRollups(server.services.store, Infinity);
    const expected = await queryEverything();
    await server.db.sql.unsafe(statements).simple();
    await rebuildRollups(server.services.store);
    expect(await queryEverything()).toEqual(expected);
    await expectVerified(server);
  });
  await fc.assert(property, { seed: 4290, numRuns: 12, endOnFailure: true });
});

test("the command counts each record once across pages, ranges and concurrent writes", async () => {
  const createLinked = (index: number) =>
    createAttempt(index / 4, {
      id: `${index}`,
      request_id: `r${index % 5000}`,
      task_id: index % 3 ? `t${index % 900}` : "all",
    });
  const createBatch = (from: number, length: number) =>
    Array.from({ length }, (_, index) => createLinked(from + index));
  await sendRecords(server, createBatch(0, 12_000));
  await server.db.sql`delete from rollups`;

  let [count, isFinished] = [12_000, false];
  const rebuild = runLoadline(["rebuild"], { DATABASE_URL: server.db.url }).finally(() => (isFinished = true));
  for (; !isFinished && count < 14_400; count += 10) await sendRecords(server, createBatch(count, 10));
  expect(await rebuild).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Rebuilt the rollups from 1\d,\d+ raw records/),
  });
  expect(await queryMetrics(server, ["attempts", "requests"])).toEqual([{ attempts: count, requests: 5000 }]);
  await expectVerified(server);
});

test("new metrics are unknown until they are backfilled, and stay so where the raw records have expired", async () => {
  const { store } = server.services;
  const failures = [10, 2, 0].map((days) => createAttempt((-days * DAY) / SECOND, { status: 500 }));
  await sendRecords(server, failures);
  await buildRollups(store, Infinity);
  for (const _ of ["publish", "delete"]) await applyRetention(store, { rawDays: 5, rollupDays: 20 }, Date.now());
  await server.db.sql`update rollups set impact_failures = null`;
  await server.db.sql`insert into backfill (measured_from) values (${toEpochMinute(T0) + 1})`;
  await syncStore(store, Date.now());
  const queryDays = async () => {
    const range = { from: formatIsoTime(T0 - 11 * DAY), to: formatIsoTime(T0 + HOUR), step: "1d" };
    const rows = await queryMetrics(server, ["attempts", "impacted_requests"], range);
    return rows.filter((row) => row.attempts > 0).map((row) => row.impacted_requests);
  };

  expect(await queryDays()).toEqual([null, null, null]);
  await backfillNextRange(store);
  expect(await queryDays()).toEqual([null, null, 1]);
  while (await backfillNextRange(store));
  await rebuildRollups(store);
  expect(await queryDays()).toEqual([null, 1, 1]);
});
