import { expect, test } from "vitest";
import { setUpEmptyServer } from "#test/support/traffic.ts";
import { readFixture } from "../support.ts";
import { type FieldCase, runFieldCase } from "./field-cases.ts";
import { REPORTED_CASES } from "./reported-cases.ts";

const server = setUpEmptyServer();

const FIXTURE_CASES: FieldCase[] = readFixture("field-cases.jsonl")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

test.each([...FIXTURE_CASES, ...REPORTED_CASES])("$name", async (fieldCase) => {
  const expected = Object.entries(fieldCase.expect).map(([key, value]) => [
    key,
    typeof value === "number" ? expect.closeTo(value, 8) : value,
  ]);
  expect(await runFieldCase(server, fieldCase)).toEqual(Object.fromEntries(expected));
});
