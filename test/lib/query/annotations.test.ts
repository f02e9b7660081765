import { expect, test } from "vitest";
import { annotateVersionChanges, findVersionChanges } from "#lib/query/annotations/deploys.ts";
import { formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import { runLoadline } from "#test/support/process.ts";
import { createAttempt, sendRecords, setUpEmptyServer, T0 } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const PATH = "/api/v1/annotations";

test("supports CRUD, and an ingest key can create one with only its text", async () => {
  const key = await server.createKey(["ingest"]);
  const { status, body } = await server.post(PATH, { text: "Deploy 42" }, { key });
  expect([status, body]).toMatchObject([201, { text: "Deploy 42", filter: {}, automatic: false }]);
  expect((await server.put(`${PATH}/${body.id}`, { ...body, ts: T0 / 1000 })).body.ts).toBe(formatIsoTime(T0));
  expect((await server.put(`${PATH}/${body.id}`, body)).status).toBe(409);
  expect((await server.get(`${PATH}?from=${formatIsoTime(T0 + 1000)}`)).body.annotations).toEqual([]);
  expect((await server.delete(`${PATH}/${body.id}`)).status).toBe(204);
  expect((await server.get(`${PATH}/${body.id}`)).status).toBe(404);
  for (const invalid of [
    {},
    { text: " " },
    { text: "a", ts: "soon" },
    { text: "a", ts: 1e18 },
    { text: "a", filter: { nope: [] } },
  ])
    expect((await server.post(PATH, invalid)).status).toBe(400);
});

test("a tenant-scoped key creates and sees only annotations of its tenants", async () => {
  const key = await server.createKey(["ingest", "read"], ["acme"]);
  const filters = [{}, { tenant: ["globex"] }, { tenant: ["acme", "globex"] }, { tenant: { not: ["globex"] } }];
  for (const filter of filters) await server.post(PATH, { text: "About globex", filter });
  expect((await server.post(PATH, { text: "Theirs", filter: { tenant: ["globex"] } }, { key })).status).toBe(403);
  await server.post(PATH, { text: "Mine" }, { key });
  expect((await server.get(PATH, { key })).body.annotations).toMatchObject([
    { text: "Mine", filter: { tenant: ["acme"] } },
  ]);
});

test("the annotate command creates one with an ingest key", async () => {
  const env = { LOADLINE_KEY: await server.createKey(["ingest"]) };
  const args = ["annotate", "By command", "--url", server.url, "--filter", "tenant=a=b", "--filter", "tenant=c"];
  expect(await runLoadline(args, env)).toMatchObject({ code: 0 });
  expect((await server.get(PATH)).body.annotations[0]).toMatchObject({
    text: "By command",
    filter: { tenant: ["a=b", "c"] },
  });
});

// Each word is one minute, with a letter for each version that has traffic.
test.each([
  ["a rolling deploy", "a a ab ab ab b b", ["2 a>b"]],
  ["a sparse canary", "a ab a a a a a a a ab a a a a a a a b a", ["1 a>b"]],
  ["a rollback", "a b b b b b b b ab a a a a a a a", ["1 a>b", "8 b>a"]],
  ["two versions from the start", "ab a b ab b a", []],
])("finds the version changes in %s", (_, minutes, expected) => {
  const steps = minutes
    .split(" ")
    .map((word, index) => ({ time: index * MINUTE, attempts: new Map([...word].map((version) => [version, 1])) }));
  expect(
    findVersionChanges(steps).map(({ time, previous, version }) => `${time / MINUTE} ${previous}>${version}`),
  ).toEqual(expected);
});

test("annotates a change of labels.version once, and not again after it is deleted", async () => {
  const createRecord = (minute: number, service: string, version: string) =>
    createAttempt(minute * 60, { labels: { service, version } });
  await sendRecords(
    server,
    [0, 1, 2, 3].flatMap((minute) => [
      createRecord(minute, "api", minute < 2 ? "1.0" : "1.1"),
      createRecord(minute, "worker", "7"),
    ]),
  );
  const detectDeploys = async (now: number) => {
    await annotateVersionChanges(server.db, server.services.store, now);
    return (await server.get(PATH)).body.annotations.filter(({ automatic }: any) => automatic);
  };
  await detectDeploys(T0 + HOUR);
  const detected = await detectDeploys(T0 + 2 * HOUR);
  expect(detected).toMatchObject([
    {
      text: "api version 1.1 deployed (was 1.0)",
      ts: formatIsoTime(T0 + 2 * MINUTE),
      filter: { "labels.service": ["api"] },
    },
  ]);
  await server.delete(`${PATH}/${detected[0].id}`);
  expect(await detectDeploys(T0 + 3 * HOUR)).toEqual([]);
});
