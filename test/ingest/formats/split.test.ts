import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ValidationError } from "#ingest/core/validation-error.ts";
import { JsonSplitter } from "#ingest/json/split.ts";

function splitJson(input: string | Uint8Array, size = Infinity): unknown[] {
  const bytes = Buffer.from(input);
  const splitter = new JsonSplitter();
  const entries = [];
  for (let offset = 0; offset < bytes.length; offset += size) {
    entries.push(...splitter.push(bytes.subarray(offset, offset + size), offset + size >= bytes.length));
  }
  return entries;
}

const maskErrors = (entries: unknown[]) => entries.map((entry) => (entry instanceof ValidationError ? "fault" : entry));
const [a, b] = [{ a: 1 }, { b: 2 }];

test.each([
  ['\uFEFF{"a":1}\r\n\r\n  {"b":2} \r\n', [a, b]],
  ['{"a":1}{"b":2}', [a, b]],
  ['[{"a":1},{"b":2},]', [a, b]],
  ['[{"a":1}]\n[{"b":2}]', [a, b]],
  ['{"a":1}\n{"cut":"of\n{"b":2}', [a, "fault", b]],
  ['{"a":1}\n{"cut":\n{"b":2}', [a, "fault", b]],
  ['{"cut":[1,\nnot json\n[INFO] ready\n{"b":2}', ["fault", "fault", "fault", b]],
  ['[INFO] ready\n{"b":2}', ["fault", b]],
  ['[{"a":1},{oops},7,{"b":2}]', [a, "fault", 7, b]],
  ['[{"a":1},{"b":', [a, "fault"]],
  ['[{"a":1}', [a, "fault"]],
  ["[]", []],
])("%j", (text, expected) => {
  for (const size of [Infinity, 1, 5]) expect(maskErrors(splitJson(text, size))).toEqual(expected);
});

test("invalid UTF-8 and deep nesting each reject one record", () => {
  const deep = `{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`;
  const body = Buffer.concat([Buffer.from('{"a":"'), Buffer.of(0xff), Buffer.from(`"}\n${deep}\n{"b":2}`)]);
  const errors = [/UTF-8/, /nested more than 64/].map((cause) => ({ message: expect.stringMatching(cause) }));
  expect(splitJson(body)).toMatchObject([...errors, b]);
});

const record = fc.dictionary(fc.string({ unit: "grapheme" }), fc.jsonValue({ maxDepth: 3 }), { maxKeys: 4 });
const layouts = [
  (records: unknown[]) => JSON.stringify(records),
  (records: unknown[]) => JSON.stringify(records, null, 2),
  (records: unknown[]) => records.map((entry) => JSON.stringify(entry)).join("\r\n"),
  (records: unknown[]) => records.map((entry) => JSON.stringify(entry, null, "\t")).join("\n"),
];

test("round-trips any records in any layout and chunk size", async () => {
  await fc.assert(
    fc.property(
      fc.array(record),
      fc.constantFrom(...layouts),
      fc.integer({ min: 1, max: 200 }),
      (records, serialize, size) => {
        expect(JSON.stringify(splitJson(serialize(records), size))).toBe(JSON.stringify(records));
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});

test("rejects only the truncated NDJSON line", async () => {
  await fc.assert(
    fc.property(record, fc.nat(), (entry, cut) => {
      const line = Buffer.from(JSON.stringify(entry));
      const body = [
        Buffer.from('{"a":1}\n'),
        line.subarray(0, 1 + (cut % (line.length - 1))),
        Buffer.from('\n{"b":2}'),
      ];
      expect(maskErrors(splitJson(Buffer.concat(body)))).toEqual([a, "fault", b]);
    }),
    { seed: 2, numRuns: 500 },
  );
});

test("never throws on random bytes", async () => {
  const noise = fc.array(fc.constantFrom(...Buffer.from('{}[]",:\\\n\r a1'), 0, 0xef, 0xff), { size: "large" });
  await fc.assert(
    fc.property(noise, fc.integer({ min: 1, max: 50 }), (bytes, size) => {
      expect(splitJson(Uint8Array.from(bytes), size).length).toBeLessThanOrEqual(bytes.length + 1);
    }),
    { seed: 3, numRuns: 1000 },
  );
});
