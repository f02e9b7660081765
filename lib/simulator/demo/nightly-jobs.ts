import { DAY, floorTo, HOUR, MINUTE } from "#lib/util/index.ts";
import { RETRY_POLICIES } from "../application/retry.ts";
import type { AppLabels, AppSpec, RequestArrival } from "../application/types.ts";
import type { PoolSpec } from "../engine/types.ts";
import { SeededRandom } from "../random.ts";

/** Covers the whole of the previous calendar month, for its statement. */
export const NIGHTLY_HISTORY_DAYS = 62;
const FUTURE_DAYS = 365;
const REQUESTS_PER_MINUTE = 20;
const JOB_MINUTES = 5;

interface NightlyJob {
  pool: PoolSpec;
  labels: AppLabels;
  historyDays: number;
  /** The job's input tokens a minute on a weekday, `day` days from today. */
  getTokenRate(day: number): number;
  /** The standard deviation of the logarithm of each day's rate. */
  noise: number;
}

/** A paced job that runs at 02:00 UTC. Earlier `tenants` get more of its requests. */
function createNightlyApp(job: NightlyJob, now: number, tenants: readonly string[]): AppSpec {
  function* generateArrivals(): Generator<RequestArrival> {
    const random = new SeededRandom(7);
    for (let day = -job.historyDays; day < FUTURE_DAYS; day++) {
      const start = floorTo(now, DAY) + day * DAY + 2 * HOUR;
      const weekdayFactor = new Date(start).getUTCDay() % 6 === 0 ? 0.6 : 1;
      const tokenRate = random.nextLogNormal(job.getTokenRate(day) * weekdayFactor, job.noise);
      for (let index = 0; index < JOB_MINUTES * REQUESTS_PER_MINUTE; index++) {
        yield {
          ts: start + (index * MINUTE) / REQUESTS_PER_MINUTE,
          labels: { ...job.labels, tenant: tenants[Math.floor(random.nextFloat(0, 1) ** 3 * tenants.length)] },
          input_tokens: Math.round(random.nextLogNormal(tokenRate / REQUESTS_PER_MINUTE, 0.03)),
          output_tokens: random.nextInteger(200, 400),
          max_tokens: 1000,
          latency_ms: random.nextInteger(4000, 9000),
        };
      }
    }
  }
  return { pool: job.pool, retry: RETRY_POLICIES.sdk, arrivals: generateArrivals };
}

/** Its peak has grown from 45% to 85% of its limit in four weeks. */
const INDEXING_JOB: NightlyJob = {
  pool: { provider: "openai", account: "search", model: "gpt-4.1", limits: { rpm: 5000, tpm: 2_000_000 } },
  labels: { project: "search", workload: "indexing", route: "/jobs/index" },
  historyDays: 34,
  getTokenRate: (day) => 2_000_000 * (0.85 + (0.4 * day) / 28),
  noise: 0.02,
};

/** It has no trend, and is most of the previous month's cost. */
const EVALUATION_JOB: NightlyJob = {
  pool: { provider: "anthropic", account: "research", model: "claude-opus-4-1", limits: { input_tpm: 5_000_000 } },
  labels: { project: "research", workload: "evaluation", route: "/jobs/evaluate" },
  historyDays: NIGHTLY_HISTORY_DAYS,
  getTokenRate: () => 3_000_000,
  noise: 0.06,
};

/** Its demand is falling, and its model has no list price. */
const RANKING_JOB: NightlyJob = {
  pool: { provider: "openai", account: "search", model: "ranker-v2", limits: { rpm: 500, tpm: 400_000 } },
  labels: { project: "search", workload: "ranking", route: "/jobs/rank" },
  historyDays: 20,
  getTokenRate: (day) => 120_000 * 0.98 ** day,
  noise: 0.03,
};

export const createGrowingApp = (now: number, tenants: readonly string[]) =>
  createNightlyApp(INDEXING_JOB, now, tenants);

/** The jobs whose longer history the quota forecast and the statements need. */
export const createNightlyApps = (now: number, tenants: readonly string[]): AppSpec[] => [
  createGrowingApp(now, tenants.slice(0, 12)),
  createNightlyApp(EVALUATION_JOB, now, tenants),
  createNightlyApp(RANKING_JOB, now, tenants.slice(4, 7)),
];
