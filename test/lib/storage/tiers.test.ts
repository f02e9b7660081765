import { expect, test } from "vitest";
import { createSeriesSpec, NO_LABELS } from "#lib/model/index.ts";
import { toEpochMinute } from "#lib/storage/epoch.ts";
import { verifyRollups } from "#lib/storage/maintenance/verify.ts";
import { RollupAccumulator } from "#lib/storage/rollups/accumulator.ts";
import { appendToBaseTier } from "#lib/storage/rollups/append.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { MAX_ACCUMULATED_CELLS } from "#lib/storage/rollups/tier-builder.ts";
import { BASE_TIER, DERIVED_TIERS } from "#lib/storage/rollups/tiers.ts";
import { DAY, floorTo, formatIsoTime, MINUTE } from "#lib/util/time.ts";
import {
  createAttempt,
  expectVerified,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();

const everyMinute = Array.from({ length: 60 }, (_, index) =>
  createAttempt(index * 60, { tenant: "acme", latency_ms: 100, labels: { environment: index < 20 ? "dev" : "prod" } }),
);
const queryAttemptsByStep = async (step: string, overrides = {}) => {
  const rows = await queryMetrics(server, ["attempts"], {
    step,
    group_by: ["model"],
    filter: { tenant: ["acme"] },
    ...overrides,
  });
  return rows.map(({ attempts }: any) => attempts);
};
const WHOLE_DAY = { from: formatIsoTime(floorTo(T0, DAY)), to: formatIsoTime(floorTo(T0, DAY) + DAY) };
const dropTier = ({ id }: { id: number }) => server.db.sql`delete from rollups where tier = ${id}`;

async function sendAndBuild() {
  await sendRecords(server, everyMinute);
  await buildRollups(server.services.store, Infinity);
}

test("reads a tenant by model in 15-minute steps without the base tier", async () => {
  await sendAndBuild();
  await expectVerified(server);
  await dropTier(BASE_TIER);
  expect(await queryAttemptsByStep("15m")).toEqual([15, 15, 15, 15]);
});

test("does not use a 15-minute block across a step edge or after a late record", async () => {
  await sendAndBuild();
  expect(await queryAttemptsByStep("20m", { from: formatIsoTime(T0 + MINUTE) })).toEqual([19, 20, 20]);
  await sendRecords(server, [createAttempt(16 * 60, { tenant: "acme" })]);
  expect(await queryAttemptsByStep("15m")).toEqual([15, 16, 15, 15]);
  await buildRollups(server.services.store, Infinity);
  expect(await queryAttemptsByStep("15m")).toEqual([15, 16, 15, 15]);
});

test("reads finer tiers where an earlier version built no optional one", async () => {
  await sendAndBuild();
  for (const tier of DERIVED_TIERS.filter(({ isOptional }) => isOptional))
    expect((await dropTier(tier)).count).toBe(tier.minSourceBytes ? 0 : tier.grain === 15 ? 4 : 1);
  expect(await queryAttemptsByStep("15m")).toEqual([15, 15, 15, 15]);
  const query = { ...WHOLE_DAY, group_by: ["tenant"], filter: { "labels.environment": "prod" } };
  expect(await queryMetrics(server, ["attempts"], query)).toEqual([{ tenant: "acme", attempts: 40 }]);
  await expectVerified(server);
  await dropTier(BASE_TIER);
  expect(await queryMetrics(server, ["attempts"], { ...query, filter: { route: [null] } })).toEqual([
    { tenant: "acme", attempts: 60 },
  ]);
});

test("reads a day's tenants of one label value from one tier, and their percentiles from the hours", async () => {
  await sendAndBuild();
  const query = { ...WHOLE_DAY, group_by: ["tenant"], filter: { "labels.environment": "prod" } };
  for (const filter of [query.filter, { route: [null] }]) {
    expect(await queryMetrics(server, ["latency_p50_ms"], { ...query, filter })).toEqual([
      { tenant: "acme", latency_p50_ms: expect.closeTo(100, -0.5) },
    ]);
  }
  await server.db.sql`delete from rollups where tier <> ${DERIVED_TIERS.at(-1)!.id}`;
  expect(await queryMetrics(server, ["attempts"], query)).toEqual([{ tenant: "acme", attempts: 40 }]);
});

test("a cached block gains the columns of a later query, and is not used once its row has changed", async () => {
  await sendAndBuild();
  expect(await queryMetrics(server, ["attempts"])).toEqual([{ attempts: 60 }]);
  expect(await queryMetrics(server, ["attempts", "requests"])).toEqual([{ attempts: 60, requests: 60 }]);
  await server.db.sql`update rollups set requests = null`;
  expect(await queryMetrics(server, ["attempts", "requests"])).toEqual([{ attempts: 60, requests: 0 }]);
});

test("a long scan by two labels is exact from reduced hours, for another filter and after a late record too", async () => {
  const createCall = (hour: number, environment: string, service: string, tenant: string) =>
    createAttempt(-hour * 3600, { tenant, input_tokens: hour, labels: { environment, service } });
  const hours = Array.from({ length: 50 }, (_, index) => index + 1);
  await sendRecords(server, [
    ...hours.map((hour) => createCall(hour, "prod", "api", "acme")),
    ...hours.map((hour) => createCall(hour, "prod", hour % 5 === 0 ? "web" : "api", "globex")),
    createCall(7, "dev", "api", "acme"),
  ]);
  await buildRollups(server.services.store, Infinity);
  const queryEnvironment = async (environment: string) => {
    const query = { from: formatIsoTime(T0 - 3 * DAY), group_by: ["labels.service"] };
    const filter = { "labels.environment": environment };
    return (await queryMetrics(server, ["attempts", "tokens_max"], { ...query, filter })).map(Object.values);
  };

  for (const _ of ["uncached", "cached"]) {
    expect(await queryEnvironment("prod")).toEqual([
      ["api", 90, 50],
      ["web", 10, 50],
    ]);
    expect(await queryEnvironment("dev")).toEqual([["api", 1, 7]]);
  }
  await sendRecords(server, [createCall(9, "dev", "api", "initech")]);
  await buildRollups(server.services.store, Infinity);
  expect(await queryEnvironment("dev")).toEqual([["api", 2, 9]]);
});

test("a bucket with more than MAX_ACCUMULATED_CELLS is split into blocks that add up and verify", async () => {
  const { store } = server.services;
  const userCount = MAX_ACCUMULATED_CELLS + 1;
  const labels = { ...NO_LABELS, provider: "openai", model: "gpt-4o", tenant: "acme" };
  const series = store.dictionary.intern(createSeriesSpec("traffic", labels));
  const accumulator = new RollupAccumulator(store.dictionary);
  for (const [minute, count] of [userCount, 2].entries()) {
    for (let user = 0; user < count; user++) {
      const labelSet = accumulator.getLabelSet({ user: `${user}` }, null, null);
      const cell = accumulator.getCell(toEpochMinute(T0) + minute, series, labelSet);
      accumulator.add(cell, "attempts", 1);
      accumulator.addObservation(cell, "tokens_max", 10 - minute, 1);
    }
  }
  const blocks = await accumulator.toBlocks(BASE_TIER);
  await store.sql.begin((tx) => appendToBaseTier(tx, store, blocks, 1, 0));
  await buildRollups(store, Infinity);

  const splitTiers = await store.sql`select tier from rollups where tier > 0 group by tier, bucket having count(*) > 1`;
  expect(splitTiers.map(({ tier }) => tier).sort()).toEqual([30, 80, 81, 82]);
  // The label and tenant tier is optional, and would be as large as its source.
  expect(await store.sql`select from rollups where tier = 90`).toHaveLength(0);
  // The base tier differs, because it has no raw records.
  expect((await verifyRollups(store)).differences.filter(({ tier }) => tier !== "base")).toEqual([]);
  const readMinutes = async (minuteCount = 60) =>
    (
      await queryMetrics(server, ["attempts"], {
        step: "1m",
        group_by: ["tenant"],
        to: formatIsoTime(T0 + minuteCount * MINUTE),
      })
    ).slice(0, 2);
  for (const minuteCount of [2, 60])
    expect(await readMinutes(minuteCount)).toMatchObject([{ attempts: userCount }, { attempts: 2 }]);
  await dropTier(BASE_TIER);
  // Only the large minute has a block in the tenant tier.
  expect(await readMinutes()).toMatchObject([{ attempts: userCount }, { attempts: 0 }]);
  for (const options of [{}, { group_by: ["tenant"] }, { group_by: ["route"] }]) {
    const query = { ...WHOLE_DAY, ...options, filter: { "labels.user": ["1", "5"] } };
    expect(await queryMetrics(server, ["attempts", "tokens_max"], query)).toMatchObject([
      { attempts: 3, tokens_max: 10 },
    ]);
  }
});
