// biome-ignore-all lint/suspicious/noExplicitAny: records are as loose here as they are on the wire
import { mergeDuplicates } from "./naive-identity.ts";

/** Computes every metric directly from native records, as an oracle. It shares no code with Loadline. */
type NativeRecord = Record<string, any>;

const MINUTE = 60_000;
const DAY = 86_400_000;
const LABELS = ["provider", "model", "account", "region", "project", "route", "tenant", "workload", "service_tier"];

const sum = (items: NativeRecord[], getValue: (item: NativeRecord) => number | undefined) =>
  items.reduce((total, item) => total + (getValue(item) ?? 0), 0);
const divide = (numerator: number, denominator: number) => (denominator === 0 ? null : numerator / denominator);
const dropMissing = (values: any[]): number[] => values.filter((value) => value !== undefined && value !== null);
const findMax = (values: any[]) => (dropMissing(values).length ? Math.max(...dropMissing(values)) : null);
const findMin = (values: any[]) => (dropMissing(values).length ? Math.min(...dropMissing(values)) : null);
const floorToMinute = (ts: number) => ts - (ts % MINUTE);
const compareByTime = (a: NativeRecord, b: NativeRecord) => a.ts - b.ts;

function calculatePercentile(values: any[], percent: number) {
  const sorted = dropMissing(values).sort((a, b) => a - b);
  return sorted.length ? sorted[Math.ceil((sorted.length * percent) / 100) - 1]! : null;
}

function groupRecords(items: NativeRecord[], getKey: (item: NativeRecord) => unknown): NativeRecord[][] {
  const found = new Map<string, NativeRecord[]>();
  for (const item of items)
    found.set(JSON.stringify(getKey(item)), [...(found.get(JSON.stringify(getKey(item))) ?? []), item]);
  return [...found.values()];
}

const stripDateSuffix = (model: string) => model.replace(/-\d{4}-\d\d-\d\d$/, "");
const isBatch = (r: NativeRecord) => r.service_tier === "batch";
const getPoolName = (r: NativeRecord) =>
  r.provider && r.model
    ? `${r.provider}/${r.account ?? "default"}/${stripDateSuffix(r.model)}${r.region ? `@${r.region}` : ""}${isBatch(r) ? ":batch" : ""}`
    : null;

function deriveFields(r: NativeRecord): NativeRecord {
  const reportedClass = r.throttle_class ?? (r.status === 429 ? "unknown" : undefined);
  const throttle_class = r.status === 200 && r.attempts > 1 && !r.error ? undefined : reportedClass;
  const ok = r.status === 200 && !r.error && !r.partial && !throttle_class;
  const refused = !ok && r.throttled_by === "gateway";
  const prompt = r.input_tokens ?? r.estimated_tokens ?? 0;
  const used = (r.input_tokens ?? 0) + (r.output_tokens ?? 0);
  const chargesFailures = r.provider === "openai" || r.provider === "azure";
  const free = r.provider === "anthropic" ? (r.cache_read_tokens ?? 0) : 0;
  const requestedTokens =
    r.provider === "openai"
      ? Math.max(r.max_tokens ?? 0, prompt)
      : prompt - free + (r.provider === "azure" ? (r.max_tokens ?? r.output_tokens ?? 0) : (r.output_tokens ?? 0));
  const quota = refused ? 0 : chargesFailures || ok ? requestedTokens : used - free;
  return {
    ...r,
    given: reportedClass,
    throttle_class,
    throttled_by: refused ? "gateway" : throttle_class && "provider",
    by_gateway: r.throttled_by === "gateway",
    ok,
    refused,
    used: r.input_tokens === undefined && r.output_tokens === undefined ? undefined : used,
    asked: requestedTokens,
    quota,
    chargesFailures,
    charged: !refused && (chargesFailures || !throttle_class || used > 0),
    pool: getPoolName(r),
  };
}

function expandHiddenAttempts(a: NativeRecord): NativeRecord[] {
  const labels = Object.fromEntries(LABELS.map((label) => [label, a[label]]));
  const throttled_by = a.by_gateway ? "gateway" : a.given && "provider";
  const charged = !a.by_gateway && (a.chargesFailures || !a.given);
  return Array((a.attempts ?? 1) - 1).fill({
    ...labels,
    ts: a.ts,
    pool: a.pool,
    throttle_class: a.given,
    throttled_by,
    charged,
  });
}

const isIntendedRejection = (a: NativeRecord) =>
  a.by_gateway && a.status < 500 && a.queue_delay_ms === undefined && a.limiter_wait_ms === undefined;

/** Finds the lowest probability whose likelihood is 0.001 of the maximum. */
function findLowerConfidenceBound(count: number, trials: number) {
  if (trials === 0 || count === 0) return trials === 0 ? null : 0;
  const getLogLikelihood = (p: number) =>
    count * Math.log(p) + (count < trials ? (trials - count) * Math.log(1 - p) : 0);
  let bound = 0;
  for (let step = count / trials / 2; step > 1e-14; step /= 2)
    if (getLogLikelihood(bound + step) - getLogLikelihood(count / trials) < Math.log(0.001)) bound += step;
  return bound;
}

function toRequest(attempts: NativeRecord[]): NativeRecord {
  const first = attempts[0]!;
  const pairs = attempts
    .slice(1)
    .map((next, index) => ({ next, previous: attempts[index]! }))
    .filter(({ next, previous }) => next.pool === previous.pool);
  const isNotRetryable = (name: string) => ["daily", "billing", "oversize"].includes(name);
  const getRetryAfter = (a: NativeRecord) => (a.status !== 200 || a.error) && a.headers?.["retry-after-ms"];
  return {
    first,
    tries: attempts,
    count: Math.max(
      sum(attempts, (a) => a.attempts ?? 1),
      findMax(attempts.map((a) => a.attempt)) ?? 0,
    ),
    ok: attempts.some((a) => a.ok),
    wait:
      (attempts.find((a) => a.ok)?.ts ?? Number.NaN) -
      findMin([
        first.ts - (first.queue_delay_ms ?? first.limiter_wait_ms ?? 0),
        ...attempts.map((a) => a.ts - (a.queue_delay_ms ?? 0) - (a.retry_delay_ms ?? 0)),
      ])!,
    intended: isIntendedRejection(attempts.at(-1)!),
    fallback: groupRecords(attempts, (a) => [a.provider, a.account, stripDateSuffix(a.model)]).length > 1,
    e2e:
      attempts.some((a) => a.ok && a.latency_ms !== undefined) && !isBatch(first)
        ? findMax(attempts.map((a) => a.ts - first.ts + (a.latency_ms ?? 0)))! -
          findMin(attempts.map((a) => a.ts - first.ts - (a.queue_delay_ms ?? 0) - (a.retry_delay_ms ?? 0)))!
        : undefined,
    early: pairs.filter(
      ({ next, previous }) =>
        getRetryAfter(previous) && next.ts < previous.ts + (previous.latency_ms ?? 0) + getRetryAfter(previous),
    ).length,
    futile:
      pairs.filter(({ previous }) => isNotRetryable(previous.throttle_class)).length +
      sum(attempts, (a) => (isNotRetryable(a.given) ? (a.attempts ?? 1) - 1 : 0)),
  };
}

/** All records must be older than a few minutes and within 24 hours of each other. */
export function createNaiveOracle(records: NativeRecord[], limits: Record<string, NativeRecord>) {
  const logged = mergeDuplicates(records.filter((r) => !r.type))
    .map(deriveFields)
    .sort(compareByTime);
  const attempts = logged.flatMap((a) => [...expandHiddenAttempts(a), a]);
  const samples = records.filter((r) => r.type === "queue").map((r): NativeRecord => ({ ...r, pool: getPoolName(r) }));
  const chains = groupRecords(logged, (a) => (a.request_id ? [a.tenant, a.request_id] : logged.indexOf(a)));
  const firstAttempts = chains.map((attempts) => attempts[0]!).filter((a) => (a.attempt ?? 1) <= (a.attempts ?? 1));
  const requests = chains.filter(([a]) => a!.request_id || a!.final !== false || a!.attempts).map(toRequest);
  const tasks = groupRecords(requests, ({ first }) =>
    first.task_id ? [first.tenant, first.task_id] : logged.indexOf(first),
  ).map((parts) => {
    const attempts = parts.flatMap((part) => part.tries).sort(compareByTime);
    const first = attempts[0];
    const taskRecords = records.filter(
      (r) => r.type === "task" && r.task_id === first.task_id && r.tenant === first.tenant,
    );
    const latest = taskRecords.filter((r) => r.ts === findMax(taskRecords.map((v) => v.ts)));
    return { first, tries: attempts, accepted: latest.length ? latest.every((r) => r.accepted) : attempts.at(-1).ok };
  });

  function calculateHeadroom(pool: string, minute: number, kind: string) {
    if (pool.endsWith(":batch") && !kind.endsWith("pd")) return null;
    const own = attempts.filter((a) => a.pool === pool && !a.refused && a.ts < minute + MINUTE);
    const suffix = { rpm: "requests", tpm: "tokens" }[kind];
    const reporting = own.filter((a) => a.headers?.[`x-ratelimit-limit-${suffix}`]);
    const getReportedLimit = (a?: NativeRecord) => a?.headers[`x-ratelimit-limit-${suffix}`];
    const limit = getReportedLimit(reporting.at(-1)) ?? limits[pool]?.[kind];
    if (!limit) return null;
    const within = own.filter((a) => a.ts >= (kind.endsWith("pd") ? minute - (minute % DAY) : minute));
    const charged = sum(within, (a) => {
      if (kind === "concurrency") return (a.latency_ms ?? 0) / MINUTE;
      if (kind === "output_tpm") return a.output_tokens;
      return kind.startsWith("r") ? Number(a.charged) : a.quota;
    });
    const reported = reporting
      .filter((a) => a.ts >= minute)
      .map((a) => a.headers[`x-ratelimit-remaining-${suffix}`] / getReportedLimit(a));
    return findMin([1 - charged / limit, ...reported]);
  }

  /** `range` is the whole query's, which picks the pools; `step` is the part to compute. */
  return function compute(
    range: [number, number],
    [from, to]: [number, number],
    filter: Record<string, (string | null)[]>,
  ) {
    const matches = (r: NativeRecord) =>
      Object.entries(filter).every(([name, values]) => values.includes(r[name] ?? null));
    const within = (r: NativeRecord) => r.ts >= from && r.ts < to && matches(r);
    const minutes = (to - from) / MINUTE;
    const a = attempts.filter(within);
    const ok = a.filter((x) => x.ok);
    const excludeBatch = (items: NativeRecord[]) => items.filter((x) => !isBatch(x));
    const estimated = ok.filter((x) => x.estimated_tokens !== undefined && x.used !== undefined);
    const throttled = a.filter((x) => x.throttle_class).length;
    const q = samples.filter((s) => within(s) && Object.keys(filter).every((name) => s[name]));
    const r = requests.filter(({ first }) => within(first));
    const succeeded = r.filter((x) => x.ok);
    const interactive = r.filter(({ first }) => !isBatch(first));
    const delayed = interactive.filter((x) => x.wait > 30_000).length;
    const impacted = delayed + interactive.filter((x) => !x.ok && !x.intended).length;
    const getFirstBytePercentile = (percent: number) =>
      calculatePercentile(
        excludeBatch(ok).map((x) => x.ttft_ms),
        percent,
      );
    const t = tasks.filter(({ first }) => within(first));
    const accepted = t.filter((x) => x.accepted).length;
    const sumCost = (items: NativeRecord[]) =>
      items.some((x) => x.cost_usd !== undefined) ? sum(items, (x) => x.cost_usd) : null;
    const taskCost = sumCost(t.flatMap((x) => x.tries));
    const pools = new Set(attempts.filter((x) => x.ts >= range[0] && x.ts < range[1] && matches(x)).map((x) => x.pool));
    const busyMinutes = [from, ...attempts.filter((x) => x.ts >= from && x.ts < to).map((x) => floorToMinute(x.ts))];
    const getLowestHeadroom = (...kinds: string[]) =>
      findMin(
        [...pools].flatMap((pool) =>
          [...new Set(busyMinutes)].flatMap((minute) => kinds.map((kind) => calculateHeadroom(pool, minute, kind))),
        ),
      );
    const getLatencyPercentile = (percent: number) =>
      calculatePercentile(
        excludeBatch(ok).map((x) => x.latency_ms),
        percent,
      );
    const getEndToEndPercentile = (percent: number) =>
      calculatePercentile(
        r.map((x) => x.e2e),
        percent,
      );

    return {
      attempts: a.length,
      rpm: a.length / minutes,
      throttled,
      throttle_rate: divide(throttled, a.length),
      error_rate: divide(a.length - throttled - ok.length, a.length),
      input_tokens: sum(a, (x) => x.input_tokens),
      output_tokens: sum(a, (x) => x.output_tokens),
      cache_read_tokens: sum(a, (x) => x.cache_read_tokens),
      cache_write_tokens: sum(a, (x) => x.cache_write_tokens),
      tpm: sum(a, (x) => x.used) / minutes,
      estimated_tpm: sum(estimated, (x) => x.estimated_tokens) / minutes,
      quota_tokens: sum(a, (x) => x.quota),
      quota_tpm: sum(a, (x) => x.quota) / minutes,
      demand_rpm: firstAttempts.filter(within).length / minutes,
      demand_tpm: sum(firstAttempts.filter(within), (x) => x.asked) / minutes,
      estimate_ratio: divide(
        sum(estimated, (x) => x.estimated_tokens),
        sum(estimated, (x) => x.used),
      ),
      tokens_p50: calculatePercentile(
        ok.map((x) => x.used),
        50,
      ),
      tokens_p95: calculatePercentile(
        ok.map((x) => x.used),
        95,
      ),
      tokens_max: findMax(ok.map((x) => x.used)),
      latency_p50_ms: getLatencyPercentile(50),
      latency_p95_ms: getLatencyPercentile(95),
      latency_p99_ms: getLatencyPercentile(99),
      ttft_p50_ms: getFirstBytePercentile(50),
      ttft_p95_ms: getFirstBytePercentile(95),
      ttft_p99_ms: getFirstBytePercentile(99),
      governed_share: divide(a.filter((x) => x.governed).length, a.length),
      queue_delay_p95_ms: calculatePercentile(
        a.map((x) => x.queue_delay_ms),
        95,
      ),
      limiter_wait_ms: sum(a, (x) => x.limiter_wait_ms),
      retry_delay_ms: sum(a, (x) => x.retry_delay_ms),
      concurrency: sum(excludeBatch(a), (x) => x.latency_ms) / (to - from),
      cost_usd: sumCost(a),
      unpriced_attempts: a.filter((x) => (x.used > 0 || (x.ok && x.used === undefined)) && x.cost_usd === undefined)
        .length,
      oldest_queue_age_ms: findMax([...a.map((x) => x.queue_delay_ms), ...q.map((s) => s.oldest_age_ms)]),
      queue_depth: findMax(
        groupRecords(q, (s) => floorToMinute(s.ts)).map((ofMinute) =>
          sum(
            groupRecords(ofMinute, (s) => [s.queue, LABELS.map((label) => s[label])]),
            (ofQueue) => findMax(ofQueue.map((s: NativeRecord) => s.depth))!,
          ),
        ),
      ),
      requests: r.length,
      retry_amplification: divide(
        sum(r, (x) => x.count),
        r.length,
      ),
      retries_per_success: divide(
        sum(r, (x) => x.count - 1),
        succeeded.length,
      ),
      first_try_success_rate: divide(succeeded.filter((x) => x.count === 1).length, r.length),
      failed_requests: r.length - succeeded.length,
      final_failure_rate: divide(r.length - succeeded.length, r.length),
      delayed_requests: delayed,
      impacted_requests: impacted,
      impact_rate: divide(impacted, interactive.length),
      impact_rate_lower_bound: findLowerConfidenceBound(impacted, interactive.length),
      fallback_rate: divide(r.filter((x) => x.fallback).length, r.length),
      fallback_success_rate: divide(succeeded.filter((x) => x.fallback).length, r.filter((x) => x.fallback).length),
      e2e_p50_ms: getEndToEndPercentile(50),
      e2e_p95_ms: getEndToEndPercentile(95),
      e2e_p99_ms: getEndToEndPercentile(99),
      early_retries: sum(r, (x) => x.early),
      futile_retries: sum(r, (x) => x.futile),
      tasks: t.length,
      accepted_tasks: accepted,
      cost_per_task: taskCost === null ? null : divide(taskCost, accepted),
      rpm_headroom: getLowestHeadroom("rpm"),
      tpm_headroom: getLowestHeadroom("tpm", "output_tpm"),
      daily_headroom: getLowestHeadroom("rpd", "tpd"),
      concurrency_headroom: getLowestHeadroom("concurrency"),
    } as Record<string, number | null>;
  };
}
