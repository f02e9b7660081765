import { expect, test } from "vitest";
import { z } from "zod";
import { LABELS } from "#lib/model/labels.ts";
import { METRIC_NAMES, METRICS } from "#lib/query/metrics/catalogue.ts";
import { formatIsoTime, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import type { Route } from "#server/route.ts";
import { routes } from "#server/routes/index.ts";
import { type AlertFixture, createAlertFixture, T0 } from "#test/lib/alerts/fixture.ts";
import type { RequestOptions } from "#test/support/api.ts";

/** In every name and id of the tenant that the viewer may not see. */
const SECRET = "zebra";
const NOW = T0 + 5 * MINUTE;
const SHARED_POOL = "openai/default/gpt-4o";
const SECRET_POOL = `openai/${SECRET}-org/${SECRET}-model`;

const buildThrottleRule = (name: string, overrides: object) => ({
  name,
  window: "5m",
  when: { metric: "throttle_rate", op: ">", value: 0.01 },
  min_attempts: 1,
  ...overrides,
});

/**
 * Test values by field name, for any route. Required fields default to the first value.
 * The test fails if a new route requires a field that is not listed here.
 */
const FIELD_VALUES: Record<string, unknown[]> = {
  metrics: [["attempts"], ...Map.groupBy(METRIC_NAMES, (name) => METRICS[name].subject).values()],
  from: [formatIsoTime(T0 - HOUR)],
  to: [formatIsoTime(NOW + MINUTE)],
  step: ["1m"],
  group_by: [...LABELS, "pool", "queue", "throttle_class", "labels.feature", "tenant.tier"].map((label) => [label]),
  filter: [
    { tenant: [SECRET] },
    { tenant: ["acme", SECRET] },
    { tenant: [null] },
    { tenant: [] },
    { tenant: { not: ["acme"] } },
    { tenant: { not: [] } },
    { project: [`${SECRET}-project`] },
    { pool: [SECRET_POOL] },
    { pool: [SHARED_POOL] },
  ],
  pool: [SHARED_POOL, SECRET_POOL],
  provider: ["openai"],
  rpm: [1000],
  tenant: ["acme", SECRET],
  rule: ["Each tenant", `Only ${SECRET}`],
  q: [`${SECRET}-call-1`, `${SECRET}-request-1`, `${SECRET}-task`, "shared-id"],
  month: [formatIsoTime(T0).slice(0, 7)],
  target: [0.9],
  panel: [
    { type: "table", title: "Tenants", metrics: ["attempts"], group_by: ["tenant", "pool"] },
    { type: "stat", title: "Other", metrics: ["attempts"], filter: { tenant: [SECRET] } },
    { type: "slo", title: "Own", slo: "Own" },
    { type: "slo", title: "Other", slo: `Only ${SECRET}` },
  ],
};

/** These routes end the session or require a password, and return no data. */
const SESSION_PATHS = ["/api/v1/logout", "/api/v1/me/password"];
const tenantScopedRoutes = routes.filter(
  (route) => route.tenantScoped && route.access === "read" && !SESSION_PATHS.includes(route.path),
);

function buildTraffic(tenant: string, count: number, ownPool: object) {
  const labels = { tenant, project: `${tenant}-project`, route: `${tenant}-route`, workload: `${tenant}-work` };
  const limits = { "x-ratelimit-limit-tokens": "100000", "x-ratelimit-remaining-tokens": String(90_000 - count) };
  const attempts = Array.from({ length: count }, (_, index) => ({
    ts: NOW - 4 * MINUTE + Math.floor((index * 230 * SECOND) / count),
    provider: "openai",
    model: "gpt-4o",
    ...(index % 3 === 2 && ownPool),
    ...labels,
    labels: { feature: `${tenant}-feature`, [`${tenant}-label`]: "x" },
    provider_request_id: `${tenant}-call-${index}`,
    request_id: index === 0 ? "shared-id" : `${tenant}-request-${index}`,
    task_id: `${tenant}-task`,
    final: true,
    headers: limits,
    ...(index % 2
      ? { status: 429, throttle_class: "tpm", error: `Rate limit reached for ${tenant}` }
      : { status: 200, input_tokens: count * 7, output_tokens: count, latency_ms: count * 3 }),
  }));
  return [
    ...attempts,
    { type: "queue", ts: NOW - MINUTE, queue: `${tenant}-queue`, depth: count, oldest_age_ms: count, ...labels },
  ];
}

/** The required fields alone, then with each other value that a field can have. */
function generateInputs(schema: z.ZodType | undefined): Record<string, unknown>[] {
  if (!schema) return [{}];
  const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  const minimalInput = Object.fromEntries(required.map((field) => [field, FIELD_VALUES[field]?.[0]]));
  const variants = Object.keys(properties).flatMap((field) =>
    (FIELD_VALUES[field] ?? []).map((value) => ({ ...minimalInput, [field]: value })),
  );
  return [minimalInput, ...variants];
}

function generateRequests(route: Route, ids: string[]) {
  const paths = route.path.includes(":")
    ? ids.map((id) => route.path.replace(/:\w+/g, encodeURIComponent(id)))
    : [route.path];
  const searches = generateInputs(route.query).map((query) => new URLSearchParams(query as Record<string, string>));
  const bodies = route.method === "GET" ? [undefined] : generateInputs(route.body);
  return paths.flatMap((path) =>
    searches.flatMap((search) => bodies.map((body) => ({ path: `${path}?${search}`, body }))),
  );
}

async function requestAllRoutes(
  fixture: AlertFixture,
  selectedRoutes: Route[],
  caller: RequestOptions,
  ids: string[] = [],
) {
  const responses = [];
  for (const route of selectedRoutes) {
    for (const { path, body } of generateRequests(route, ids)) {
      const response = await fixture.call(route.method, path, body, caller);
      responses.push({
        route,
        requestLine: `${route.method} ${path} ${JSON.stringify(body)}`,
        status: response.status,
        body: response.body,
      });
    }
  }
  return responses;
}

/** Removes headroom and the pool order derived from it: the only values that another tenant's traffic may change. */
function stripHeadroom({ requestLine, status, body }: { requestLine: string; status: number; body: unknown }) {
  const replaceValue = (key: string, value: any) => {
    if (key === "pools" && Array.isArray(value))
      return value.toSorted((a: any, b: any) => (a.pool ?? a.name ?? a).localeCompare(b.pool ?? b.name ?? b));
    return key.includes("headroom") ? undefined : value;
  };
  const isHeadroomCsv = typeof body === "string" && requestLine.includes("headroom");
  return { requestLine, status, body: isHeadroomCsv ? null : JSON.parse(JSON.stringify(body, replaceValue)) };
}

test("no response to a tenant-scoped viewer contains another tenant's names or depends on its traffic", async () => {
  const fixture = await createAlertFixture();
  const viewer = { session: await fixture.logIn("viewer", ["acme"]) };
  await fixture.requestOrThrow("POST", "/rules", buildThrottleRule("Each tenant", { group_by: ["tenant"] }));
  await fixture.requestOrThrow("POST", "/rules", buildThrottleRule("Each pool", { group_by: ["pool"] }));
  await fixture.requestOrThrow("POST", "/rules", buildThrottleRule("Everything", {}));
  await fixture.requestOrThrow("POST", "/tenants", { tenant: "acme", attributes: { tier: "gold" } });
  await fixture.requestOrThrow("POST", "/slos", { name: "Own", target: 0.1, filter: { tenant: ["acme"] } });
  const stat = { type: "stat", title: "Attempts", metrics: ["attempts"] };
  const dashboard = { name: "Own", filter: { tenant: ["acme"] }, panels: [stat] };
  await fixture.requestOrThrow("POST", "/dashboards", dashboard);
  await fixture.runCycle(NOW, buildTraffic("acme", 30, { model: "acme-model" }));
  await fixture.runCycle(NOW);
  const before = await requestAllRoutes(fixture, tenantScopedRoutes, viewer);

  await fixture.requestOrThrow("POST", "/rules", buildThrottleRule(`Only ${SECRET}`, { filter: { tenant: [SECRET] } }));
  for (const [name, filter] of Object.entries({
    [`Only ${SECRET}`]: { tenant: [SECRET] },
    [`With ${SECRET}`]: { tenant: ["acme", SECRET] },
    [`Without ${SECRET}`]: { tenant: { not: [SECRET] } },
    [`Even ${SECRET}`]: {},
  })) {
    await fixture.requestOrThrow("POST", "/slos", { name, target: 0.1, filter });
    await fixture.requestOrThrow("POST", "/dashboards", { name, filter });
  }
  const hiddenPanels = [
    { ...stat, filter: { tenant: { not: [SECRET] } } },
    { type: "slo", title: "Objective", slo: `Only ${SECRET}` },
  ];
  await fixture.requestOrThrow("POST", "/dashboards/Own/panels", { panels: hiddenPanels });
  await fixture.requestOrThrow("POST", "/limits", { pool: SECRET_POOL, tpm: 777 });
  await fixture.requestOrThrow("POST", "/keys", { name: `${SECRET} key`, scopes: ["ingest"], tenants: [SECRET] });
  await fixture.requestOrThrow("POST", "/tenants", { tenant: SECRET, attributes: { tier: SECRET, [SECRET]: "x" } });
  await fixture.requestOrThrow("POST", "/views", { name: `${SECRET} view`, search: `tenant=${SECRET}` });
  await fixture.runCycle(NOW, buildTraffic(SECRET, 91, { account: `${SECRET}-org`, model: `${SECRET}-model` }));
  await fixture.runCycle(
    NOW,
    buildTraffic("untagged", 17, {}).map(({ tenant, ...record }) => record),
  );
  const after = await requestAllRoutes(fixture, tenantScopedRoutes, viewer);
  expect(after.map(stripHeadroom)).toEqual(before.map(stripHeadroom));

  for (const tenant of ["acme", SECRET]) {
    const annotation = { text: `Deployed for ${tenant}`, ts: formatIsoTime(T0), filter: { tenant: [tenant] } };
    await fixture.requestOrThrow("POST", "/annotations", annotation);
  }
  const lists = await requestAllRoutes(
    fixture,
    routes.filter(({ method, access }) => method === "GET" && access === "read"),
    {},
  );
  const text = JSON.stringify(lists.map(({ body }) => body));
  const ids = new Set([SHARED_POOL, SECRET_POOL, "acme", SECRET]);
  for (const [, id] of text.matchAll(/"id":"?([\w-]+)/g)) ids.add(id!);
  const byId = await requestAllRoutes(
    fixture,
    tenantScopedRoutes.filter(({ path }) => path.includes(":")),
    viewer,
    [...ids],
  );
  const responses = [...after, ...byId];
  const leaks = responses.filter(
    ({ requestLine, body }) => JSON.stringify(body).includes(SECRET) && !requestLine.includes(SECRET),
  );
  expect(leaks.map(({ requestLine, body }) => ({ requestLine, body }))).toEqual([]);

  // Guards against a vacuous pass: the other tenant's data must exist, and each route must have returned 200.
  expect(text).toContain(`${SECRET}-project`);
  expect((await fixture.getAlerts()).map(({ labels }: any) => labels.tenant)).toContain(SECRET);
  const routesWithoutSuccess = tenantScopedRoutes.filter(
    (route) => !responses.some((response) => response.route === route && response.status === 200),
  );
  expect(
    routesWithoutSuccess.map(({ path }) => path),
    "routes whose required fields need entries in FIELD_VALUES",
  ).toEqual([]);
});

test("a tenant-scoped key writes only its own tenants' records", async () => {
  const fixture = await createAlertFixture();
  const key = await fixture.createKey(["ingest"], ["acme"]);
  const record = { ts: T0, provider: "openai", model: "gpt-4o", status: 200 };
  const { body } = await fixture.post(
    "/api/v1/ingest",
    [
      { ...record, tenant: "acme" },
      { ...record, tenant: SECRET },
    ],
    { key },
  );
  expect(body).toMatchObject({ accepted: 1, rejected: 1, errors: [{ index: 1, field: "tenant" }] });
});
