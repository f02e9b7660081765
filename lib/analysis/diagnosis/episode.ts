import { getOwnThrottleClass } from "#lib/model/index.ts";
import { readPoolHistory, type Store } from "#lib/query/index.ts";
import { type AttemptRow, createRowFilter, fetchRecordRows } from "#lib/storage/index.ts";
import { HOUR, MINUTE, type TimeRange } from "#lib/util/index.ts";
import { estimateOverflow, findAlternativePool } from "./alternative-pool.ts";
import { buildEpisode } from "./build-episode.ts";
import { classifyCause, getDominantClass } from "./classify-cause.ts";
import { readContributors } from "./contributors.ts";
import { buildEvidence, summariseFinding } from "./explain.ts";
import { countFailures } from "./failures.ts";
import { extractEpisodeFeatures } from "./features.ts";
import { readImpactTotals } from "./impact-runs.ts";
import { BASELINE_MS, type TrafficMinute } from "./minutes.ts";
import { moveDemandToArrival } from "./offered-load.ts";
import { findRetryFaults } from "./retries.ts";
import { countThrottleClasses, type ThrottleRun } from "./runs.ts";
import type { Episode } from "./types.ts";

const ONSET_MS = 10 * MINUTE;
const SAMPLED_MINUTES = 4;
const SAMPLES_PER_MINUTE = 25;
const MAX_REQUEST_IDS = 5;

/** The throttle rate, smoothed so that one rejection in a low-traffic minute does not rank highest. */
const calculateSeverity = ({ throttled, attempts }: TrafficMinute) => throttled / (attempts + 5);

/** Throttled attempts from the worst minutes, newest first. */
async function readThrottledSample(store: Store, run: ThrottleRun): Promise<AttemptRow[]> {
  const { condition, matches } = await createRowFilter(store, { pool: [run.pool], throttled_by: ["provider"] });
  const worst = run.minutes.toSorted((a, b) => calculateSeverity(b) - calculateSeverity(a)).slice(0, SAMPLED_MINUTES);
  const samples = await Promise.all(
    worst.map(({ start }) =>
      fetchRecordRows(
        store.dictionary,
        store.sql`
          select * from records where ts >= ${new Date(start)} and ts < ${new Date(start + MINUTE)}
            and ${condition} and throttle_class is not null order by ts limit ${SAMPLES_PER_MINUTE}`,
      ),
    ),
  );
  return samples
    .flat()
    .filter(matches)
    .filter(({ record }) => getOwnThrottleClass(record) !== null)
    .sort((a, b) => b.record.ts - a.record.ts);
}

/** Returns the range in which throttling first became severe. Mild throttling may precede it. */
function findOnset({ from, to, minutes }: ThrottleRun): TimeRange {
  const worst = minutes.reduce((maximum, minute) => Math.max(maximum, calculateSeverity(minute)), 0);
  const firstSevereStart = minutes.find((minute) => calculateSeverity(minute) >= worst / 2)?.start ?? from;
  const start = firstSevereStart - from > ONSET_MS / 2 ? firstSevereStart : from;
  return { from: start, to: Math.min(to, start + ONSET_MS) };
}

/** Reads the traffic around `run` and diagnoses its cause. */
export async function explainRun(store: Store, run: ThrottleRun, now: number): Promise<Episode> {
  const { pool, to, ongoing } = run;
  // What follows the onset is mostly its backlog draining, but the cause of a long episode may have changed.
  const onset = findOnset(run);
  const analysisRange = ongoing && to - onset.from > HOUR ? { from: to - ONSET_MS, to } : onset;
  const sentMinutes = run.minutes.filter(({ start }) => start >= analysisRange.from && start < analysisRange.to);
  const minutes = await moveDemandToArrival(store, pool, sentMinutes, now);
  const classifiedRun = { ...run, minutes, classes: countThrottleClasses(minutes) };
  const [history, sample, retry_findings, failures, impactTotals] = await Promise.all([
    readPoolHistory(store, pool, { from: analysisRange.from - BASELINE_MS, to: analysisRange.to, seconds: true }),
    readThrottledSample(store, classifiedRun),
    findRetryFaults(store, pool, run, now),
    countFailures(store, run),
    readImpactTotals(store, run, { pool: [pool] }, now),
  ]);
  const features = extractEpisodeFeatures(classifiedRun, history, sample, now);
  const finding = classifyCause(features);
  const { cause, pressure } = finding;
  const byRequests =
    features.demand.tpm === 0 || pressure?.kind === "rpm" || cause === "rpm" || cause === "concurrency";
  const [contributors, alternativePool] = await Promise.all([
    readContributors(store, { ...run, ...onset }, !byRequests, now),
    findAlternativePool(store, run, cause, estimateOverflow(features), now),
  ]);

  const { impacted = 0, finished = 0 } = impactTotals.get(pool) ?? {};
  return buildEpisode(
    { ...run, impacted, finished },
    {
      classes: countThrottleClasses(run.minutes),
      cause,
      basis: cause !== "unknown" && getDominantClass(features) === cause ? "errors" : "traffic",
      summary: summariseFinding(finding, features),
      evidence: buildEvidence(finding, features),
      failures,
      contributors,
      pool_with_room: alternativePool,
      provider_request_ids: sample.flatMap(({ record }) => record.provider_request_id ?? []).slice(0, MAX_REQUEST_IDS),
      retry_findings,
    },
  );
}
