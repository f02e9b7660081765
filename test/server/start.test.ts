import { existsSync, statSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { getClusterPaths } from "#db/cluster/data-directory.ts";
import { findFreePort } from "#db/cluster/free-port.ts";
import { isOnPersistentVolume } from "#db/cluster/volume.ts";
import { DAY, formatIsoTime } from "#lib/util/time.ts";
import { createTemporaryDirectory, getClusterUrl, startServerProcess } from "#test/faults/support.ts";
import { createApiClient } from "#test/support/api.ts";
import { createEmptyDatabase, querySql } from "#test/support/database.ts";
import { runLoadline, spawnLoadline } from "#test/support/process.ts";

const matchFailure = (text: string | RegExp) => ({ code: 1, stderr: expect.stringMatching(text) });

test("the private cluster uses fsync, requires a password, serves one Loadline and stops with it", async () => {
  const dataDirectory = createTemporaryDirectory();
  const files = getClusterPaths(dataDirectory);
  const server = await startServerProcess({ LOADLINE_DATA_DIR: dataDirectory });
  await server.waitForOutput(/\/setup\?token=/);
  const url = await getClusterUrl(dataDirectory);
  expect(await querySql(url, "show fsync")).toEqual([{ fsync: "on" }]);
  expect(statSync(files.cluster).mode & 0o077).toBe(0);
  await expect(querySql(Object.assign(new URL(url), { password: "guess" }).href, "select 1")).rejects.toThrow(
    /password/,
  );

  expect(await runLoadline(["serve"], { LOADLINE_DATA_DIR: dataDirectory, PORT: "0" })).toMatchObject(
    matchFailure("already running"),
  );
  const samePort = { LOADLINE_DATA_DIR: createTemporaryDirectory(), PORT: new URL(server.url).port };
  expect(await runLoadline(["serve"], samePort)).toMatchObject(matchFailure("already in use"));
  expect((await server.get("/readyz")).status).toBe(200);
  expect((await server.stop()).code).toBe(0);
  expect(existsSync(files.pid)).toBe(false);

  writeFileSync(files.version, "99\n");
  const otherMajor = await runLoadline(["serve"], { LOADLINE_DATA_DIR: dataDirectory, PORT: "0" });
  expect(otherMajor).toMatchObject(matchFailure(/made by PostgreSQL 99.*loadline backup/s));
});

test.each([
  ["/", "/data", "ext4", true],
  ["/", "/data", "tmpfs", false],
  ["/pods/1/volumes/kubernetes.io~empty-dir/data", "/data", "ext4", false],
  ["/", "/database", "ext4", false],
])("a container mount of %s at %s (%s) is persistent: %s", (source, mountPoint, type, isPersistent) => {
  const mountinfo = `1 0 0:1 / / rw - overlay overlay rw\n2 1 8:1 ${source} ${mountPoint} rw - ${type} /dev/sda1 rw`;
  expect(isOnPersistentVolume("/data/loadline", mountinfo)).toBe(isPersistent);
});

test("the demo has a week of incidents and live traffic, and does not write to DATABASE_URL", {
  timeout: 180_000,
}, async () => {
  const externalDatabase = await createEmptyDatabase();
  onTestFinished(externalDatabase.close);
  const port = await findFreePort();
  const demo = spawnLoadline(["demo"], { DATABASE_URL: externalDatabase.url, PORT: String(port) });
  onTestFinished(async () => void (await demo.stop()));
  const [link] = await demo.waitForOutput(/http\S+/);
  expect((await fetch(link, { redirect: "manual" })).headers.getSetCookie().join()).toContain("session_token");

  const api = createApiClient(`http://127.0.0.1:${port}`);
  const week = { from: formatIsoTime(Date.now() - 7 * DAY), to: formatIsoTime(Date.now() + DAY) };
  const { episodes } = (await api.get(`/api/v1/episodes?${new URLSearchParams(week)}`)).body;
  expect(new Set(episodes.map(({ cause }: any) => cause)).size).toBeGreaterThanOrEqual(4);
  const countAttempts = async () =>
    (await api.post("/api/v1/query", { metrics: ["attempts"], ...week })).body.rows[0].attempts;
  await expect.poll(countAttempts, { timeout: 60_000 }).toBeGreaterThan(await countAttempts());
  expect(await externalDatabase.sql`select tablename from pg_tables where schemaname = 'public'`).toEqual([]);
});
