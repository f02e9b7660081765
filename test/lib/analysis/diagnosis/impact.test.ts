import { afterAll, beforeAll, expect, test } from "vitest";
import type { Episode } from "#lib/analysis/diagnosis/types.ts";
import { floorTo, formatIsoTime, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { buildRangeQuery, ingestRecords } from "./support.ts";

let server: TestServer;
let start = floorTo(Date.now(), HOUR) - 40 * HOUR;
beforeAll(async () => {
  server = await startTestServer();
});
afterAll(() => server.close());

/** Ingests 20 minutes of `perMinute` calls in a range of their own; the incident is the last 10. */
async function ingestCalls(
  perMinute: number,
  createCalls: (isIncident: boolean, index: number, ts: number) => object[],
) {
  start += 4 * HOUR;
  const records = Array.from({ length: 20 * perMinute }, (_, index) => {
    const ts = start + Math.floor((index * MINUTE) / perMinute);
    return createCalls(index >= 10 * perMinute, index, ts).map((fields) => ({
      ts,
      provider: "openai",
      status: 200,
      ...fields,
    }));
  });
  await ingestRecords(server, records.flat());
}

async function diagnose(model: string): Promise<Episode> {
  const query = buildRangeQuery({ from: start, to: start + HOUR }, { pool: `openai/default/${model}` });
  return (await server.get(`/api/v1/diagnosis?${query}`)).body.episode;
}

const THROTTLED = { status: 429, throttle_class: "tpm" };

test("diagnoses an outage, with its failures by status and error", async () => {
  await ingestCalls(20, (isIncident, index) => [
    {
      model: "down",
      ...(isIncident &&
        (index % 4 ? { status: 500, error: `Server error, id req_${index}` } : { status: null, error: "Timed out" })),
    },
  ]);
  const episode = await diagnose("down");
  expect(episode).toMatchObject({ cause: "errors", impacted_requests: 200, impact_rate: 1, contributors: [] });
  expect(episode.failures).toMatchObject([
    { status: 500, count: 150 },
    { status: null, error: "Timed out", count: 50 },
  ]);
  expect(episode.summary).toMatch(
    /100% of 200 requests failed in the 10 minutes from \d\d:10 UTC.*status 500.*Server error/,
  );
});

test("diagnoses bare 400s on every call, but not on some", async () => {
  await ingestCalls(10, (isIncident, index) => [
    { model: "unpaid", status: isIncident ? 400 : 200 },
    { model: "misused", status: isIncident && index % 2 ? 400 : 200 },
  ]);
  expect(await diagnose("unpaid")).toMatchObject({ cause: "invalid_requests", impacted_requests: 100 });
  expect(await diagnose("misused")).toBeNull();
});

test("recommends only a healthy pool, in the same region unless another is declared", async () => {
  const headers = { "x-ratelimit-limit-tokens": "1000000", "x-ratelimit-remaining-tokens": "990000" };
  await ingestCalls(10, (isIncident) => [
    { model: "primary", region: "eu", input_tokens: 100, ...(isIncident && THROTTLED) },
    { model: "broken", region: "eu", headers, status: isIncident ? 500 : 200 },
    { model: "abroad", region: "us", headers },
  ]);
  expect((await diagnose("primary@eu")).pool_with_room).toBeNull();
  const pools = ["primary@eu", "broken@eu", "abroad@us"].map((model) => `openai/default/${model}`);
  await server.post("/api/v1/substitutes", { name: "chat", pools });
  await expect.poll(async () => (await diagnose("primary@eu")).pool_with_room?.pool, { timeout: 5000 }).toBe(pools[2]);
});

test("attributes an episode to a dominant tenant that tripled, and to nobody if the pool was idle", async () => {
  await ingestCalls(20, (isIncident, index) => [
    ...Array.from({ length: isIncident ? 3 : 1 }, (_, copy) => ({
      model: "shared",
      tenant: "giant",
      input_tokens: 900,
      ...(copy === 2 && THROTTLED),
    })),
    ...(index % 10 === 0 ? [{ model: "shared", tenant: "small", input_tokens: 900 }] : []),
    ...(isIncident ? [{ model: "new", tenant: `t${index % 2}`, ...THROTTLED }] : []),
  ]);
  expect((await diagnose("shared")).contributors).toMatchObject([{ value: "giant", excess_share: 1 }]);
  expect((await diagnose("new")).contributors).toEqual([]);
});

test("counts a governor's refused calls as demand, in the diagnosis and in what-if", async () => {
  const pool = "openai/default/governed";
  await server.post("/api/v1/limits", { pool, tpm: 20_000 });
  await ingestCalls(20, (isIncident) => [
    { model: "governed", input_tokens: 1000, latency_ms: 500 },
    ...(isIncident
      ? [
          { model: "governed", estimated_tokens: 1500, ...THROTTLED, refused: "deadline" },
          { model: "governed", estimated_tokens: 9000, ...THROTTLED, refused: "override" },
        ]
      : []),
  ]);
  const episode = await diagnose("governed");
  expect(episode).toMatchObject({ cause: "tpm", impacted_requests: 200 });
  expect(episode.evidence[0]).toMatchObject({ value: 50_000, limit: 20_000 });
  const range = { from: formatIsoTime(start), to: formatIsoTime(start + 20 * MINUTE) };
  const { smallest_limits } = (await server.post("/api/v1/capacity/what-if", { pool, ...range })).body;
  expect(smallest_limits.tpm / 50_000).toBeCloseTo(1, 0);
  expect(smallest_limits.tpm).toBeGreaterThan(43_000);
});

test("measures the demand of calls that a limiter held at their arrival", async () => {
  await server.post("/api/v1/limits", { pool: "openai/default/held", tpm: 20_000 });
  await ingestCalls(40, (isIncident, index, ts) => {
    const waitMs = isIncident ? (index - 400) * 1.5 * SECOND : 0;
    const call = {
      model: "held",
      input_tokens: 1000,
      ts: ts + waitMs,
      queue_delay_ms: waitMs,
      limiter_wait_ms: waitMs,
    };
    return isIncident || index % 4 === 0 ? [call] : [];
  });
  const episode = await diagnose("held");
  expect(episode.cause).toBe("waiting");
  expect(episode.evidence[1]).toMatchObject({ limit: 20_000 });
  expect(episode.evidence[1]?.value).toBeGreaterThan(35_000);
});

test("counts the calls that are still in a governor's queue as demand", async () => {
  const now = Date.now();
  const from = floorTo(now, MINUTE) - 6 * MINUTE;
  const labels = { provider: "openai", model: "backlog" };
  // 60 calls a minute arrive, and 20 leave.
  const sentCount = Math.floor((now - from) / (3 * SECOND));
  const calls = Array.from({ length: sentCount }, (_, index) => ({
    ...labels,
    ts: from + index * 3 * SECOND,
    status: 200,
    input_tokens: 1000,
    limiter_wait_ms: index * 2 * SECOND,
  }));
  const oldestAgeMs = now - from - sentCount * SECOND;
  const sample = { type: "queue", queue: "governor web-1:7", depth: Math.round(oldestAgeMs / SECOND) };
  await ingestRecords(server, [...calls, { ...labels, ...sample, ts: now, oldest_age_ms: oldestAgeMs }]);
  const query = buildRangeQuery({ from, to: now }, { pool: "openai/default/backlog" });
  const { cause, evidence }: Episode = (await server.get(`/api/v1/diagnosis?${query}`)).body.episode;
  expect(cause).toBe("waiting");
  expect(evidence[1]!.value / 60_000).toBeCloseTo(1, 1);
});
