import * as fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { METRIC_NAMES } from "#lib/query/metrics/catalogue.ts";
import { getDimensionError } from "#lib/query/metrics/requirements.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { formatIsoTime, MINUTE } from "#lib/util/time.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { deleteTraffic, expectMetric, expectVerified, queryMetrics, sendRecords } from "#test/support/traffic.ts";
import { createNaiveOracle } from "./naive.ts";
import { LIMITS, MIDNIGHT, traffic } from "./random-traffic.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
  for (const [pool, limits] of Object.entries(LIMITS)) await server.post("/api/v1/limits", { pool, ...limits });
});
afterAll(() => server.close());

const minute = fc.oneof(
  fc.integer({ min: -6, max: 24 }),
  fc.integer({ min: -1700, max: 1700 }),
  fc.constantFrom(-1440, 1440),
);

const query = fc.record({
  ends: fc.uniqueArray(minute, { minLength: 2, maxLength: 2 }),
  step: fc.constantFrom(undefined, undefined, "7m", "1h", "6h", "1d"),
  timezone: fc.constantFrom("UTC", "Asia/Kolkata", "Asia/Kathmandu", "America/New_York"),
  group_by: fc.subarray(["pool", "provider", "tenant", "route", "throttle_class", "throttled_by"] as const, {
    maxLength: 2,
  }),
  filter: fc.constantFrom({}, {}, { tenant: ["tenant 0", null] }, { provider: ["openai"] }, { route: ["/route1"] }),
});

const ENDLESS = { minLength: Infinity };

/** How records arrive: which are sent twice, their order, the sizes of batches, and when coarse tiers are built. */
const delivery = fc.record({
  order: fc.iterator(fc.noBias(fc.nat()), ENDLESS),
  sizes: fc.iterator(fc.constantFrom(1, 2, 7, 30, 200), ENDLESS),
  chances: fc.iterator(fc.noBias(fc.nat(9)), ENDLESS),
});

async function sendShuffled(records: object[], { order, sizes, chances }) {
  const takeNext = (stream: Iterator<number>) => stream.next().value;
  const queue = [...records, ...records.filter(() => takeNext(chances) < 2)]
    .map((record) => ({ record, position: takeNext(order) }))
    .sort((a, b) => a.position - b.position)
    .map(({ record }) => record);
  const pending = [];
  while (queue.length > 0) {
    pending.push(sendRecords(server, queue.splice(0, takeNext(sizes))));
    if (takeNext(chances) < 1) pending.push(buildRollups(server.services.store, Infinity));
    if (takeNext(chances) < 8) await Promise.all(pending.splice(0));
  }
  await Promise.all(pending);
}

async function expectQueryMatches(compute, { ends, step, timezone, group_by, filter }) {
  const range = ends.toSorted((a, b) => a - b).map((minutes) => MIDNIGHT + minutes * MINUTE);
  if (step === "7m" && range[1] - range[0] > 100 * MINUTE) step = "6h";
  const metrics = METRIC_NAMES.filter((name) => group_by.every((dimension) => !getDimensionError(name, dimension)));
  const rows = await queryMetrics(server, metrics, {
    from: formatIsoTime(range[0]),
    to: formatIsoTime(range[1]),
    step,
    timezone,
    group_by,
    filter,
  });
  const starts = [...new Set<number>(rows.map((row) => (step ? Date.parse(row.ts) : range[0])))];
  for (const row of rows) {
    const start = step ? Date.parse(row.ts) : range[0];
    const groupFilter = Object.fromEntries(group_by.map((name) => [name, [row[name]]]));
    const expected = compute(range, [start, starts[starts.indexOf(start) + 1] ?? range[1]], {
      ...filter,
      ...groupFilter,
    });
    for (const name of metrics)
      expectMetric(name, row[name], expected[name], JSON.stringify({ ts: row.ts, ...groupFilter }));
  }
  // Nothing is left out: the groups and steps add up to the whole.
  expect(rows.reduce((total, row) => total + row.attempts, 0)).toBe(compute(range, range, filter).attempts);
}

test("the naive computation covers every metric", () => {
  expect(Object.keys(createNaiveOracle([], {})([0, MINUTE], [0, MINUTE], {})).sort()).toEqual([...METRIC_NAMES].sort());
});

test("every metric equals a naive computation, whatever the order, batching, resends and range", async () => {
  const property = fc.asyncProperty(
    traffic,
    delivery,
    fc.array(query, { minLength: 6, maxLength: 6 }),
    async (records, arrival, queries) => {
      await deleteTraffic(server);
      await sendShuffled(records, arrival);
      const compute = createNaiveOracle(records, LIMITS);
      for (const request of queries.slice(0, 3)) await expectQueryMatches(compute, request);
      await buildRollups(server.services.store, Infinity);
      for (const request of queries.slice(3)) await expectQueryMatches(compute, request);
      await expectVerified(server);
    },
  );
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 4290),
    numRuns: Number(process.env.RUNS ?? 25),
    endOnFailure: true,
  });
}, 600_000);
