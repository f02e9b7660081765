import { buildProviderResponse, getDialect } from "../dialects/registry.ts";
import type { SimulatedHeaders } from "../dialects/types.ts";
import { SeededRandom } from "../random.ts";
import { startSimulation } from "./start-simulation.ts";
import type { AppLabels, SimulatedAttempt, SimulatedQueueSample, SimulationConfig } from "./types.ts";

interface PoolLabels {
  provider: string;
  model: string;
  account?: string;
  region?: string;
}

export interface SimulatedAttemptRecord extends PoolLabels, AppLabels {
  type?: undefined;
  ts: number;
  status: number;
  headers: SimulatedHeaders;
  error?: object;
  request_id: string;
  task_id?: string;
  attempt: number;
  final: boolean;
  estimated_tokens: number;
  max_tokens?: number;
  input_tokens?: number;
  output_tokens?: number;
  cache_read_tokens?: number;
  cache_write_tokens?: number;
  queue_delay_ms?: number;
  retry_delay_ms?: number;
  latency_ms: number;
  ttft_ms?: number;
  partial?: boolean;
}

export interface SimulatedQueueRecord extends PoolLabels, AppLabels {
  type: "queue";
  ts: number;
  queue?: string;
  depth: number;
  oldest_age_ms: number;
}

export interface SimulatedTaskRecord {
  type: "task";
  ts: number;
  task_id: string;
  tenant?: string;
  accepted: boolean;
}

/** A record in the format of `POST /api/v1/ingest`. */
export type SimulatedRecord = SimulatedAttemptRecord | SimulatedQueueRecord | SimulatedTaskRecord;

function buildAttemptRecord(
  attempt: SimulatedAttempt,
  formatId: (id: number) => string,
  random: SeededRandom,
): SimulatedAttemptRecord {
  const { pool, arrival, admission } = attempt;
  const { status, headers, error } = buildProviderResponse(pool, admission, random);
  const usage = admission.rejection ? undefined : arrival;
  return {
    ts: admission.timestamp,
    provider: pool.provider,
    model: pool.model,
    account: pool.account,
    region: pool.region,
    project: arrival.labels?.project,
    route: arrival.labels?.route,
    tenant: arrival.labels?.tenant,
    workload: arrival.labels?.workload,
    status,
    headers,
    error: admission.interrupted ? getDialect(pool.provider).streamError : (error ?? undefined),
    request_id: `r-${formatId(attempt.request)}`,
    task_id: attempt.task === null ? undefined : `t-${formatId(attempt.task)}`,
    attempt: attempt.attempt,
    final: attempt.final,
    estimated_tokens: arrival.input_tokens,
    max_tokens: arrival.max_tokens ?? undefined,
    input_tokens: usage?.input_tokens,
    output_tokens: usage && attempt.output_tokens,
    cache_read_tokens: usage?.cache_read_tokens,
    cache_write_tokens: usage?.cache_write_tokens,
    queue_delay_ms: attempt.queue_delay_ms ?? undefined,
    retry_delay_ms: attempt.retry_delay_ms ?? undefined,
    latency_ms: attempt.latency_ms,
    ttft_ms: usage?.ttft_ms && Math.min(usage.ttft_ms, attempt.latency_ms),
    partial: admission.interrupted || undefined,
  };
}

function buildQueueRecord({
  app: { pool, queue },
  ts,
  depth,
  oldest_age_ms,
}: SimulatedQueueSample): SimulatedQueueRecord {
  const { provider, model, account, region } = pool;
  return {
    type: "queue",
    ts,
    queue: queue?.name,
    provider,
    model,
    account,
    region,
    ...queue?.labels,
    depth,
    oldest_age_ms,
  };
}

/**
 * Starts a simulation that logs each call when it ends. The returned function advances the clock to `until` and
 * returns the records logged since the previous call; without `until`, it runs to completion.
 */
export function recordSimulation(config: SimulationConfig): (until?: number) => SimulatedRecord[] {
  const random = new SeededRandom(~config.seed);
  const runId = random.nextHex(6);
  const formatId = (id: number) => `${runId}-${id.toString(36)}`;
  let records: SimulatedRecord[] = [];
  const clock = startSimulation(config, {
    onAttempt(attempt, now) {
      const record = buildAttemptRecord(attempt, formatId, random);
      records.push(record);
      const { accepted } = attempt.arrival;
      if (record.task_id === undefined || record.error || accepted === undefined) return;
      records.push({ type: "task", ts: now, task_id: record.task_id, tenant: record.tenant, accepted });
    },
    onQueueSample: (sample) => records.push(buildQueueRecord(sample)),
  });
  return (until = Number.POSITIVE_INFINITY) => {
    records = [];
    clock.runUntil(until);
    return records;
  };
}
