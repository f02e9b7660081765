import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { sendRecords, setUpEmptyServer } from "#test/support/traffic.ts";

beforeAll(() => void vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2026-12-02T00:00:00Z") }));
afterAll(() => void vi.useRealTimers());
const server = setUpEmptyServer();

const POOL = "in-house/default/tuned";
const COMMITMENT = {
  name: "PTU",
  pool: POOL,
  hourly_usd: 10,
  capacity_tpm: 100,
  starts_on: "2026-11-10",
  ends_on: "2026-11-10",
};

const createUsage = (ts: string, tenant: string, input_tokens: number, cost_usd?: number) => ({
  ...{ ts, tenant, input_tokens, cost_usd },
  ...{ provider: "in-house", model: "tuned", status: 200 },
});
const getStatement = async (body: object, key?: string) =>
  (await server.post("/api/v1/statement", { month: "2026-11", ...body }, { key })).body;

test("unpriced usage and a month without data are unknown, and a departed tenant has a row", async () => {
  await sendRecords(server, [
    createUsage("2026-11-05T00:00:00Z", "departed", 1, 4),
    createUsage("2026-11-05T00:00:00Z", "=acme", 1, 8),
    createUsage("2026-12-01T00:00:00Z", "=acme", 1, 2),
    createUsage("2026-12-01T00:00:00Z", "unpriced", 1),
  ]);
  expect((await getStatement({})).total).toMatchObject({ cost_usd: 12, previous_cost_usd: null, change: null });
  expect(await getStatement({ month: undefined })).toMatchObject({
    month: "2026-12",
    complete: false,
    rows: [
      { tenant: "=acme", cost_usd: 2, change_usd: -6, change: -0.75 },
      { tenant: "unpriced", cost_usd: null, unpriced_attempts: 1, previous_cost_usd: 0, change_usd: null },
      { tenant: "departed", cost_usd: 0, change: -1 },
    ],
  });
  expect((await server.post("/api/v1/statement/csv", {})).body.split("\r\n").slice(0, 3)).toEqual([
    "month,timezone,complete,tenant,cost_usd,provisioned_usd,unpriced_attempts,attempts,tokens,previous_cost_usd,previous_unpriced_attempts,change_usd,change",
    "2026-12,UTC,false,'=acme,2,0,0,1,1,8,0,-6,-0.75",
    "2026-12,UTC,false,unpriced,,0,1,1,1,0,0,,",
  ]);
  expect((await getStatement({ month: "2027-01" })).error.message).toContain("has not begun");
});

test("a commitment replaces token prices, is split by use, and is compared with paying by the token", async () => {
  const { body: saved } = await server.post("/api/v1/commitments", COMMITMENT);
  expect((await getStatement({})).rows).toMatchObject([{ tenant: null, cost_usd: 240 }]);
  await sendRecords(server, [
    createUsage("2026-11-10T01:00:00Z", "acme", 54_000, 90),
    createUsage("2026-11-10T02:00:00Z", "globex", 18_000, 30),
    createUsage("2026-11-11T00:00:00Z", "globex", 1000, 5),
  ]);
  expect(await getStatement({})).toMatchObject({
    rows: [
      { tenant: "acme", cost_usd: 180, provisioned_usd: 180 },
      { tenant: "globex", cost_usd: 65, provisioned_usd: 60 },
    ],
    commitments: [{ cost_usd: 240, utilisation: 0.5, pay_per_token_usd: 120, break_even_utilisation: 1 }],
  });

  const key = await server.createKey(["read"], ["globex"]);
  expect(await getStatement({}, key)).toMatchObject({
    rows: [{ cost_usd: 65 }],
    total: { cost_usd: 65 },
    commitments: [],
  });

  await server.post("/api/v1/commitments", { ...COMMITMENT, name: "PTU top-up", capacity_tpm: 300 });
  expect(await getStatement({})).toMatchObject({
    total: { cost_usd: 485 },
    commitments: [
      { utilisation: 0.125, pay_per_token_usd: 30 },
      { utilisation: 0.125, pay_per_token_usd: 90 },
    ],
  });
  for (const reference of [saved.id, "PTU top-up"]) await server.delete(`/api/v1/commitments/${reference}`);
  expect((await getStatement({})).total.cost_usd).toBe(125);
});

test("a budget and the spend count a provisioned pool's fixed cost, as the statement does", async () => {
  await server.post("/api/v1/commitments", { ...COMMITMENT, starts_on: "2026-11-01", ends_on: null });
  await server.post("/api/v1/budgets", { name: "All", monthly_usd: 1000 });
  await sendRecords(server, [createUsage("2026-12-01T00:00:00Z", "acme", 1000, 1)]);
  const { total } = await getStatement({ month: "2026-12" });
  expect((await server.get("/api/v1/forecasts")).body.budgets).toMatchObject([
    { spent_usd: expect.closeTo(total.cost_usd, 6), projected_usd: expect.closeTo(10 * 31 * 24, -1) },
  ]);
  const getSpend = async (body: object) => (await server.post("/api/v1/spend", body)).body;
  const { cost_usd, provisioned_usd } = total;
  const expected = { cost_usd: expect.closeTo(cost_usd, 6), provisioned_usd: expect.closeTo(provisioned_usd, 6) };
  expect(await getSpend({})).toMatchObject(expected);
  expect(await getSpend({ from: "2026-12-01T00:00:00Z", to: "2027-01-01T00:00:00Z" })).toMatchObject(expected);
  expect(await getSpend({ from: "2026-11-30T22:00:00Z", to: "2026-12-01T00:00:00Z" })).toMatchObject({ cost_usd: 20 });
  expect(await getSpend({ from: "2027-01-01T00:00:00Z" })).toMatchObject({ cost_usd: null, attempts: 0 });
  expect((await getSpend({ to: "2026-12-01T00:00:00Z" })).error.message).toBe("to: needs an earlier from");
  await server.delete("/api/v1/commitments/PTU");
});

test("commitments are validated, and an edit of a stale version is rejected", async () => {
  const createCommitment = (fields: object) => server.post("/api/v1/commitments", { ...COMMITMENT, ...fields });
  expect((await createCommitment({ ends_on: "2026-11-09" })).body.error.message).toContain(
    "ends_on: must not be before",
  );
  const { body: saved } = await createCommitment({});
  expect((await createCommitment({})).status).toBe(409);
  const path = `/api/v1/commitments/${saved.id}`;
  expect((await server.get(path)).body).toEqual(saved);
  expect((await server.put(path, { ...saved, hourly_usd: 12 })).body.hourly_usd).toBe(12);
  expect((await server.put(path, saved)).status).toBe(409);
  expect((await server.delete(path)).status).toBe(204);
  expect((await server.get("/api/v1/commitments")).body).toEqual({ commitments: [] });
});
