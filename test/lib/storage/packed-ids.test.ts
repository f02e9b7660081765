import * as fc from "fast-check";
import { expect, test } from "vitest";
import { packId, unpackId } from "#lib/storage/encoding/packed-ids.ts";
import { createAttempt, sendRecords, setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();

const UUID = "3f2b8c1e-7a90-4d5e-b6f1-0c9d8e7a6b5c";

const prefix = fc.oneof(
  fc.constantFrom("", "req_", "a", "-", "é_", "\\", "x".repeat(128)),
  fc.stringMatching(/^[!-~]{1,9}$/),
);
const suffix = fc.oneof(fc.uuid(), fc.stringMatching(/^[0-9a-f]{12,41}$/), fc.stringMatching(/^[0-9a-fA-F-]{30,40}$/));
const id = fc.tuple(prefix, suffix).map((parts) => parts.join(""));

test("UUIDs and hexadecimal ids take half their length", () => {
  const ids = [UUID, `chatcmpl-${UUID}`, `req_${"9f".repeat(16)}`, UUID.toUpperCase(), "req_011CSHoEeqs5C35K2UUqR7Fy"];
  expect(ids.map((text) => packId(text)?.length)).toEqual([17, 26, 21, undefined, undefined]);
  expect(unpackId(packId(UUID))).toBe(UUID);
});

test("every id is returned as it was sent, by the API and by the reporting view", async () => {
  const ids = [...new Set(await fc.sample(id, { seed: 4290, numRuns: 400 }))];
  const records = ids.map((text) => ({ id: text, provider_request_id: text, request_id: text, task_id: text }));
  await sendRecords(
    server,
    records.map((fields, index) => createAttempt(index, fields)),
  );
  const { body } = await server.get("/api/v1/records?limit=1000");
  expect(body.records.toReversed()).toMatchObject(records);
  expect(
    await server.db.sql`select id, provider_request_id, request_id, task_id from reporting.attempts order by ts`,
  ).toEqual(records);
});
