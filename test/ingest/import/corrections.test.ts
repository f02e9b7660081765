import { expect, test } from "vitest";
import { describeImport } from "#lib/sources/describe-import.ts";
import { DAY, formatIsoTime, HOUR, SECOND } from "#lib/util/time.ts";
import {
  createAttempt,
  expectVerified,
  queryMetrics,
  sendRecords,
  setUpEmptyServer,
  T0,
} from "#test/support/traffic.ts";

const server = setUpEmptyServer();

const uploadFile = async (file: string | Buffer, query = "", options = {}) =>
  (await server.post(`/api/v1/import?set=provider=openai&${query}`, file, options)).body;
const listImports = async (options = {}) => (await server.get("/api/v1/imports", options)).body.imports;
const removeImport = async (id: number, options = {}) => (await server.delete(`/api/v1/imports/${id}`, options)).status;
const queryTotals = async (metrics = ["attempts", "cost_usd"]) =>
  (await queryMetrics(server, metrics, { from: formatIsoTime(T0 - DAY), to: formatIsoTime(T0 + DAY) }))[0];

/** Rows come in equal pairs. Each costs $0.25, and `getModel` may leave its model out. */
function buildFile(rowCount: number, getModel = (_: number) => "gpt-4o", start = T0) {
  const rows = Array.from(
    { length: rowCount },
    (_, index) => `${formatIsoTime(start + (index >> 1) * SECOND)},${getModel(index)},success,0.250`,
  );
  return ["ts,model,status,cost_usd", ...rows].join("\n");
}
const omitEveryThird = (index: number) => (index % 3 === 0 ? "" : "gpt-4o");

test("a corrected, longer or reformatted file adds only what is new, and each import can be removed", async () => {
  const partial = await uploadFile(buildFile(60, omitEveryThird), "name=usage.csv");
  expect(partial).toMatchObject({ accepted: 40, rejected: 20 });
  const corrected = await uploadFile(buildFile(60));
  expect(corrected).toMatchObject({ accepted: 20, duplicates: 40 });
  const resaved = await uploadFile(
    `\uFEFF${buildFile(64).replaceAll(",", ";").replaceAll("0.250", "0,25").replaceAll("\n", "\r\n")}`,
  );
  expect(resaved).toMatchObject({ accepted: 4, duplicates: 60 });
  expect(await uploadFile(buildFile(60))).toMatchObject({ id: corrected.id, duplicates: 60 });
  expect(await queryTotals()).toEqual({ attempts: 64, cost_usd: 16 });
  expect(await listImports()).toMatchObject([
    { id: resaved.id },
    { id: corrected.id, accepted: 20, duplicates: 40 },
    { id: partial.id, name: "usage.csv", state: "done", rejected: 20, from: formatIsoTime(T0) },
  ]);

  const remaining = [];
  for (const { id } of [resaved, corrected, partial]) remaining.push([await removeImport(id), await queryTotals()]);
  expect(remaining).toEqual([
    [204, { attempts: 60, cost_usd: 15 }],
    [204, { attempts: 40, cost_usd: 10 }],
    [204, { attempts: 0, cost_usd: null }],
  ]);
  expect([await listImports(), await removeImport(partial.id)]).toEqual([[], 404]);
  await expectVerified(server);
});

test("a corrected file that ends now keeps the shift of its first version, until that is removed", async () => {
  const start = Date.UTC(2020, 0, 1);
  const first = await uploadFile(
    buildFile(200, (index) => (index < 20 || index > 60 ? "" : "gpt-4o"), start)
      .split("\n")
      .slice(0, 190)
      .join("\n"),
    "shift_to_now=true",
  );
  const second = await uploadFile(buildFile(400, undefined, start), "shift_to_now=true");
  expect(second).toMatchObject({ accepted: 359, duplicates: 41, shift_ms: first.shift_ms, imported_before: true });
  for (const { id } of [first, second]) await removeImport(id);
  expect(await uploadFile(buildFile(400, undefined, start), "shift_to_now=true")).toMatchObject({
    accepted: 400,
    imported_before: false,
  });
});

test("importing a file again with another zone or mapping replaces the first import", async () => {
  const file = `Date,Time,model,status,a,b\n${formatIsoTime(T0).slice(0, 19).replace("T", ",")},gpt-4o,ok,1,20`;
  const first = await uploadFile(file, "timezone=Asia/Tokyo&map=input_tokens=a");
  expect(first.from).toBe(formatIsoTime(T0 - 9 * HOUR));
  expect(await uploadFile(file, "timezone=UTC&map=input_tokens=b")).toMatchObject({
    from: formatIsoTime(T0),
    replaced: [first.id],
  });
  expect(await queryTotals(["attempts", "input_tokens"])).toEqual({ attempts: 1, input_tokens: 20 });
  expect(await listImports()).toHaveLength(1);
});

test("removal takes an import's fields out of a call that was also sent directly", async () => {
  await sendRecords(server, [createAttempt(1, { id: "call", input_tokens: 5 })]);
  const { id } = await uploadFile(`id,ts,model,status,input_tokens,output_tokens\ncall,${T0},gpt-4o,200,7,9`);
  expect(await queryTotals(["input_tokens", "output_tokens"])).toEqual({ input_tokens: 7, output_tokens: 9 });
  await removeImport(id);
  expect(await queryTotals(["input_tokens", "output_tokens"])).toEqual({ input_tokens: 5, output_tokens: 0 });
  await expectVerified(server);
});

test("a second file whose ID column restarts at 1 is new, and a later file corrects a row with an id", async () => {
  const buildNumberedFile = (start: number, tokens: number) =>
    `ID,ts,model,status,input_tokens\n1,${start},gpt-4o,200,${tokens}\n2,${start + SECOND},gpt-4o,200,${tokens}`;
  await uploadFile(buildNumberedFile(T0, 1));
  expect(await uploadFile(buildNumberedFile(T0 + 30 * SECOND, 10))).toMatchObject({ accepted: 2 });
  expect(await uploadFile(buildNumberedFile(T0, 100))).toMatchObject({ duplicates: 2 });
  expect(await queryTotals(["attempts", "input_tokens"])).toEqual({ attempts: 4, input_tokens: 220 });
});

test("rows that differ only in a column that is not read are different calls", async () => {
  for (const host of ["a", "b"])
    expect(await uploadFile(`ts,model,status,host\n${T0},gpt-4o,200,${host}`)).toMatchObject({ accepted: 1 });
});

test("a key lists the imports of its scope, and removes only its own", async () => {
  const [acme, globex, unscoped] = await Promise.all(
    [["acme"], ["globex"], undefined].map(async (tenants) => ({
      key: await server.createKey(["ingest", "read"], tenants),
    })),
  );
  const first = await uploadFile(buildFile(2), "", acme);
  const second = await uploadFile(buildFile(2), "", globex);
  expect(second).toMatchObject({ accepted: 2, imported_before: false });
  await uploadFile(buildFile(4));
  expect(await listImports(acme)).toMatchObject([{ id: first.id }]);
  expect(await removeImport(first.id, unscoped)).toBe(403);
  expect([await removeImport(second.id, acme), await removeImport(first.id, acme)]).toEqual([404, 204]);
  expect((await queryTotals()).attempts).toBe(6);
});

test("a file that is invalid in its encoding stores nothing, even if the invalid byte is at its end", async () => {
  const file = Buffer.from(`${buildFile(6000)}\n${T0},café,200,1`, "latin1");
  expect((await uploadFile(file)).error.message).toMatch(/not valid UTF-8/);
  expect((await queryTotals()).attempts).toBe(0);
});

test("a preview gives the columns, the first records and the errors, and stores nothing", async () => {
  const previewFile = async (query: string) =>
    (await server.post(`/api/v1/import/preview?${query}`, `When;Engine;Env\n${T0};gpt-4o;prod\nsoon;gpt-4o;prod`)).body;
  expect(await previewFile("")).toMatchObject({
    mapping_error: expect.stringMatching(/map option/),
    columns: [{ name: "When", field: null }, { name: "Engine", examples: ["gpt-4o"] }, { name: "Env" }],
  });
  expect(
    await previewFile("map=ts=When&map=model=Engine&map=labels.env=Env&set=provider=openai&set=status=ok"),
  ).toMatchObject({
    valid: 1,
    errors: [{ place: "row 3", field: "ts" }],
    records: [{ ts: formatIsoTime(T0), model: "gpt-4o", status: 200, "labels.env": "prod" }],
  });
  expect([await listImports(), (await queryTotals()).attempts]).toEqual([[], 0]);
});

test("messages name flags for the command, and fields for the page", async () => {
  const response = await uploadFile("ts,model,status\n2027-01-02 10:00,a,200");
  expect(describeImport(response, "command").problems).toEqual([expect.stringMatching(/with --timezone UTC$/)]);
  expect(describeImport(response, "page").problems).toEqual([expect.stringMatching(/with “Time zone”$/)]);
});
