import { SeededRandom } from "#lib/simulator/random.ts";
import { formatIsoTime } from "#lib/util/time.ts";

export interface BenchmarkAttempt {
  ts: string;
  provider: string;
  account: string;
  model: string;
  tenant: string;
  route: string;
  workload: string;
  labels?: Record<string, string>;
  provider_request_id: string;
  request_id: string;
  task_id: string;
  attempt: number;
  final: boolean;
  status: number;
  error?: string;
  headers: Record<string, string>;
  estimated_tokens: number;
  max_tokens: number;
  input_tokens?: number;
  output_tokens?: number;
  queue_delay_ms: number;
  retry_delay_ms: number;
  latency_ms: number;
}

const POOLS = [
  { provider: "openai", account: "main", model: "gpt-4o" },
  { provider: "openai", account: "main", model: "gpt-4o-mini" },
  { provider: "anthropic", account: "main", model: "claude-sonnet-4-5" },
  { provider: "anthropic", account: "main", model: "claude-haiku-4-5" },
  { provider: "azure", account: "west/chat", model: "gpt-4o" },
  { provider: "azure", account: "east/chat", model: "gpt-4.1" },
] as const;
const ROUTES = ["/chat", "/search", "/summarise", "/agent"];
const WORKLOADS = ["interactive", "background"];
const LABEL_CARDINALITIES = { environment: 3, service: 20, version: 10, feature: 12, team: 8 };
const THROTTLED_SHARE = 0.05;
const MAX_ATTEMPTS = 3;
const ATTEMPTS_PER_TASK = 2.5 / (1 - THROTTLED_SHARE);
const RATE_LIMIT_MESSAGE =
  "Rate limit reached on tokens per min (TPM): Limit 2000000, Used 1999000. Please try again in 1.2s.";

function buildHeaders(provider: string, random: SeededRandom, throttled: boolean): Record<string, string> {
  const requests = String(random.nextInteger(1, 9999));
  const tokens = String(throttled ? 0 : random.nextInteger(1000, 1_999_999));
  const headers: Record<string, string> =
    provider === "anthropic"
      ? {
          "anthropic-ratelimit-requests-limit": "10000",
          "anthropic-ratelimit-requests-remaining": requests,
          "anthropic-ratelimit-input-tokens-limit": "2000000",
          "anthropic-ratelimit-input-tokens-remaining": tokens,
        }
      : {
          "x-ratelimit-limit-requests": "10000",
          "x-ratelimit-remaining-requests": requests,
          "x-ratelimit-limit-tokens": "2000000",
          "x-ratelimit-remaining-tokens": tokens,
        };
  if (throttled) headers["retry-after"] = "1";
  return headers;
}

export interface WorkloadOptions {
  attempts: number;
  from: number;
  to: number;
  tenants?: number;
  seed?: number;
  /** Gives each task five labels, chosen independently, which is the worst case for rollups. */
  labels?: boolean;
}

export const getTenantName = (rank: number) => `tenant-${rank}`;

/**
 * Tasks of one to four requests, begun evenly over a time range. Tenants have a long tail, and each uses every pool,
 * route and workload, which is the worst case for rollups.
 */
export function* generateAttempts({
  attempts,
  from,
  to,
  tenants = 500,
  seed = 1,
  labels: hasLabels = false,
}: WorkloadOptions): Generator<BenchmarkAttempt> {
  const random = new SeededRandom(seed);
  const taskIntervalMs = ((to - from) * ATTEMPTS_PER_TASK) / attempts;
  // Tasks overlap, as in real logs: the next attempt is that of any task under way.
  const activeTasks = Array.from({ length: 200 }, (_, index) => generateTask(from + index * taskIntervalMs));
  let startedCount = activeTasks.length;
  for (let attemptCount = 0; attemptCount < attempts;) {
    const index = random.nextInteger(0, activeTasks.length - 1);
    const next = activeTasks[index]!.next();
    if (next.done) activeTasks[index] = generateTask(Math.min(from + startedCount++ * taskIntervalMs, to));
    else {
      attemptCount++;
      yield next.value;
    }
  }

  function* generateTask(start: number): Generator<BenchmarkAttempt> {
    const tenant = getTenantName(Math.floor((tenants + 1) ** random.next()));
    const task = { route: random.pickElement(ROUTES), workload: random.pickElement(WORKLOADS), id: random.nextHex(32) };
    const { provider, account, model } = random.pickElement(POOLS);
    const labels = hasLabels
      ? Object.fromEntries(
          Object.entries(LABEL_CARDINALITIES).map(([name, count]) => [
            name,
            `${name}-${random.nextInteger(0, count - 1)}`,
          ]),
        )
      : undefined;
    let ts = start;
    for (let requests = random.nextInteger(1, 4); requests > 0; requests--) {
      const request_id = random.nextHex(32);
      const prompt = Math.ceil(random.nextLogNormal(1200, 0.9));
      for (let attempt = 1, final = false; !final; attempt++) {
        const throttled = random.nextBoolean(THROTTLED_SHARE);
        const latency_ms = Math.ceil(random.nextLogNormal(throttled ? 40 : 1800, 0.6));
        final = !throttled || attempt === MAX_ATTEMPTS;
        yield {
          ts: formatIsoTime(Math.round(ts)),
          provider,
          account,
          model,
          tenant,
          route: task.route,
          workload: task.workload,
          labels,
          provider_request_id: `req_${random.nextHex(24)}`,
          request_id,
          task_id: task.id,
          attempt,
          final,
          status: throttled ? 429 : 200,
          error: throttled ? RATE_LIMIT_MESSAGE : undefined,
          headers: buildHeaders(provider, random, throttled),
          estimated_tokens: Math.ceil(prompt * 1.1),
          max_tokens: 1024,
          input_tokens: throttled ? undefined : prompt,
          output_tokens: throttled ? undefined : Math.ceil(random.nextLogNormal(250, 0.7)),
          queue_delay_ms: attempt === 1 ? Math.round(random.nextExponential(120)) : 0,
          retry_delay_ms: attempt === 1 ? 0 : 1000,
          latency_ms,
        };
        ts += latency_ms + (throttled ? 1000 : 50);
      }
    }
  }
}

export const toNdjson = (records: readonly object[]) =>
  Buffer.from(records.map((record) => JSON.stringify(record)).join("\n"));
