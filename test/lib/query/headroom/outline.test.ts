import { expect, test } from "vitest";
import { readHourlyHistories } from "#lib/query/headroom/hourly-history.ts";
import { SeededRandom } from "#lib/simulator/random.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import {
  createAttempt,
  expectVerified,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const POOL = "openai/default/gpt-4o";
const [STEADY, FLIPPING] = ["openai/default/steady", "openai/default/flipping"];
const [FROM, TO] = [T0 - 20 * HOUR + 7 * MINUTE, T0 - 3 * MINUTE];
const METRICS = ["rpm_headroom", "tpm_headroom", "daily_headroom", "concurrency_headroom"];

async function queryHeadroom() {
  const range = { from: formatIsoTime(FROM), to: formatIsoTime(TO), step: "2h", timezone: "Asia/Kolkata" };
  const { rows } = (await server.post("/api/v1/pools/history", { pool: POOL, ...range })).body;
  const charted = rows.map(({ tpm, rpm }: any) => [tpm.limit?.value, tpm.charged, tpm.headroom, rpm.charged]);
  return { charted, byPool: await queryMetrics(server, METRICS, { ...range, group_by: ["pool"] }) };
}

test.each([
  ["one limit falls", []],
  ["two pools are merged", ["openai/default/o3"]],
])("hourly peaks give the same headroom as minutes when %s", async (_, merged) => {
  const random = new SeededRandom(11);
  const records = Array.from({ length: 3000 }, (_, index) => {
    const seconds = -24 * index - random.nextInteger(0, 200);
    const limit = seconds < -9.5 * 3600 ? 9000 : 4000;
    const headers = {
      "x-ratelimit-limit-tokens": limit,
      "x-ratelimit-remaining-tokens": random.nextInteger(2000, 4000),
    };
    const model = random.pickElement(["gpt-4o", "gpt-4o-2024-08-06", "o3"]);
    return createAttempt(seconds, {
      model,
      headers,
      input_tokens: random.nextInteger(1, 2000),
      latency_ms: random.nextInteger(1, 9000),
    });
  });
  await server.post("/api/v1/limits", { pool: POOL, rpm: 5, rpd: 5000, concurrency: 1 });
  for (const pool of merged) await server.post("/api/v1/merges", { pool, into: POOL });
  const neighbours = Array.from({ length: 132 }, (_, index) => [
    createAttempt(-600 * index, { model: "steady", headers: { "x-ratelimit-limit-tokens": 500 }, input_tokens: index }),
    createAttempt(-600 * index, {
      model: "flipping",
      headers: { "x-ratelimit-limit-tokens": index % 2 ? 500 : 700 },
      input_tokens: index,
    }),
  ]);
  await sendRecords(server, [...records, ...neighbours.flat()]);
  const byMinute = await queryHeadroom();

  await buildRollups(server.services.store, Infinity);
  expect(await queryHeadroom()).toEqual(byMinute);
  const outlines = await readHourlyHistories(server.services.store, [FROM, TO], new Set([POOL, STEADY, FLIPPING]));
  const wholeHours = [POOL, STEADY, FLIPPING].map(
    (pool) =>
      outlines
        .get(pool)!
        .getMinutesBetween(FROM, TO)
        .filter(({ peak }) => peak).length,
  );
  expect(wholeHours).toEqual([merged.length > 0 ? 0 : 17, 18, 0]);
  await expectVerified(server);
});
