import { exec, execFile } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { readPolicyFile } from "#client/proxy/index.ts";
import { BUILT_IN_RULES } from "#lib/alerts/rules/built-in.ts";
import { SIGNALS } from "#lib/alerts/rules/signals.ts";
import { CAUSES, RETRY_ANTIPATTERNS } from "#lib/model/causes.ts";
import { METRICS } from "#lib/query/metrics/catalogue.ts";
import { SENDER_SETUPS } from "#lib/sources/sender-setups.ts";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";
import { queryTotals, sendCompletion, sendRateLimit, startMockServer } from "#test/client/support.ts";
import { ADMIN_KEY } from "#test/support/api.ts";
import { runLoadline } from "#test/support/process.ts";
import { setUpEmptyServer } from "#test/support/traffic.ts";

const ADDRESS = "http://127.0.0.1:4290";
const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(PACKAGE_ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const readPage = (page: string) => readFileSync(join(PACKAGE_ROOT, page), "utf8");
const MANUAL = PAGES.map(readPage).join("\n");
const SNIPPETS = [...MANUAL.matchAll(/^```\w+\n(.*?)\n```/gms)].map(([, code]) => code!);
const findSnippet = (start: string) => SNIPPETS.find((code) => code.startsWith(start))!;

const server = setUpEmptyServer();
const directory = mkdtempSync(join(tmpdir(), "loadline-docs-"));
afterAll(() => rmSync(directory, { recursive: true }));

function writeTemporaryFile(name: string, text: string): string {
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}

test("the documented tables and setup snippets match the code", () => {
  for (const [name, { meaning }] of Object.entries({ ...METRICS, ...SIGNALS }))
    expect(MANUAL).toContain(`| \`${name}\` | ${meaning} |`);
  for (const { name, severity, description } of BUILT_IN_RULES)
    expect(MANUAL).toContain(`| ${name} | ${severity} | ${description} |`);
  for (const { title } of Object.values({ ...CAUSES, ...RETRY_ANTIPATTERNS }))
    expect(readPage("docs/runbook.md")).toContain(`\n## ${title}\n`);
  for (const { renderSnippet: snippet } of SENDER_SETUPS)
    expect(SNIPPETS).toContain(snippet(ADDRESS, "YOUR_INGEST_KEY"));
  for (const [name] of readPage("server/config.ts").matchAll(/LOADLINE_\w+/g))
    expect(readPage("docs/operating.md")).toContain(name);
});

test.each(PAGES)("the links of %s resolve", (page) => {
  const broken = [...readPage(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(join(PACKAGE_ROOT, target))) return true;
    const headings = readPage(target)
      .toLowerCase()
      .replace(/[^\w\n# -]/g, "")
      .replace(/^#+ /gm, "#")
      .replaceAll(" ", "-");
    return anchor && !headings.includes(`#${anchor}\n`);
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test.each(SNIPPETS.filter((code) => code.startsWith("curl http")).map((code) => [code.split(" ")[1], code]))(
  "curl %s works",
  async (_, code) => {
    const command = code!.replace(ADDRESS, server.url).replace("curl", "curl --fail-with-body");
    const { stdout } = await promisify(exec)(command, { env: { ...process.env, LOADLINE_KEY: ADMIN_KEY } });
    expect(JSON.parse(stdout).rejected ?? 0).toBe(0);
  },
);

test("the rule file passes its tests, and the policy file is valid", async () => {
  expect(await runLoadline(["rules", "test", "-"], {}, findSnippet("# rules.yaml"))).toMatchObject({ code: 0 });
  expect(readPolicyFile(writeTemporaryFile("policy.yaml", findSnippet("# policy.yaml")))).toMatchObject({
    safety_factor: 0.9,
  });
});

test("the import command loads a file with the trace's columns", async () => {
  const file = writeTemporaryFile(
    "trace.csv",
    "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 10:00:00.1234560,300,40\n",
  );
  const [, , , ...options] = findSnippet("loadline import").split(/[\s\\]+/);
  expect(await runLoadline(["import", file, ...options], { DATABASE_URL: server.db.url })).toMatchObject({ code: 0 });
  expect(await queryTotals(server, ["input_tokens", "output_tokens"])).toEqual({
    input_tokens: 300,
    output_tokens: 40,
  });
});

/** Runs a program whose one call is throttled once, and expects both attempts to be recorded. */
async function expectReported(program: string, ...args: string[]) {
  const provider = await startMockServer((response, _, index) =>
    index === 0 ? sendRateLimit(response) : sendCompletion(response),
  );
  const settings = {
    OPENAI_API_KEY: "made-up",
    OPENAI_BASE_URL: `${provider.url}/v1`,
    LOADLINE_URL: server.url,
    LOADLINE_KEY: ADMIN_KEY,
    PYTHONPATH: join(PACKAGE_ROOT, "client/python"),
  };
  await promisify(execFile)(program, args, { cwd: PACKAGE_ROOT, env: { ...process.env, ...settings } });
  const reported = await queryTotals(server, ["attempts", "requests", "throttled", "input_tokens"], {
    tenant: ["acme"],
  });
  expect(reported).toEqual({ attempts: 2, requests: 1, throttled: 1, input_tokens: 11 });
}

test("the client's snippet reports each attempt", async () => {
  const code = findSnippet("import { createLoadline }")
    .replace("loadline/client", pathToFileURL(join(PACKAGE_ROOT, "client/index.ts")).href)
    .replace(ADDRESS, server.url)
    .replace("YOUR_INGEST_KEY", ADMIN_KEY);
  await expectReported(process.execPath, "--input-type=module", "--eval", code);
});

test.runIf(process.env.TEST_PYTHON)("the Python snippet reports each attempt", () => {
  const code = findSnippet("import loadline").replace(ADDRESS, server.url).replace("YOUR_INGEST_KEY", ADMIN_KEY);
  return expectReported(process.env.TEST_PYTHON!, "-B", writeTemporaryFile("app.py", code));
});
