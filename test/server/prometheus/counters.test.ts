import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findFreePort } from "#db/cluster/free-port.ts";
import { repriceRecords } from "#ingest/writer/reprice.ts";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";
import { readConfig } from "#server/config.ts";
import { queryTotals } from "#test/client/support.ts";
import { createTemporaryDirectory, POLL_OPTIONS, startServerProcess } from "#test/faults/support.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { createTestDatabase } from "#test/support/database.ts";
import { startTestServer } from "#test/support/server.ts";

const createRecord = (index: number, fields = {}) => ({
  id: `${index}`,
  ts: Date.now(),
  provider: "openai",
  model: index % 7 ? "gpt-4o" : "home-made",
  tenant: `t${index % 30}`,
  ...(index % 5
    ? { status: 200, input_tokens: 100, output_tokens: index % 9, latency_ms: 1500, ttft_ms: 200 }
    : { status: 429 }),
  ...fields,
});
const createRecords = (from: number, length: number) =>
  Array.from({ length }, (_, index) => createRecord(from + index));

async function startCountingServer(env = {}) {
  const server = await startTestServer({ env });
  onTestFinished(server.close);
  const sumSamples = async (pattern: RegExp) =>
    (await server.get("/metrics")).body
      .split("\n")
      .filter((line: string) => line.startsWith("loadline_") && pattern.test(line))
      .reduce((total: number, line: string) => total + Number(line.split(" ").at(-1)), 0);
  return { ...server, sumSamples };
}

test("counts label sets past the limit under (other), so that totals equal the query API", async () => {
  const server = await startCountingServer({
    LOADLINE_METRICS_LABELS: "pool, tenant,labels.app-name",
    LOADLINE_METRICS_MAX_LABEL_SETS: "10",
  });
  const records = [...createRecords(0, 200), createRecord(201, { attempts: 3, throttle_class: "rpm" })];
  for (const _ of ["sent", "resent"])
    await server.post(
      "/api/v1/ingest",
      records.map((record) => ({ ...record, labels: { "app-name": "chat" } })),
    );
  const totals = await queryTotals(server, [
    "attempts",
    "throttled",
    "input_tokens",
    "output_tokens",
    "cost_usd",
    "unpriced_attempts",
  ]);
  expect(totals.attempts).toBe(203);
  expect({
    attempts: await server.sumSamples(/^loadline_attempts_total/),
    throttled: await server.sumSamples(/^loadline_attempts_total.*"throttled"/),
    input_tokens: await server.sumSamples(/^loadline_tokens_total.*"input"/),
    output_tokens: await server.sumSamples(/^loadline_tokens_total.*"output"/),
    cost_usd: await server.sumSamples(/^loadline_cost_usd_total/),
    unpriced_attempts: await server.sumSamples(/^loadline_unpriced_attempts_total/),
  }).toEqual({ ...totals, cost_usd: expect.closeTo(totals.cost_usd, 9) });
  expect(
    await server.sumSamples(/^loadline_attempts_total.*gpt-4o",tenant="t1",label_app_name="chat"/),
  ).toBeGreaterThan(0);
  expect(await server.sumSamples(/^loadline_attempts_total.*gpt-4o",tenant="\(other\)"/)).toBeGreaterThan(100);
  expect(await server.sumSamples(/^loadline_latency_seconds_bucket.*le="1"/)).toBe(0);
  expect(await server.sumSamples(/^loadline_latency_seconds_bucket.*le="2"/)).toBe(161);
});

test("a counter does not fall when a second report lowers a figure, and later agrees again", async () => {
  const server = await startCountingServer();
  const readInputTokens = () => server.sumSamples(/^loadline_tokens_total.*"input"/);
  await server.post("/api/v1/ingest", createRecord(1));
  expect(await readInputTokens()).toBe(100);
  await server.post("/api/v1/ingest", createRecord(1, { ts: Date.now() - 60_000, input_tokens: 40 }));
  expect([await readInputTokens(), await queryTotals(server, ["input_tokens"])]).toEqual([100, { input_tokens: 40 }]);
  await server.post("/api/v1/ingest", createRecord(1, { id: "next" }));
  expect(await readInputTokens()).toBe(140);
});

test("counts imports and repricing apart from current traffic, and a reloaded import once", async () => {
  const server = await startCountingServer();
  const lines = createRecords(100, 50).map((record) => JSON.stringify(record));
  await server.post("/api/v1/ingest", createRecords(0, 20));
  const { id } = (await server.post("/api/v1/import", lines.join("\n"))).body;
  await server.delete(`/api/v1/imports/${id}`);
  await server.post("/api/v1/import", lines.join("\n"));
  await server.post("/api/v1/prices", { provider: "openai", model: "home-made", input_mtok: 1000, output_mtok: 0 });
  await repriceRecords(server.services, Date.now());
  const totals = await queryTotals(server, ["attempts", "cost_usd", "unpriced_attempts"]);
  expect({
    attempts: await server.sumSamples(/^loadline_attempts_total/),
    cost_usd: expect.closeTo(await server.sumSamples(/^loadline_cost_usd_total/), 9),
    unpriced_attempts: 0,
  }).toEqual(totals);
  expect(await server.sumSamples(/^loadline_attempts_total.*origin="history"/)).toBe(50);
});

test("rejects an unknown label in LOADLINE_METRICS_LABELS", () => {
  expect(() => readConfig({ LOADLINE_METRICS_LABELS: "pool,colour" })).toThrow(
    /LOADLINE_METRICS_LABELS.*must be pool, provider/,
  );
});

test("the Grafana dashboard's queries work on a Prometheus that scrapes two replicas through a restart", async () => {
  const db = await createTestDatabase();
  onTestFinished(db.close);
  const replicas = await Promise.all([0, 1].map(() => startServerProcess({ DATABASE_URL: db.url })));
  await replicas[0].post("/api/v1/limits", { pool: "openai/default/gpt-4o", rpm: 1000 });

  const directory = createTemporaryDirectory();
  const address = `127.0.0.1:${await findFreePort()}`;
  const targets = replicas.map(({ url }) => new URL(url).host);
  const job = { job_name: "loadline", authorization: { credentials: ADMIN_KEY }, static_configs: [{ targets }] };
  writeFileSync(
    join(directory, "config.yaml"),
    JSON.stringify({ global: { scrape_interval: "2s" }, scrape_configs: [job] }),
  );
  const prometheus = spawn(
    "prometheus",
    ["--config.file=config.yaml", "--storage.tsdb.path=data", `--web.listen-address=${address}`],
    { cwd: directory, stdio: "ignore" },
  );
  onTestFinished(async () => void (prometheus.kill() && (await once(prometheus, "exit"))));
  async function queryPrometheus(query: string): Promise<number[]> {
    const { data, error } = await (
      await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)
    ).json();
    expect(error).toBeUndefined();
    return data.result.map(({ value }) => Number(value[1]));
  }
  const waitForTotal = (total: number) =>
    expect.poll(() => queryPrometheus("sum(loadline_attempts_total)"), POLL_OPTIONS).toEqual([total]);

  // 210 records cover every label set, so each series exists before the interval that is measured.
  const firstBatch = createRecords(0, 420);
  await replicas[0].post("/api/v1/ingest", firstBatch.slice(0, 210));
  await replicas[1].post("/api/v1/ingest", firstBatch);
  await waitForTotal(420);
  await replicas[1].post("/api/v1/ingest", createRecords(420, 420));
  await waitForTotal(840);
  await replicas[1].stop();
  replicas[1] = await startServerProcess({ DATABASE_URL: db.url, PORT: new URL(replicas[1].url).port });
  await replicas[1].post("/api/v1/ingest", createRecords(840, 210));
  await waitForTotal(420);

  expect(await queryPrometheus("sum by (instance) (resets(loadline_attempts_total[10m])) > 0")).toHaveLength(1);
  const peakBeforeRestart = await queryPrometheus(
    `sum(max_over_time(loadline_attempts_total{instance="${targets[1]}"}[10m]))`,
  );
  expect(peakBeforeRestart[0] + 420).toBe((await queryTotals(replicas[0], ["attempts"])).attempts);

  const { panels } = JSON.parse(readFileSync(join(PACKAGE_ROOT, "deploy/grafana-dashboard.json"), "utf8"));
  for (const { title, targets } of panels) {
    const query = targets[0].expr.replaceAll("$provider", ".*").replaceAll("$__rate_interval", "10m");
    await expect
      .poll(async () => (await queryPrometheus(query)).some((value) => value > 0), { ...POLL_OPTIONS, message: title })
      .toBe(true);
  }
}, 240_000);
