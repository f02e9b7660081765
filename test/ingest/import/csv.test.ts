import { expect, test } from "vitest";
import { ValidationError } from "#ingest/core/validation-error.ts";
import { WallClock } from "#ingest/formats/native/time.ts";
import { createZoneConverter, readCellTime } from "#ingest/import/dates.ts";
import { transcodeToUtf8 } from "#ingest/import/encoding.ts";
import { createRecordReader } from "#ingest/import/file.ts";
import { importOptionsSchema } from "#ingest/import/options.ts";

async function readCsv(file: string | Buffer, options = {}) {
  const chunks = [Buffer.from(file)];
  const parsedOptions = importOptionsSchema.parse(options);
  const openText = () => transcodeToUtf8(chunks, parsedOptions.encoding);
  const reader = await createRecordReader(openText(), parsedOptions);
  const records: any[] = [];
  for await (const batch of reader.read(openText())) records.push(...batch);
  return records.filter(Boolean).map((record) => (record instanceof ValidationError ? record.message : record));
}

const ts = Date.UTC(2027, 0, 13, 14, 5, 6);
const CLEAN = "ts,model,input_tokens,latency_ms\n2027-01-13T14:05:06Z,é,1234,812.5\n";

test.each([
  ["clean", CLEAN],
  ["a mark, CRLF and empty rows", `\uFEFF${CLEAN.replaceAll("\n", "\r\n,,,\r\n\r\n")}`],
  ["UTF-16 with tabs", Buffer.from(`\uFEFF${CLEAN.replaceAll(",", "\t")}`, "utf16le")],
  ["a title", `Model, usage\n\n${CLEAN}`],
  ["the header again", `${CLEAN}${CLEAN.split("\n")[0]}`],
  ["other names", ' Timestamp , MODEL, Prompt Tokens, Latency (ms)\n2027-01-13T14:05:06Z , é , "1,234", 812.5'],
  ["German numbers", "sep=;\nts;model;input_tokens;latency_ms\n2027-01-13T14:05:06Z;é;1.234;812,5"],
  ["French numbers", "ts;model;input_tokens;latency_ms\n2027-01-13T14:05:06Z;é;1\u202f234;812,5;;"],
])("%s", async (_, file) => {
  expect(await readCsv(file)).toEqual([{ ts, model: "é", input_tokens: 1234, latency_ms: 812.5 }]);
});

test("parses 1,234 by the file's other numbers or by --decimal, and otherwise rejects it", async () => {
  const file = "model;latency_ms\na;1,234";
  expect(await readCsv(file)).toEqual([expect.stringMatching(/"1,234".*decimal option/)]);
  expect((await readCsv(`${file}\na;0,5`))[0].latency_ms).toBe(1.234);
  expect((await readCsv(`${file}\na;0.5`))[0].latency_ms).toBe(1234);
  expect((await readCsv(file, { decimal: "comma" }))[0].latency_ms).toBe(1.234);
});

test("parses 01/02 by the file's other dates or by --date-order, and otherwise rejects it", async () => {
  const file = "ts,model\n01/02/2027 10:00,a";
  expect(await readCsv(file)).toEqual([expect.stringMatching(/date_order option/)]);
  expect((await readCsv(`${file}\n31/01/2027 10:00,a`))[0].ts.ms).toBe(Date.UTC(2027, 1, 1, 10));
  expect((await readCsv(file, { date_order: "mdy" }))[0].ts.ms).toBe(Date.UTC(2027, 0, 2, 10));
});

test.each([
  "2027/01/13 14:05:06",
  "1/13/2027 2:05:06 PM",
  "1/13/27 14:05:06",
  "13.01.2027 14:05:06",
  "13-Jan-2027 14:05:06",
  "January 13, 2027 2:05:06 p.m.",
  "46400.586875",
  "46400,586875",
])("a spreadsheet's %s", (cell) => {
  expect(readCellTime(cell, undefined)).toEqual(new WallClock(ts));
});

test("converts local times across DST transitions, and rejects ambiguous and nonexistent ones", () => {
  const convertBerlinTime = (...parts: [number, number, number]) =>
    createZoneConverter("Europe/Berlin")(new WallClock(Date.UTC(2026, ...parts)));
  expect([convertBerlinTime(9, 25, 1), convertBerlinTime(9, 25, 3)]).toEqual([
    Date.UTC(2026, 9, 24, 23),
    Date.UTC(2026, 9, 25, 2),
  ]);
  expect(convertBerlinTime(9, 25, 2)).toMatchObject({ message: expect.stringMatching(/twice/) });
  expect(convertBerlinTime(2, 29, 2)).toMatchObject({ message: expect.stringMatching(/never/) });
});

test("rejects only the malformed rows", async () => {
  const file = 'id,model\n1,a,b\n1.23457E+15,a\n3,a\n4,"a\n5,a';
  const matchError = (pattern: RegExp) => expect.stringMatching(pattern);
  expect(await readCsv(file)).toEqual([
    matchError(/more cells/),
    matchError(/rounded/),
    { id: "3", model: "a" },
    matchError(/never closes/),
  ]);
});

test("columns named after response headers are read as headers", async () => {
  const [record] = await readCsv("model,x-ratelimit-limit-tokens\na,30000");
  expect(record.headers).toEqual({ "x-ratelimit-limit-tokens": "30000" });
});

test.each([
  ["PST", 8],
  ["asia/kolkata", -5.5],
  ["+09:00", -9],
])("converts local times in the zone %s", (zone, hoursToUtc) => {
  expect(createZoneConverter(zone)(new WallClock(ts))).toBe(ts + hoursToUtc * 3_600_000);
});

test("refuses a file that is invalid in its encoding, and reads it in the given one", async () => {
  const file = Buffer.from("model,tenant\na,Caf\xe9 \x80", "latin1");
  await expect(readCsv(file)).rejects.toThrow(/not valid UTF-8.*encoding option.*windows-1252/);
  expect(await readCsv(file, { encoding: "windows-1252" })).toEqual([{ model: "a", tenant: "Café €" }]);
  await expect(readCsv(Buffer.from("model\n\xc3", "latin1"))).rejects.toThrow(/not valid UTF-8/);
});

test.each([
  ["Date,Time,model\n2027-01-13,14:05:06,a", {}],
  ["Time,Date,model\n2:05:06 PM,1/13/2027,a", {}],
  ["date;timestamp;model\n13.01.2027 00:00;14:05:06;a", {}],
  ["Date,Time,model\n46400,0.586875,a", {}],
  ["Date,model\n2027-01-13 14:05:06,a", {}],
  ["Tag,Uhrzeit,model\n13.01.2027,14:05:06,a", { map: ["date=Tag", "time=Uhrzeit"] }],
])("reads the date and time of %j", async (file, options) => {
  expect(await readCsv(file, options)).toEqual([{ ts: new WallClock(ts), model: "a" }]);
});

test("reads a Type column only if it holds record types, and does not read an ignored column", async () => {
  expect(await readCsv("Type,model\nchat,a\ntask,a\nembedding,a")).toEqual(Array(3).fill({ model: "a" }));
  expect(await readCsv("Type,depth\nqueue,1")).toEqual([{ type: "queue", depth: 1 }]);
  expect(await readCsv("id,model\n1,a", { ignore: "id" })).toEqual([{ model: "a" }]);
});

test("reads the accounting format, whose zero is a dash", async () => {
  const records = await readCsv('model,cost_usd\na, $-   \na, $ -   \na," $1,234.50 "');
  expect(records.map(({ cost_usd }) => cost_usd)).toEqual([0, 0, 1234.5]);
});

test("an explicit decimal mark overrides the inferred one, and a number that contradicts it is rejected", async () => {
  const file = "input_tokens;latency_ms\n1.500;1.500\n2;0,5";
  expect(await readCsv(file, { decimal: "point" })).toEqual([
    { input_tokens: 1.5, latency_ms: 1.5 },
    expect.stringMatching(/"0,5", which has no decimal point/),
  ]);
});

test.each([
  ["LABELS.TEAM", "labels.team"],
  ["Labels.Team", "labels.team"],
  ["Labels.costCenter", "labels.costCenter"],
  ["labels.TEAM", "labels.TEAM"],
])("the column %s fills %s", async (column, field) => {
  expect(await readCsv(`model,${column}\nm,Search`)).toEqual([{ model: "m", [field]: "Search" }]);
});
