import { expect, test } from "vitest";
import { syncStore } from "#lib/query/store.ts";
import { lowerRetentionCutoff } from "#lib/storage/maintenance/lower-cutoff.ts";
import { applyRetention } from "#lib/storage/maintenance/retention.ts";
import { listBoundaryHours } from "#lib/storage/maintenance/split-hours.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { DAY, floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import { createAttempt, expectVerified, queryMetrics, sendRecords, setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();

test("days are split in the reporting zone, and months in every zone", () => {
  const listHours = (from: string, to: string, zone: string) =>
    listBoundaryHours(Date.parse(from) / MINUTE, Date.parse(to) / MINUTE, zone).map((hour) =>
      formatIsoTime(hour * MINUTE),
    );
  expect(listHours("2026-12-10", "2026-12-12", "Europe/Berlin")).toEqual([]);
  expect(listHours("2026-10-03", "2026-10-05", "Australia/Adelaide")).toEqual([
    "2026-10-03T14:00:00Z",
    "2026-10-04T13:00:00Z",
  ]);
  expect(listHours("2026-11-30", "2026-12-02", "UTC")).toEqual(
    expect.arrayContaining(["2026-11-30T18:00:00Z", "2026-12-01T03:00:00Z"]),
  );
});

test("past raw retention, a day in the reporting zone is exact, and a range that moves says so", async () => {
  const { store } = server.services;
  await server.call("PUT", "/api/v1/reporting", { timezone: "Asia/Kolkata" });
  const midnight = floorTo(Date.now(), DAY) - 10 * DAY - 5.5 * HOUR;
  const costs = [
    [-10, 1000],
    [0, 10],
    [24 * 60 - 1, 5],
    [24 * 60, 2000],
  ];
  await sendRecords(
    server,
    costs.map(([minutes, cost_usd]) =>
      createAttempt(0, { ts: midnight + minutes! * MINUTE, cost_usd, tenant: "acme", labels: { env: "prod" } }),
    ),
  );
  await buildRollups(store, Infinity);

  const day = { metrics: ["cost_usd"], from: formatIsoTime(midnight), to: formatIsoTime(midnight + DAY) };
  for (const _ of ["publish the cutoff", "delete", "run again"]) {
    await applyRetention(store, { rawDays: 5, rollupDays: 20 }, Date.now());
    await syncStore(store, Date.now());
    for (const group_by of [["tenant", "model"], ["tenant", "route"], ["tenant", "labels.env"], []])
      expect((await server.post("/api/v1/query", { ...day, group_by })).body).toMatchObject({
        rows: [{ cost_usd: 15 }],
        warnings: [],
      });
  }
  const group_by = ["tenant", "model"];
  const steps = {
    from: formatIsoTime(midnight - DAY),
    to: formatIsoTime(midnight + 2 * DAY),
    step: "1d",
    timezone: "Asia/Kolkata",
  };
  expect(
    (await queryMetrics(server, ["cost_usd"], { ...steps, from: day.from, group_by })).map((row) => row.cost_usd),
  ).toEqual([15, 2000]);

  const moved = { ...day, group_by, to: formatIsoTime(midnight + 2 * HOUR) };
  const notice = `cover ${day.from} to ${formatIsoTime(midnight + 2.5 * HOUR)}`;
  expect((await server.post("/api/v1/query", moved)).body.warnings).toEqual([
    { code: "range_moved", message: expect.stringContaining(notice) },
  ]);
  expect((await server.post("/api/v1/query/csv", moved)).body).toContain(notice);
  await expectVerified(server);

  await lowerRetentionCutoff(store, 30, Date.now());
  expect(store.cutoffs.retentionCutoff * MINUTE).toBeGreaterThan(midnight + DAY);
  expect((await server.post("/api/v1/query", { ...day, group_by })).body.rows).toMatchObject([{ cost_usd: 15 }]);

  await applyRetention(store, { rawDays: 5, rollupDays: 6 }, Date.now());
  expect([
    ...(await server.db
      .sql`select bucket from rollups union all select bucket from split_hours where bucket < ${(midnight + 2 * DAY) / MINUTE}`),
  ]).toEqual([]);
});

test("a range up to the year 9999 covers every record", async () => {
  await sendRecords(server, [createAttempt(0)]);
  const range = { from: formatIsoTime(Date.now() - DAY), to: "9999-12-31T23:59:59Z" };
  expect(await queryMetrics(server, ["attempts", "rpm_headroom"], range)).toMatchObject([{ attempts: 1 }]);
  const statuses = await Promise.all([
    server.post("/api/v1/query", { metrics: ["attempts"], ...range, from: "9999-01-01T00:00:00Z" }),
    server.post("/api/v1/records", range),
    server.post("/api/v1/records", { ...range, from: "9999-01-01T00:00:00Z" }),
    server.post("/api/v1/pools/history", { ...range, pool: "openai/default/gpt-4o" }),
  ]);
  expect(statuses.map(({ status }) => status)).toEqual([400, 200, 200, 400]);
});
