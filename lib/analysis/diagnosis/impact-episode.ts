import { CALLER_ERROR_STATUSES, type ImpactCause } from "#lib/model/index.ts";
import { readTimeline, type Store } from "#lib/query/index.ts";
import { formatCount, formatPercent, MINUTE, sumBy } from "#lib/util/index.ts";
import { findAlternativePool } from "./alternative-pool.ts";
import { buildEpisode } from "./build-episode.ts";
import { readContributors } from "./contributors.ts";
import { describeSpan } from "./explain.ts";
import { countFailures } from "./failures.ts";
import type { ImpactRun } from "./impact-runs.ts";
import { readOfferedLoad } from "./offered-load.ts";
import { findRetryFaults } from "./retries.ts";
import type { Episode, EpisodeEvidence, FailureCount } from "./types.ts";

function classifyImpact({ impacted, delayed, errors }: ImpactRun, failures: readonly FailureCount[]): ImpactCause {
  if (delayed > impacted / 2 && errors < delayed / 2) return "waiting";
  const callerErrors = sumBy(failures, ({ status, count }) => (CALLER_ERROR_STATUSES.has(status) ? count : 0));
  const total = sumBy(failures, ({ count }) => count);
  // Callers' errors are impact only when nearly every request has one, so a smaller count is incidental.
  return callerErrors > total / 2 && total - callerErrors < impacted / 2 ? "invalid_requests" : "errors";
}

function describeFailure({ status, error, count }: FailureCount): string {
  const response = status === null ? "no response" : `status ${status}`;
  return `The most frequent failure was ${response}${error ? `, "${error}"` : ""}, on ${formatCount(count, "attempt")}.`;
}

function summariseImpact(run: ImpactRun, cause: ImpactCause, [topFailure]: readonly FailureCount[]): string {
  const { impacted, delayed, finished } = run;
  const outcome = delayed === 0 ? "failed" : delayed === impacted ? "waited too long" : "failed or waited too long";
  const impact = `${formatPercent(impacted / finished)} of ${formatCount(finished, "request")} ${outcome} ${describeSpan(run)}.`;
  const failure = cause !== "waiting" && topFailure ? ` ${describeFailure(topFailure)}` : "";
  return impact + failure;
}

async function readEvidence(store: Store, run: ImpactRun, now: number): Promise<EpisodeEvidence[]> {
  const { pool, from, to } = run;
  const metrics = ["oldest_queue_age_ms", "retry_amplification", "latency_p95_ms"] as const;
  const [group] = (
    await readTimeline(store, { metrics, edges: [from, to], group_by: [], filter: { pool: [pool] } }, now)
  ).groups;
  const [queueAge, amplification, latency] = metrics.map((metric) => group?.getValue(metric, from, to));
  const evidence = [
    { label: "Failed requests", value: run.impacted - run.delayed, unit: "count" },
    { label: "Delayed requests", value: run.delayed, unit: "count" },
    { label: "Error rate", value: run.errors / run.attempts, unit: "ratio" },
    { label: "Throttle rate", value: run.throttled / run.attempts, unit: "ratio" },
    { label: "Retry amplification", value: amplification, unit: "factor" },
    { label: "Oldest queue age", value: queueAge, unit: "ms" },
    { label: "Latency p95", value: latency, unit: "ms" },
  ] as const;
  return evidence.flatMap(({ value, ...entry }) => (value == null ? [] : { ...entry, value }));
}

/** Diagnoses a run of impact that throttling does not explain. */
export async function explainImpactRun(store: Store, run: ImpactRun, now: number): Promise<Episode> {
  const { pool, from, to } = run;
  const [failures, evidence, retry_findings, load] = await Promise.all([
    countFailures(store, run),
    readEvidence(store, run, now),
    findRetryFaults(store, pool, run, now),
    readOfferedLoad(store, pool, run, now),
  ]);
  const cause = classifyImpact(run, failures);
  const share = run.impacted / run.finished;
  const overflow = { requests: share * load.rpm, tokens: share * load.tpm };
  const [contributors, alternativePool] = await Promise.all([
    cause === "waiting"
      ? readContributors(store, { ...run, to: Math.min(to, from + 10 * MINUTE) }, load.tpm > 0, now)
      : [],
    findAlternativePool(store, run, cause, overflow, now),
  ]);
  return buildEpisode(run, {
    classes: {},
    cause,
    basis: cause === "waiting" ? "traffic" : "errors",
    summary: summariseImpact(run, cause, failures),
    evidence: cause === "waiting" ? [...load.evidence, ...evidence] : evidence,
    failures,
    contributors,
    pool_with_room: alternativePool,
    provider_request_ids: failures.flatMap(({ provider_request_id }) => provider_request_id ?? []),
    retry_findings,
  });
}
