/**
 * How closely what-if with nothing changed reproduces a simulated hour whose arrivals are a real trace's:
 * `node bench/accuracy/what-if.ts TRACE.csv...`, with the columns TIMESTAMP, ContextTokens and GeneratedTokens.
 */
import { basename } from "node:path";
import { getPoolName } from "#lib/providers/index.ts";
import { calculateFinalCost } from "#lib/simulator/engine/cost.ts";
import { type AppSpec, RETRY_POLICIES, type RequestArrival, recordSimulation } from "#lib/simulator/index.ts";
import { sumBy } from "#lib/util/statistics.ts";
import { floorTo, formatIsoTime, HOUR, MINUTE } from "#lib/util/time.ts";
import { ingestRecords } from "#test/lib/analysis/diagnosis/support.ts";
import { withInstance } from "../support/instance.ts";
import { printTable } from "../support/measure.ts";
import { readTrace } from "../support/trace.ts";

const MODELS = { openai: "gpt-4o", azure: "gpt-4.1", anthropic: "claude-sonnet-4-5" };
const MAX_TOKENS = 1000;

/** Each limit is a multiple of the trace's mean load. */
const CASES: { name: string; rpm: number; tpm: number; app: Pick<AppSpec, "retry" | "queue"> }[] = [
  { name: "TPM, no retries", rpm: 10, tpm: 0.9, app: { retry: RETRY_POLICIES.none } },
  { name: "TPM, SDK retries", rpm: 10, tpm: 1.1, app: { retry: RETRY_POLICIES.sdk } },
  { name: "RPM, jittered retries", rpm: 1.1, tpm: 20, app: { retry: RETRY_POLICIES.patient } },
  { name: "TPM, 60 workers", rpm: 10, tpm: 1, app: { retry: RETRY_POLICIES.sdk, queue: { name: "q", workers: 60 } } },
];

function readArrivals(path: string, from: number): RequestArrival[] {
  return readTrace(path).map(({ offsetMs, inputTokens, outputTokens }) => {
    const output_tokens = Math.min(outputTokens, MAX_TOKENS);
    return {
      ts: from + offsetMs,
      input_tokens: inputTokens,
      output_tokens,
      max_tokens: MAX_TOKENS,
      latency_ms: 400 + 20 * output_tokens,
    };
  });
}

const paths = process.argv.slice(2);
if (paths.length === 0) throw new Error("Give the paths of one or more traces.");

await withInstance(async (instance) => {
  const results = [];
  let seed = 0;
  for (const path of paths) {
    for (const [provider, model] of Object.entries(MODELS)) {
      for (const { name, rpm, tpm, app } of CASES) {
        const from = floorTo(Date.now(), HOUR) - 2 * (++seed + 1) * HOUR;
        const arrivals = readArrivals(path, from);
        const labels = { provider, model, account: `run-${seed}` };
        const minutes = (arrivals.at(-1)!.ts - from) / MINUTE;
        const [kind, unit] =
          provider === "anthropic" ? (["input_tpm", "input"] as const) : (["tpm", "tokens"] as const);
        const tokens = sumBy(arrivals, (arrival) => calculateFinalCost(labels, arrival)[unit]);
        const limits = {
          rpm: Math.round((rpm * arrivals.length) / minutes),
          [kind]: Math.round((tpm * tokens) / minutes),
        };
        const apps = [{ ...app, pool: { ...labels, limits }, arrivals: () => arrivals }];
        const attempts = recordSimulation({ seed: 1000 + seed, apps })().filter((record) => record.type === undefined);
        await ingestRecords(instance, attempts);

        const period = { pool: getPoolName(labels), from: formatIsoTime(from), to: formatIsoTime(from + HOUR) };
        const { before } = JSON.parse(await instance.send("/api/v1/capacity/what-if", JSON.stringify(period)));
        const simulated = attempts.filter(({ status }) => status !== 200).length / attempts.length;
        results.push({
          trace: basename(path),
          provider,
          case: name,
          "simulated %": 100 * simulated,
          "replayed %": 100 * before.throttle_rate,
          "relative error %":
            simulated === before.throttle_rate ? 0 : 100 * Math.abs(before.throttle_rate / simulated - 1),
        });
      }
    }
  }
  printTable("Throttle rates", results);
});
