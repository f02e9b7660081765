import { expect, test } from "vitest";
import { DAY, floorTo, formatIsoTime, HOUR } from "#lib/util/index.ts";
import { sendRecords, setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const MIDNIGHT = floorTo(Date.now(), DAY) - DAY;
const QUERY = { metrics: ["attempts"], from: formatIsoTime(MIDNIGHT - 5.5 * HOUR), to: formatIsoTime(MIDNIGHT + HOUR) };
const CALL = { provider: "other", model: "m", status: 200, ts: MIDNIGHT };

test("one attempt that hides retries bounds its own group, and not the total", async () => {
  await sendRecords(server, [
    ...Array(200).fill({ ...CALL, tenant: "acme" }),
    { ...CALL, tenant: "globex", hides_retries: true },
  ]);
  expect((await server.post("/api/v1/query", QUERY)).body.bounds).toEqual({});
  const { body } = await server.post("/api/v1/query", { ...QUERY, group_by: ["tenant"] });
  expect([body.bounds, body.bounded_groups]).toEqual([{ attempts: "lower" }, { lower: [1] }]);
});

test("CSV rows are dated in the query's time zone", async () => {
  await sendRecords(server, [CALL]);
  const { body } = await server.post("/api/v1/query/csv", { ...QUERY, step: "1d", timezone: "Asia/Kolkata" });
  expect(body).toContain(`\r\n${formatIsoTime(MIDNIGHT).slice(0, 10)}T00:00:00+05:30,`);
});
