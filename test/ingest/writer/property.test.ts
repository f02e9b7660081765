import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { connectDatabase } from "#db/connect.ts";
import { repriceRecords } from "#ingest/writer/reprice.ts";
import { formatIsoTime, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import { createNaiveOracle } from "#test/lib/query/metrics/naive.ts";
import { mergeDuplicates } from "#test/lib/query/metrics/naive-identity.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import {
  deleteTraffic,
  expectMetric,
  expectVerified,
  queryMetrics,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";
import { buildSpanExport } from "./spans.ts";

const server = setUpEmptyServer({ env: { LOADLINE_WRITE_PARTITIONS: "16" } });

const METRICS = ["attempts", "input_tokens", "cost_usd", "unpriced_attempts", "requests", "tasks", "cost_per_task"];
const KEY_SCOPES = [undefined, ["acme"], ["globex"], ["acme", "globex"]];
const FILE_COUNT = 3;
const PRICE_START = T0 + 4 * MINUTE;

const makeOptional = <Value>(value: fc.Arbitrary<Value>) => fc.option(value, { nil: undefined, freq: 2 });
const pickName = (prefix: string, count: number) => fc.nat(count - 1).map((number) => `${prefix}${number}`);

/** The ids are few, so that records share keys across tenants, providers and senders. */
const report = fc.record({
  second: fc.nat(700),
  /** The API keys, then the files. */
  channel: fc.nat(KEY_SCOPES.length + FILE_COUNT - 1),
  tenant: fc.constantFrom("acme", "acme", "globex", undefined),
  provider: fc.constantFrom("one", "one", "two"),
  model: fc.constantFrom("small", "small", "large"),
  account: makeOptional(fc.constant("west")),
  id: makeOptional(pickName("id", 8)),
  provider_request_id: makeOptional(pickName("req", 12)),
  request_id: makeOptional(pickName("request", 4)),
  attempt: makeOptional(fc.integer({ min: 1, max: 2 })),
  task_id: makeOptional(pickName("task", 2)),
  input_tokens: makeOptional(fc.integer({ min: 1, max: 9000 })),
  cost_usd: fc.constantFrom(undefined, undefined, undefined, 0.5),
});

const tracedCall = fc.record({
  input: fc.integer({ min: 1, max: 9000 }),
  wrapperCount: fc.nat(2),
  hasSibling: fc.boolean(),
});

const price = fc.record({
  provider: fc.constantFrom("one", "two", "openai"),
  model: fc.constantFrom("small", "LARGE"),
  account: makeOptional(fc.constant("west")),
  valid_from: makeOptional(fc.constant(formatIsoTime(PRICE_START))),
  input_mtok: fc.integer({ min: 1, max: 50 }),
});

const scenario = fc.record({
  reports: fc.array(report, { minLength: 10, maxLength: 45, size: "max" }),
  tracedCalls: fc.array(tracedCall, { maxLength: 4 }),
  prices: fc.uniqueArray(price, {
    maxLength: 6,
    size: "max",
    selector: ({ input_mtok, ...key }) => JSON.stringify(key),
  }),
  removedFiles: fc.subarray([0, 1, 2]),
  random: fc.iterator(fc.noBias(fc.nat()), { minLength: Infinity }),
});

/** Gives each record a time of its own, and a tenant that its key may write. */
const buildRecords = (reports: any[]) =>
  reports.map(({ second, channel, ...fields }, index) => {
    const key_tenants = KEY_SCOPES[channel];
    const tenant = key_tenants && !key_tenants.includes(fields.tenant) ? key_tenants[0] : fields.tenant;
    const record = { ...fields, ts: T0 + second * SECOND + index * index, tenant, status: 200, key_tenants, channel };
    return JSON.parse(JSON.stringify(record));
  });

/** The spans of one call, innermost first, and the native record that they amount to. */
function buildTracedCall({ input, wrapperCount, hasSibling }: any, index: number) {
  const [start, trace] = [index * MINUTE + 100, index + 1];
  const call = { trace, model: "small", tenant: "acme", input, output: 0 };
  const spans = Array.from({ length: wrapperCount + 1 }, (_, level) => {
    return {
      ...call,
      id: level + 1,
      parent: level + 2,
      start: start - level,
      end: start + 500 + level,
      scope: `library ${level}`,
    };
  });
  if (hasSibling) spans.push({ ...spans.at(-1)!, id: 9, start: start - 20, end: start + 520, scope: "framework" });
  const record = {
    ts: T0 + start,
    provider: "openai",
    model: "small",
    tenant: "acme",
    status: 200,
    input_tokens: input,
  };
  return { spans, record: { ...record, task_id: `trace ${trace}` } };
}

/** The price for the record's account wins, then the one with the later start. */
function calculateNaiveCost(record: any, prices: any[]) {
  const matching = prices.filter(
    ({ provider, model, account, valid_from }) =>
      provider === record.provider &&
      model.toLowerCase() === record.model &&
      (account ?? record.account) === record.account &&
      (!valid_from || record.ts >= PRICE_START),
  );
  const rankPrice = ({ account, valid_from }: any) => (account ? 2 : 0) + (valid_from ? 1 : 0);
  const [best] = matching.sort((a, b) => rankPrice(b) - rankPrice(a));
  return record.cost_usd ?? (best && record.input_tokens && (record.input_tokens * best.input_mtok) / 1e6);
}

test("scoped keys, spans, replicas, write partitions, import removal and repricing give the naive result in any order", async () => {
  const replica = await startTestServer({
    db: connectDatabase(server.db.url),
    env: { LOADLINE_WRITE_PARTITIONS: "4" },
  });
  onTestFinished(replica.close);
  const keys = await Promise.all(KEY_SCOPES.map((tenants) => server.createKey(["ingest"], tenants)));

  const property = fc.asyncProperty(scenario, async ({ reports, tracedCalls, prices, removedFiles, random }) => {
    await deleteTraffic(server);
    await server.db.sql`delete from settings`;
    for (const { services } of [server, replica]) services.settings.invalidateCache();
    const nextRandom = () => random.next().value as number;
    const sendBody = async (path: string, body: unknown, key?: string) => {
      const target: TestServer = nextRandom() % 2 ? server : replica;
      const response = await target.post(path, body, key ? { key } : {});
      expect([response.status, response.body.errors ?? []]).toEqual([200, []]);
      return response.body;
    };
    const toBody = (records: any[]) => records.map(({ key_tenants, channel, ...record }) => record);

    const records = buildRecords(reports);
    const traced = tracedCalls.map(buildTracedCall);
    const importIds = new Map<number, number>();
    const sends = [
      ...records
        .filter(({ channel }) => channel < keys.length)
        .map((record) => () => sendBody("/api/v1/ingest", toBody([record]), keys[record.channel])),
      ...traced.flatMap(({ spans }) => spans).map((span) => () => sendBody("/v1/traces", buildSpanExport([span]))),
      ...[...Map.groupBy(records, ({ channel }) => channel - keys.length)]
        .filter(([file]) => file >= 0)
        .map(
          ([file, rows]) =>
            async () =>
              importIds.set(file, (await sendBody("/api/v1/import", JSON.stringify(toBody(rows)))).id),
        ),
    ];
    const actions = [
      ...sends,
      ...sends.filter(() => nextRandom() % 5 === 0),
      ...prices.map((fields) => async () => {
        await sendBody("/api/v1/prices", { ...fields, output_mtok: 1 });
        await repriceRecords(server.services, Date.now());
      }),
    ];
    const shuffled = actions.map((run) => ({ run, position: nextRandom() })).sort((a, b) => a.position - b.position);
    while (shuffled.length > 0) await Promise.all(shuffled.splice(0, 1 + (nextRandom() % 8)).map(({ run }) => run()));
    for (const [file, id] of importIds)
      if (removedFiles.includes(file)) expect((await replica.delete(`/api/v1/imports/${id}`)).status).toBe(204);
    await repriceRecords(server.services, Date.now() + HOUR);

    const retained = records.filter(({ channel }) => !removedFiles.includes(channel - keys.length));
    const calls = [...mergeDuplicates(retained), ...traced.map(({ record }) => record)].map(
      ({ id, provider_request_id, attempt, ...call }) => ({ ...call, cost_usd: calculateNaiveCost(call, prices) }),
    );
    const compute = createNaiveOracle(calls, {});
    const range: [number, number] = [T0, T0 + HOUR];
    for (const filter of [{}, { tenant: ["acme"] }, { tenant: [null] }, { provider: ["two"] }]) {
      const [row] = await queryMetrics(server, METRICS, { filter });
      const expected = compute(range, range, filter);
      for (const name of METRICS) expectMetric(name, row[name], expected[name]!, JSON.stringify(filter));
    }
    await expectVerified(server);
  });
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 4290),
    numRuns: Number(process.env.RUNS ?? 10),
    endOnFailure: true,
  });
}, 600_000);
