import { expect, test } from "vitest";
import { describeCall } from "#client/call/call.ts";
import { createZeroCost, estimateCallCost, type QuotaCost } from "#client/govern/cost.ts";
import { Limiter } from "#client/govern/limiter.ts";
import { parsePolicy } from "#client/govern/policy-schema.ts";
import { RetryBudget } from "#client/govern/retry.ts";

const RULES = parsePolicy({});
const createCost = (tokens: number): QuotaCost => ({ rpm: 1, tpm: tokens, input_tpm: 0, output_tpm: 0 });

/** Sends as fast as the limiter allows, on a virtual clock, and returns when each call went. */
function saturateLimiter(limiter: Limiter, reserved: QuotaCost, from: number, to: number, used = reserved): number[] {
  const sent = [];
  for (let now = from; now < to;) {
    const { ms } = limiter.getDelay(reserved, now);
    if (ms > 0) now += Math.min(100, Math.ceil(ms));
    else {
      limiter.release(limiter.acquire(reserved, now), used, now);
      sent.push(now);
    }
  }
  return sent;
}

const countInWindow = (sent: number[], from: number, length: number) =>
  sent.filter((sentAt) => sentAt >= from && sentAt < from + length).length;

test("holds the safety factor, ramps up to it, and fits any fixed window", () => {
  const byRequests = saturateLimiter(new Limiter(RULES, { rpm: 6000 }), createCost(0), 0, 120_000);
  expect(countInWindow(byRequests, 60_000, 60_000)).toBeCloseTo(5400, -1);
  expect(countInWindow(byRequests, 500, 1000)).toBeLessThan(countInWindow(byRequests, 10_000, 1000) * 0.7);
  expect(countInWindow(byRequests, 0, 10_000)).toBeLessThanOrEqual(1000);
  const byTokens = saturateLimiter(new Limiter(RULES, { tpm: 100_000 }), createCost(500), 0, 60_000);
  expect(byTokens.length * 500).toBeLessThanOrEqual(100_000);
  expect(byTokens.length * 500).toBeGreaterThan(90_000);
});

test("refunds the unused part of a reservation", () => {
  const sent = saturateLimiter(new Limiter(RULES, { tpm: 100_000 }), createCost(1000), 0, 120_000, createCost(100));
  expect(countInWindow(sent, 60_000, 60_000)).toBeCloseTo(900, -1);
});

test("waits when the headers show that others have spent the quota, and keeps to the lower limit", () => {
  const limiter = new Limiter(RULES, { tpm: 30_000 });
  limiter.applySamples(
    limiter.acquire(createCost(1), 0),
    [{ kind: "tpm", limit: 60_000, remaining: 0, reset_ms: null }],
    0,
  );
  expect(limiter.getDelay(createCost(1000), 0)).toEqual({ reason: "tpm", ms: expect.closeTo(4000) });
  expect(limiter.getLimits(0)).toEqual({ tpm: 30_000 });
});

test("with no known limit, increases the rate until throttled, then pauses for retry-after and slows down", () => {
  const limiter = new Limiter(RULES);
  const before = saturateLimiter(limiter, createCost(0), 0, 5000);
  expect(countInWindow(before, 0, 1000)).toBeLessThan(20);
  const lease = limiter.acquire(createCost(0), 5000);
  limiter.release(lease, createZeroCost(), 5000);
  limiter.recordThrottle(lease, "rpm", 3000, 5000);
  const after = saturateLimiter(limiter, createCost(0), 5000, 12_000);
  expect(after[0]).toBe(8000);
  expect(countInWindow(after, 10_000, 1000)).toBeLessThan(countInWindow(before, 4000, 1000));
});

test.each([
  ["openai", { tpm: 4000 }],
  ["azure", { tpm: 5000 }],
  ["anthropic", { input_tpm: 1000, output_tpm: 300 }],
  ["gemini", { tpm: 1000 }],
])("reserves by the rule of %s", (provider, reserved) => {
  const body = JSON.stringify({
    model: "m",
    max_tokens: 4000,
    messages: [{ role: "user", content: "x".repeat(4000) }],
  });
  const call = describeCall({ url: "http://127.0.0.1/v1/chat/completions", headers: {}, body }, { provider })!;
  expect(estimateCallCost(call, 300)).toMatchObject(reserved);
});

test("without retry-after, the backoff is spread over its whole range", () => {
  const delays = Array.from({ length: 2000 }, () => new RetryBudget(RULES).getDelayMs(3, null));
  expect(Math.min(...delays)).toBeLessThan(100);
  expect(Math.max(...delays)).toSatisfy((longest: number) => longest > 1900 && longest <= 2000);
});

test("the retry budget grows with recent traffic and decays while idle", () => {
  const countAllowedRetries = (retryAt: number) => {
    const retries = new RetryBudget(RULES);
    for (let now = 0; now < 10_000; now += 10) retries.recordFirstAttempt(now);
    let spent = 0;
    while (retries.acquireRetry(retryAt)) spent++;
    return spent;
  };
  expect(countAllowedRetries(10_000)).toSatisfy((spent: number) => spent > 150 && spent <= 220);
  expect(countAllowedRetries(600_000)).toBe(20);
});
