import { describe, expect, test } from "vitest";
import { ValidationError } from "#ingest/core/validation-error.ts";
import { readRecord } from "#ingest/formats/native/read-record.ts";
import { nativeFormat } from "#ingest/formats/native.ts";
import { decodeBody } from "../support.ts";

const now = Date.parse("2027-01-02T12:00:00Z");
const context = { now, retentionDays: 35 };
const base = { provider: "openai", model: "gpt-4o", status: 200 };
const readAttempt = (fields: object, contextOverrides = {}): any =>
  readRecord({ ...base, ...fields }, { ...context, ...contextOverrides });

describe("times", () => {
  const expectedTime = Date.parse("2027-01-02T10:00:07.805Z");
  test.each([
    "2027-01-02T10:00:07.805Z",
    "2027-01-02T15:30:07.805999+05:30",
    "2027-01-02 05:00:07,805-0500",
    " 2027-01-02 10:00:07.805 UTC ",
    "2027-01-02t11:00:07.805+01",
    1798884007.805,
    1798884007805,
    1798884007805000,
    1798884007805000000,
    "1798884007805000000",
  ])("%s", (ts) => expect(readAttempt({ ts }).ts).toBe(expectedTime));

  test.each([
    ["2027-01-02T10:00:00", /no time zone.*Z or an offset/],
    ["2027-01-02", /no time of day/],
    ["2026-11-31T10:00:00Z", /not a real date/],
    ["2027-01-02T12:10:01Z", /10 minutes ahead/],
    ["2026-11-28T11:59:00Z", /35 days/],
    ["yesterday", /ISO 8601/],
    [-1, /ISO 8601/],
    [true, /ISO 8601/],
  ])("rejects %s", (ts, message) => {
    expect(readAttempt({ ts })).toMatchObject({ field: "ts", message: expect.stringMatching(message) });
  });

  test.each([undefined, null, "", " "])("%j defaults to now, and the record gets no fingerprint", (ts) => {
    expect(readAttempt({ ts })).toMatchObject({ ts: now, fingerprint: null });
  });
});

describe("non-canonical input", () => {
  const canonical = {
    ...base,
    ts: now,
    tenant: "42",
    input_tokens: 10,
    output_tokens: 2,
    latency_ms: 1.5,
    final: false,
  };

  test.each([
    { status: "200", input_tokens: " 10 ", latency_ms: "1.5", final: "FALSE", tenant: 42 },
    { provider: " OpenAI ", model: "gpt-4o\t", type: "Attempt", region: "", error: "", headers: [], id: "None" },
    { input_tokens: undefined, output_tokens: null, prompt_tokens: 10, completionTokens: "2" },
    { latency_ms: undefined, LatencyMs: 1.5 },
    { ts: undefined, timestamp: now },
    { ts: undefined, "@timestamp": 5, TS: now },
    { timestamp: "the shipper's", error: {}, max_tokens: "-", unknown: { anything: 1 } },
    { input_tokens: undefined, output_tokens: undefined, usage: '{"prompt_tokens":10,"completion_tokens":2}' },
  ])("%j", (changes) => expect(readAttempt({ ...canonical, ...changes })).toEqual(readAttempt(canonical)));

  test.each(["message", "log"])("a line that a shipper left in %s", (name) => {
    const { ts, ...untimed } = canonical;
    const wrapped = [
      { [name]: JSON.stringify(canonical), timestamp: "2027-01-02T11:00:00Z" },
      { [name]: JSON.stringify(untimed), date: ts / 1000 },
      { ...untimed, date: ts / 1000 },
    ];
    expect(decodeBody(JSON.stringify(wrapped), nativeFormat, now)).toEqual(Array(3).fill(readAttempt(canonical)));
  });
});

test.each([
  [{ provider: null }, "provider", /required/],
  [{ model: " " }, "model", /required/],
  [{ status: null }, "status", /required, unless/],
  [{ status: "ok" }, "status", /100 to 599/],
  [{ type: "span" }, "type", /attempt, queue, task/],
  [{ tenant: "x".repeat(201) }, "tenant", /200 characters/],
  [{ tenant: "a\0b" }, "tenant", /NUL/],
  [{ id: "a\ud800" }, "id", /broken Unicode/],
  [{ id: 2 ** 60 }, "id", /as a string/],
  [{ input_tokens: 2 ** 31 }, "input_tokens", /0 to 2147483647/],
  [{ input_tokens: 1.5 }, "input_tokens", /whole/],
  [{ input_tokens: "1,234" }, "input_tokens", /decimals or thousands/],
  [{ inputTokens: 1, prompt_tokens: 2 }, "input_tokens", /two names/],
  [{ input_tokens: 5, cache_read_tokens: 6 }, "input_tokens", /must include/],
  [{ usage: { prompt_tokens: 1e12 } }, "usage", /whole numbers/],
  [{ latency_ms: Infinity }, "latency_ms", /number from 0/],
  [{ cost_usd: -1 }, "cost_usd", /number from 0/],
  [{ attempts: 101 }, "attempts", /1 to 100/],
  [{ final: "maybe" }, "final", /true or false/],
  [{ throttle_class: "slow" }, "throttle_class", /one of rpm/],
  [{ type: "queue" }, "depth", /required/],
  [{ type: "task", task_id: "t" }, "accepted", /required/],
  [{ type: "task", task_id: "None", accepted: true }, "task_id", /placeholder/],
])("rejects %j", (fields, field, message) => {
  const error = readAttempt(fields);
  expect(error).toBeInstanceOf(ValidationError);
  expect(error).toMatchObject({ field, message: expect.stringMatching(message) });
});

test("a label's limit counts characters, not UTF-16 units", () => {
  expect(readAttempt({ tenant: "😀".repeat(200) }).labels.tenant).toHaveLength(400);
});

test("derives the throttle class, retry-after, rate-limit samples and provider request id from the response", () => {
  const headers = { "X-Request-Id": "req_1", "x-ratelimit-limit-tokens": "100", "retry-after": "2" };
  expect(
    readAttempt({ ts: now, status: 429, error: "Rate limit reached on tokens per min (TPM)", headers }),
  ).toMatchObject({
    throttle_class: "tpm",
    class_given: false,
    retry_after_ms: 2000,
    provider_request_id: "req_1",
    readings: [{ kind: "tpm", limit: 100 }],
    fingerprint: null,
  });
});

test("resolves provider aliases", () => {
  expect(readAttempt({ provider: "Azure.AI.OpenAI" }).labels.provider).toBe("azure");
  expect(readAttempt({ provider: "Ours" }, { aliases: new Map([["ours", "azure"]]) }).labels.provider).toBe("azure");
});

test("a tenant-scoped key writes only its tenants", () => {
  expect(readAttempt({}, { tenants: ["a"] }).labels.tenant).toBe("a");
  expect(readAttempt({ tenant: "b" }, { tenants: ["a"] }).field).toBe("tenant");
  expect(readAttempt({}, { tenants: ["a", "b"] }).field).toBe("tenant");
  expect(readAttempt({ type: "queue", depth: 1, tenant: "b" }, { tenants: ["a"] }).field).toBe("tenant");
});
