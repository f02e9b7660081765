import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, expect, test } from "vitest";
import { NEW_PER_DAY } from "#ingest/writer/label-budget.ts";
import { forecastBudgets } from "#lib/analysis/advisories/budgets.ts";
import { syncStore } from "#lib/query/store.ts";
import { applyRetention, buildRollups } from "#lib/storage/index.ts";
import { DAY, floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { createAttempt, sendRecords, T0 } from "#test/support/traffic.ts";

const EXPIRED_TIME = floorTo(Date.now(), DAY) - 10 * DAY + 12 * HOUR;
const EXPIRED_MONTH = formatIsoTime(EXPIRED_TIME).slice(0, 7);
const EXPIRED_RANGE = { from: formatIsoTime(EXPIRED_TIME), to: formatIsoTime(EXPIRED_TIME + HOUR) };
const FILTER = { "labels.user": ["u1"] };
const GROUP_WARNING = { code: "overflow_group", dimension: "labels.user", message: expect.stringContaining("(other)") };
const FILTER_WARNING = {
  code: "overflow_filter",
  dimension: "labels.user",
  message: expect.stringContaining("expired"),
};

let server: TestServer;

beforeAll(async () => {
  server = await startTestServer();
  const { store } = server.services;
  await server.db.sql`
    insert into label_budgets values (floor(extract(epoch from now()) / 86400), 0, 'labels.user', ${NEW_PER_DAY.label})`;
  await sendRecords(
    server,
    [EXPIRED_TIME, T0].map((ts) => createAttempt(0, { ts, tenant: "acme", cost_usd: 1, labels: { user: "u1" } })),
  );
  await server.services.sink.budget.flushOverflows(server.db.sql);
  await buildRollups(store, Infinity);
  for (const _ of ["publish the cutoff", "delete"]) {
    await applyRetention(store, { rawDays: 5, rollupDays: 100 }, Date.now());
    await syncStore(store, Date.now());
  }
});
afterAll(() => server.close());

async function readCsv(path: string, request: object): Promise<Record<string, string>[]> {
  return parse((await server.post(path, request)).body, { bom: true, columns: true });
}

test("a query's CSV has a warnings column only if it has warnings, even without rows", async () => {
  const readQueryCsv = (options: object) =>
    readCsv("/api/v1/query/csv", { metrics: ["attempts"], ...EXPIRED_RANGE, ...options });
  expect(await readQueryCsv({})).toEqual([{ attempts: "1" }]);
  expect(await readQueryCsv({ group_by: ["labels.user"] })).toEqual([
    { "labels.user": "(other)", attempts: "1", warnings: GROUP_WARNING.message },
  ]);
  expect(await readQueryCsv({ group_by: ["tenant"], filter: FILTER })).toEqual([
    { tenant: "", attempts: "", warnings: FILTER_WARNING.message },
  ]);
});

test("a statement and its CSV have each warning once", async () => {
  const request = { month: EXPIRED_MONTH, group_by: ["labels.user"] };
  expect((await server.post("/api/v1/statement", request)).body.warnings).toEqual([GROUP_WARNING]);
  expect(await readCsv("/api/v1/statement/csv", request)).toMatchObject([{ warnings: GROUP_WARNING.message }]);
});

test("an SLO's status reports (other) and a moved window", async () => {
  const readWarnings = async (name: string, options: object) => {
    const slo = { name, target: 0.99, window: "30d", indicator: { type: "availability" }, ...options };
    const { body } = await server.post("/api/v1/slos", slo);
    const to = formatIsoTime(floorTo(Date.now(), HOUR) - 53 * MINUTE);
    return (await server.get(`/api/v1/slos/${body.id}/status?to=${to}`)).body.warnings;
  };
  const rangeWarning = { code: "range_moved", message: expect.stringContaining("more than was requested") };
  expect(await readWarnings("grouped", { group_by: ["labels.user"] })).toEqual([rangeWarning, GROUP_WARNING]);
  expect(await readWarnings("filtered", { filter: FILTER })).toEqual([rangeWarning, FILTER_WARNING]);
  expect(await readWarnings("exact", { filter: FILTER, window: "1d" })).toEqual([]);
});

test("a budget on an overflowed value reports that its month is partly past raw retention", async () => {
  await server.post("/api/v1/budgets", { name: "u1", monthly_usd: 10, filter: FILTER });
  // The forecast reads to the end of this minute, a whole hour, so its range does not move.
  expect(await forecastBudgets(server.services.store, EXPIRED_TIME + 59 * MINUTE)).toMatchObject([
    { warnings: [FILTER_WARNING] },
  ]);
});
