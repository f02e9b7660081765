/**
 * What the client and the proxy add to a call, and a batch at twice the limit: `node bench/client.ts`.
 * `overhead` or `batch` runs one part; `long` runs the batch for minutes, against limits that allow a minute's burst.
 */
import { bundleIfStale } from "#scripts/build.ts";
import { measureBatches } from "./client/batch.ts";
import { measureOverhead } from "./client/overhead.ts";
import { stopChildProcesses } from "./client/processes.ts";

const parts = process.argv.length > 2 ? process.argv.slice(2) : ["overhead", "batch"];
await bundleIfStale();
try {
  if (parts.includes("overhead")) console.table(await measureOverhead());
  if (parts.includes("batch")) console.table(await measureBatches(false));
  if (parts.includes("long")) console.table(await measureBatches(true));
} finally {
  await stopChildProcesses();
}
