import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { readLivePools } from "#lib/query/headroom/live.ts";
import { syncStore } from "#lib/query/store.ts";
import { formatIsoTime, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import { createAttempt, queryMetrics, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const setClock = (seconds: number) => vi.setSystemTime(T0 + seconds * SECOND);
beforeEach(async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  await server.db.sql`delete from arrivals`;
});
afterEach(() => vi.useRealTimers());

/** Delivers one record at each time, `late` seconds after it was sent. */
async function sendDelayed(times: number[], delaySeconds: number, fields: object) {
  for (const time of times) {
    setClock(time);
    await sendRecords(server, [createAttempt(time - delaySeconds, fields)]);
    await syncStore(server.services.store, Date.now());
  }
  return server.services.store.lag.current;
}

test("a request with no final attempt fails two minutes after its minute, and a later success corrects that", async () => {
  setClock(10);
  await sendRecords(server, [
    createAttempt(5, { status: 429, request_id: "r" }),
    createAttempt(6, { status: 429, request_id: "s", final: true }),
  ]);
  const countFailedAt = async (seconds: number) => {
    setClock(seconds);
    return (await queryMetrics(server, ["failed_requests"]))[0].failed_requests;
  };
  expect([await countFailedAt(10), await countFailedAt(180), await countFailedAt(181)]).toEqual([1, 1, 2]);
  await sendRecords(server, [createAttempt(170, { request_id: "r" })]);
  expect(await countFailedAt(200)).toBe(1);
});

test("one late batch and imported history do not change the lag", async () => {
  await sendDelayed([0, 20, 40], 1, { model: "prompt" });
  await sendDelayed([59, 61], 600, { model: "prompt" });
  for (const [index, time] of [80, 100, 120, 140, 160, 180, 200, 220, 240].entries()) {
    const lags = await sendDelayed([time], (2 * HOUR) / SECOND - 300 * index, { model: "prompt" });
    expect(lags.max_ms).toBeLessThan(1100);
    expect(lags.skews.size).toBe(0);
  }
});

test("a pool's lag delays the failure of its open requests and shifts its gauges back", async () => {
  const fields = { model: "slow", tenant: "patient", input_tokens: 100 };
  const lags = await sendDelayed([600, 620, 640], 600, fields);
  expect(lags.pools.get("openai/default/slow")! / (10 * MINUTE)).toBeCloseTo(1, 1);
  const open = { status: 429, request_id: "r" };
  await sendRecords(server, [
    createAttempt(30, { model: "slow", tenant: "patient", ...open }),
    createAttempt(30, { model: "other", tenant: "hasty", ...open }),
  ]);

  for (const label of ["tenant", "model"]) {
    const rows = await queryMetrics(server, ["failed_requests"], { group_by: [label] });
    expect(rows.map((row) => row.failed_requests)).toEqual([1, 0]);
  }
  const range = { from: formatIsoTime(T0), to: formatIsoTime(T0 + HOUR) };
  expect((await server.post("/api/v1/query", { metrics: ["attempts"], ...range })).body.provisional_from).toBe(
    formatIsoTime(T0),
  );
  const pool = (await readLivePools(server.services.store, Date.now())).find(({ pool }) => pool.endsWith("slow"));
  expect(pool?.gauges?.tpm.charged).toBeGreaterThanOrEqual(200);

  expect((await sendDelayed([660, 680, 700, 720, 740, 760, 780, 800], 1, fields)).max_ms).toBeLessThan(1100);
});
