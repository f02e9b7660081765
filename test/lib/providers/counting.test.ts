import { describe, expect, test } from "vitest";
import {
  calculateCharge,
  calculateReservation,
  getBaseModel,
  getModelCounting,
  getPoolName,
  getQuotaDayEnd,
  getQuotaDayStart,
  getSharedQuotaKey,
  normalizeProvider,
  readUsage,
} from "#lib/providers/index.ts";

const NULL_FIELDS = Object.fromEntries(
  "error partial attempts throttle_class throttled_by cache_hit estimated_tokens max_tokens input_tokens output_tokens cache_read_tokens"
    .split(" ")
    .map((field) => [field, null]),
);
const getCharge = (provider: string, fields, model = "m") =>
  calculateCharge({ ...NULL_FIELDS, status: 200, ...fields, labels: { provider, model } });

const USED = { input_tokens: 1000, cache_read_tokens: 600, output_tokens: 50, max_tokens: 2000, estimated_tokens: 900 };
const THROTTLED = { status: 429, throttle_class: "tpm", max_tokens: 2000, estimated_tokens: 900 };

describe("charges", () => {
  test.each([
    ["openai", "gpt-4o", 2000, 2000, 2000],
    ["azure", "gpt-4o", 3000, 2900, 2900],
    ["anthropic", "claude-sonnet-4-5", 450, 0, 900],
    ["anthropic", "claude-3-5-haiku-20241022", 1050, 0, 900],
    ["gemini", "gemini-2.5-pro", 1000, 0, 900],
    ["bedrock", "us.anthropic.claude-3-7-sonnet-20250219-v1:0", 650, 0, 900],
    ["bedrock", "anthropic.claude-3-5-sonnet-20241022-v2:0", 450, 0, 900],
    ["groq", "llama-3.3-70b-versatile", 450, 0, 900],
    ["cerebras", "gpt-oss-120b", 3000, 0, 2900],
    ["other", "m", 1050, 0, 900],
  ])(
    "%s %s charges %i tokens for a success and %i for a throttled attempt, whose demand is %i",
    (provider, model, used, throttled, demand) => {
      expect(getCharge(provider, USED, model)).toMatchObject({ request: true, tokens: used, demand: used });
      expect(getCharge(provider, THROTTLED, model)).toMatchObject({
        request: throttled > 0,
        tokens: throttled,
        demand,
      });
    },
  );

  test("Azure charges the output where no cap was set", () => {
    expect(getCharge("azure", { ...USED, max_tokens: null }).tokens).toBe(1050);
  });

  test("Anthropic charges a broken stream for its input and output separately", () => {
    expect(getCharge("anthropic", { ...USED, throttle_class: "capacity", partial: true })).toMatchObject({
      request: true,
      input: 400,
      output: 50,
    });
  });

  test("a failure that was not throttled counts as a request", () => {
    expect(getCharge("anthropic", { status: 500 })).toMatchObject({ request: true, tokens: 0 });
  });

  test("an attempt throttled by a gateway counts only as demand, and a gateway cache hit is free", () => {
    const noCharge = { request: false, tokens: 0, input: 0, output: 0 };
    expect(getCharge("openai", { ...THROTTLED, throttled_by: "gateway" })).toEqual({ ...noCharge, demand: 2000 });
    expect(getCharge("openai", { ...USED, cache_hit: true })).toEqual({ ...noCharge, demand: 0 });
  });

  test("charges a success that followed attempts throttled by a gateway", () => {
    expect(getCharge("openai", { ...USED, attempts: 3, throttle_class: "rpm", throttled_by: "gateway" }).tokens).toBe(
      2000,
    );
  });

  test("reserves tokens on arrival by each provider's rule", () => {
    const reservedTokens = ["openai", "azure", "anthropic", "bedrock"].map(
      (provider) => calculateReservation(getModelCounting(provider, "m"), 100, 400).tokens,
    );
    expect(reservedTokens).toEqual([400, 500, 100, 500]);
  });
});

test.each([
  [
    "openai",
    {
      prompt_tokens: 100,
      completion_tokens: 20,
      total_tokens: 120,
      prompt_tokens_details: { cached_tokens: 60 },
      completion_tokens_details: { reasoning_tokens: 5 },
    },
    [100, 20, 60, null],
  ],
  [
    "openai",
    { input_tokens: 100, output_tokens: 20, input_tokens_details: { cached_tokens: 60 } },
    [100, 20, 60, null],
  ],
  ["openai", { prompt_tokens: 8, total_tokens: 8 }, [8, null, null, null]],
  [
    "anthropic",
    { input_tokens: 10, output_tokens: 20, cache_read_input_tokens: 60, cache_creation_input_tokens: 30 },
    [100, 20, 60, 30],
  ],
  [
    "anthropic",
    { prompt_tokens: 100, completion_tokens: 20, cache_read_input_tokens: 60, cache_creation_input_tokens: 30 },
    [100, 20, 60, 30],
  ],
  [
    "gemini",
    { promptTokenCount: 100, candidatesTokenCount: 15, thoughtsTokenCount: 5, cachedContentTokenCount: 60 },
    [100, 20, 60, null],
  ],
  [
    "vertex",
    { prompt_token_count: 100, candidates_token_count: null, thoughts_token_count: 20 },
    [100, 20, null, null],
  ],
  [
    "bedrock",
    { inputTokens: 10, outputTokens: 20, cacheReadInputTokens: 60, cacheWriteInputTokens: 30 },
    [100, 20, 60, 30],
  ],
  ["openai", { inputTokens: 100, outputTokens: 20, inputTokenDetails: { cacheReadTokens: 60 } }, [100, 20, 60, null]],
  ["deepseek", { prompt_tokens: 100, completion_tokens: 20, prompt_cache_hit_tokens: 60 }, [100, 20, 60, null]],
  [
    "xai",
    {
      prompt_tokens: 100,
      completion_tokens: 15,
      total_tokens: 120,
      completion_tokens_details: { reasoning_tokens: 5 },
    },
    [100, 20, null, null],
  ],
  [
    "cohere",
    { billed_units: { input_tokens: 9, output_tokens: 19 }, tokens: { input_tokens: 100, output_tokens: 20 } },
    [100, 20, null, null],
  ],
  ["openai", { prompt_tokens: -1, completion_tokens: "x" }, [null, null, null, null]],
  ["openai", null, [null, null, null, null]],
])("%s usage %j", (provider, usage, expected) => {
  expect(Object.values(readUsage(provider, usage))).toEqual(expected);
});

test("normalizes provider names, applying the user's aliases first", () => {
  const names = [
    "Azure.AI.OpenAI",
    "aws.bedrock",
    "vertex_ai",
    "x_ai",
    "openai.chat",
    "gcp.gemini",
    " My-LLM ",
    "constructor",
  ];
  expect(names.map((name) => normalizeProvider(name))).toEqual([
    "azure",
    "bedrock",
    "vertex",
    "xai",
    "openai",
    "gemini",
    "my-llm",
    "constructor",
  ]);
  expect(normalizeProvider("Google", new Map([["google", "vertex"]]))).toBe("vertex");
});

test.each([
  ["gpt-4o-2024-08-06", "gpt-4o"],
  ["claude-sonnet-4-5-20250929", "claude-sonnet-4-5"],
  ["claude-sonnet-4@20250514", "claude-sonnet-4"],
  ["gpt-3.5-turbo-0125", "gpt-3.5-turbo"],
  ["llama3-70b-8192", "llama3-70b-8192"],
  ["deepseek-r1-0528", "deepseek-r1-0528"],
  ["model-20251399", "model-20251399"],
])("the base of %s is %s", (model, base) => {
  expect(getBaseModel(model)).toBe(base);
});

test("a pool names its account, region and batch tier", () => {
  const labels = { provider: "azure", model: "gpt-4o-2024-08-06" };
  expect(getPoolName({ ...labels, service_tier: "flex" })).toBe("azure/default/gpt-4o");
  expect(getPoolName({ ...labels, account: "a", region: "eastus", service_tier: "batch" })).toBe(
    "azure/a/gpt-4o@eastus:batch",
  );
});

test("Anthropic's families share a quota", () => {
  const getKey = (provider: string, model: string) => getSharedQuotaKey(`${provider}/default/${model}`);
  expect(getKey("anthropic", "claude-opus-4-5")).toBe(getKey("anthropic", "claude-opus-4-8"));
  expect(getKey("anthropic", "claude-sonnet-4-6")).toMatch(/Sonnet/);
  expect([getKey("anthropic", "claude-opus-4-1"), getKey("bedrock", "claude-opus-4-5")]).toEqual([null, null]);
});

test.each([
  ["gemini", "2027-01-02T07:59:59Z", "2027-01-01T08:00:00Z", "2027-01-02T08:00:00Z"],
  ["gemini", "2027-01-02T08:00:00Z", "2027-01-02T08:00:00Z", "2027-01-03T08:00:00Z"],
  ["gemini", "2027-03-14T20:00:00Z", "2027-03-14T08:00:00Z", "2027-03-15T07:00:00Z"],
  ["openai", "2027-01-02T07:59:59Z", "2027-01-02T00:00:00Z", "2027-01-03T00:00:00Z"],
])("%s's day at %s runs from %s to %s", (provider, time, start, end) => {
  expect([getQuotaDayStart(provider, Date.parse(time)), getQuotaDayEnd(provider, Date.parse(time))]).toEqual([
    Date.parse(start),
    Date.parse(end),
  ]);
});
