import { expect, test } from "vitest";
import { createSettingsStore } from "#lib/settings/index.ts";
import { setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();
const RULE = { name: "Mine", window: "1m", when: { metric: "throttle_rate", op: ">", value: 0.5 } };

test.each<[string, string, object, object]>([
  ["rules", "/Mine", RULE, { window: "2m" }],
  ["channels", "/chat", { name: "chat", type: "slack", url: "http://127.0.0.1:9/" }, { group_interval: "1m" }],
  ["users", "/a@example.com", { email: "a@example.com", role: "viewer" }, { email: undefined, role: "editor" }],
  ["limits", "", { pool: "openai/default/gpt-4o", rpm: 10 }, { rpm: 20 }],
  ["budgets", "", { name: "All", monthly_usd: 10, filter: { workload: ["a"], tenant: ["b"] } }, { monthly_usd: 20 }],
])(
  "of two edits of %s from one version, one gets 409; an edit without a version is accepted",
  async (collection, suffix, body, change) => {
    const path = `/api/v1/${collection}`;
    const name = Object.values(body)[0];
    await server.post(path, body);
    const { version } = (await server.get(path)).body[collection].find((entry: object) =>
      Object.values(entry).includes(name),
    );
    const sendEdit = (fields: object) =>
      server.call(suffix ? "PUT" : "POST", path + suffix, { ...body, ...change, ...fields });
    const responses = await Promise.all([sendEdit({ version }), sendEdit({ version })]);
    expect(responses.map(({ status, body }) => body.error?.code ?? status).sort()).toEqual([200, "version_conflict"]);
    const latestVersion = responses.find(({ status }) => status === 200)!.body.version;
    expect((await sendEdit({ version: latestVersion })).status).toBe(200);
    expect((await sendEdit({})).status).toBe(200);
  },
);

test("an edit gets 409 if another replica has just changed the setting", async () => {
  const limits = { pool: "openai/default/o3", rpm: 10 };
  const { version } = (await server.post("/api/v1/limits", limits)).body;
  await server.services.settings.getSnapshot();
  await createSettingsStore(server.db).saveSetting("limits", { ...limits, rpm: 20 }, Date.now());
  expect((await server.post("/api/v1/limits", { ...limits, rpm: 30, version })).status).toBe(409);
});

test("an edit of retention gets 409 if it has changed since it was read", async () => {
  const { retention, retention_version: version } = (await server.get("/api/v1/storage")).body;
  const sendEdit = (raw_days: number) => server.put("/api/v1/storage/retention", { ...retention, raw_days, version });
  expect([(await sendEdit(60)).status, (await sendEdit(40)).status]).toEqual([200, 409]);
});

test("rejects a negative threshold, except for headroom", async () => {
  const createRule = (metric: string) =>
    server.post("/api/v1/rules", { ...RULE, name: metric, when: { metric, op: "<", value: -0.05 } });
  expect((await createRule("throttle_rate")).body.error.message).toMatch(/never negative/);
  expect((await createRule("tpm_headroom")).status).toBe(201);
});
