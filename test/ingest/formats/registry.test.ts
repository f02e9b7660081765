import { expect, test } from "vitest";
import { convertEntry } from "#ingest/formats/decode.ts";
import { detectLogFormat, LOG_FORMATS } from "#ingest/formats/registry.ts";
import { readFixture } from "../support.ts";

test.each([
  ["litellm", JSON.parse(readFixture("litellm-success.json"))],
  ["kong", [JSON.parse(readFixture("kong-success.json"))]],
  ["envoy", [JSON.parse(readFixture("envoy-access-log.ndjson").split("\n")[0]!)]],
  ["native", [{ provider: "openai", model: "gpt-4o", start_time: 1 }, { response_code: 200 }]],
  ["native", []],
])("detects the %s format from a file's first entries", (expectedName, entries) => {
  expect(detectLogFormat(entries).name).toBe(expectedName);
});

test("only LiteLLM skips null entries", () => {
  const skippingFormats = LOG_FORMATS.filter((format) => convertEntry(null, format) === undefined);
  expect(skippingFormats.map(({ name }) => name)).toEqual(["litellm"]);
});
