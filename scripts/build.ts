import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { BuildOptions, Metafile } from "esbuild";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

export const resolveFromRoot = (path: string): string => join(ROOT, path);
const getModifiedTime = (path: string): number | null =>
  statSync(resolveFromRoot(path), { throwIfNoEntry: false })?.mtimeMs ?? null;

/** A stamp file lists the modification times of a build's inputs and outputs. Directories reveal added files. */
function isFresh(stamp: string): boolean {
  try {
    return Object.entries(JSON.parse(readFileSync(resolveFromRoot(stamp), "utf8"))).every(
      ([path, time]) => getModifiedTime(path) === time,
    );
  } catch {
    return false;
  }
}

function writeStamp(stamp: string, paths: string[]): void {
  const times = [...paths, "scripts/build.ts", "package-lock.json"].map((path) => [path, getModifiedTime(path)]);
  writeFileSync(resolveFromRoot(stamp), JSON.stringify(Object.fromEntries(times)));
}

/** Lets one process build at a time. The holder keeps touching the lock, so a killed build's lock expires after 10 s. */
export async function buildIfStale(stamp: string, build: () => Promise<string[]>): Promise<void> {
  const lock = "dist/build.lock";
  while (!isFresh(stamp)) {
    mkdirSync(resolveFromRoot("dist"), { recursive: true });
    try {
      writeFileSync(resolveFromRoot(lock), "", { flag: "wx" });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      if (Date.now() - (getModifiedTime(lock) ?? Date.now()) > 10_000) rmSync(resolveFromRoot(lock), { force: true });
      await sleep(200);
      continue;
    }
    const touch = setInterval(() => writeFileSync(resolveFromRoot(lock), ""), 1000);
    try {
      return writeStamp(stamp, await build());
    } finally {
      clearInterval(touch);
      rmSync(resolveFromRoot(lock), { force: true });
    }
  }
}

export async function runEsbuild(options: BuildOptions): Promise<Metafile> {
  const { build } = await import("esbuild");
  const common = { absWorkingDir: ROOT, outdir: "dist", bundle: true, format: "esm", packages: "external" } as const;
  return (await build({ ...common, logLevel: "error", ...options, metafile: true })).metafile;
}

/** Bundles the command and the server into dist/. */
export function bundleIfStale(): Promise<void> {
  return buildIfStale("dist/bundle-stamp.json", async () => {
    const { inputs, outputs } = await runEsbuild({
      entryPoints: { loadline: "cli/main.ts", "read-worker": "server/reads/worker.ts" },
      splitting: true,
      platform: "node",
      target: "node26",
      banner: { js: "#!/usr/bin/env node" },
    });
    return [...Object.keys(inputs), ...Object.keys(outputs)];
  });
}

/** Builds the pages into .next/. */
export function buildPagesIfStale(): Promise<void> {
  return buildIfStale("dist/pages-stamp.json", async () => {
    console.error("Building the pages...");
    const next = spawn(process.execPath, [resolveFromRoot("node_modules/next/dist/bin/next"), "build"], {
      cwd: ROOT,
      env: { ...process.env, NODE_ENV: "production", NEXT_TELEMETRY_DISABLED: "1" },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const output: Buffer[] = [];
    for (const stream of [next.stdout, next.stderr]) stream.on("data", (chunk) => output.push(chunk));
    const [code] = await once(next, "close");
    if (code !== 0) throw new Error(`The pages did not build:\n${Buffer.concat(output)}`);

    // Next does not say which files it read, so esbuild follows the same imports.
    const app = readdirSync(resolveFromRoot("app"), { recursive: true, encoding: "utf8" }).map((path) =>
      join("app", path),
    );
    const entryPoints = app.filter((path) => path.endsWith(".tsx"));
    const { inputs } = await runEsbuild({ entryPoints, write: false, platform: "node", loader: { ".css": "empty" } });
    const unimported = ["docs/runbook.md", "next.config.ts", "postcss.config.mjs", ".next/BUILD_ID"];
    return ["app", ...app, ...Object.keys(inputs), ...unimported];
  });
}
