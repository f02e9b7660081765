// The `loadline` command in a clone. It imports nothing from node_modules, which may not exist yet.

import { buildPagesIfStale, bundleIfStale } from "./build.ts";
import { buildClientIfStale } from "./build-client.ts";
import { installModulesIfStale, installPrograms, POSTGRES } from "./set-up.ts";

const args = process.argv.slice(2);
const startsServer = ["serve", "demo"].includes(args[0] ?? "serve") && !args.includes("--help") && !args.includes("-h");

if (startsServer) await installPrograms([POSTGRES]);
installModulesIfStale();
await bundleIfStale();
if (startsServer) {
  await buildPagesIfStale();
  await buildClientIfStale();
}
await import(new URL("../dist/loadline.js", import.meta.url).href);
