import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createLoadline } from "#client/index.ts";
import { leaseRequestSchema } from "#lib/quota/leases/protocol.ts";
import { LeaseService } from "#lib/quota/leases/service.ts";
import { listOverrides, pruneOverrides } from "#lib/quota/overrides/store.ts";
import { DAY, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import { CHAT, createArray, createOpenAiClient, queryTotals, startTestSimulator } from "#test/client/support.ts";
import { startTestServer } from "#test/support/server.ts";
import { createAttempt, sendRecords, T0 } from "#test/support/traffic.ts";

const POOL = "openai/default/gpt-4o";
const PAUSE = { filter: { tenant: ["globex"] }, paused: true, for: "2h", reason: "backfill" };

async function startServer() {
  const server = await startTestServer();
  onTestFinished(() => server.close());
  return server;
}

const buildLease = (tenant: string, rpm: number, fields: object = {}) => ({
  name: `${tenant} worker`,
  pools: [{ pool: POOL, backlog: 7, flows: [{ tenant, demand: { rpm } }], ...fields }],
});

describe("overrides", () => {
  test("are pruned once they have been over for the retention period", async () => {
    const server = await startServer();
    for (const duration of ["2h", "3d"])
      await server.post("/api/v1/overrides", { ...PAUSE, for: duration, reason: duration });
    await pruneOverrides(server.db, 30, Date.now() + 31 * DAY);
    expect(await listOverrides(server.db, 0)).toMatchObject([{ reason: "3d" }]);
  });

  test("are created, read, replaced and ended, audited, and kept for charts", async () => {
    const server = await startServer();
    const { status, body: created } = await server.post("/api/v1/overrides", PAUSE, {
      session: await server.logIn("editor"),
    });
    expect([status, Date.parse(created.expires_at) - Date.parse(created.created_at)]).toEqual([201, 2 * HOUR]);
    const path = `/api/v1/overrides/${created.id}`;
    expect((await server.get(path)).body).toEqual(created);
    const { body: replaced } = await server.put(path, { ...created, paused: false, rpm: 60 });
    expect((await server.get("/api/v1/overrides")).body).toEqual({
      overrides: [{ ...created, paused: false, rpm: 60, version: replaced.version }],
    });
    expect((await server.put(path, created)).status).toBe(409);

    expect([(await server.delete(path)).status, (await server.get(path)).status]).toEqual([204, 404]);
    expect((await server.get("/api/v1/overrides")).body.overrides).toEqual([]);
    expect((await server.get(`/api/v1/overrides?from=${created.created_at}`)).body.overrides).toMatchObject([
      { id: created.id },
    ]);
    const entries = (await server.get("/api/v1/audit")).body.entries.filter((entry: object) =>
      JSON.stringify(entry).includes("globex"),
    );
    expect(entries.map(({ action }: { action: string }) => action)).toEqual([
      "End an override",
      "Replace an override",
      "Cap or pause a tenant or workload",
    ]);
  });

  test("reject invalid input, and name the cause", async () => {
    const server = await startServer();
    for (const [fields, message] of [
      [{ filter: {} }, "a tenant or a workload"],
      [{ filter: { tenant: [] } }, "at least one value"],
      [{ filter: { tenant: ["a"], model: ["b"] } }, "model"],
      [{ filter: { tenant: ["a"], pool: ["gpt-4o"] } }, "provider/account/model"],
      [{ paused: false }, "either paused"],
      [{ rpm: 10 }, "either paused"],
      [{ paused: false, max_share: 50 }, "max_share"],
      [{ for: undefined }, "an override expires"],
      [{ for: "0s" }, "positive duration"],
      [{ for: "90d" }, "within 31 days"],
    ] as const) {
      const { status, body } = await server.post("/api/v1/overrides", { ...PAUSE, ...fields });
      expect([status, body.error.message]).toEqual([400, expect.stringContaining(message)]);
    }
  });

  test("show a tenant-scoped key only what applies to it", async () => {
    const server = await startServer();
    await server.post("/api/v1/overrides", PAUSE);
    await server.post("/api/v1/overrides", { ...PAUSE, filter: { tenant: ["globex", "acme"] }, reason: "globex too" });
    const key = await server.createKey(["ingest", "read"], ["acme"]);
    const responses = [
      await server.get("/api/v1/overrides", { key }),
      await server.put("/api/v1/leases/a", { name: "a" }, { key }),
    ];
    expect(responses.map(({ body }) => body.overrides.length)).toEqual([1, 1]);
    expect(JSON.stringify(responses)).not.toContain("globex");
  });

  test("refuse an SDK's calls with a 429 that does not count as impact", async () => {
    const [server, simulator] = [await startServer(), await startTestSimulator({ limits: { rpm: 6000 } })];
    const loadline = createLoadline({
      url: server.url,
      key: await server.createKey(["ingest"]),
      policy: {},
      onError() {},
    });
    onTestFinished(async () => void (await loadline.close()));
    const sendCall = (tenant: string) =>
      loadline.with({ tenant }, () =>
        createOpenAiClient(simulator.url, { fetch: loadline.fetch }).chat.completions.create(CHAT),
      );
    await sendCall("globex");
    await sendCall("bad \0 label \ud83d");
    await server.post("/api/v1/overrides", PAUSE);
    await vi.waitFor(() => expect(loadline.status().lease).toEqual({ state: "shared", overrides: 1 }), 10_000);
    const error = await sendCall("globex").catch((error) => error);
    expect([error.status, error.headers.get("x-loadline-refused")]).toEqual([429, "override"]);
    await sendCall("acme");
    expect((await server.get(`/api/v1/leases?pool=${POOL}`)).body.leases).toMatchObject([{ limits: { rpm: 6000 } }]);

    await loadline.close();
    expect((await server.get("/api/v1/leases")).body.leases).toEqual([]);
    expect(
      await queryTotals(server, ["attempts", "impacted_requests", "governed_share"], { tenant: ["globex"] }),
    ).toEqual({
      attempts: 2,
      impacted_requests: 0,
      governed_share: 1,
    });
  });

  test("are previewed by what-if, on governed requests only", async () => {
    const server = await startServer();
    const call = {
      provider: "openai",
      model: "gpt-4o",
      status: 200,
      input_tokens: 100,
      output_tokens: 10,
      latency_ms: 100,
    };
    await sendRecords(
      server,
      createArray(400, (index) =>
        createAttempt(index * 0.3, { ...call, tenant: index % 4 === 0 ? "acme" : "globex", governed: index % 4 !== 1 }),
      ),
    );
    const period = {
      pool: POOL,
      from: formatIsoTime(T0),
      to: formatIsoTime(T0 + 3 * MINUTE),
      limits: { rpm: 100 },
      retry: "none",
    };
    const replay = async (effect?: object) =>
      (
        await server.post("/api/v1/capacity/what-if", {
          ...period,
          override: effect && { filter: PAUSE.filter, ...effect },
        })
      ).body;
    expect((await replay()).after.failed_requests).toBeGreaterThan(90);
    expect(await replay({ paused: true })).toMatchObject({
      after: { requests: 200, failed_requests: 0 },
      override: { matched_requests: 300, governed_requests: 200, refused_requests: 200 },
    });
    // 30 RPM for the 120 s of traffic and the 20 s that the last call may wait.
    expect((await replay({ rpm: 30 })).override.refused_requests).toBe(200 - 70);
  });
});

describe("leases", () => {
  test("divide the configured limit of a merged pool, on any replica", async () => {
    const server = await startServer();
    await server.post("/api/v1/limits", { pool: POOL, rpm: 1000 });
    await server.post("/api/v1/merges", { pool: "openai/default/alias", into: POOL });
    const otherReplica = new LeaseService(server.services);
    const renewFirst = async () => (await server.put("/api/v1/leases/first", buildLease("acme", 5000))).body.pools[0];
    const request = leaseRequestSchema.parse(buildLease("globex", 5000, { pool: "openai/default/alias" }));
    const renewSecond = async () =>
      (await otherReplica.renewLease({ keyId: 0, governorId: "second", tenants: null, request })).pools[0];

    expect(await renewFirst()).toMatchObject({ limits: { rpm: 1000 }, allowance: { rpm: expect.closeTo(900) } });
    // The second grows only after the first has been told to shrink.
    expect((await renewSecond()).allowance.rpm).toBeCloseTo(90);
    expect([(await renewFirst()).allowance.rpm, (await renewSecond()).allowance.rpm]).toEqual([
      expect.closeTo(450),
      expect.closeTo(450),
    ]);
    expect((await server.get(`/api/v1/leases?pool=${POOL}`)).body.leases).toMatchObject([
      { name: "acme worker", demand: { rpm: 5000 }, share: expect.closeTo(0.45), backlog: 7 },
      { name: "globex worker" },
    ]);
  });

  test("carry the counting rules of the pool's provider and account, and no others", async () => {
    const server = await startServer();
    await server.post("/api/v1/aliases", { alias: "gateway", provider: "azure" });
    for (const scope of [{ account: "east" }, { account: "west" }, { provider: "bedrock" }])
      await server.post("/api/v1/counting", { provider: "azure", output_weight: 3, ...scope });
    const { body } = await server.put("/api/v1/leases/a", buildLease("acme", 1, { pool: "gateway/east/gpt-4o" }));
    expect(body.pools[0].counting).toMatchObject([{ provider: "gateway", account: "east", output_weight: 3 }]);
  });

  test("subtract the traffic that no governor controls", async () => {
    const server = await startServer();
    await server.post("/api/v1/limits", { pool: POOL, rpm: 1000 });
    const now = Date.now();
    const call = { provider: "openai", model: "gpt-4o", status: 200 };
    await sendRecords(
      server,
      createArray(1200, (index) => ({
        ...call,
        id: `call-${index}`,
        ts: now - index * 100,
        governed: index % 2 === 0,
      })),
    );
    await vi.waitFor(async () => {
      const { allowance } = (await server.put("/api/v1/leases/a", buildLease("acme", 5000))).body.pools[0];
      expect(allowance.rpm).toSatisfy((rpm: number) => rpm > 580 && rpm < 680);
    }, 10_000);
  });

  test("of a tenant-scoped key cannot lower a pool's limit or release another key's lease", async () => {
    const server = await startServer();
    const key = await server.createKey(["ingest"], ["globex"]);
    const renewOwn = () => server.put("/api/v1/leases/a", buildLease("acme", 100, { header_limits: { rpm: 1000 } }));
    await renewOwn();
    const claims = { header_limits: { rpm: 1 }, policy_limits: { tpm: 1 }, safety_factor: 0.01 };
    const { body } = await server.put("/api/v1/leases/a", buildLease("globex", 100, claims), { key });
    expect(JSON.stringify(body)).not.toContain("acme");
    expect((await renewOwn()).body.pools[0]).toMatchObject({
      limits: { rpm: 1000 },
      allowance: { rpm: expect.closeTo(662.5) },
    });
    await server.delete("/api/v1/leases/a", { key });
    expect((await server.get("/api/v1/leases")).body.leases).toMatchObject([{ name: "acme worker" }]);
  });
});
