import * as fc from "fast-check";
import { DAY, floorTo, HOUR, MINUTE } from "#lib/util/time.ts";

/** Traffic lies on both sides of this, so that links, partitions and daily limits all cross a day. */
export const MIDNIGHT = floorTo(Date.now(), DAY) - 2 * DAY;

/** The models have no price, so cost is only what a record gives. */
const TARGETS = [
  { provider: "openai", model: "made-up" },
  { provider: "openai", model: "made-up-2026-01-15" },
  { provider: "openai", model: "made-up", service_tier: "batch" },
  { provider: "azure", model: "made-up", account: "west", region: "eu" },
  { provider: "anthropic", model: "made-up" },
  { provider: "elsewhere", model: "made-up" },
];

export const LIMITS = {
  "openai/default/made-up": { rpm: 5, tpm: 9000, rpd: 40 },
  "openai/default/made-up:batch": { rpm: 5, tpd: 90_000 },
  "anthropic/default/made-up": { rpm: 4, output_tpm: 900, concurrency: 2 },
  "azure/west/made-up@eu": { tpm: 20_000, tpd: 100_000 },
};

const makeOptional = <Value>(value: fc.Arbitrary<Value>, freq = 3) => fc.option(value, { nil: undefined, freq });
const makeRare = <Value>(value: fc.Arbitrary<Value>) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: 7 }, value);
const pickName = (prefix: string, count: number) => fc.nat(count - 1).map((number) => `${prefix}${number}`);
const duration = fc.nat(40_000_000).map((micros) => micros / 1000);

const time = fc
  .tuple(
    fc.constantFrom(-11 * HOUR, -2 * HOUR - 20 * MINUTE, -3 * MINUTE, -3 * MINUTE, 14 * MINUTE, 10 * HOUR),
    fc.nat(400),
  )
  .map(([cluster, seconds]) => MIDNIGHT + cluster + seconds * 1000);

const tenant = makeOptional(pickName("tenant ", 2), 6);
const task_id = fc.oneof({ arbitrary: fc.constant("long task"), weight: 2 }, pickName("task ", 8));

const outcome = fc.oneof(
  { arbitrary: fc.constant({ status: 200 }), weight: 6 },
  fc.constantFrom(
    { status: 500 },
    { status: 429 },
    { status: 200, partial: true },
    { status: 200, error: "The stream broke" },
  ),
  {
    arbitrary: fc.record({
      status: fc.constantFrom(429, 429, 200),
      throttle_class: fc.constantFrom("rpm", "tpm", "billing", "capacity"),
      throttled_by: makeRare(fc.constant("gateway")),
    }),
    weight: 3,
  },
);

const usage = fc
  .tuple(fc.nat(5000), fc.nat(900), makeOptional(fc.nat(3000), 2), makeRare(fc.nat(500)))
  .map(([uncached, output_tokens, cache_read_tokens, cache_write_tokens]) => ({
    input_tokens: uncached + (cache_read_tokens ?? 0) + (cache_write_tokens ?? 0),
    output_tokens,
    cache_read_tokens,
    cache_write_tokens,
  }));

/** The fields that one sender reports for a call. */
const reportedFields = fc.record({
  tenant,
  route: makeOptional(pickName("/route", 2)),
  request_id: makeOptional(pickName("request ", 60), 4),
  task_id: makeOptional(task_id, 5),
  attempt: makeOptional(fc.integer({ min: 1, max: 3 }), 2),
  attempts: makeRare(fc.integer({ min: 1, max: 4 })),
  final: makeOptional(fc.boolean(), 2),
  usage: makeOptional(usage),
  estimated_tokens: makeOptional(fc.nat(6000)),
  max_tokens: makeOptional(fc.constantFrom(256, 4096)),
  queue_delay_ms: makeOptional(duration),
  limiter_wait_ms: makeRare(duration),
  retry_delay_ms: makeOptional(duration, 2),
  latency_ms: makeOptional(duration, 6),
  ttft_ms: makeOptional(duration),
  governed: makeRare(fc.constant(true)),
  cost_usd: makeOptional(fc.nat(50_000).map((count) => count / 1e6)),
});

const headers = fc.record({
  "retry-after-ms": fc.constantFrom(500, 90_000),
  "x-ratelimit-limit-tokens": fc.constantFrom(8000, 30_000),
  "x-ratelimit-remaining-tokens": fc.nat(8000),
});

/** One to three reports of a call, some too far apart in time to be merged. */
const reportsOfCall = fc
  .record({
    ts: time,
    target: fc.constantFrom(...TARGETS),
    outcome,
    headers: makeOptional(headers, 2),
    keyed: fc.constantFrom("provider_request_id", "id"),
    first: reportedFields,
    others: fc.array(fc.tuple(fc.constantFrom(1, 1, 50, 240, 480), reportedFields), { maxLength: 2 }),
    alone: fc.boolean(),
  })
  .map(
    ({ ts, target, outcome, headers, keyed, first, others, alone }) =>
      (name: string) =>
        [[0, first] as const, ...(alone ? [] : others)].map(([seconds, { usage, ...fields }]) => ({
          ts: ts + seconds * 1000,
          [keyed]: name,
          ...target,
          ...outcome,
          ...fields,
          // Calls with different outcomes must not share an attempt key while they have no higher key in common.
          request_id: fields.request_id && `${fields.request_id} ${keyed}`,
          ...usage,
          // Cache counts go with the input that they are part of, whichever reporter's that is.
          ...(usage && {
            cache_read_tokens: usage.cache_read_tokens ?? 0,
            cache_write_tokens: usage.cache_write_tokens ?? 0,
          }),
          headers: target.provider === "openai" ? headers : undefined,
        })),
  );

const sample = fc.record({
  type: fc.constant("queue"),
  ts: time,
  queue: pickName("queue ", 2),
  tenant,
  provider: makeRare(fc.constant("openai")),
  depth: fc.nat(300),
  oldest_age_ms: fc.nat(90_000),
});

/** Task records often share a timestamp, to exercise the rule for ties. */
const taskRecord = fc.record({
  type: fc.constant("task"),
  ts: fc.oneof(time, fc.constant(MIDNIGHT + 11 * HOUR)),
  task_id,
  tenant,
  accepted: fc.boolean(),
});

/** Native records, all with keys. No two attempts share a millisecond, since their order would be undefined. */
export const traffic = fc
  .tuple(
    fc.array(reportsOfCall, { maxLength: 250, size: "max" }),
    fc.array(fc.oneof(sample, taskRecord), { maxLength: 40, size: "max" }),
  )
  .map(([calls, others]) => {
    const attempts = calls
      .flatMap((createReports, index) => createReports(`call ${index}`))
      .map((record, index) => ({ ...record, ts: record.ts + index }));
    return JSON.parse(
      JSON.stringify([...attempts, ...others.map((record, index) => ({ ...record, id: `other ${index}` }))]),
    ) as object[];
  });
