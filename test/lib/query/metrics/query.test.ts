import { expect, test } from "vitest";
import { DAY, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import { createAttempt, queryMetrics, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();

test("with no records, counts are 0 and ratios, percentiles, maxima and costs are null", async () => {
  const unknown = ["throttle_rate", "latency_p95_ms", "tokens_max", "cost_usd", "queue_depth", "tpm_headroom"];
  const expected = { attempts: 0, ...Object.fromEntries(unknown.map((name) => [name, null])) };
  expect(await queryMetrics(server, ["attempts", ...unknown])).toEqual([expected]);
  expect(await queryMetrics(server, ["attempts"], { group_by: ["tenant"] })).toEqual([]);
});

test("a known model is priced, an unknown one is counted as unpriced, and a given cost wins", async () => {
  const usage = { input_tokens: 1_000_000, output_tokens: 0 };
  await sendRecords(server, [
    createAttempt(1, usage),
    createAttempt(2, { ...usage, cost_usd: 0.25 }),
    createAttempt(3, { ...usage, model: "home-made" }),
  ]);
  expect(await queryMetrics(server, ["cost_usd", "unpriced_attempts"], { group_by: ["model"] })).toEqual([
    { model: "gpt-4o", cost_usd: 2.75, unpriced_attempts: 0 },
    { model: "home-made", cost_usd: null, unpriced_attempts: 1 },
  ]);
});

test("limit counts groups, ranked over the whole range, with unknown last", async () => {
  await sendRecords(server, [
    createAttempt(0, { tenant: "slow", latency_ms: 900 }),
    createAttempt(1900, { tenant: "quick", latency_ms: 100 }),
    createAttempt(0, { tenant: "untimed" }),
  ]);
  const queryTenants = async (order_by: string) =>
    (await queryMetrics(server, ["attempts"], { group_by: ["tenant"], step: "30m", order_by, limit: 2 })).map((row) => [
      row.tenant,
      row.attempts,
    ]);
  expect(await queryTenants("-latency_p50_ms")).toEqual([
    ["slow", 1],
    ["quick", 0],
    ["slow", 0],
    ["quick", 1],
  ]);
  expect((await queryTenants("latency_p50_ms")).slice(0, 2)).toEqual([
    ["quick", 0],
    ["slow", 1],
  ]);
});

test("the ends of a range round down to the minute", async () => {
  await sendRecords(server, [createAttempt(0), createAttempt(61), createAttempt(120)]);
  const { body } = await server.post("/api/v1/query", {
    metrics: ["attempts"],
    from: formatIsoTime(T0 + 59_000),
    to: formatIsoTime(T0 + 179_000),
  });
  expect(body).toMatchObject({ rows: [{ attempts: 2 }], from: formatIsoTime(T0), to: formatIsoTime(T0 + 2 * MINUTE) });
});

test("treats label values as text, and excludes values with not", async () => {
  const tenants = ["'; drop table records; --", "__proto__", "null", "顧客 🙂"];
  await sendRecords(server, [createAttempt(0), ...tenants.map((tenant) => createAttempt(0, { tenant }))]);
  const rows = await queryMetrics(server, ["attempts"], {
    group_by: ["tenant"],
    filter: { tenant: { not: ["__proto__"] } },
  });
  expect(rows.map((row) => row.tenant)).toEqual([tenants[0], "null", "顧客 🙂", null]);
});

test.each([
  [{ metrics: ["speed"] }, /unknown metric "speed"/],
  [{ group_by: ["colour"] }, /unknown label "colour"/],
  [{ filter: { colour: ["red"] } }, /colour/],
  [{ metrics: ["requests"], group_by: ["throttle_class"] }, /requests cannot be grouped or filtered by throttle_class/],
  [{ from: "2027-01-02T10:00:00" }, /from: .*with a zone/],
  [{ to: formatIsoTime(T0 - HOUR) }, /at least a minute after from/],
  [{ step: "90s" }, /whole number of minutes/],
  [{ step: "1m", from: formatIsoTime(T0 - 300 * DAY) }, /longer step/],
  [{ timezone: "Mars/Olympus" }, /IANA time zone/],
  [{ order_by: "-tenant" }, /neither a metric nor one of group_by/],
])("returns 400 with the cause for an invalid query: %j", async (change, reason) => {
  const { status, body } = await server.post("/api/v1/query", {
    metrics: ["attempts"],
    from: formatIsoTime(T0),
    to: formatIsoTime(T0 + HOUR),
    ...change,
  });
  expect(status).toBe(400);
  expect(body.error.message).toMatch(reason);
});
