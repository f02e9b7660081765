import { expect, test } from "vitest";
import { createSeriesSpec, NO_LABELS } from "#lib/model/index.ts";
import { syncStore } from "#lib/query/store.ts";
import { applyRetention } from "#lib/storage/maintenance/retention.ts";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { SeriesDictionary } from "#lib/storage/series/dictionary.ts";
import { DAY, formatIsoTime, SECOND } from "#lib/util/time.ts";
import {
  createAttempt,
  expectVerified,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const CACHE_CAPACITY = 10;

test("results are exact with a cache far smaller than the series", async () => {
  const { store } = server.services;
  const original = store.dictionary;
  const dictionary = new SeriesDictionary(store.sql, CACHE_CAPACITY);
  Object.assign(store, { dictionary });
  const records = Array.from({ length: 200 }, (_, index) =>
    createAttempt(index * 10, { id: `${index}`, tenant: `t${index % 50}`, task_id: "task", input_tokens: index }),
  );
  await sendRecords(server, records.slice(0, 100));
  await sendRecords(server, records);
  await buildRollups(store, Infinity);

  const rows = await queryMetrics(server, ["attempts", "tasks"], { group_by: ["tenant", "model"] });
  expect(rows.map(({ attempts, tasks }: Record<string, number>) => [attempts, tasks])).toEqual(Array(50).fill([4, 1]));
  await expectVerified(server);
  await dictionary.load([]);
  expect(dictionary.size).toBeLessThan(CACHE_CAPACITY);
  Object.assign(store, { dictionary: original });
});

test("the cache is emptied when the retention cutoff moves, so an expired series gets a new id", async () => {
  const { sql } = server.db;
  const dictionary = new SeriesDictionary(sql);
  async function saveSeries(): Promise<number> {
    const series = dictionary.intern(createSeriesSpec("traffic", { ...NO_LABELS, tenant: "expiring" }));
    await dictionary.save([series], 100);
    return series.id;
  }
  dictionary.followRetentionCutoff(200 * 1440);
  const expiredId = await saveSeries();
  await sql`delete from series where id = ${expiredId}`;
  dictionary.followRetentionCutoff(200 * 1440);
  expect(await saveSeries()).toBe(expiredId);

  dictionary.followRetentionCutoff(90 * 1440);
  const id = await saveSeries();
  expect(await sql`select id from series where tenant = 'expiring'`).toEqual([{ id }]);
});

test("a series expires with its data, and is stored again when it returns", async () => {
  const { store } = server.services;
  const sendAttempt = (daysAgo: number, tenant: string) =>
    sendRecords(server, [createAttempt((-daysAgo * DAY) / SECOND, { tenant })]);
  const listTenants = async () =>
    (await store.sql`select distinct tenant from series where tenant like 'age %' order by 1`).map(
      ({ tenant }) => tenant,
    );
  for (const daysAgo of [30, 10]) {
    await sendAttempt(daysAgo, `age ${daysAgo}`);
    await buildRollups(store, Infinity);
  }
  for (const _ of ["publish", "delete"]) await applyRetention(store, { rawDays: 5, rollupDays: 20 }, Date.now());
  await syncStore(store, Date.now());
  expect(await listTenants()).toEqual(["age 10"]);

  await sendAttempt(0, "age 30");
  await buildRollups(store, Infinity);
  expect(
    await queryMetrics(server, ["attempts"], { from: formatIsoTime(T0 - 40 * DAY), group_by: ["tenant"] }),
  ).toEqual([
    { tenant: "age 10", attempts: 1 },
    { tenant: "age 30", attempts: 1 },
  ]);
});
