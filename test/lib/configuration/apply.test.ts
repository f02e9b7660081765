import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { LOCKS } from "#db/locks.ts";
import { formatYaml } from "#lib/alerts/as-code/write.ts";
import { addErrorLocations, readConfigurationFile } from "#lib/configuration/read-file.ts";
import { UserError } from "#lib/util/index.ts";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";
import { runSerializedEdit } from "#server/versions.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { runLoadline } from "#test/support/process.ts";
import { setUpEmptyServer } from "#test/support/traffic.ts";

const server = setUpEmptyServer();

const ENVIRONMENT = { TOKEN: "first-token-value" };
const FILE = `aliases: [{alias: gateway, provider: openai}]
merges: [{pool: openai/default/a, into: openai/default/b}]
splits: [{pool: openai/default/c}]
counting: [{provider: openai, output_weight: 2}]
limits: [{pool: openai/default/gpt-4o, tpm: 1000, rpm: 10}]
budgets: [{name: 2027, monthly_usd: 50, filter: {tenant: [007]}}]
prices: [{provider: openai, model: m, valid_from: 2027-01-02, input_mtok: 1, output_mtok: 2}]
substitutes: [{name: Chat, pools: [openai/default/a]}]
waits: [{workload: "*", max_wait_ms: 500}]
reporting: {timezone: Europe/Paris}
commitments: [{name: PTU, pool: openai/default/a, hourly_usd: 2, capacity_tpm: 100, starts_on: 2027-01-01}]
tenants: [{tenant: 007, attributes: {tier: 1.10}}]
channels:
  - name: Ops
    type: webhook
    enabled: false
    url: http://127.0.0.1:9/\${TOKEN}
    headers:
      Authorization: Bearer \${TOKEN}
slos: [{name: Chat, target: 0.999}]
rules:
  - name: Throttled
    window: 5m
    channels: [Ops]
    when: {any: [{metric: throttle_rate, op: ">", value: 0.05}]}
dashboards: [{name: Support, panels: [{type: slo, title: Chat, slo: Chat}]}]
views: [{name: Costs, search: metric=cost_usd}]
`;

async function applyText(text: string, options: object = {}, environment: Record<string, string> = ENVIRONMENT) {
  const documents = readConfigurationFile("f.yaml", text, environment);
  const files = documents.map(({ name, configuration }) => ({ name, configuration }));
  const { body } = await server.post("/api/v1/configuration/apply", { files, ...options });
  if (body.error) throw addErrorLocations(new UserError(body.error.message), documents);
  return body;
}

const readExport = async () => (await server.get("/api/v1/configuration")).body;
const readManagedEntries = async () => (await server.get("/api/v1/configuration/managed")).body.managed;

test("a dry run reports the changes of an apply without storing them, and a second apply changes nothing", async () => {
  const before = await readExport();
  const { changes } = await applyText(FILE, { dry_run: true });
  expect(changes).toHaveLength(17);
  expect(await readExport()).toEqual(before);
  expect(await readManagedEntries()).toEqual([]);

  expect((await applyText(`\uFEFF${FILE.replaceAll("\n", "\r\n")}`)).changes).toEqual(changes);
  expect(await applyText(FILE.replaceAll("\n", "\r"))).toMatchObject({ changes: [], unchanged: 17 });
  expect((await server.get("/api/v1/tenants/007")).body.attributes).toEqual({ tier: "1.10" });
  expect((await server.get("/api/v1/budgets")).body.budgets).toMatchObject([
    { name: "2027", filter: { tenant: ["007"] } },
  ]);
  expect(await readManagedEntries()).toContainEqual({ section: "channels", name: "Ops", file: "f.yaml" });
});

test("the commands round-trip without the secrets, and print a diff", async () => {
  const runCommand = (args: string[], stdin = "") =>
    runLoadline([...args, "--url", server.url], { LOADLINE_KEY: ADMIN_KEY }, stdin);
  const { stdout: exported } = await runCommand(["export"]);
  expect(exported).toContain(`url: \${CHANNEL_OPS_URL:-stored}`);
  expect(exported).not.toMatch(/first-token-value|whsec_/);
  expect((await applyText(exported, { prune: true, dry_run: true }, {})).changes).toEqual([]);
  const { stdout } = await runCommand(["apply", "-", "--dry-run"], exported.replace("tpm: 1000", "tpm: 2000"));
  expect(stdout).toMatch(/^change limit "openai.default.gpt-4o".*^-tpm: 1000\n\+tpm: 2000.*0 to create, 1 to change/ms);
});

test("without a key, the commands use the local database", async () => {
  const env = { DATABASE_URL: server.db.url };
  const { stdout: exported } = await runLoadline(["export", "--json"], env);
  expect(JSON.parse(exported)).toEqual(await readExport());
  const applied = await runLoadline(["apply", "-"], env, "waits: [{workload: local, max_wait_ms: 1}]");
  expect(applied).toMatchObject({ code: 0, stdout: expect.stringContaining("local") });
  expect((await server.get("/api/v1/audit")).body.entries[0]).toMatchObject({ after: { workload: "local" } });
  await applyText(FILE, { prune: true });
});

test("an apply waits for a versioned edit, and only an admin changes the reporting zone", async () => {
  const { applied } = await runSerializedEdit({ ...server.services, db: { ...server.db } }, async () => {
    const applied = applyText(FILE);
    const listWaitingLocks = () =>
      server.db.sql`select from pg_locks where not granted and objid = ${LOCKS.versionedEdit}`;
    await expect.poll(listWaitingLocks, { timeout: 10_000 }).toHaveLength(1);
    return { applied };
  });
  await applied;
  const files = [{ name: "f.yaml", configuration: { reporting: { timezone: "UTC" } } }];
  const session = await server.logIn("editor");
  expect((await server.post("/api/v1/configuration/apply", { files }, { session })).status).toBe(403);
});

test("a changed secret is stored, and appears in neither the diff nor the audit log", async () => {
  const { changes } = await applyText(FILE, {}, { TOKEN: "second-token-value" });
  expect(changes).toMatchObject([{ name: "Ops", after: { url: "(new secret)", secret: "(secret)" } }]);
  expect((await applyText(FILE, {}, { TOKEN: "second-token-value" })).changes).toEqual([]);
  const audit = JSON.stringify((await server.get("/api/v1/audit")).body);
  expect(audit).toContain("(new secret)");
  expect(audit + JSON.stringify(changes)).not.toMatch(/token-value|whsec_/);
});

const NEW_LIMIT = "limits: [{pool: openai/default/new, rpm: 1}]\n";
const buildChannel = (value: string) => `channels:\n  - name: New\n    type: pagerduty\n    routing_key: ${value}`;

test.each([
  ["limts:\n  - a: 1", /f.yaml:2: unknown section "limts"/],
  ["budgets:", /f.yaml:2: .*budgets: \[\]/],
  ["waits:\n  - workload: a\n    max_wait_ms: 1\n    typo: 1", /f.yaml:5: .*typo/],
  [
    "aliases:\n  - {alias: A, provider: x}\n  - {alias: a, provider: y}",
    /f.yaml:4: alias "a" is already defined at f.yaml:3/,
  ],
  ["merges:\n  - {pool: openai/default/b, into: openai/default/a}", /f.yaml:3: .*already merged/],
  [
    'rules:\n  - {name: R, window: 5m, channels: [Typo], when: {metric: attempts, op: ">", value: 1}}',
    /f.yaml:3: .*no channel "Typo"/,
  ],
  [buildChannel(`\${UNSET}`), /f.yaml:5: routing_key: the environment variable UNSET is not set/],
  [buildChannel(`\${UNSET:-stored}`), /f.yaml:3: routing_key: the environment variable UNSET is not set/],
  [buildChannel("$TOKEN"), /f.yaml:5: routing_key: expected a variable reference/],
])("rejects %j with its line, and stores nothing", async (text, expectedError) => {
  const before = await readExport();
  await expect(applyText(NEW_LIMIT + text)).rejects.toThrow(expectedError);
  expect(await readExport()).toEqual(before);
});

test("an exported burn-rate rule keeps its routing and follows a new target", async () => {
  const path = `/api/v1/rules/${encodeURIComponent("Chat: fast burn")}`;
  const { body: rule } = await server.get(path);
  await server.post("/api/v1/rules/apply", { rules: [{ ...rule, channels: ["Ops"] }] });
  const text = formatYaml(await readExport()).replace("target: 0.999", "target: 0.9");
  await applyText(text);
  const { body: updated } = await server.get(path);
  expect(updated.channels).toEqual(["Ops"]);
  expect(updated.when.any[0].all[0].value).toBe(5);
  expect((await applyText(text)).changes).toEqual([]);
});

test("the JSON Schema accepts an export and the documented file, and rejects an invalid condition", async () => {
  const { body: schema } = await server.get("/api/v1/configuration/schema");
  const validate = new Ajv2020({ strict: false, validateFormats: false }).compile(schema);
  const manual = readFileSync(join(PACKAGE_ROOT, "docs/configuration.md"), "utf8");
  const example = /^# loadline.yaml.*?(?=```)/ms.exec(manual)![0];
  for (const value of [await readExport(), parse(example)]) expect(validate(value) || validate.errors).toBe(true);
  expect(validate(parse(example.replace("final_failure_rate", "typo")))).toBe(false);
  expect((await applyText(example, { dry_run: true }, { PAGERDUTY_KEY: "key" })).changes).not.toEqual([]);
});

test("prune deletes only in the listed sections, and not a channel that a rule uses", async () => {
  await expect(applyText("channels: []", { prune: true })).rejects.toThrow(/Cannot prune channel "Ops"/);
  const text = `channels: []\nslos: []\nrules: []\ntenants: []
limits: [{pool: openai/default/gpt-4o, tpm: 1000}]
merges: [{pool: openai/default/b, into: openai/default/a}]`;
  await applyText(text, { prune: true });
  const exported = await readExport();
  expect(exported).toMatchObject({ channels: [], slos: [], rules: [], tenants: [], budgets: [{ name: "2027" }] });
  expect(exported.limits).toEqual([{ pool: "openai/default/gpt-4o", tpm: 1000 }]);
  expect(exported.merges).toEqual([{ pool: "openai/default/b", into: "openai/default/a" }]);
  expect(await readManagedEntries()).not.toContainEqual(expect.objectContaining({ section: "channels" }));
});
