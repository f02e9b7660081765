import { expect, test } from "vitest";
import { buildRollups } from "#lib/storage/rollups/build.ts";
import { formatIsoTime } from "#lib/util/time.ts";
import { createAttempt, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const searchRecords = async (body: object, key?: string) => (await server.post("/api/v1/records", body, { key })).body;
const getIds = (records: { id: string }[]) => records.map(({ id }) => id);

test("any id finds the attempts of its request or task, within the caller's tenants", async () => {
  const linked = { tenant: "acme", request_id: "request", task_id: "task" };
  await sendRecords(server, [
    createAttempt(0, { id: "a", ...linked, status: 429, headers: { "x-request-id": "req_1" } }),
    createAttempt(1, { id: "b", ...linked, task_id: null }),
    createAttempt(2, { id: "c", ...linked, request_id: "second" }),
    createAttempt(3, { id: "d", ...linked, tenant: "other" }),
  ]);
  expect(getIds((await searchRecords({ q: " req_1 " })).records)).toEqual(["b", "a"]);
  expect(getIds((await searchRecords({ q: "request" })).records)).toEqual(["d", "b", "a"]);
  expect(getIds((await searchRecords({ q: "task" }, await server.createKey(["read"], ["acme"]))).records)).toEqual([
    "c",
    "b",
    "a",
  ]);
  expect((await searchRecords({ q: "nothing" })).records).toEqual([]);
});

test.each([
  [{}, () => true],
  [{ filter: { tenant: ["rare"] } }, (r) => r.tenant === "rare"],
  [{ outcome: "throttled", filter: { route: ["/1"] } }, (r) => r.status === 429 && r.route === "/1"],
  [{ outcome: "failed" }, (r) => r.status === 500],
  [
    { outcome: "succeeded", from: formatIsoTime(T0 - 90_000_000), to: formatIsoTime(T0 - 1000) },
    (r) => r.status === 200 && r.ts >= T0 - 90_000_000 && r.ts < T0 - 1000,
  ],
])("pagination returns every match once, newest first: %j", async (query, matches) => {
  const records = Array.from({ length: 300 }, (_, index) =>
    createAttempt(-((index >> 2) ** 3), {
      id: `${index}`,
      tenant: index % 37 ? "common" : "rare",
      route: `/${index % 2}`,
      status: [200, 200, 429, 200, 500][index % 5],
      attempts: index % 10 === 7 ? 9 : undefined,
    }),
  );
  await sendRecords(server, records.slice(100));
  await buildRollups(server.services.store, Infinity);
  await sendRecords(server, records.slice(0, 100));

  const found = [];
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page = await searchRecords({ ...query, limit: 7, cursor });
    found.push(...page.records);
    cursor = page.next;
  }
  expect(getIds(found).sort()).toEqual(getIds(records.filter(matches)).sort());
  expect(found.map(({ ts }) => Date.parse(ts))).toEqual(records.filter(matches).map(({ ts }) => ts));
});
