/**
 * Pages from the built-in rules, against the harm to simulated callers:
 * `node bench/alert-quality.ts [--seed N] [--rates 0,2,20,200,2000] [--scenarios A,B] [--interval SECONDS] [TRACE.csv...]`.
 * Without a trace, arrivals are a Poisson process. The rate 0 stands for the simulator's quota scenarios, which have rates of their own.
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startCluster, stopCluster } from "#db/cluster/postmaster.ts";
import { SCENARIO_NAMES } from "#lib/simulator/index.ts";
import { calculatePercentile } from "#lib/util/statistics.ts";
import { floorTo, HOUR, MINUTE, SECOND } from "#lib/util/time.ts";
import { bundleIfStale } from "#scripts/build.ts";
import { RUN_MS } from "#test/lib/alerts/callers/model.ts";
import {
  backtestRuns,
  type CallerRun,
  createRuns,
  endsAtFirstPage,
  MAX_FULL_RUN_RATE,
  playLive,
  type RunSpec,
  scoreRuns,
} from "#test/lib/alerts/callers/play.ts";
import type { ReporterName } from "#test/lib/alerts/callers/reporters.ts";
import { CALLER_SCENARIOS, type CallerScenarioName } from "#test/lib/alerts/callers/scenarios.ts";
import { startTestServer } from "#test/support/server.ts";
import { printTable } from "./support/measure.ts";
import { readTrace } from "./support/trace.ts";

/** The healthy start of each run is sent at once, and only the backtest evaluates it. */
const BACKFILLED_MS = 7 * MINUTE;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: "string", default: "90210" },
    rates: { type: "string", default: "0,2,20,200,2000" },
    scenarios: { type: "string" },
    interval: { type: "string", default: "10" },
  },
});
const traces = positionals.length > 0 ? positionals.map(readTrace) : [undefined];
const rates = values.rates.split(",").map(Number);
const scenarios = values.scenarios?.split(",");
const seed = Number(values.seed);

/** Above `MAX_FULL_RUN_RATE` a scenario plays as a client, as spans and as one gateway, selected by `rotation`. */
function selectReporters(reporters: readonly ReporterName[], perMinute: number, rotation: number) {
  if (perMinute <= MAX_FULL_RUN_RATE) return reporters;
  const gateways = reporters.filter((name) => name === "kong" || name === "envoy" || name === "litellm");
  return reporters.filter((name) => ["client", "spans", gateways[rotation % gateways.length]].includes(name));
}

function createCallerSpecs(perMinute: number): RunSpec[] {
  return Object.entries(CALLER_SCENARIOS).flatMap(([scenario, { reporters }], index) =>
    // A busy scenario plays on one trace, in rotation, and any other on each.
    (perMinute >= MAX_FULL_RUN_RATE ? [(seed + index) % traces.length] : [...traces.keys()]).map((traceIndex) => ({
      scenario: scenario as CallerScenarioName,
      reporters: selectReporters(reporters, perMinute, seed + index),
      perMinute,
      seed: seed * 1_000_003 + perMinute * 1009 + index * 10 + traceIndex * 2,
      trace: traces[traceIndex],
    })),
  );
}

const createQuotaSpecs = (): RunSpec[] =>
  SCENARIO_NAMES.map((scenario, index) => ({
    scenario,
    // A gateway cannot see an application's queue.
    reporters: scenario === "stalled_queue" ? ["client", "spans"] : ["client", "kong", "spans"],
    perMinute: 0,
    seed: seed * 1000 + index,
  }));

function printScores(title: string, runs: readonly CallerRun[], pages: ReadonlyMap<string, number>) {
  const summarise = (group: string, isIncluded: (run: CallerRun) => boolean) => {
    const score = scoreRuns(runs.filter(isIncluded), pages);
    const getDelay = (percent: number) =>
      Math.round((calculatePercentile(score.delaysMs, percent) ?? Number.NaN) / SECOND);
    const { harmful, harmless, missed, falsePages } = score;
    return {
      group,
      runs: runs.filter(isIncluded).length,
      harmful,
      missed: missed.length,
      harmless,
      "false pages": falsePages.length,
      "median s": getDelay(50),
      "p90 s": getDelay(90),
    };
  };
  const groupings = ["reporter", "perMinute", "scenario"] as const;
  printTable(title, [
    summarise("all", () => true),
    ...groupings.flatMap((field) =>
      [...new Set(runs.map((run) => run[field]))].map((value) =>
        summarise(String(value || "simulated quota"), (run) => run[field] === value),
      ),
    ),
  ]);
  const { missed, falsePages } = scoreRuns(runs, pages);
  for (const run of missed) console.log(`Missed: ${run}`);
  for (const run of falsePages) console.log(`False page: ${run}`);
}

const from = floorTo(Date.now(), HOUR) - 2 * HOUR + 40 * MINUTE;
const runs = createRuns(
  rates
    .flatMap((perMinute) => (perMinute > 0 ? createCallerSpecs(perMinute) : createQuotaSpecs()))
    .filter(({ scenario }) => scenarios?.includes(scenario) ?? true),
  from,
);
// Backtests run in the bundled read worker.
await bundleIfStale();
const directory = mkdtempSync(join(tmpdir(), "loadline-bench-"));
const realNow = Date.now;
process.env.DATABASE_URL = await startCluster(directory, { durable: false });
const setClock = (now: number) => {
  Date.now = () => now;
};
setClock(from);
const server = await startTestServer();
try {
  const livePages = await playLive(server, runs, {
    from: from + BACKFILLED_MS,
    to: from + RUN_MS,
    intervalMs: Number(values.interval) * SECOND,
    setClock,
  });
  printScores("Live: seconds from the third hurt caller to the page", runs, livePages);
  setClock(from + RUN_MS + 3 * MINUTE);
  const completeRuns = runs.filter((run) => !endsAtFirstPage(run) || !livePages.has(run.model));
  printScores("Backtest", completeRuns, await backtestRuns(server, runs, from));
} finally {
  Date.now = realNow;
  await server.close();
  await stopCluster(directory);
  rmSync(directory, { recursive: true, force: true });
}
