import { BUILT_IN_RULES } from "#lib/alerts/rules/built-in.ts";
import { syncStore } from "#lib/query/store.ts";
import { SeededRandom } from "#lib/simulator/index.ts";
import type { ScenarioName } from "#lib/simulator/scenarios/library.ts";
import { buildRollups } from "#lib/storage/index.ts";
import { ceilTo, formatIsoTime, MINUTE, splitIntoBatches, type TimeRange } from "#lib/util/index.ts";
import type { Services } from "#server/services.ts";
import type { createApiClient } from "#test/support/api.ts";
import {
  assessHarm,
  type CallerRequest,
  RUN_MS,
  type RunSchedule,
  type Shipping,
  simulateCallers,
  type TrafficSpec,
} from "./model.ts";
import { simulateQuotaScenario } from "./quota-scenarios.ts";
import { type LogEntry, REPORTERS, type ReporterName } from "./reporters.ts";
import { CALLER_SCENARIOS, type CallerScenarioName } from "./scenarios.ts";

type Api = ReturnType<typeof createApiClient>;

export interface RunSpec extends TrafficSpec {
  scenario: CallerScenarioName | ScenarioName;
  /** Each reports the same callers, as a run of its own. */
  reporters: readonly ReporterName[];
}

export const PAGING_RULES = BUILT_IN_RULES.filter(({ severity }) => severity === "page");
const MAX_BATCH_ENTRIES = 5000;
/** Busier runs are shorter. */
export const MAX_FULL_RUN_RATE = 200;

/** A busy run ends at its first page, which bounds its cost. The quota scenarios, whose `perMinute` is 0, are all busy. */
export const endsAtFirstPage = ({ perMinute }: { perMinute: number }) =>
  perMinute === 0 || perMinute > MAX_FULL_RUN_RATE;

const isCallerScenario = (name: string): name is CallerScenarioName => name in CALLER_SCENARIOS;

/** Every incident begins in the eleventh minute after `from`. The busier the pool, the shorter its run. */
function drawSchedule({ perMinute, seed }: TrafficSpec, from: number): RunSchedule {
  const [before, during, after] =
    perMinute > MAX_FULL_RUN_RATE ? [1, 3, 1] : perMinute === MAX_FULL_RUN_RATE ? [5, 6, 2] : [10, 10, 3];
  const start = from + 10 * MINUTE + new SeededRandom(seed + 1).nextInteger(0, MINUTE);
  return {
    range: { from: from + (10 - before) * MINUTE, to: start + (during + after) * MINUTE },
    incident: { from: start, to: start + during * MINUTE },
  };
}

function simulateScenario(spec: RunSpec, from: number) {
  const { scenario, seed } = spec;
  if (!isCallerScenario(scenario)) return simulateQuotaScenario(scenario, { from, seed });
  const behaviour = CALLER_SCENARIOS[scenario].createBehaviour(new SeededRandom(~seed));
  const schedule = drawSchedule(spec, from);
  const requests = simulateCallers(behaviour, schedule, spec);
  return { requests, incident: schedule.incident, shipping: behaviour.shipping };
}

/** Each run has a pool and tenants of its own, so that all of them play at once. */
export function createRuns(specs: readonly RunSpec[], from: number) {
  return specs
    .flatMap(({ reporters, ...spec }) => {
      const simulation = simulateScenario({ ...spec, reporters }, from);
      const harm = assessHarm(simulation.requests, simulation.incident);
      return reporters.map((reporter) => ({ ...spec, ...simulation, ...harm, reporter }));
    })
    .map((run, index) => ({ ...run, model: `run-${index}` }));
}

export type CallerRun = ReturnType<typeof createRuns>[number];

/** What a sender needs to report a run. */
export interface ShippedRun {
  model: string;
  reporter: ReporterName;
  requests: readonly CallerRequest[];
  incident: TimeRange;
  shipping?: Shipping;
}

/** Returns the entries of the request at `index`, each with the time at which Loadline receives it. */
function reportRequest({ model, reporter, requests, incident, shipping = {} }: ShippedRun, index: number): LogEntry[] {
  const { flushIntervalMs = 1, delayMs = 0, pauseMs = 0, skewMs = 0 } = shipping;
  const pausedAt = incident.from + MINUTE;
  const applyPause = (at: number) => (at < pausedAt ? at : Math.max(at, pausedAt + pauseMs));
  const request = requests[index]!;
  const attempts = request.attempts.map((attempt) => ({ ...attempt, ts: attempt.ts + skewMs }));
  return REPORTERS[reporter]
    .report({ ...request, arrivedAt: request.arrivedAt + skewMs, attempts }, model, `${model}-${index}`)
    .map(({ at, body }) => ({ at: applyPause(ceilTo(at - skewMs, flushIntervalMs) + delayMs), body }));
}

/** Returns a function that sends the entries that are due by `until`, except those of `endedModels`. */
export function createLogShipper(api: Api, runs: readonly ShippedRun[]) {
  const states = runs.map((run) => ({ run, nextIndex: 0, pending: [] as LogEntry[] }));
  return async (until: number, endedModels?: ReadonlySet<string>) => {
    for (const [name, { path, toBody }] of Object.entries(REPORTERS)) {
      const due: object[] = [];
      for (const state of states.filter(({ run }) => run.reporter === name && !endedModels?.has(run.model))) {
        for (; (state.run.requests[state.nextIndex]?.arrivedAt ?? Infinity) < until; state.nextIndex++)
          state.pending.push(...reportRequest(state.run, state.nextIndex));
        for (const { at, body } of state.pending) if (at <= until) due.push(body);
        state.pending = state.pending.filter(({ at }) => at > until);
      }
      for (const batch of splitIntoBatches(due, MAX_BATCH_ENTRIES)) {
        const { status, body } = await api.post(path, toBody(batch));
        if (status !== 200 || body.rejected || body.partialSuccess) throw new Error(`${path}: ${JSON.stringify(body)}`);
      }
    }
  };
}

interface Firing {
  labels: object;
  at: number;
}

/** Returns the time of the first of `firings` by the model of its run. */
function findFirstPages(firings: readonly Firing[]): Map<string, number> {
  const byModel = Map.groupBy(firings, ({ labels }) => /run-\d+/.exec(JSON.stringify(labels))?.[0] ?? "");
  return new Map(byModel.entries().map(([model, pages]) => [model, Math.min(...pages.map(({ at }) => at))]));
}

/** Plays `runs` on a virtual clock, with one ingest and one evaluation cycle every `intervalMs`. */
export async function playLive(
  server: Api & { services: Services },
  runs: readonly (ShippedRun & { perMinute: number })[],
  { from, to, intervalMs, setClock }: { from: number; to: number; intervalMs: number; setClock(now: number): void },
) {
  const { store, alerting, db } = server.services;
  await server.post("/api/v1/rules/apply", { rules: PAGING_RULES, prune: true });
  const shipLogs = createLogShipper(server, runs);
  const busyModels = new Set(runs.filter(endsAtFirstPage).map(({ model }) => model));
  let pages = new Map<string, number>();
  for (let now = from; now <= to; now += intervalMs) {
    setClock(now);
    await shipLogs(now, busyModels.intersection(pages));
    await syncStore(store, now);
    await buildRollups(store, now, new AbortController().signal);
    await alerting.evaluateRules(now);
    const firings = await db.sql<{ labels: string; at: number }[]>`
      select labels::text, (extract(epoch from fired_at) * 1000)::float8 as at from alerts where fired_at is not null`;
    pages = findFirstPages(firings.map(({ labels, at }) => ({ labels: JSON.parse(labels), at })));
  }
  return pages;
}

/** Backtests the paging rules over `runs`, whose records must be stored. */
export async function backtestRuns(api: Api, runs: readonly ShippedRun[], from: number) {
  const firings: Firing[] = [];
  for (const { name } of PAGING_RULES) {
    const range = { from: formatIsoTime(from), to: formatIsoTime(from + RUN_MS + MINUTE) };
    const { body } = await api.post("/api/v1/rules/backtest", { rule: name, ...range });
    for (const { labels, fired_at } of body.episodes) firings.push({ labels, at: Date.parse(fired_at) });
  }
  const pages = findFirstPages(firings);
  // A backtest's times are those of the sender's clock.
  for (const { model, shipping } of runs)
    if (pages.has(model)) pages.set(model, pages.get(model)! - (shipping?.skewMs ?? 0));
  return pages;
}

export const describeRun = ({ scenario, reporter, perMinute, seed }: CallerRun) =>
  `${scenario} as ${reporter} at ${perMinute}/min, seed ${seed}`;

/** Compares each run's first page with the harm that its callers suffered. A page before the incident is false. */
export function scoreRuns(runs: readonly CallerRun[], pages: ReadonlyMap<string, number>) {
  const results = runs.map((run) => ({ run, pagedAt: pages.get(run.model) ?? null }));
  const harmful = results.filter(({ run }) => run.harm === "harmful");
  return {
    harmful: harmful.length,
    harmless: results.filter(({ run }) => run.harm === "harmless").length,
    missed: harmful.filter(({ pagedAt }) => pagedAt === null).map(({ run }) => describeRun(run)),
    falsePages: results
      .filter(({ run, pagedAt }) => pagedAt !== null && (run.harm === "harmless" || pagedAt < run.incident.from))
      .map(({ run }) => describeRun(run)),
    delaysMs: harmful.flatMap(({ run, pagedAt }) => (pagedAt === null ? [] : pagedAt - run.thirdHurtAt!)),
  };
}
