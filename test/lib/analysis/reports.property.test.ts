import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { syncStore } from "#lib/query/index.ts";
import { applyRetention, buildRollups } from "#lib/storage/index.ts";
import { DAY, HOUR, MINUTE } from "#lib/util/index.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { sendRecords } from "#test/support/traffic.ts";

/** Daylight saving changes on 4 October in Adelaide, whose midnight is mid-hour in UTC, and 1 November in New York. */
const NOW = Date.parse("2026-11-20T12:00:30Z");
const TIME_ZONES = ["America/New_York", "Australia/Adelaide"];
const THRESHOLDS_MS = [250, 1250, 2000];
const TIERS: Record<string, string> = { acme: "gold", globex: "gold" };
const PROVISIONED = { model: "provisioned", hourly_usd: 2.5, starts_on: "2026-10-04", ends_on: "2026-11-01" };

/** The oracle's only calendar operation: the local date of an instant, as YYYY-MM-DD. */
const createDateReader = (timeZone: string) => new Intl.DateTimeFormat("sv-SE", { timeZone }).format;

/** Times cluster around the UTC midnights next to which a month, a commitment or daylight saving begins or ends. */
const time = fc.oneof(
  fc
    .tuple(fc.constantFrom("10-01", "10-04", "11-01", "11-02"), fc.integer({ min: -660, max: 360 }))
    .map(([date, minutes]) => Date.parse(`2026-${date}T00:00:00Z`) + minutes * MINUTE),
  fc.integer({ min: 10, max: 70 * 1440 }).map((minutes) => NOW - minutes * MINUTE),
  fc.integer({ min: 10, max: 90 }).map((minutes) => NOW - minutes * MINUTE),
);
const duration = fc.oneof(
  fc.nat(3000),
  fc.tuple(fc.constantFrom(...THRESHOLDS_MS), fc.constantFrom(-1, 0, 0.5, 1)).map(([ms, offset]) => ms + offset),
);
const request = fc.noBias(
  fc.record({
    ts: time,
    tenant: fc.constantFrom("acme", "globex", "initech", undefined),
    team: fc.constantFrom("search", "support"),
    models: fc.array(fc.constantFrom("priced", "provisioned", "unpriced"), { minLength: 1, maxLength: 3 }),
    succeeded: fc.nat(4).map(Boolean),
    retryGapMs: fc.constantFrom(100, 40_000),
    latency_ms: fc.option(duration, { nil: undefined }),
    ttft_ms: fc.option(duration, { nil: undefined }),
    input_tokens: fc.integer({ min: 1, max: 5000 }),
  }),
);
type TestRequest = typeof request extends fc.Arbitrary<infer Value> ? Value : never;

/** One attempt for each of `models`, so a request retries or falls back. Only the last can succeed. */
const buildAttempts = (
  { models, succeeded, retryGapMs, latency_ms, ttft_ms, input_tokens, team, ...fields }: TestRequest,
  id: number,
) =>
  models.map((model, index) => {
    const final = index === models.length - 1;
    const cost_usd = model === "unpriced" ? undefined : input_tokens / 1e5;
    const outcome = final && succeeded ? { status: 200, latency_ms, ttft_ms, input_tokens, cost_usd } : { status: 500 };
    const link = { request_id: `r${id}`, attempt: index + 1, final };
    return {
      ...fields,
      ts: fields.ts + index * retryGapMs,
      provider: "in-house",
      model,
      labels: { team },
      ...link,
      ...outcome,
    };
  });

/** Returns whether the request is good, or `undefined` if the indicator does not count it. */
function isGood(item: TestRequest, indicator): boolean | undefined {
  const waitMs = (item.models.length - 1) * item.retryGapMs;
  if (indicator.type === "availability") return item.succeeded;
  if (indicator.type === "impact") return item.succeeded && waitMs <= 30_000;
  const value = indicator.metric === "e2e_ms" ? waitMs + (item.latency_ms ?? NaN) : (item.ttft_ms ?? NaN);
  return item.succeeded && !Number.isNaN(value) ? value <= indicator.threshold_ms : undefined;
}

const sum = <Item>(items: Item[], getValue: (item: Item) => number | undefined) =>
  items.reduce((total, item) => total + (getValue(item) ?? 0), 0);

async function expectSloMatches(server: TestServer, slo, requests: TestRequest[], readDate, to?: string) {
  const end = to ? Date.parse(to) : NOW;
  const endMinute = end - (end % MINUTE);
  const isInWindow = ({ ts }: TestRequest) =>
    slo.window === "month"
      ? readDate(ts).slice(0, 7) === readDate(end - 1).slice(0, 7)
      : ts >= endMinute - Number.parseInt(slo.window, 10) * DAY;
  const counted = requests.filter(
    (item) => item.ts < end && item.team === "search" && isGood(item, slo.indicator) !== undefined,
  );
  const calculateBurnRate = (items: TestRequest[]) =>
    items.filter((item) => !isGood(item, slo.indicator)).length / (items.length * (1 - slo.target));
  const expected = [...Map.groupBy(counted.filter(isInWindow), ({ tenant }) => tenant)].map(([tenant, items]) => {
    const good = items.filter((item) => isGood(item, slo.indicator)).length;
    const lastHour = counted.filter((item) => item.tenant === tenant && item.ts >= endMinute - HOUR);
    return {
      labels: { tenant: tenant ?? null },
      good,
      total: items.length,
      sli: good / items.length,
      error_budget_remaining: expect.closeTo(1 - calculateBurnRate(items), 9),
      burn_rate_1h: lastHour.length === 0 ? null : expect.closeTo(calculateBurnRate(lastHour), 9),
    };
  });
  const { rows } = (await server.get(`/api/v1/slos/${slo.id}/status${to ? `?to=${to}` : ""}`)).body;
  expect(rows, slo.name).toHaveLength(expected.length);
  expect(rows, slo.name).toEqual(expect.arrayContaining(expected));
}

function calculateCharges(attempts, month: string, dimension: string, value: string | undefined, readDate) {
  const isCommitted = (ts: number) => readDate(ts) >= PROVISIONED.starts_on && readDate(ts) <= PROVISIONED.ends_on;
  const isCovered = ({ ts, model }) => model === PROVISIONED.model && isCommitted(ts);
  const inMonth = attempts.filter(({ ts }) => readDate(ts).startsWith(month));
  const own = inMonth.filter(
    ({ tenant, labels }) => ({ tenant, "labels.team": labels.team, "tenant.tier": TIERS[tenant] })[dimension] === value,
  );
  const halfHours = Array.from(
    { length: 35 * 48 },
    (_, index) => Date.parse(`${month}-01`) + (index - 48) * (HOUR / 2),
  );
  const hours = halfHours.filter((ts) => readDate(ts).startsWith(month) && isCommitted(ts)).length / 2;
  const countTokens = (items) => sum<{ input_tokens?: number }>(items.filter(isCovered), (item) => item.input_tokens);
  const provisioned = hours && (PROVISIONED.hourly_usd * hours * countTokens(own)) / countTokens(inMonth);
  const tokenPriced = own.filter((attempt) => !isCovered(attempt));
  const unpriced = tokenPriced.filter(({ status, cost_usd }) => status === 200 && cost_usd === undefined).length;
  const isUnknown = unpriced > 0 && !own.some((attempt) => isCovered(attempt) || attempt.cost_usd !== undefined);
  const cost = provisioned + sum<{ cost_usd?: number }>(tokenPriced, ({ cost_usd }) => cost_usd);
  return { cost: isUnknown ? Number.NaN : cost, provisioned, attempts: own.length, unpriced };
}

/** NaN is an unknown amount. */
const matchAmount = (usd: number) => (Number.isNaN(usd) ? null : expect.closeTo(usd, 7));

async function expectStatementMatches(
  server: TestServer,
  attempts,
  [previousMonth, month],
  dimension: string,
  readDate,
) {
  const { rows, total } = (await server.post("/api/v1/statement", { month, group_by: [dimension] })).body;
  for (const row of rows) {
    const [previous, current] = [previousMonth, month].map((name) =>
      calculateCharges(attempts, name, dimension, row[dimension] ?? undefined, readDate),
    );
    expect(row, `${month} by ${dimension}`).toMatchObject({
      cost_usd: matchAmount(current!.cost),
      provisioned_usd: expect.closeTo(current!.provisioned, 7),
      attempts: current!.attempts,
      unpriced_attempts: current!.unpriced,
      previous_cost_usd: matchAmount(previous!.cost),
      previous_unpriced_attempts: previous!.unpriced,
      change_usd: matchAmount(current!.cost - previous!.cost),
    });
  }
  expect(total.attempts).toBe(attempts.filter(({ ts }) => readDate(ts).startsWith(month)).length);
  expect(total.cost_usd).toBeCloseTo(
    sum<{ cost_usd: number }>(rows, ({ cost_usd }) => cost_usd),
    7,
  );
}

test.each(TIME_ZONES)(
  "SLOs and statements equal a naive computation in %s, across daylight saving and past raw retention",
  async (timezone) => {
    vi.useFakeTimers({ toFake: ["Date"], now: NOW });
    const server = await startTestServer({ env: { LOADLINE_RAW_RETENTION_DAYS: "90" } });
    onTestFinished(async () => {
      vi.useRealTimers();
      await server.close();
    });
    const { store } = server.services;
    const formatDate = createDateReader(timezone);
    const dates = new Map<number, string>();
    const readDate = (ts: number) => dates.getOrInsertComputed(ts, formatDate);
    const seed = Number(process.env.SEED ?? 4290) + timezone.length;
    const requests = await fc.sample(request, { seed, numRuns: 300 });
    const attempts = requests.flatMap(buildAttempts);

    await server.put("/api/v1/reporting", { timezone });
    await server.post(
      "/api/v1/tenants",
      Object.entries(TIERS).map(([tenant, tier]) => ({ tenant, attributes: { tier } })),
    );
    const { model, ...terms } = PROVISIONED;
    await server.post("/api/v1/commitments", {
      name: "PTU",
      pool: `in-house/default/${model}`,
      capacity_tpm: 10,
      ...terms,
    });
    const indicators = [
      { type: "availability" },
      { type: "impact" },
      ...THRESHOLDS_MS.map((threshold_ms, index) => ({
        type: "latency",
        metric: index % 2 ? "ttft_ms" : "e2e_ms",
        threshold_ms,
      })),
    ];
    const slos: { window: string }[] = [];
    for (const indicator of indicators) {
      for (const window of ["month", "30d", "90d"]) {
        const objective = {
          target: 0.9,
          window,
          indicator,
          filter: { "labels.team": ["search"] },
          group_by: ["tenant"],
        };
        slos.push(
          (await server.post("/api/v1/slos", { name: JSON.stringify([window, indicator]), ...objective })).body,
        );
      }
    }
    const { to: endOfOctober } = (await server.post("/api/v1/statement", { month: "2026-10" })).body;
    await sendRecords(server, attempts);

    async function expectAllMatch() {
      for (const slo of slos) {
        await expectSloMatches(server, slo, requests, readDate);
        if (slo.window === "month") await expectSloMatches(server, slo, requests, readDate, endOfOctober);
      }
      for (const dimension of ["tenant", "labels.team", "tenant.tier"]) {
        await expectStatementMatches(server, attempts, ["2026-09", "2026-10"], dimension, readDate);
        await expectStatementMatches(server, attempts, ["2026-10", "2026-11"], dimension, readDate);
      }
    }
    await expectAllMatch();
    await buildRollups(store, Infinity);
    for (const _ of ["announce", "remove"]) await applyRetention(store, { rawDays: 5, rollupDays: 400 }, NOW);
    await syncStore(store, NOW);
    expect(store.cutoffs.retentionCutoff * MINUTE).toBeGreaterThan(NOW - 7 * DAY);
    await expectAllMatch();
  },
  120_000,
);
