import { execFileSync } from "node:child_process";
import { printTable } from "./measure.ts";

export interface BenchmarkRelease {
  name: string;
  /** Passed to `startInstance`, to select the release's program. */
  environment: Record<string, string>;
}

function describeBaseline(program: string): BenchmarkRelease {
  const name = execFileSync(process.execPath, [program, "--version"], { encoding: "utf8" }).trim();
  return { name, environment: { TEST_PROGRAM: program } };
}

export const CURRENT_RELEASE: BenchmarkRelease = { name: "This version", environment: {} };

/** This version, then the release whose `dist/loadline.js` is at the path in `BENCH_BASELINE`, if that is set. */
export const RELEASES: readonly BenchmarkRelease[] = process.env.BENCH_BASELINE
  ? [CURRENT_RELEASE, describeBaseline(process.env.BENCH_BASELINE)]
  : [CURRENT_RELEASE];

/** Prints the figures that `measureRelease` returns, with one column for each of `RELEASES`. */
export async function compareReleases(
  title: string,
  measureRelease: (release: BenchmarkRelease) => Promise<Record<string, number | string>>,
): Promise<void> {
  const rows = new Map<string, Record<string, number | string>>();
  for (const release of RELEASES) {
    for (const [name, value] of Object.entries(await measureRelease(release)))
      rows.getOrInsert(name, { Measure: name })[release.name] = value;
  }
  printTable(title, [...rows.values()]);
}
