import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";

const children: ChildProcess[] = [];

/** Resolves to the address that the program prints. */
async function startScript(script: string, args: string[] = [], env = {}): Promise<string> {
  const child = spawn(process.execPath, [join(PACKAGE_ROOT, script), ...args], {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  children.push(child);
  const [output] = await once(child.stdout, "data");
  return /http:\/\/[\d.:]+/.exec(output)![0];
}

export const startCannedServer = () => startScript("bench/client/canned-server.js");

export const startSimulator = (options: string) =>
  startScript("dist/loadline.js", ["simulate", "--port", "0", ...options.split(" ")]);

/** Resolves to the upstream's address behind `loadline proxy`, which governs by the defaults or only observes. */
export async function startProxy(
  upstream: string,
  loadline: string,
  governs: boolean,
  name = "openai",
): Promise<string> {
  const directory = mkdtempSync(join(tmpdir(), "loadline-bench-"));
  const policy = join(directory, "policy.yaml");
  writeFileSync(policy, "");
  const args = ["proxy", "--port", "0", "--upstream", `${name}=${upstream}`, ...(governs ? ["--policy", policy] : [])];
  const url = await startScript("dist/loadline.js", args, { LOADLINE_URL: loadline, LOADLINE_KEY: "bench" });
  rmSync(directory, { recursive: true });
  return `${url}/${name}`;
}

/** Stops the newest process first, so that a proxy can still flush its records. */
export async function stopChildProcesses(): Promise<void> {
  for (const child of children.splice(0).reverse()) if (child.kill()) await once(child, "close");
}
