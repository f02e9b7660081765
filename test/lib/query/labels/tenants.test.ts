import { beforeEach, expect, test } from "vitest";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { createAttempt, queryMetrics, sendRecords, setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
beforeEach(async () => void (await server.db.sql`delete from tenants`));

async function sendTenantRequest(method: string, path: string, body?: string | Uint8Array<ArrayBuffer>) {
  const headers = { authorization: `Bearer ${ADMIN_KEY}`, "content-type": "application/json" };
  const response = await fetch(`${server.url}/api/v1/tenants${path}`, { method, headers, body });
  return { status: response.status, body: await response.json().catch(() => null) };
}

const listAttributes = async () =>
  (await server.get("/api/v1/tenants")).body.tenants.map(({ tenant, attributes }: Record<string, unknown>) => [
    tenant,
    attributes,
  ]);

test("attributes apply to history, in groups, filters and search", async () => {
  await sendRecords(
    server,
    ["acme", "acme", "globex", null].map((tenant, index) => createAttempt(index, { tenant })),
  );
  await buildRollups(server.services.store, Infinity);
  const filter = { "tenant.tier": ["gold"] };

  for (const [tenant, attempts] of [
    ["acme", 2],
    ["globex", 3],
  ] as const) {
    const { status, body } = await server.post("/api/v1/tenants", { tenant, attributes: { tier: "gold" } });
    expect([status, body.id]).toEqual([201, tenant]);
    expect(await queryMetrics(server, ["attempts"], { group_by: ["tenant.tier"] })).toEqual([
      { "tenant.tier": "gold", attempts },
      { "tenant.tier": null, attempts: 4 - attempts },
    ]);
    expect(await queryMetrics(server, ["requests"], { filter, group_by: ["model"] })).toEqual([
      { model: "gpt-4o", requests: attempts },
    ]);
    expect((await server.post("/api/v1/records", { filter })).body.records).toHaveLength(attempts);
  }
});

test("POST merges attributes, PUT replaces them and DELETE removes them", async () => {
  const tenant = "a/b ü";
  const path = `/${encodeURIComponent(tenant)}`;
  await server.post("/api/v1/tenants", [
    { tenant, attributes: { tier: "gold", seats: 5, owner: "x" } },
    { tenant, attributes: { owner: null } },
  ]);
  const { body: stored } = await sendTenantRequest("GET", path);
  expect(stored.attributes).toEqual({ tier: "gold", seats: "5" });

  const replacement = JSON.stringify({ ...stored, attributes: { tier: "free" } });
  expect((await sendTenantRequest("PUT", path, replacement)).status).toBe(200);
  expect((await sendTenantRequest("PUT", path, replacement)).status).toBe(409);
  expect(await listAttributes()).toEqual([[tenant, { tier: "free" }]]);
  expect((await sendTenantRequest("DELETE", path)).status).toBe(204);
  expect((await sendTenantRequest("GET", path)).status).toBe(404);
});

test.each([
  ["", Buffer.from("tenant,tier,owner\nacme,gold,Zoë\nglobex,free,\n")],
  ["", Buffer.from('\ufefftier; Tenant ;owner;\r\ngold;acme;"Zoë";\r\n\r\nfree;globex;;\r\n;;;')],
  ["", Buffer.from("\ufefftenant\ttenant.tier\towner\racme\tgold\tZoë\rglobex\tfree\t", "utf16le")],
  ["", Buffer.from("sep=;\nTENANT;TIER;Owner\nacme;gold;Zoë\nglobex;free;\nTotal;;2")],
  [
    "",
    Buffer.from("Tenant,,\nExported 2027-01-08\n\ntenant,tier,owner\nacme,gold,Zoë\ntenant,tier,owner\nglobex,free,"),
  ],
  ["?encoding=windows-1252", Buffer.from("tenant,tier,owner\nacme,gold,Zoë\nglobex,free,", "latin1")],
])("reads CSV variant %#", async (query, csv) => {
  expect((await sendTenantRequest("POST", query, csv)).status).toBe(201);
  expect(await listAttributes()).toEqual([
    ["acme", { tier: "gold", owner: "Zoë" }],
    ["globex", { tier: "free" }],
  ]);
});

test.each([
  ["customer,tier\nacme,gold", /"tenant" column/],
  ["tenant,tier\nacme,gold\n,free", /Row 3: tenant/],
  ["tenant,tier\nacme,gold,extra", /Row 2 has 3 cells, but the header has 2/],
  ["tenant,tier\n\nacme,gold\nSource: CRM", /Row 4 has 1 cell,/],
  ['tenant,tier\nacme,"gold', /not valid CSV/],
  [Buffer.from("tenant,owner\nacme,Zoë", "latin1"), /not valid utf-8/],
  ['[{"tenant": "acme", "attributes": {"tier": "gold"}}, {"tenant": "b", "attributes": {"": "x"}}]', /a name must be/],
])("rejects invalid upload %#, and stores none of it", async (body, message) => {
  expect(await sendTenantRequest("POST", "", body)).toMatchObject({
    status: 400,
    body: { error: { message: expect.stringMatching(message) } },
  });
  expect(await listAttributes()).toEqual([]);
});

test("a CSV column fills the attribute that differs from it only in case, and Total can be a tenant", async () => {
  await sendTenantRequest("POST", "", "tenant,costCenter\nacme,a");
  await sendTenantRequest("POST", "", "tenant,COSTCENTER,Region\nacme,b,eu\nTotal,c,eu");
  expect(Object.fromEntries(await listAttributes())).toEqual({
    acme: { costCenter: "b", Region: "eu" },
    Total: { costCenter: "c", Region: "eu" },
  });
});

test("a tenant-scoped reader sees only its own labels and attributes", async () => {
  await sendRecords(server, [
    createAttempt(1, { tenant: "acme", labels: { feature: "search" } }),
    createAttempt(2, { tenant: "globex", labels: { feature: "merger", codename: "x" } }),
  ]);
  await server.post("/api/v1/tenants", [
    { tenant: "acme", attributes: { tier: "gold" } },
    { tenant: "globex", attributes: { tier: "free", churn_risk: "high" } },
  ]);
  const { key } = (await server.post("/api/v1/keys", { name: "reader", scopes: ["read"], tenants: ["acme"] })).body;

  expect((await server.get("/api/v1/labels")).body.labels).toMatchObject([
    { name: "codename", cardinality: 1 },
    { name: "feature", cardinality: 2 },
  ]);
  expect((await server.get("/api/v1/labels", { key })).body).toEqual({
    labels: [{ name: "feature", dimension: "labels.feature", cardinality: 1, overflowed: false }],
    attributes: [{ name: "tier", dimension: "tenant.tier", tenants: 1 }],
  });
  expect((await server.get("/api/v1/tenants", { key })).body.tenants).toMatchObject([{ tenant: "acme" }]);
  expect((await server.get("/api/v1/tenants/globex", { key })).status).toBe(404);
});

test("a key's default labels yield to the record's own, and Sources lists ignored fields", async () => {
  const labels = { environment: "prod", service: "api" };
  const { key, id } = (await server.post("/api/v1/keys", { name: "api", scopes: ["ingest"], labels })).body;
  await server.post("/api/v1/ingest", [createAttempt(1, { labels: { service: "worker" }, version: "3" })], { key });

  expect((await server.get("/api/v1/records")).body.records[0].labels).toEqual({
    environment: "prod",
    service: "worker",
  });
  await server.services.ingest.counters.flush();
  const { sources } = (await server.get("/api/v1/sources")).body;
  expect(sources).toContainEqual(expect.objectContaining({ key_id: id, ignored_fields: ["version"] }));
});
