import { spawnSync } from "node:child_process";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { MINUTE } from "#lib/util/time.ts";
import { MAX_LABEL_VALUES } from "#server/prometheus/traffic.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";

const TENANT_NEEDING_ESCAPES = 'a"b\\c} 1\n# HELP x';
const POOL = 'pool="openai/default/gpt-4o"';

let server: TestServer;
let text: string;
const scrapeMetrics = async (): Promise<string> => (await server.get("/metrics")).body;
const findSamples = (prefix: string, exposition = text) =>
  exposition.split("\n").filter((line) => line.startsWith(prefix));
const getSampleValue = (series: string, exposition = text) =>
  findSamples(`${series} `, exposition).map((line) => Number(line.split(" ").at(-1)))[0];

beforeAll(async () => {
  server = await startTestServer({ jobs: true });
  const attempt = {
    ts: Date.now() - 2 * MINUTE,
    provider: "openai",
    model: "gpt-4o",
    status: 200,
    latency_ms: 2000,
    final: true,
  };
  await server.post("/api/v1/limits", { pool: "openai/default/gpt-4o", rpm: 100 });
  await server.post("/api/v1/channels", { name: "on-call", type: "webhook", url: `${server.url}/unused` });
  await server.post("/api/v1/ingest", [
    ...Array.from({ length: 90 }, (_, index) => ({ ...attempt, tenant: `t${index}` })),
    ...Array.from({ length: 10 }, () => ({
      ...attempt,
      tenant: TENANT_NEEDING_ESCAPES,
      status: 429,
      throttle_class: "tpm",
    })),
    ...Array.from({ length: 250 }, (_, index) => ({ ...attempt, model: `m${index}`, tenant: "t0" })),
    ...Array.from({ length: 25 }, () => ({ ...attempt, ts: Date.now(), tenant: "t0" })),
    { type: "queue", ts: attempt.ts, queue: "jobs", depth: 7, oldest_age_ms: 45_000 },
    { provider: "openai" },
  ]);
  await vi.waitFor(
    async () => expect(await scrapeMetrics()).toContain("loadline_alert_evaluation_timestamp_seconds"),
    30_000,
  );
  text = await scrapeMetrics();
});
afterAll(() => server.close());

test("passes promtool check metrics", () => {
  const { status, stdout, stderr } = spawnSync("promtool", ["check", "metrics"], { input: text, encoding: "utf8" });
  expect({ status, output: stdout + stderr }).toEqual({ status: 0, output: "" });
});

test("exports headroom and the signals of complete minutes, in base units", () => {
  expect(getSampleValue(`loadline_pool_headroom{${POOL},limit="rpm"}`)).toBe(0.75);
  expect(getSampleValue(`loadline_pool_limit{${POOL},limit="rpm"}`)).toBe(100);
  expect(getSampleValue(`loadline_pool_latency_p95_seconds{${POOL}}`)).toBeCloseTo(2, 1);
  expect(getSampleValue(`loadline_pool_throttled_rpm{${POOL},throttle_class="tpm"}`)).toBe(2);
  expect(getSampleValue('loadline_pool_rpm{pool="openai/default/m0"}')).toBe(0.2);
  expect(getSampleValue('loadline_queue_depth{queue="jobs"}')).toBe(7);
  expect(getSampleValue('loadline_queue_age_seconds{queue="jobs"}')).toBeCloseTo(45, 0);
});

test("omits unknown values", () => {
  expect(findSamples("loadline_pool_headroom{")).toHaveLength(1);
  expect(getSampleValue('loadline_pool_cost_usd{pool="openai/default/m0"}')).toBeUndefined();
});

test("caps label cardinality, keeps throttled groups and reports the omitted count", () => {
  expect(findSamples("loadline_tenant_rpm{")).toHaveLength(MAX_LABEL_VALUES.tenant);
  expect(findSamples("loadline_pool_rpm{")).toHaveLength(MAX_LABEL_VALUES.pool);
  expect(getSampleValue('loadline_omitted_groups{label="tenant"}')).toBe(91 - MAX_LABEL_VALUES.tenant);
  expect(getSampleValue('loadline_omitted_groups{label="pool"}')).toBe(251 - MAX_LABEL_VALUES.pool);
  expect(findSamples("loadline_tenant_throttle_rate{")[0]).toMatch(/^[^ ]+\{tenant="a\\"b\\\\c\} 1.*# HELP x"\} 1$/);
});

test("reports Loadline's own health", () => {
  expect(getSampleValue('loadline_ingest_records_total{format="native",outcome="accepted"}')).toBe(376);
  expect(getSampleValue('loadline_ingest_records_total{format="native",outcome="rejected"}')).toBe(1);
  expect(getSampleValue('loadline_http_replies_total{route="POST /api/v1/ingest",status="200"}')).toBe(1);
  expect(getSampleValue("loadline_writer_waiting_records")).toBe(0);
  expect(getSampleValue('loadline_channel_failing{channel="on-call",type="webhook"}')).toBe(0);
  expect(getSampleValue("loadline_rules_without_receiver")).toBeGreaterThan(10);
  expect(getSampleValue("loadline_database_size_bytes")).toBeGreaterThan(0);
  expect(getSampleValue("process_resident_memory_bytes")).toBeGreaterThan(0);
  expect(findSamples("loadline_scrape_success").map((line) => line.at(-1))).toEqual(["1", "1", "1"]);
});

test("needs a read key for all tenants", async () => {
  const getStatus = async (key: string | null) => (await server.get("/metrics", { key })).status;
  expect(await getStatus(null)).toBe(401);
  expect(await getStatus(await server.createKey(["read"], ["t0"]))).toBe(403);
  expect(await getStatus(await server.createKey(["read"]))).toBe(200);
});

test("flags a part that fails and still exports the others", async () => {
  await server.db.sql`alter table alert_deliveries rename to away`;
  const partial = await scrapeMetrics();
  await server.db.sql`alter table away rename to alert_deliveries`;
  expect(getSampleValue('loadline_scrape_success{part="alerting"}', partial)).toBe(0);
  expect(getSampleValue('loadline_scrape_success{part="traffic"}', partial)).toBe(1);
  expect(getSampleValue("loadline_rules_failing", partial)).toBeUndefined();
});
