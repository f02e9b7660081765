/** Runs the database tests, or the files named, on a temporary Citus cluster: `npm run test-citus [-- FILE...]`. */
import { spawnSync } from "node:child_process";
import { startCitusNodes } from "./support/citus.ts";

const DATABASE_TESTS = [
  "test/ingest/writer",
  "test/lib/storage",
  "test/lib/query",
  "test/lib/analysis/diagnosis",
  "test/upgrade/upgrade.test.ts",
  "test/faults/replicas.test.ts",
];

await using stack = new AsyncDisposableStack();
const { coordinatorUrl, workerHosts } = await startCitusNodes(stack, false);
const args = process.argv.length > 2 ? process.argv.slice(2) : DATABASE_TESTS;
const { status } = spawnSync("npx", ["vitest", "run", ...args], {
  env: { ...process.env, DATABASE_URL: coordinatorUrl, TEST_CITUS_WORKERS: workerHosts.join(",") },
  stdio: "inherit",
});
process.exitCode = status ?? 1;
