import { createScenario, recordSimulation, type SimulatedAttemptRecord } from "#lib/simulator/index.ts";
import type { ScenarioName } from "#lib/simulator/scenarios/library.ts";
import { MINUTE, SECOND } from "#lib/util/time.ts";
import { type CallerAttempt, type CallerRequest, RUN_MS } from "./model.ts";

/** The simulator's incidents begin after 15 minutes, of which this much is skipped. */
const SKIPPED_MS = 5 * MINUTE;
/** Traffic is left out for this long, so that 3 minutes of it precede the incident. */
const IDLE_MS = 7 * MINUTE;

function toCallerAttempt({ ts, latency_ms, status, headers, error }: SimulatedAttemptRecord): CallerAttempt {
  const retryAfterMs = Number(headers["retry-after-ms"]) || Number(headers["retry-after"]) * SECOND || undefined;
  return {
    ts,
    latencyMs: latency_ms,
    failure: status === 200 ? null : { status, retryAfterMs, message: JSON.stringify(error) },
  };
}

/** Runs a scenario of the simulator, whose callers compete for a quota, at its own rate. */
export function simulateQuotaScenario(name: ScenarioName, { from, seed }: { from: number; seed: number }) {
  const scenario = createScenario(name, seed, from - SKIPPED_MS);
  const records = recordSimulation(scenario)().filter((record) => record.type === undefined);
  const requests = [...Map.groupBy(records, ({ request_id }) => request_id).values()].map((attempts): CallerRequest => {
    const first = attempts[0]!;
    return {
      tenant: first.tenant ?? "",
      arrivedAt: first.ts - (first.queue_delay_ms ?? 0),
      inputTokens: first.estimated_tokens,
      outputTokens: attempts.at(-1)?.output_tokens ?? 0,
      attempts: attempts.map(toCallerAttempt),
    };
  });
  return {
    requests: requests
      .filter(({ arrivedAt }) => arrivedAt >= from + IDLE_MS && arrivedAt < from + RUN_MS)
      .sort((a, b) => a.arrivedAt - b.arrivedAt),
    incident: scenario.incidents[0]!,
  };
}
