import { expect, onTestFinished, test } from "vitest";
import { connectDatabase } from "#db/connect.ts";
import { runEvaluationCycle } from "#lib/alerts/evaluation/cycle.ts";
import { MINUTE } from "#lib/util/time.ts";
import { createEmptyDatabase } from "#test/support/database.ts";
import { type LoadlineProcess, startLoadline } from "#test/support/process.ts";
import { createAlertFixture, createCalls, T0 } from "./fixture.ts";
import { startReceiver } from "./receiver.ts";

const RULE = { name: "Throttled", window: "10m", when: { metric: "throttle_rate", op: ">", value: 0.5 } };
const POLL_OPTIONS = { timeout: 60_000, interval: 200 };

test("concurrent evaluators of the same cycle send one notification", async () => {
  const fixture = await createAlertFixture();
  await fixture.requestOrThrow("POST", "/rules", RULE);
  await fixture.requestOrThrow("POST", "/ingest", createCalls(T0 - 1, 2, 2));
  await Promise.all([1, 2, 3].map(() => runEvaluationCycle(fixture.services, T0)));
  await fixture.runCycle(T0 + 1);
  expect(await fixture.getAlerts()).toHaveLength(1);
  expect(fixture.getNotifications()).toEqual(["firing Throttled"]);
});

test("a cycle that loses the database sends nothing, and the data gap is not a recovery", async () => {
  const fixture = await createAlertFixture();
  await fixture.requestOrThrow("POST", "/rules", RULE);
  await fixture.runCycle(T0, createCalls(T0 - 1, 2, 2));
  const before = await fixture.getAlerts();

  const closedDatabase = connectDatabase(fixture.db.url);
  await closedDatabase.close();
  const { db, store, log } = fixture.services;
  const later = T0 + 20 * MINUTE;
  await expect(runEvaluationCycle({ db: closedDatabase, store, log }, later)).rejects.toThrow();
  await expect(runEvaluationCycle({ db, store: { ...store, sql: closedDatabase.sql }, log }, later)).rejects.toThrow();
  expect(await fixture.getAlerts()).toEqual(before);

  await fixture.runCycle(later);
  expect(await fixture.getAlerts()).toMatchObject([{ state: "no_data" }]);
  expect(fixture.getNotifications()).toEqual(["firing Throttled"]);
});

test("kill -9 while pending, sending and firing loses no message, with a second replica taking over", async () => {
  const db = await createEmptyDatabase();
  let hanging = true;
  const hook = await startReceiver(() => (hanging ? new Promise(() => {}) : undefined));
  const replicas: LoadlineProcess[] = [];
  onTestFinished(async () => {
    await Promise.all(replicas.map((replica) => replica.stop("SIGKILL")));
    hook.close();
    await db.close();
  });
  const startReplica = async () => replicas[replicas.push(await startLoadline({ DATABASE_URL: db.url })) - 1]!;
  const getAlerts = async (replica: LoadlineProcess) => (await replica.get("/api/v1/alerts")).body.alerts;
  const getDeliveries = async (replica: LoadlineProcess) => (await replica.get("/api/v1/deliveries")).body.deliveries;

  const first = await startReplica();
  await first.post("/api/v1/channels", { name: "hook", type: "webhook", url: hook.url });
  await first.post("/api/v1/rules/apply", { rules: [{ ...RULE, for: "9s", channels: ["hook"] }], prune: true });
  await first.post("/api/v1/ingest", createCalls(Date.now(), 2, 2));
  await expect.poll(() => getAlerts(first), POLL_OPTIONS).toHaveLength(1);
  const [pending] = await getAlerts(first);
  await first.stop("SIGKILL");

  const second = await startReplica();
  await expect.poll(() => hook.received.length, POLL_OPTIONS).toBeGreaterThan(0);
  await second.stop("SIGKILL");
  hanging = false;

  // `third` becomes the leader.
  const [third, fourth] = [await startReplica(), await startReplica()];
  await expect.poll(() => getDeliveries(fourth), POLL_OPTIONS).toMatchObject([{ kind: "firing", state: "delivered" }]);
  expect(await getAlerts(fourth)).toMatchObject([{ id: pending.id, active_at: pending.active_at, state: "firing" }]);
  expect(hook.received.length).toBeGreaterThan(1);
  expect(new Set(hook.received.map(({ headers }) => headers["webhook-id"])).size).toBe(1);

  await third.stop("SIGKILL");
  await fourth.post("/api/v1/ingest", createCalls(Date.now(), 20));
  await expect.poll(() => hook.received.at(-1)!.body.status, POLL_OPTIONS).toBe("resolved");
  expect((await getDeliveries(fourth)).map(({ kind }: any) => kind)).toEqual(["resolved", "firing"]);
}, 240_000);
