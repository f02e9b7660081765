import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { getOwnThrottleClass, isSuccessful, type NormalizedAttempt, type ThrottleClass } from "#lib/model/index.ts";
import {
  type AppSpec,
  type FaultKind,
  type InjectedFault,
  type PoolSpec,
  type SimulatedAttempt,
  startSimulation,
} from "#lib/simulator/index.ts";
import { floorTo, formatCount, MINUTE, SECOND, UserError } from "#lib/util/index.ts";
import { getLimitsAt, type LimitSchedule } from "../limit-schedule.ts";
import type { LoggedArrival } from "./arrivals.ts";

export interface ReplaySetup {
  pool: Omit<PoolSpec, "limits">;
  schedule: LimitSchedule;
  arrivals: readonly LoggedArrival[];
  retry: AppSpec["retry"];
  workers: number | null;
  /** Keyed by the minute's start time. */
  faults: ReadonlyMap<number, InjectedFault[]>;
}

/** Throttle classes that no per-minute limit explains. */
const LOAD_INDEPENDENT_CLASSES: ReadonlySet<ThrottleClass> = new Set(["capacity", "billing", "daily", "acceleration"]);

function classifyFault(attempt: NormalizedAttempt): FaultKind | null {
  const throttle = getOwnThrottleClass(attempt);
  if (attempt.partial) return "broken_stream";
  if (throttle) return LOAD_INDEPENDENT_CLASSES.has(throttle) ? throttle : null;
  return isSuccessful(attempt) ? null : "server_error";
}

/** Returns each minute's rates of load-independent failures. */
export function inferFaults(attempts: readonly NormalizedAttempt[]): ReplaySetup["faults"] {
  const minutes = Map.groupBy(attempts, ({ ts }) => floorTo(ts, MINUTE));
  return new Map(
    [...minutes].map(([minute, minuteAttempts]) => [
      minute,
      [...Map.groupBy(minuteAttempts, classifyFault)].flatMap(([fault, failedAttempts]) =>
        fault ? { fault, rate: failedAttempts.length / minuteAttempts.length } : [],
      ),
    ]),
  );
}

const SLICE_MS = 10;
const CLOCK_STEP_MS = 5 * SECOND;
const MAX_ATTEMPTS = 3_000_000;

/** Simulates `setup` to completion, yielding to the event loop every `SLICE_MS` so that ingest is not blocked. */
export async function runReplay(
  setup: ReplaySetup,
  onAttempt: (attempt: SimulatedAttempt, now: number) => void,
): Promise<void> {
  const { arrivals, retry, workers, faults, schedule } = setup;
  const pool: PoolSpec = { ...setup.pool, limits: {} };
  const queue = workers === null ? undefined : { name: "replay", workers };
  let attemptCount = 0;
  const observer = {
    onAttempt(attempt: SimulatedAttempt, now: number) {
      if (++attemptCount > MAX_ATTEMPTS)
        throw new UserError(
          `The replay exceeded ${formatCount(MAX_ATTEMPTS, "attempt")} with retries. Choose a shorter period.`,
        );
      onAttempt(attempt, now);
    },
  };
  const clock = startSimulation({ seed: 1, apps: [{ pool, retry, queue, arrivals: () => arrivals }] }, observer);
  let sliceEnd = performance.now() + SLICE_MS;
  for (let due = clock.nextDue; due !== null; due = clock.nextDue) {
    pool.faults = faults.get(floorTo(due, MINUTE));
    pool.limits = getLimitsAt(schedule, due);
    clock.runUntil(floorTo(due, CLOCK_STEP_MS) + CLOCK_STEP_MS);
    if (performance.now() < sliceEnd) continue;
    await yieldToEventLoop();
    sliceEnd = performance.now() + SLICE_MS;
  }
}
