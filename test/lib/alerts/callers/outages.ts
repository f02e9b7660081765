import { SECOND } from "#lib/util/time.ts";
import { type ProviderFailure, type RunSchedule, simulateCallers } from "./model.ts";
import type { ReporterName } from "./reporters.ts";

const OUTAGE_RATE_PER_MINUTE = 180;

/** What every attempt gets. Callers retry twice, as the SDKs do, except after a 400. */
const FAILURES_BY_CAUSE: Record<string, ProviderFailure> = {
  "500": { status: 500 },
  "429": { status: 429, retryAfterMs: 2 * SECOND, message: "Rate limit reached on tokens per min (TPM)" },
  "5 s timeout": { status: null, latencyMs: 5 * SECOND },
  "bare 400": { status: 400 },
};

/** Simulates a total outage of a pool at 3 requests a second for each cause and each of `reporters`. */
export function createTotalOutages(reporters: readonly ReporterName[], seed: number, getSchedule: () => RunSchedule) {
  return Object.entries(FAILURES_BY_CAUSE)
    .flatMap(([cause, failure]) => reporters.map((reporter) => ({ cause, failure, reporter })))
    .map(({ cause, failure, reporter }, index) => {
      const schedule = getSchedule();
      const traffic = { perMinute: OUTAGE_RATE_PER_MINUTE, seed: seed * 1000 + index };
      const requests = simulateCallers({ respond: () => failure }, schedule, traffic);
      return { ...traffic, cause, reporter, model: `run-${index}`, requests, incident: schedule.incident };
    });
}
