import { expect, test } from "vitest";
import { NEW_PER_DAY } from "#ingest/writer/label-budget.ts";
import { createAttempt, expectVerified, queryMetrics, sendRecords, setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();

test("label values over the budget count under (other), totals stay exact and the sender is reported", async () => {
  const key = await server.createKey(["ingest"]);
  const total = NEW_PER_DAY.label + 500;
  const records = Array.from({ length: total }, (_, index) =>
    createAttempt(1, { id: `${index}`, route: `/orders/${index}`, input_tokens: 2 }),
  );
  expect((await server.post("/api/v1/ingest", records, { key })).body.accepted).toBe(total);
  expect((await server.post("/api/v1/ingest", records, { key })).body.duplicates).toBe(total);

  expect(await queryMetrics(server, ["attempts", "input_tokens"])).toEqual([
    { attempts: total, input_tokens: 2 * total },
  ]);
  expect(await queryMetrics(server, ["attempts"], { group_by: ["route"], limit: 1 })).toEqual([
    { route: "(other)", attempts: 500 },
  ]);
  const { body } = await server.get(`/api/v1/records?q=${total - 1}`);
  expect(body.records[0].route).toBe(`/orders/${total - 1}`);
  await expectVerified(server);

  await server.services.sink.budget.flushOverflows(server.db.sql);
  const [{ id }] = (await server.get("/api/v1/keys")).body.keys;
  expect((await server.get("/api/v1/overflows")).body.overflows).toMatchObject([{ sender: id, label: "route" }]);

  await sendRecords(server, [createAttempt(1, { route: "/from-another-sender" })]);
  expect(await queryMetrics(server, ["attempts"], { filter: { route: ["/from-another-sender"] } })).toEqual([
    { attempts: 1 },
  ]);
});
