import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readPostmaster, startCluster, stopCluster } from "#db/cluster/postmaster.ts";
import { SECRET } from "#test/support/api.ts";
import { querySql } from "#test/support/database.ts";
import type { LoadlineProcess } from "#test/support/process.ts";
import {
  BASE_RECORD,
  createTemporaryDirectory,
  FAULT_TEST_TIMEOUT_MS,
  getClusterUrl,
  getEvaluationCount,
  getIngestStatus,
  POLL_OPTIONS,
  startSenders,
  startServerProcess,
  watchThrottling,
} from "./support.ts";

const MIB = 2 ** 20;

/** Fires an alert, and returns an assertion that it is still firing and that no resolved notification was sent. */
async function fireAlert(server: LoadlineProcess) {
  await server.post("/api/v1/ingest", { ...BASE_RECORD, tenant: "hurt", status: 429 });
  const getNotifications = await watchThrottling(server, "hurt");
  await expect.poll(getNotifications, POLL_OPTIONS).toEqual(["firing"]);
  return async () => {
    const cycleCount = await getEvaluationCount(server);
    await expect.poll(() => getEvaluationCount(server), { ...POLL_OPTIONS, interval: 500 }).toBeGreaterThan(cycleCount);
    expect((await server.get("/api/v1/alerts")).body.alerts).toContainEqual(
      expect.objectContaining({ rule: "Throttled", state: "firing" }),
    );
    expect(getNotifications()).not.toContain("resolved");
  };
}

test("returns 503 while the database is down, and recovers when it restarts", {
  timeout: FAULT_TEST_TIMEOUT_MS,
}, async () => {
  const directory = createTemporaryDirectory();
  const url = await startCluster(directory, { durable: false });
  const server = await startServerProcess({ DATABASE_URL: url });
  const session = await server.logIn("viewer");
  const expectStillFiring = await fireAlert(server);
  const senders = startSenders(server);
  await senders.waitForProgress();

  await stopCluster(directory);
  const errorResponse = await server.post("/api/v1/ingest", BASE_RECORD);
  expect([errorResponse.status, errorResponse.headers.get("retry-after"), errorResponse.body.error.code]).toEqual([
    503,
    "1",
    "unavailable",
  ]);
  expect((await server.get("/healthz")).status).toBe(200);
  expect((await server.get("/readyz")).status).toBe(503);
  expect((await server.get("/api/v1/alerts", { session })).status).toBe(503);
  const page = await server.get("/", { session, headers: { accept: "text/html" } });
  expect([page.status, page.body]).toEqual([503, expect.stringContaining("The database is unavailable")]);

  await startCluster(directory, { durable: false, port: Number(new URL(url).port) });
  await senders.waitForProgress();
  await senders.stop();
  await expectStillFiring();
  await senders.expectExactlyOnce(url);
  expect((await server.get("/api/v1/me", { session })).status).toBe(200);

  await stopCluster(directory);
  const { code, stderr } = await server.stop();
  expect(code).toBe(0);
  const log = stderr
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(log).toContainEqual(
    expect.objectContaining({ level: "error", time: expect.any(String), msg: "Records could not be stored" }),
  );
  expect(stderr).not.toContain(new URL(url).password);
});

test.runIf(process.env.LONG_TESTS)(
  "returns 503 instead of hanging when the database is unresponsive",
  { timeout: FAULT_TEST_TIMEOUT_MS },
  async () => {
    const directory = createTemporaryDirectory();
    const url = await startCluster(directory, { durable: false });
    const server = await startServerProcess({ DATABASE_URL: url });
    const senders = startSenders(server);
    await senders.waitForProgress();
    const backends = await querySql(url, "select pid from pg_stat_activity where pid <> pg_backend_pid()");
    const pids = [readPostmaster(directory)!.pid, ...backends.map(({ pid }) => pid)];
    for (const pid of pids) process.kill(pid, "SIGSTOP");
    try {
      expect(await Promise.all([server.get("/readyz").then(({ status }) => status), getIngestStatus(server)])).toEqual([
        503, 503,
      ]);
    } finally {
      for (const pid of pids) process.kill(pid, "SIGCONT");
    }
    await senders.waitForProgress();
    await senders.stop();
    await senders.expectExactlyOnce(url);
  },
);

test("a full disk rejects records, keeps pages and alerts up, and recovers once space is freed", {
  timeout: FAULT_TEST_TIMEOUT_MS,
}, async ({ skip }) => {
  const volume = mkdtempSync(join(tmpdir(), "loadline-volume-"));
  const mounted = spawnSync("mount", ["-t", "tmpfs", "-o", "size=320m", "tmpfs", volume]).status === 0;
  onTestFinished(async () => {
    await stopCluster(volume);
    if (mounted) spawnSync("umount", ["--lazy", volume]);
    rmdirSync(volume);
  }, FAULT_TEST_TIMEOUT_MS);
  skip(!mounted, "mounting a small volume needs root on Linux");
  const fillDisk = (name: string, freeBytes: number) => {
    const { bavail, bsize } = statfsSync(volume);
    try {
      writeFileSync(join(volume, name), Buffer.alloc(bavail * bsize - freeBytes));
    } catch (error) {
      expect(error).toMatchObject({ code: "ENOSPC" });
    }
  };

  const server = await startServerProcess({ LOADLINE_SECRET: SECRET, LOADLINE_DATA_DIR: volume });
  const url = await getClusterUrl(volume);
  // This server does not monitor the disk, so it writes until PostgreSQL itself fails.
  const unguarded = await startServerProcess({ DATABASE_URL: url });
  const expectStillFiring = await fireAlert(server);

  fillDisk("fill-most", 100 * MIB);
  await expect.poll(() => getIngestStatus(server), POLL_OPTIONS).toBe(503);
  expect((await server.post("/api/v1/ingest", BASE_RECORD)).body.error.message).toContain("disk is full");
  expect((await server.get("/api/v1/storage/status")).body).toEqual({ disk_full: true });
  await expectStillFiring();

  // Another program takes the rest, and PostgreSQL dies when it next needs a log file.
  const senders = startSenders(unguarded);
  await senders.waitForProgress();
  fillDisk("fill-rest", -MIB);
  await expect.poll(() => senders.statuses, POLL_OPTIONS).toContain(503);
  const [{ pid }] = (await querySql(url, "select pid from pg_stat_activity where backend_type = 'walwriter'")) as any;
  await expect(querySql(url, "select pg_logical_emit_message(true, 'test', repeat('x', 64 << 20))")).rejects.toThrow();
  await expect.poll(() => existsSync(`/proc/${pid}`), POLL_OPTIONS).toBe(false);
  expect(await getIngestStatus(server)).toBe(503);

  for (const name of ["fill-most", "fill-rest"]) rmSync(join(volume, name));
  await senders.waitForProgress();
  await senders.stop();
  await expect.poll(() => getIngestStatus(server), POLL_OPTIONS).toBe(200);
  await senders.expectExactlyOnce(url);
  await unguarded.stop();
  await expectStillFiring();
});
