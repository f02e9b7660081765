import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readResponse } from "#lib/providers/index.ts";
import { MAX_ERROR_LENGTH } from "#lib/providers/redact.ts";

const getStoredError = (error: unknown) => readResponse("openai", { status: 400, error }).error;

const RANDOM = "Zq7Xk2Lm9Pw4Rt6Yv8Bn3Cd5Fg1Hj0Ks";

test.each([
  `Incorrect API key provided: sk-proj-${RANDOM}. You can find yours online.`,
  "Incorrect API key provided: sk-Zq7Xk2*****0Ks.",
  `bad sk-ant-api03-${RANDOM}`,
  "refused gsk_Zq7Xk2",
  `key AIza${RANDOM} expired`,
  "Authorization: Bearer Zq7Xk2",
  "header was Basic Zq7Xk2==",
  "x-api-key: Zq7Xk2",
  "api_key='Zq7Xk2'",
  "Received API Key = Zq7Xk2, Key Hash (Token) =Zq7Xk2",
  "POST https://example.test/v1/models?key=Zq7Xk2&alt=sse failed",
  "could not reach https://me:Zq7Xk2@example.test/",
  `access denied for ${RANDOM}`,
  "access denied for wJalr/Zq7Xk2DENG/bPxRfiCYabcDEFghiKEY12",
  `${"word ".repeat(58)}sk-${RANDOM}`,
  "s\0k-Zq7Xk2 was refused",
  { error: { message: "No.", code: `sk-${RANDOM}` } },
  { message: "No.", config: { headers: { Authorization: "Zq7Xk2" } }, headers: { "x-api-key": "Zq7Xk2" } },
])("redacts credentials from %j", (error) => {
  expect(getStoredError(error)).not.toMatch(/Zq7X/);
});

test.each([
  { error: { message: "Failed to call a function.", failed_generation: "PRIVATE words" } },
  { error: { message: "Flagged", metadata: { flagged_input: "PRIVATE words" } } },
  { detail: [{ msg: "Field required", input: { message: "PRIVATE words" } }] },
  { choices: [{ message: { content: "PRIVATE" }, error: { message: "Cut off" } }] },
  'Error code: 422 - {"detail": [{"msg": "Field required", "input": {"chat": [{"message": "PRIVATE words"}]}}]}',
  '{"error": {"message": "No"}, "request": {"text": "{\\"message\\": \\"PRIVATE\\"}"}}',
  "litellm.BadRequestError: no\nMessages: `[{'role': 'user', 'content': 'PRIVATE words'}]`",
  'Failed to parse Reply from completion {"message": "PRIVATE words"}.',
  'Request body: {"message": "PRIVATE words"}',
  "JSON parsing failed: Text: PRIVATE words",
  "Invalid prompt: PRIVATE words",
  "1 validation error [type=string_type, input_value='PRIVATE', input_type=str]",
  "'it's PRIVATE words' is not of type 'object' - 'messages.0'",
  'Could not embed "PRIVATE words that were cut o',
  "Could not embed “PRIVATE”",
  "Boom\nTraceback (most recent call last):\n  call(PRIVATE)",
])("redacts prompts and completions from %j", (error) => {
  expect(getStoredError(error)).not.toMatch(/PRIVATE/);
});

test.each([
  [
    { error: { message: "Incorrect API key provided", code: "invalid_api_key" } },
    "[invalid_api_key] Incorrect API key provided",
  ],
  ["The model `gpt-9` does not exist", "The model `gpt-9` does not exist"],
  [
    "This model's limit isn't enough for req_1ce25762e8ea0291e68d3ddc78d7af5a",
    "This model's limit isn't enough for req_1ce25762e8ea0291e68d3ddc78d7af5a",
  ],
  ['event: error\ndata: {"type":"error","error":{"type":"api_error","message":"Broke"}}', "[api_error] Broke"],
  [{}, "error"],
  ["\0", "error"],
])("stores %j as %s", (error, text) => {
  expect(getStoredError(error)).toBe(text);
});

test("stores short printable text for any error, and null only when there is none", async () => {
  const text = fc.string({
    unit: fc.oneof(fc.constantFrom(...`{}[]"'\\:\0\ud83d`, "message", "😀"), fc.string()),
    maxLength: 400,
  });
  await fc.assert(
    fc.property(
      fc.oneof(text, fc.anything(), fc.record({ error: fc.record({ message: text, code: text }) })),
      (error) => {
        const result = getStoredError(error);
        if (error === null || error === undefined || error === "" || error === false) return result === null;
        expect(result).toMatch(/^[^\p{Cc}\p{Cs}]+$/u);
        expect(result.length).toBeLessThanOrEqual(MAX_ERROR_LENGTH);
      },
    ),
    { seed: 3, numRuns: 2000 },
  );
});

test("classifies an error with a circular reference", () => {
  const error = { message: "Rate limit reached on tokens per min", errors: [] };
  error.errors.push(error, error, error);
  expect(readResponse("openai", { status: 429, error }).throttle_class).toBe("tpm");
});
