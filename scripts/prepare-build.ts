import { buildPagesIfStale, bundleIfStale } from "./build.ts";
import { buildClientIfStale } from "./build-client.ts";
import { installModulesIfStale, installPrograms, TEST_PROGRAMS } from "./set-up.ts";

if (process.argv.includes("--for-tests")) await installPrograms(TEST_PROGRAMS);
installModulesIfStale();
await bundleIfStale();
await buildPagesIfStale();
await buildClientIfStale();
