// npm runs this before it packs, and so also when someone installs Loadline from a git URL.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { buildPagesIfStale, bundleIfStale, ROOT, resolveFromRoot } from "./build.ts";
import { buildClientIfStale } from "./build-client.ts";
import { installModulesIfStale } from "./set-up.ts";

// It also runs after `npm install` in a clone, where `npm start` builds what is needed, when it is needed.
const { npm_command: command = "", npm_config_local_prefix: project = "" } = process.env;
if (join(project, "/") === ROOT && !["pack", "publish", "run", "run-script"].includes(command)) process.exit();

installModulesIfStale();
await buildClientIfStale();
if (!process.argv.includes("--client")) {
  await bundleIfStale();
  await buildPagesIfStale();
  // Chunks are named by their content, so those of earlier builds accumulate.
  const current = JSON.parse(readFileSync(resolveFromRoot("dist/bundle-stamp.json"), "utf8"));
  for (const file of readdirSync(resolveFromRoot("dist"))) {
    if (file.endsWith(".js") && !(`dist/${file}` in current)) rmSync(resolveFromRoot(`dist/${file}`));
  }
}
