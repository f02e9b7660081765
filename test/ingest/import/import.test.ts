import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import { runLoadline } from "#test/support/process.ts";
import { startTestServer, type TestServer } from "#test/support/server.ts";
import { queryTotals, RECENT_TIME } from "../support.ts";

let app: TestServer;
const directory = mkdtempSync(join(tmpdir(), "loadline-import-test-"));
beforeAll(async () => {
  app = await startTestServer();
});
afterAll(async () => {
  rmSync(directory, { recursive: true });
  await app.close();
});

const uploadFile = (file: string | Buffer, query = "", options = {}) =>
  app.post(`/api/v1/import?${query}`, file, options);
const queryTenantTotals = (tenant: string) => queryTotals(app, ["attempts", "input_tokens"], { tenant: [tenant] });

const TRACE = `TIMESTAMP,ContextTokens,GeneratedTokens\r
2020-05-06 08:00:03.1234560,100,10\r
2020-05-06 08:00:03.1234560,100,10\r
2020-05-06 08:30:00.0000000,50,5`;
const TRACE_OPTIONS = "map=input_tokens=ContextTokens&set=provider=azure&set=model=gpt-4o&set=status=200";

test("the command imports an old trace once, across repeated runs and with or without gzip", async () => {
  const path = join(directory, "trace.csv.gz");
  writeFileSync(path, gzipSync(TRACE));
  const options = [...new URLSearchParams(`${TRACE_OPTIONS}&set=tenant=cli`)].flatMap(([name, value]) => [
    `--${name}`,
    value,
  ]);
  const env = { DATABASE_URL: app.db.url };
  const first = await runLoadline(["import", path, ...options, "--shift-to-now"], env);
  expect(first).toMatchObject({ code: 0, stdout: expect.stringMatching(/^3 accepted.*\n.*GeneratedTokens/) });
  const second = await runLoadline(["import", "-", ...options, "--json"], env, `${TRACE}`);
  expect(JSON.parse(second.stdout)).toMatchObject({ accepted: 0, duplicates: 3, imported_before: true });
  expect(await queryTenantTotals("cli")).toEqual({ attempts: 3, input_tokens: 250 });
});

test("the command prints each kind of validation error once, with its row and fix", async () => {
  const file = `Report\n\nts,provider,model,status\n${RECENT_TIME},a,b,200\n${RECENT_TIME},a,,200\n${RECENT_TIME},a,,200`;
  const { code, stderr } = await runLoadline(["import", "-"], { DATABASE_URL: app.db.url }, file);
  expect([code, stderr]).toEqual([
    2,
    "row 5 and 1 more: model is required. Add it with --map model=COLUMN or --set model=VALUE\n",
  ]);
});

test("a shift is whole minutes, and a run that stored nothing does not pin the file", async () => {
  const query = `${TRACE_OPTIONS}&set=tenant=shift`;
  expect((await uploadFile(TRACE, query)).body.error.message).toMatch(/no time zone.*timezone option/);
  expect((await uploadFile(TRACE, `${query}&timezone=UTC`)).body.error.message).toMatch(/shift_to_now option/);
  const { body } = await uploadFile(TRACE, `${query}&shift_to_now=true`);
  expect([body.accepted, body.shift_ms % MINUTE]).toEqual([3, 0]);
  expect(Date.now() - Date.parse(body.to)).toBeLessThan(2 * MINUTE);
  const again = await uploadFile(
    TRACE,
    `${query}&shift_to_now=true&timezone=Asia/Tokyo&map=output_tokens=GeneratedTokens`,
  );
  expect(again.body).toMatchObject({ duplicates: 3, to: body.to });
  expect((await queryTotals(app, ["output_tokens"], { tenant: ["shift"] })).output_tokens).toBe(25);
  expect((await uploadFile(TRACE, `${TRACE_OPTIONS}&set=tenant=twin&shift_to_now=true`)).body.accepted).toBe(3);
});

test("a file imported at its own times is not imported again when shifted, nor after it was posted", async () => {
  const file = JSON.stringify({ ts: RECENT_TIME - HOUR, provider: "a", model: "b", status: 200, tenant: "own" });
  await app.post("/api/v1/ingest", file);
  expect((await uploadFile(file)).body.duplicates).toBe(1);
  expect((await uploadFile(file, "shift_to_now=true")).body).toMatchObject({ duplicates: 1, shift_ms: 0 });
});

test("JSON is mapped by path, and its times read in the given zone", async () => {
  const localTime = formatIsoTime(RECENT_TIME + 9 * HOUR).slice(0, -1);
  const file = JSON.stringify([{ at: localTime, Provider: "a", model: "b", status: "200", use: { in: 7 } }], null, 2);
  const { body } = await uploadFile(file, "map=ts=at&map=input_tokens=use.in&set=tenant=json&timezone=Asia/Tokyo");
  expect([body.from, await queryTenantTotals("json")]).toEqual([
    formatIsoTime(RECENT_TIME),
    { attempts: 1, input_tokens: 7 },
  ]);
});

test("a tenant-scoped key cannot set another tenant", async () => {
  const key = await app.createKey(["ingest"], ["mine"]);
  const { body } = await uploadFile(TRACE, `${TRACE_OPTIONS}&set=tenant=theirs&shift_to_now=true`, { key });
  expect(body).toMatchObject({ accepted: 0, rejected: 3 });
});

test.each([
  ["", "", /empty/],
  ["PK\x03\x04", "", /save the sheet as CSV/],
  ["a,b\n1,2", "", /map option \(ts=COLUMN/],
  [TRACE, "map=ts=When", /the columns are "TIMESTAMP"/],
  [TRACE, "map=TIMESTAMPS=ts", /field comes first/],
  [TRACE, "timezone=Mars", /timezone/],
  ["ts,Prompt Tokens,Input Tokens\n1,2,3", "", /choose one with the map option \(input_tokens/],
  ["provider,model,status\na,b,200", "", /ts is required in a file/],
])("returns 400 and the cause for %j with %j", async (file, query, message) => {
  const { status, body } = await uploadFile(file, query);
  expect([status, body.error.message]).toEqual([400, expect.stringMatching(message)]);
});
