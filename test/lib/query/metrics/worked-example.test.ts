import { afterAll, beforeAll, expect, test } from "vitest";
import { formatIsoTime } from "#lib/util/time.ts";
import example from "#test/fixtures/worked-example.json";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { expectMetric, queryMetrics, sendRecords, T0 } from "#test/support/traffic.ts";

const shiftTime = (time: string) => formatIsoTime(Date.parse(time) - Date.parse(example.from) + T0);
const range = { from: shiftTime(example.from), to: shiftTime(example.to) };
const metrics = Object.keys(example.expected.all);

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer();
  await sendRecords(
    server,
    example.records.map((record) => ({ ...record, ts: shiftTime(record.ts) })),
  );
});
afterAll(() => server.close());

test("the worked example gives its values overall", async () => {
  const [row] = await queryMetrics(server, metrics, range);
  for (const [name, value] of Object.entries(example.expected.all)) expectMetric(name, row[name], value);
});

test.each(["provider", "tenant"] as const)("the worked example gives its values by %s", async (label) => {
  const rows = await queryMetrics(server, metrics, { ...range, group_by: [label] });
  expect(rows.map((row) => row[label])).toEqual(Object.keys(example.expected[label]));
  for (const row of rows) {
    for (const name of metrics) expectMetric(name, row[name], example.expected[label][row[label]][name], row[label]);
  }
});
