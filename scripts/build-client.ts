import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { Plugin } from "esbuild";
import { buildIfStale, ROOT, resolveFromRoot, runEsbuild } from "./build.ts";

const OUTPUT_DIRECTORY = "dist/client";
/** The server offers this file for download. */
const TARBALL = "dist/loadline-client.tgz";
const COPIED_FILES = { "docs/client.md": "README.md", LICENSE: "LICENSE" };

/** A library that only the server's part of a shared file uses does not become a dependency. */
const dropUnusedLibraries: Plugin = {
  name: "drop unused libraries",
  setup: (build) => build.onResolve({ filter: /^[^.#]/ }, () => ({ external: true, sideEffects: false })),
};

function writeTypes(): void {
  const tsc = resolveFromRoot("node_modules/typescript/bin/tsc");
  execFileSync(process.execPath, [tsc, "--project", "client/tsconfig.types.json"], { cwd: ROOT, stdio: [0, 2, 2] });
}

function writeManifest(imports: string[]): void {
  const { version, license, type, engines, dependencies } = JSON.parse(
    readFileSync(resolveFromRoot("package.json"), "utf8"),
  );
  const entryPoint = { types: "./types/client/index.d.ts", default: "./index.js" };
  const manifest = {
    name: "loadline-client",
    version,
    description: "A fetch for LLM SDKs that reports every attempt to Loadline, and can keep calls within rate limits",
    license,
    type,
    engines,
    // The declaration files keep the source's subpath imports.
    imports: { "#client/*.ts": "./types/client/*.d.ts", "#lib/*.ts": "./types/lib/*.d.ts" },
    // Installed under the alias `loadline`, it is imported as in the full package.
    exports: { ".": entryPoint, "./client": entryPoint },
    dependencies: Object.fromEntries(Object.entries(dependencies).filter(([name]) => imports.includes(name))),
  };
  writeFileSync(resolveFromRoot(`${OUTPUT_DIRECTORY}/package.json`), `${JSON.stringify(manifest, null, 2)}\n`);
}

function packClient(): void {
  // An enclosing `npm pack` passes its options, such as the destination, through the environment.
  const args = [
    "pack",
    `./${OUTPUT_DIRECTORY}`,
    "--pack-destination=dist",
    "--dry-run=false",
    "--json=false",
    "--loglevel=error",
  ];
  const output = execFileSync("npm", args, { cwd: ROOT, encoding: "utf8" });
  renameSync(resolveFromRoot(`dist/${output.trim().split("\n").at(-1)}`), resolveFromRoot(TARBALL));
}

/** Builds dist/client, which is both `loadline/client` and, packed alone, `loadline-client`. */
export function buildClientIfStale(): Promise<void> {
  return buildIfStale("dist/client-stamp.json", async () => {
    rmSync(resolveFromRoot(OUTPUT_DIRECTORY), { recursive: true, force: true });
    const { inputs, outputs } = await runEsbuild({
      entryPoints: ["./client/index.ts"],
      outdir: OUTPUT_DIRECTORY,
      platform: "node",
      target: "node26",
      plugins: [dropUnusedLibraries],
    });
    writeTypes();
    writeManifest(outputs[`${OUTPUT_DIRECTORY}/index.js`]?.imports.map(({ path }) => path) ?? []);
    for (const [from, to] of Object.entries(COPIED_FILES)) {
      if (existsSync(resolveFromRoot(from)))
        copyFileSync(resolveFromRoot(from), resolveFromRoot(`${OUTPUT_DIRECTORY}/${to}`));
    }
    packClient();
    // esbuild does not list the files that hold only types.
    const typesOnly = ["client/api/types.ts", "client/ship/records.ts"];
    const read = [...Object.keys(inputs), ...typesOnly, ...Object.keys(COPIED_FILES), "package.json"];
    return [...read, ...Object.keys(outputs), TARBALL, "scripts/build-client.ts"];
  });
}
