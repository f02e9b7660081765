import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectDatabase, createPool } from "#db/connect.ts";
import { detectPooler, isPooledUrl } from "#db/pooler.ts";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";
import { routes } from "#server/routes/index.ts";
import {
  BASE_RECORD,
  createTemporaryDirectory,
  FAULT_TEST_TIMEOUT_MS,
  getEvaluationCount,
  POLL_OPTIONS,
  startSenders,
  startServerProcess,
  watchThrottling,
} from "#test/faults/support.ts";
import { createEmptyDatabase, querySql } from "#test/support/database.ts";
import { startPgBouncer } from "#test/support/pgbouncer.ts";
import { runLoadline } from "#test/support/process.ts";
import { findSessionState } from "#test/support/session-state.ts";

async function createPooledDatabase(mode: string) {
  const db = await createEmptyDatabase();
  onTestFinished(db.close);
  const pooler = await startPgBouncer(db.url, mode);
  onTestFinished(pooler.close);
  return { directUrl: db.url, pooledUrl: pooler.url };
}

test.each(["session", "transaction"])(
  "two replicas ingest, alert and serve through PgBouncer in %s mode",
  { timeout: FAULT_TEST_TIMEOUT_MS },
  async (mode) => {
    const { directUrl, pooledUrl } = await createPooledDatabase(mode);
    const env = { DATABASE_URL: `${pooledUrl}&pgbouncer=true` };
    const replicas = await Promise.all([startServerProcess(env), startServerProcess(env)]);
    const getNotifications = await watchThrottling(replicas[0], "hurt");
    await replicas[1].post("/api/v1/ingest", { ...BASE_RECORD, tenant: "hurt", status: 429 });

    let requestCount = 0;
    const post = (path: string, body: unknown) => replicas[requestCount++ % 2]!.post(path, body);
    const senders = startSenders({ ...replicas[0], post }, { senders: 16, size: 20 });
    await senders.waitForProgress();
    const session = await replicas[0].logIn();
    const readRoutes = routes.filter(({ method, path }) => method === "GET" && !path.includes(":"));
    const responses = await Promise.all(
      readRoutes.map(({ path }, index) => replicas[index % 2]!.get(path, { session })),
    );
    expect(readRoutes.filter((_, index) => responses[index]!.status >= 500).map(({ path }) => path)).toEqual([]);
    await senders.waitForProgress();
    await senders.stop();
    expect([...senders.statuses]).toEqual([200]);
    await expect.poll(getNotifications, POLL_OPTIONS).toEqual(["firing"]);
    expect((await Promise.all(replicas.map(getEvaluationCount))).filter(Boolean)).toHaveLength(1);
    for (const replica of replicas) expect((await replica.stop()).stderr).not.toContain('"level":"error"');
    await senders.expectExactlyOnce(await detectPooler(pooledUrl));

    const file = join(createTemporaryDirectory(), "backup.dump");
    const backup = await runLoadline(["backup", file], env);
    if (mode === "session") {
      const target = await createPooledDatabase(mode);
      expect(await runLoadline(["restore", file], { DATABASE_URL: target.pooledUrl })).toMatchObject({ code: 0 });
      await senders.expectExactlyOnce(target.directUrl);
    } else expect(backup).toMatchObject({ code: 1, stderr: expect.stringContaining("direct or session-mode address") });

    const url = await detectPooler(pooledUrl);
    const sessions = await querySql(
      directUrl,
      "select from pg_stat_activity where datname = current_database() and backend_type = 'client backend'",
    );
    const sql = createPool(url, { max: sessions.length });
    onTestFinished(() => sql.end());
    expect(await findSessionState(sql, url, sessions.length - 1)).toEqual([]);
  },
);

test("a pooled connection sets its timeouts per transaction, and the session state check finds what is left", async () => {
  const { directUrl, pooledUrl } = await createPooledDatabase("transaction");
  expect(isPooledUrl(await detectPooler(directUrl))).toBe(false);
  const { sql, url, close } = connectDatabase(await detectPooler(pooledUrl));
  onTestFinished(close);
  expect(await sql.begin((tx) => [tx`show idle_in_transaction_session_timeout`])).toEqual([
    [{ idle_in_transaction_session_timeout: "30s" }],
  ]);
  expect(await findSessionState(sql, url, 1)).toEqual([]);
  await sql.unsafe("set jit = off; select pg_advisory_lock(7); create temp table leaked ()");
  expect(await findSessionState(sql, url, 1)).toEqual(["setting jit", "advisory lock 7", "temporary table leaked"]);
});

test("no source file sets session state, connects on its own, or streams without a timeout", () => {
  const patterns = [
    /pg_(try_)?advisory_lock/,
    /set_config\([^`]*?,\s*false\)/,
    /`\s*(set (session )?[\w.]+ (=|to) |set (role|time zone) |listen \w+`|prepare \w+ as )/i,
    /create temp(orary)? table(?![^`]*on commit drop)/i,
    /sql\.listen\(/,
    /[ (]postgres\(/,
    /\.(cursor|readable|writable)\(/,
  ];
  // The private cluster is always reached directly.
  const exclude = ["db/cluster/*", "db/{connect,pooler,copy,stream-timeout}.ts"];
  const files = globSync("{cli,db,ingest,lib,server}/**/*.ts", { cwd: PACKAGE_ROOT, exclude });
  expect(files).toContain("db/leadership.ts");
  const violations = files.flatMap((file) => {
    const source = readFileSync(join(PACKAGE_ROOT, file), "utf8");
    return patterns.flatMap((pattern) => pattern.exec(source)?.[0] ?? []).map((match) => `${file}: ${match}`);
  });
  expect(violations).toEqual([]);
});
