// Installs Loadline into an empty directory and uses it as a new user would: `npm run check-package [-- --git]`.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { findFreePort } from "#db/cluster/free-port.ts";
import { renderClientInstallCommands } from "#lib/sources/index.ts";
import { PACKAGE_ROOT } from "#lib/util/index.ts";
import { ADMIN_KEY, createApiClient } from "#test/support/api.ts";
import { launchChromium, waitForPageLoad } from "#test/support/chromium.ts";

type Api = ReturnType<typeof createApiClient>;

const CALLS = 40;
const RPM = 10;

/** An application in TypeScript. It is compiled with no types but the package's own. */
const createApplicationSource = (from: string, simulator: string) => `
import { createLoadline, type Policy } from "${from}";

// @ts-expect-error: the types are real ones, not \`any\`.
export const wrong: Policy = { queue: { drop: "random" } };

const loadline = createLoadline({ context: { tenant: "acme" } });
const body = JSON.stringify({ model: "gpt-4o", messages: [{ role: "user", content: "Hello" }] });
for (let call = 0; call < ${CALLS}; call++) await loadline.fetch("${simulator}/v1/chat/completions", { method: "POST", body });
`;

const scratch = mkdtempSync(join(tmpdir(), "loadline-package-"));
// Under root, the private cluster runs as another user.
chmodSync(scratch, 0o755);
const url = `http://127.0.0.1:${await findFreePort()}`;
const env = {
  // `npm run` leaves its settings here, and they would point the npm below at this checkout.
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|LOADLINE_URL|DATABASE_URL)/.test(name)),
  ),
  NODE_ENV: "production" as const,
  HOST: "127.0.0.1",
  PORT: new URL(url).port,
  LOADLINE_DATA_DIR: join(scratch, "data"),
  LOADLINE_URL: url,
  LOADLINE_ADMIN_KEY: ADMIN_KEY,
  LOADLINE_KEY: ADMIN_KEY,
  LOADLINE_LOG_LEVEL: "error",
};
const cleanups: (() => unknown)[] = [];

const runProgram = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

async function runStep<Result>(name: string, work: () => Result | Promise<Result>): Promise<Result> {
  const startedAt = performance.now();
  const result = await work();
  console.log(`ok  ${name} (${((performance.now() - startedAt) / 1000).toFixed(1)} s)`);
  return result;
}

async function waitUntil<Value>(description: string, getValue: () => Value): Promise<NonNullable<Value>> {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(200)) {
    const value = getValue();
    if (value) return value;
  }
  throw new Error(`Timed out after 120 s waiting for ${description}`);
}

function packDirectory(directory: string): string {
  const output = runProgram(PACKAGE_ROOT, "npm", "pack", directory, "--pack-destination", scratch, "--loglevel=error");
  return join(scratch, output.trim().split("\n").at(-1) ?? "");
}

function createProject(name: string): string {
  const directory = join(scratch, name);
  mkdirSync(directory);
  writeFileSync(join(directory, "package.json"), '{"type": "module"}');
  return directory;
}

function installPackage(name: string, source: string): string {
  const directory = createProject(name);
  runProgram(directory, "npm", "install", source, "--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error");
  return directory;
}

/** Resolves to the address that the command prints. */
function startCommand(directory: string, ...args: string[]): Promise<string> {
  // In a group of its own, because npx does not pass signals on through its shell.
  const child = spawn("npx", ["--no", "loadline", ...args], {
    cwd: directory,
    env,
    detached: true,
    stdio: [0, "pipe", 2],
  });
  const closed = once(child, "close");
  cleanups.push(() => child.exitCode === null && child.pid && process.kill(-child.pid) && closed);
  let output = "";
  child.stdout?.on("data", (chunk) => {
    output += chunk;
  });
  return waitUntil(`loadline ${args.join(" ")}`, () => {
    assert.equal(child.exitCode, null, `loadline ended: ${output}`);
    return /running at (http:\/\/[\d.:]+)/.exec(output)?.[1];
  });
}

function compileAndRun(directory: string, from: string, simulator: string): void {
  writeFileSync(join(directory, "app.ts"), createApplicationSource(from, simulator));
  const tsc = join(PACKAGE_ROOT, "node_modules/typescript/bin/tsc");
  runProgram(directory, process.execPath, tsc, "app.ts", "--strict", "--module", "nodenext", "--target", "es2022");
  runProgram(directory, process.execPath, "app.js");
}

async function expectAttempts(api: Api, attempts: number): Promise<void> {
  const [from, to] = [-30, 2].map((minutes) => new Date(Date.now() + minutes * 60_000));
  const { body } = await api.post("/api/v1/query", { metrics: ["attempts"], from, to, filter: { tenant: ["acme"] } });
  assert.deepEqual(body.rows, [{ attempts }]);
}

async function expectChart(api: Api): Promise<void> {
  const browser = await launchChromium();
  cleanups.push(() => browser.close());
  const page = await browser.newPage();
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("response", (response) => response.status() >= 400 && problems.push(response.url()));
  await page.context().addCookies((await api.logIn()).cookies);
  for (const path of ["/", "/pools/openai/default/gpt-4o"]) {
    await page.goto(url + path);
    await waitForPageLoad(page);
  }
  await page.locator(".recharts-surface path").first().waitFor({ state: "attached" });
  assert.deepEqual(problems, []);
}

/** Returns the bodies that the channel has received so far. */
async function addRule(api: Api): Promise<string[]> {
  const received: string[] = [];
  const receiver = createServer(async (request, response) => response.end(String(received.push(await text(request)))));
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  cleanups.push(() => receiver.close().closeAllConnections());
  const hook = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  const when = { metric: "throttled", op: ">", value: 0 };
  for (const [path, item] of [
    ["channels", { name: "hook", type: "webhook", url: hook }],
    ["rules", { name: "Any throttling", window: "5m", when, channels: ["hook"] }],
  ] as const) {
    const { status, body } = await api.post(`/api/v1/${path}`, item);
    assert.ok(status < 300, JSON.stringify(body));
  }
  return received;
}

try {
  const fromGit = process.argv.includes("--git");
  const source = fromGit ? `git+${pathToFileURL(PACKAGE_ROOT)}` : await runStep("npm pack", () => packDirectory("."));
  const fullInstall = await runStep(`installs from ${fromGit ? "a git URL" : "the tarball"}`, () =>
    installPackage("whole", source),
  );
  const [, simulator] = await runStep("npx loadline serves", () =>
    Promise.all([
      startCommand(fullInstall),
      startCommand(fullInstall, "simulate", "--port", "0", "--rpm", String(RPM), "--latency-ms", "0"),
    ]),
  );
  const api = createApiClient(url);
  const received = await addRule(api);
  await runStep("loadline/client imports with its types, and its records are ingested", () => {
    compileAndRun(fullInstall, "loadline/client", simulator);
    return expectAttempts(api, CALLS);
  });
  await runStep("loadline-client does the same, with no Next or React", () => {
    const clientInstall = installPackage(
      "alone",
      packDirectory(join(fullInstall, "node_modules/loadline/dist/client")),
    );
    const installed = readdirSync(join(clientInstall, "node_modules")).filter((name) => !name.startsWith("."));
    assert.deepEqual(installed, ["loadline-client", "zod"]);
    compileAndRun(clientInstall, "loadline-client", simulator);
    return expectAttempts(api, 2 * CALLS);
  });
  await runStep("the commands on Sources work: npx loadline, and the client's installation", async () => {
    assert.equal((await api.get("/api/v1/login")).body.command, "npx loadline");
    const directory = createProject("downloaded");
    runProgram(directory, "sh", "-ec", renderClientInstallCommands(url, ADMIN_KEY));
    compileAndRun(directory, "loadline/client", simulator);
    return expectAttempts(api, 3 * CALLS);
  });
  await runStep("draws", () => expectChart(api));
  await runStep("alerts", async () => {
    const body = await waitUntil("the alert", () => received.find((message) => message.includes("Any throttling")));
    assert.equal(JSON.parse(body).status, "firing");
  });
} finally {
  for (const stop of cleanups.reverse()) await stop();
  rmSync(scratch, { recursive: true, force: true });
}
