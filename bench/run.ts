/** Runs every benchmark, or those named: `npm run bench [-- ingest queries ...]`. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";

const BENCHMARKS: Record<string, string[]> = {
  ingest: ["ingest.ts"],
  formats: ["formats.ts"],
  partitions: ["partitions.ts"],
  queries: ["queries.ts"],
  features: ["features.ts"],
  pages: ["pages.ts"],
  growth: ["queries.ts 1000000", "queries.ts 1000000 5000", "full-database.ts"],
  labels: ["labels.ts"],
  cardinality: ["cardinality.ts"],
  isolation: ["isolation.ts"],
  alerts: ["alerts.ts", "time-to-page.ts"],
  client: ["client.ts"],
  fleet: ["fleet/processes.ts", "fleet/thousand-governors.ts"],
};

const requested = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = requested.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) throw new Error(`There is no benchmark ${unknown}. Choose from: ${Object.keys(BENCHMARKS).join(", ")}`);

console.log(
  `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
// The parts share one loaded history.
const BENCH_DIR = process.env.BENCH_DIR ?? mkdtempSync(join(tmpdir(), "loadline-history-"));
try {
  for (const command of requested.flatMap((name) => BENCHMARKS[name]!)) {
    const options = { cwd: PACKAGE_ROOT, env: { ...process.env, BENCH_DIR }, stdio: "inherit" } as const;
    execFileSync(process.execPath, [...`bench/${command}`.split(" ")], options);
  }
} finally {
  if (!process.env.BENCH_DIR) rmSync(BENCH_DIR, { recursive: true, force: true });
}
