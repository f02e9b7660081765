import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { startCluster, stopCluster } from "#db/cluster/postmaster.ts";
import { SECOND } from "#lib/util/time.ts";
import { startReceiver } from "#test/lib/alerts/receiver.ts";
import type { createApiClient } from "#test/support/api.ts";
import { querySql } from "#test/support/database.ts";
import { type LoadlineProcess, runLoadline, startLoadline } from "#test/support/process.ts";

type Env = Record<string, string>;
type Api = ReturnType<typeof createApiClient>;

export const POLL_OPTIONS = { timeout: 90 * SECOND, interval: 100 };
export const FAULT_TEST_TIMEOUT_MS = 5 * 60 * SECOND;

/** Creates a data directory that is removed, with any cluster in it, when the test ends. */
export function createTemporaryDirectory(): string {
  const directory = mkdtempSync(join(tmpdir(), "loadline-fault-"));
  onTestFinished(async () => {
    await stopCluster(directory);
    rmSync(directory, { recursive: true, force: true });
  }, FAULT_TEST_TIMEOUT_MS);
  return directory;
}

/** Starts a server that is killed when the test ends. */
export async function startServerProcess(env: Env): Promise<LoadlineProcess> {
  const server = await startLoadline(env);
  onTestFinished(async () => void (await server.stop("SIGKILL")));
  return server;
}

/** Returns the URL of the private cluster that a server is running in `directory`. */
export const getClusterUrl = (directory: string) => startCluster(directory);

export const BASE_RECORD = { provider: "openai", model: "gpt-4o", status: 200 };

export const getIngestStatus = async (api: Api) => (await api.post("/api/v1/ingest", BASE_RECORD)).status;

/** Retries and tasks cross batches, so a write that is half done would show in `verify`. */
function buildBatch(number: number, size: number) {
  return Array.from({ length: size }, (_, index) => ({
    ...BASE_RECORD,
    id: `${number}-${index}`,
    ts: Date.now() - ((number * 7919 + index * 104_729) % (180 * SECOND)),
    tenant: `tenant-${index % 7}`,
    request_id: `request-${number >> 1}-${index}`,
    attempt: (number & 1) + 1,
    task_id: `task-${number >> 3}-${index}`,
    ...(number & 1 ? { input_tokens: 100 + index, output_tokens: index, latency_ms: 500 + index } : { status: 429 }),
  }));
}

/** Senders that keep posting. Of the batches that fail, they resend two in three and give up the rest. */
export function startSenders(api: Api, { senders = 4, size = 50 } = {}) {
  const acknowledged = new Set<number>();
  const statuses = new Set<number>();
  let next = 0;
  let stopped = false;

  async function sendBatches() {
    while (!stopped) {
      const number = next++;
      const records = buildBatch(number, size);
      do {
        const response = await api.post("/api/v1/ingest", records).catch(() => null);
        if (response) statuses.add(response.status);
        if (response?.status === 200) acknowledged.add(number);
        await sleep(response?.status === 200 ? 0 : 100);
      } while (!stopped && !acknowledged.has(number) && number % 3 !== 0);
    }
  }
  const running = Promise.all(Array.from({ length: senders }, sendBatches));
  async function stop() {
    stopped = true;
    await running;
  }
  onTestFinished(stop, FAULT_TEST_TIMEOUT_MS);

  return {
    statuses,
    stop,
    /** Resolves once a few more batches have been acknowledged. */
    async waitForProgress() {
      const expectedCount = acknowledged.size + senders;
      await expect
        .poll(() => acknowledged.size, { ...POLL_OPTIONS, interval: 10 })
        .toBeGreaterThanOrEqual(expectedCount);
    },
    /**
     * Every acknowledged batch is stored whole and once, and the rollups agree. Any other batch is stored whole or not at
     * all, unless there are several write partitions, which commit separately.
     */
    async expectExactlyOnce(url: string) {
      const stored = await querySql(
        url,
        `select split_part(id, '-', 1)::int as number, count(*)::int as rows, count(distinct id)::int as ids
        from records where id ~ '^[0-9]+-[0-9]+$' group by 1`,
      );
      const isPartitioned = Number(process.env.LOADLINE_WRITE_PARTITIONS) > 1;
      const mayBePartial = (number: number) => isPartitioned && !acknowledged.has(number);
      expect(
        stored.filter(({ number, rows, ids }) => rows !== ids || (rows !== size && !mayBePartial(number))),
      ).toEqual([]);
      const numbers = new Set(stored.map(({ number }) => number));
      expect([...acknowledged].filter((number) => !numbers.has(number))).toEqual([]);
      expect([...statuses].filter((status) => status !== 200 && status !== 503)).toEqual([]);
      const result = JSON.parse((await runLoadline(["verify", "--json"], { DATABASE_URL: url })).stdout);
      expect(result).toMatchObject({ ok: true, differences: [] });
      return acknowledged.size * size;
    },
  };
}

/** Adds a rule that fires while `tenant` is throttled. Returns a getter for the statuses that its webhook received. */
export async function watchThrottling(api: Api, tenant: string): Promise<() => string[]> {
  const receiver = await startReceiver();
  onTestFinished(receiver.close);
  await api.post("/api/v1/channels", { name: "hook", type: "webhook", url: receiver.url });
  const when = { metric: "throttled", op: ">", value: 0 };
  const rule = { name: "Throttled", window: "15m", filter: { tenant: [tenant] }, when, channels: ["hook"] };
  expect((await api.post("/api/v1/rules", rule)).status).toBe(201);
  return () => receiver.received.map(({ body }) => body.status);
}

/** Returns the value of `series` in /metrics, or 0 if it is absent. */
export async function scrapeMetric(api: Api, series: string): Promise<number> {
  const lines: string[] = (await api.get("/metrics")).body.split("\n");
  return Number(lines.find((line) => line.startsWith(`${series} `))?.slice(series.length) ?? 0);
}

export const getEvaluationCount = (api: Api) =>
  scrapeMetric(api, 'loadline_job_run_seconds_count{task="evaluate rules"}');
