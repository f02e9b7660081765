import { afterAll, beforeAll, expect, test } from "vitest";
import { resolvePanelLayouts } from "#lib/query/dashboards/grid.ts";
import { resolveRelativeRange } from "#lib/query/dashboards/relative-range.ts";
import { dashboardSchema } from "#lib/query/dashboards/schemas.ts";
import { listDashboards, saveDashboard } from "#lib/query/dashboards/store.ts";
import { formatIsoTime, HOUR, MINUTE } from "#lib/util/index.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

const NOW = Date.now();
const RANGE = { from: formatIsoTime(NOW - HOUR), to: formatIsoTime(NOW + MINUTE) };
const STAT = { type: "stat", title: "Attempts", metrics: ["attempts"] };
const ANONYMOUS = { key: null };

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
  const createCalls = (tenant: string, count: number) =>
    Array.from({ length: count }, (_, index) => ({
      ...{ provider: "other", model: `${tenant}-model`, tenant, ts: NOW - 5 * MINUTE },
      status: index === 0 ? 500 : 200,
    }));
  await sendRecords(server, [...createCalls("acme", 4), ...createCalls("globex", 10)]);
  await server.post("/api/v1/slos", { name: "Availability", target: 0.5, group_by: ["tenant"] });
});
afterAll(() => server.close());

async function createDisplay(dashboard: object) {
  const { id } = (await server.post("/api/v1/dashboards", dashboard)).body;
  const link = (await server.post("/api/v1/display-links", { name: "Wall", dashboard: id })).body;
  const readPanel = (index: number, fields = {}) =>
    server.post("/api/v1/display/panel-data", { token: link.token, index, ...fields }, ANONYMOUS);
  return { id, link, readPanel };
}

test("a dashboard is created, extended, replaced with a version check, and deleted", async () => {
  const { status, body: created } = await server.post("/api/v1/dashboards", { name: "Team" });
  expect([status, created]).toMatchObject([201, { range: "24h", panels: [] }]);
  expect((await server.post("/api/v1/dashboards", { name: "Team" })).status).toBe(409);
  const path = `/api/v1/dashboards/${created.id}`;
  await Promise.all([1, 2, 3].map(() => server.post(`${path}/panels`, { panels: [STAT] })));
  const { id, ...current } = (await server.get("/api/v1/dashboards/Team")).body;
  expect(current.panels).toHaveLength(3);
  expect((await server.put(path, { name: "Stale", version: created.version })).status).toBe(409);
  expect((await server.put(path, { ...current, name: "Renamed" })).body).toMatchObject({ id, name: "Renamed" });
  expect((await server.delete(path)).status).toBe(204);
  expect((await server.get(path)).status).toBe(404);
});

test.each([
  [{ range: "forever" }, "range: expected a duration"],
  [{ filter: { status: [429] } }, "status applies only to some metrics"],
  [{ panels: [{ type: "pie", title: "A" }] }, "expected timeseries, stat"],
  [{ panels: [{ ...STAT, layout: { x: 10, y: 0, w: 4, h: 2 } }] }, "x + w must be at most 12"],
  [{ panels: [{ ...STAT, type: "timeseries", metrics: ["attempts", "cost_usd"] }] }, "must have the same unit"],
  [{ panels: [{ ...STAT, type: "table", metrics: ["requests"], group_by: ["status"] }] }, "cannot be grouped"],
  [{ panels: [{ ...STAT, type: "table", limit: 0 }] }, "panels[0].limit: must be at least 1"],
  [{ panels: Array(41).fill(STAT) }, "panels: must have at most 40 items"],
])("invalid dashboard %# is rejected with its cause", async (fields, message) => {
  const { status, body } = await server.post("/api/v1/dashboards", { name: "Invalid", ...fields });
  expect([status, body.error.message]).toEqual([400, expect.stringContaining(message)]);
});

test("the store joins a caller's transaction", async () => {
  const { orm } = server.services.db;
  const transaction = orm.transaction(async (tx) => {
    await saveDashboard(tx, dashboardSchema.parse({ name: "Rolled back" }));
    tx.rollback();
  });
  await expect(transaction).rejects.toThrow("Rollback");
  expect((await listDashboards(orm)).map(({ name }) => name)).not.toContain("Rolled back");
});

test("a panel's rows equal those of the query API", async () => {
  const query = { metrics: ["attempts"], group_by: ["tenant"] };
  const scope = { ...RANGE, step: "5m" };
  const panel = { type: "timeseries", title: "Attempts", ...query };
  const { body } = await server.post("/api/v1/dashboards/panel-data", { panel, ...scope });
  const expected = (await server.post("/api/v1/query", { ...query, ...scope, order_by: "-attempts" })).body;
  expect(body.rows).toEqual(expected.rows);
  expect(body.groups).toBe(2);
});

test("a display link returns only its dashboard's data, until it is revoked", async () => {
  const { link, readPanel } = await createDisplay({
    name: "Acme",
    filter: { tenant: { not: ["globex"] } },
    panels: [
      { ...STAT, type: "table", group_by: ["tenant"], filter: { tenant: ["acme", "globex"] } },
      { type: "headroom", title: "Headroom" },
      { type: "slo", title: "SLO", slo: "Availability" },
    ],
  });
  const responses = await Promise.all([
    ...[0, 1, 2].map((index) => readPanel(index)),
    server.post("/api/v1/display", { token: link.token }, ANONYMOUS),
  ]);
  const bodies = responses.map(({ body }) => body);
  expect(bodies).toMatchObject([
    { rows: [{ tenant: "acme", attempts: 4 }] },
    { pools: [{ pool: "other/default/acme-model" }] },
    { rows: [{ labels: { tenant: "acme" }, good: 3, total: 4, error_budget_remaining: 0.5 }] },
    { name: "Acme", timezone: "UTC" },
  ]);
  expect(JSON.stringify(bodies)).not.toContain("globex");
  expect((await readPanel(3)).status).toBe(404);
  for (const fields of [{ filter: {} }, RANGE, { panel: STAT }]) expect((await readPanel(0, fields)).status).toBe(400);
  expect((await server.get("/api/v1/dashboards", { key: link.token })).status).toBe(401);
  for (const path of ["/api/v1/display-links", "/api/v1/audit"]) {
    const text = JSON.stringify((await server.get(path)).body);
    expect([text.includes("Wall"), text.includes(link.token)]).toEqual([true, false]);
  }

  await server.delete(`/api/v1/display-links/${link.id}`);
  expect((await readPanel(0)).status).toBe(401);
});

test("a panel follows a renamed SLO, and deleting the dashboard revokes its link", async () => {
  await server.post("/api/v1/slos", { name: "Before", target: 0.9 });
  const { id, readPanel } = await createDisplay({
    name: "SLOs",
    panels: [{ type: "slo", title: "SLO", slo: "Before" }],
  });
  await server.put("/api/v1/slos/Before", { name: "After", target: 0.9 });
  expect((await readPanel(0)).body.rows).toMatchObject([{ good: 12, total: 14 }]);
  await server.delete(`/api/v1/dashboards/${id}`);
  expect((await readPanel(0)).status).toBe(401);
});

test("a panel without a layout gets the first free cells", () => {
  const layout = { x: 3, y: 0, w: 6, h: 4 };
  const layouts = resolvePanelLayouts([STAT, { type: "table", layout }, STAT, { type: "slo" }]);
  expect(layouts.map(({ x, y }) => `${x},${y}`)).toEqual(["0,0", "3,0", "9,0", "0,4"]);
});

test.each([
  ["yesterday", "2026-12-01T19:00:00Z", "Asia/Kolkata", "2026-11-30T18:30:00Z", "2026-12-01T18:30:00Z"],
  ["yesterday", "2026-11-02T12:00:00Z", "America/New_York", "2026-11-01T04:00:00Z", "2026-11-02T05:00:00Z"],
  ["today", "2026-09-06T12:00:00Z", "America/Santiago", "2026-09-06T04:00:00Z", "2026-09-06T12:01:00Z"],
  ["this_month", "2026-11-30T18:30:10Z", "Asia/Kolkata", "2026-11-30T18:30:00Z", "2026-11-30T18:31:00Z"],
  ["last_month", "2027-01-31T12:00:00Z", "UTC", "2026-12-01T00:00:00Z", "2027-01-01T00:00:00Z"],
])("%s at %s in %s", (range, now, timeZone, from, to) => {
  expect(resolveRelativeRange(range, Date.parse(now), timeZone)).toMatchObject({
    from: Date.parse(from),
    to: Date.parse(to),
  });
});
