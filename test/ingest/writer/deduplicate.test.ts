import { expect, test } from "vitest";
import { RecordWriter } from "#ingest/writer/writer.ts";
import { openStore } from "#lib/query/store.ts";
import { readAttempts } from "#lib/storage/records/read.ts";
import { HOUR } from "#lib/util/time.ts";
import {
  createAttempt,
  deleteTraffic,
  expectVerified,
  generatePermutations,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();

test("a resent batch counts once, and two equal lines in one batch count twice", async () => {
  const batch = [createAttempt(1), createAttempt(1), { type: "queue", ts: T0, queue: "jobs", depth: 3 }];
  expect(await sendRecords(server, batch)).toMatchObject({ accepted: 3, duplicates: 0 });
  expect(await sendRecords(server, batch)).toMatchObject({ accepted: 0, duplicates: 3 });
  expect(await queryMetrics(server, ["attempts", "queue_depth"])).toEqual([{ attempts: 2, queue_depth: 3 }]);
});

test("equal ids are one call only within 5 minutes, and in one provider or tenant", async () => {
  const response = await sendRecords(server, [
    createAttempt(0, { provider_request_id: "a" }),
    createAttempt(300, { provider_request_id: "a" }),
    createAttempt(601, { provider_request_id: "a" }),
    createAttempt(0, { provider_request_id: "a", provider: "azure" }),
    createAttempt(0, { request_id: "r", attempt: 1, tenant: "one" }),
    createAttempt(1, { request_id: "r", attempt: 1, tenant: "one" }),
    createAttempt(0, { request_id: "r", attempt: 1, tenant: "two" }),
  ]);
  expect(response).toMatchObject({ accepted: 5, duplicates: 2 });
});

test("in any order, a merged call has the fields of every record, and overridden values leave no rollups", async () => {
  const sourceRecords = [
    createAttempt(59, { provider_request_id: "x", status: 429, tenant: "acme", queue_delay_ms: 40, request_id: "r" }),
    createAttempt(61, {
      provider_request_id: "x",
      status: 429,
      queue_delay_ms: 9000,
      error: "Rate limit reached on tokens per min (TPM)",
    }),
    createAttempt(350, { provider_request_id: "x", status: 200, tenant: "wrong", route: "/chat" }),
  ];
  for (const order of generatePermutations(sourceRecords)) {
    await deleteTraffic(server);
    for (const report of order) await sendRecords(server, [report]);
    const rows = await queryMetrics(server, ["attempts", "oldest_queue_age_ms"], {
      group_by: ["tenant", "route", "throttle_class"],
    });
    expect(rows).toEqual([
      { tenant: "acme", route: "/chat", throttle_class: "tpm", attempts: 1, oldest_queue_age_ms: 40 },
    ]);
    await expectVerified(server);
  }
});

test("two replicas that receive the same records concurrently store each once", async () => {
  const records = Array.from({ length: 400 }, (_, index) =>
    createAttempt(index, {
      id: `call ${index}`,
      request_id: `request ${index >> 1}`,
      task_id: `task ${index % 7}`,
      tenant: "acme",
    }),
  );
  await sendRecords(server, records);
  const sourceRecords = [];
  for await (const rows of readAttempts(server.services.store, { from: T0, to: T0 + HOUR, filter: {} })) {
    sourceRecords.push(
      ...rows.map(({ record }, index) => ({
        ...record,
        labels: { ...record.labels, route: `/new/${index % 50}` },
      })),
    );
  }
  const expected = await queryMetrics(server, ["attempts", "requests", "tasks"]);
  await deleteTraffic(server);

  const other = new RecordWriter(
    {
      store: await openStore(server.db.sql, server.services.settings, Date.now()),
      writerSql: server.db.writerSql,
      log: server.services.log,
    },
    4,
  );
  const writeInBatches = async (writer: RecordWriter, all: typeof sourceRecords) => {
    let accepted = 0;
    for (let index = 0; index < all.length; index += 20)
      accepted += (await writer.write(all.slice(index, index + 20), { id: 0 })).accepted;
    return accepted;
  };
  const [firstAccepted, secondAccepted] = await Promise.all([
    writeInBatches(server.services.sink, sourceRecords),
    writeInBatches(other, sourceRecords.toReversed()),
  ]);
  expect(firstAccepted + secondAccepted).toBe(400);
  expect(await queryMetrics(server, ["attempts", "requests", "tasks"])).toEqual(expected);
  await expectVerified(server);
});
