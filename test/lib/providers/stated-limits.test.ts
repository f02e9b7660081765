import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readResponse } from "#lib/providers/response.ts";
import { parseStatedLimits } from "#lib/providers/stated-limits.ts";

const RESPONSES = readFileSync(new URL("../../fixtures/provider-responses.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

test.each([
  ["openai-tpm-hint-in-message", { tpm: 40_000 }],
  ["openai-rpm-upsell-mentions-billing", { rpm: 5 }],
  ["anthropic-output-tpm", { output_tpm: 12_000 }],
  ["gemini-rpm-behind-billing-wording", { rpm: 12 }],
  ["groq-tpm-upsell-links-billing", { tpm: 9000 }],
  ["openai-rpd-python-string-short-hint", {}],
  ["gemini-daily-with-seconds-hint", {}],
  ["litellm-own-rpm", {}],
])("%s states the per-minute limits %j", (name, expected) => {
  const response = RESPONSES.find((candidate) => candidate.name === name);
  expect(parseStatedLimits(readResponse(response.provider, response), JSON.stringify(response.error))).toEqual(
    expected,
  );
});
