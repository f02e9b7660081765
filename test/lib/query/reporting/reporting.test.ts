import * as fc from "fast-check";
import { expect, test } from "vitest";
import { deleteExpiredUsage, USAGE_METRICS } from "#lib/query/reporting/usage.ts";
import { syncStore } from "#lib/query/store.ts";
import { applyRetention } from "#lib/storage/maintenance/retention.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { DAY, formatIsoTime, HOUR, SECOND } from "#lib/util/time.ts";
import { MIDNIGHT, traffic } from "#test/lib/query/metrics/random-traffic.ts";
import { createAttempt, expectMetric, queryMetrics, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();

async function refreshUsage(builtUpTo = Infinity, now = Date.now()) {
  const { store, reads, usage } = server.services;
  await buildRollups(store, builtUpTo);
  await usage.refreshHours(store, reads, now);
}

test("usage_hourly equals the query API, after late records and a chain of merges too", async () => {
  const [records] = (await fc.sample(traffic, { seed: 11, numRuns: 8 })).toSorted((a, b) => b.length - a.length);
  await sendRecords(server, records.slice(0, 100));
  await refreshUsage();
  await sendRecords(server, records.slice(100));
  await refreshUsage();
  await server.post("/api/v1/merges", { pool: "elsewhere/default/made-up", into: "anthropic/default/made-up" });
  await server.post("/api/v1/merges", { pool: "anthropic/default/made-up", into: "openai/default/made-up" });

  const range = { from: formatIsoTime(MIDNIGHT - DAY), to: formatIsoTime(MIDNIGHT + DAY), step: "1h" };
  const rows = await queryMetrics(server, [...USAGE_METRICS], { ...range, group_by: ["pool", "tenant"] });
  const expected = rows.filter((row) => row.attempts > 0);
  const actual = await server.db.sql`
    select to_jsonb(usage) as row from reporting.usage_hourly usage order by hour, pool collate "C", tenant`;
  expect(expected.length).toBeGreaterThan(20);
  expect(actual.map(({ row }) => [formatIsoTime(Date.parse(row.hour)), row.pool, row.tenant])).toEqual(
    expected.map(({ ts, pool, tenant }) => [ts, pool, tenant]),
  );
  for (const [index, { row }] of actual.entries()) {
    for (const name of USAGE_METRICS) expectMetric(name, row[name], expected[index][name]);
  }
});

test("usage_hourly includes the current hour, outlives the raw records, and expires with the rollups", async () => {
  const { store } = server.services;
  const readAttempts = async () =>
    (await server.db.sql`select attempts::int from reporting.usage_hourly where tenant = 'kept' order by hour`).map(
      (row) => row.attempts,
    );
  const current = { ...createAttempt(0, { tenant: "kept" }), ts: Date.now() };
  await sendRecords(server, [createAttempt((-10 * DAY) / SECOND, { tenant: "kept" }), current]);
  await refreshUsage(Date.now() + 15 * SECOND);
  expect(await readAttempts()).toEqual([1, 1]);
  await sendRecords(server, [{ ...current, id: "second" }]);
  await refreshUsage(Date.now() + 15 * SECOND, current.ts + 60 * SECOND);
  await refreshUsage();

  for (const _ of ["publish", "delete"]) await applyRetention(store, { rawDays: 5, rollupDays: 20 }, Date.now());
  await syncStore(store, Date.now());
  await deleteExpiredUsage(store.sql, 20, Date.now());
  expect(await readAttempts()).toEqual([1, 2]);
  await deleteExpiredUsage(store.sql, 8, Date.now());
  expect(await readAttempts()).toEqual([2]);
});

// The role exists only inside one transaction, so it cannot connect to a Citus worker.
test.skipIf(process.env.TEST_CITUS_WORKERS)(
  "a role with the documented grants reads attempts as text, and no table",
  async () => {
    await sendRecords(server, [
      createAttempt(1, { tenant: "acme", status: 429, throttle_class: "tpm", labels: { environment: "prod" } }),
      { type: "queue", ts: T0 + HOUR, queue: "jobs", depth: 3 },
    ]);
    const role = `reader_${crypto.randomUUID().slice(0, 8)}`;
    const rolledBack = server.db.sql.begin(async (tx) => {
      await tx
        .unsafe(
          `create role ${role}; grant usage on schema reporting to ${role};
        grant select on all tables in schema reporting to ${role}; set local role ${role}`,
        )
        .simple();
      expect([...(await tx`select * from reporting.attempts`)]).toMatchObject([
        {
          ts: new Date(T0 + SECOND),
          pool: "openai/default/gpt-4o",
          provider: "openai",
          tenant: "acme",
          throttle_class: "tpm",
          labels: { environment: "prod" },
        },
      ]);
      await tx`select from reporting.usage_hourly`;
      await tx`select from api_keys`;
    });
    await expect(rolledBack).rejects.toThrow("permission denied for table api_keys");
  },
);
