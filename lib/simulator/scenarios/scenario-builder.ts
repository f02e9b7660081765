import type { TimeRange } from "#lib/util/index.ts";
import { RETRY_POLICIES, type RetryPolicy } from "../application/retry.ts";
import { createPoissonArrivals, type TrafficSpec } from "../application/traffic.ts";
import type { AppSpec } from "../application/types.ts";
import type { InjectedFault, PoolSpec, TokenCeiling } from "../engine/types.ts";
import type { SeededRandom } from "../random.ts";

export const SIMULATED_PROVIDERS = ["openai", "azure", "anthropic"] as const;
export type SimulatedProvider = (typeof SIMULATED_PROVIDERS)[number];

const MODELS = { openai: "gpt-4o", azure: "gpt-4.1", anthropic: "claude-sonnet-4-5" };
const TENANTS = ["acme", "globex", "initech", "hooli", "umbrella", "vandelay", "wonka", "tyrell"];
const OUTPUT_TOKENS = 150;
const MAX_TOKENS = 400;
const BASELINE_RETRY = { ...RETRY_POLICIES.patient, max_attempts: 4, base_delay_ms: 3000, retry_futile: true };

/** Extra traffic, as shares of the pool's request and token limits. */
export interface TrafficSurge extends Partial<TrafficSpec> {
  requests: number;
  tokens: number;
  retry?: RetryPolicy;
}

/** A healthy pool with baseline traffic, to which incidents are added. */
export class ScenarioBuilder {
  readonly pool: PoolSpec & { faults: InjectedFault[]; ceilings: TokenCeiling[] };
  readonly apps: AppSpec[];
  readonly stalls: TimeRange[] = [];
  readonly tpm: number;
  /** The baseline traffic's peak shares of the request and token limits. */
  readonly load: { requests: number; tokens: number };
  readonly rpm: number;
  private readonly baseline: TimeRange & Pick<TrafficSpec, "shape">;
  readonly random: SeededRandom;

  constructor(
    provider: SimulatedProvider,
    rpm: number,
    baseline: TimeRange & Pick<TrafficSpec, "shape">,
    random: SeededRandom,
  ) {
    this.rpm = rpm;
    this.baseline = baseline;
    this.random = random;
    this.tpm = rpm * random.pickElement([2500, 4000, 5000]);
    this.load = { requests: random.nextFloat(0.2, 0.35), tokens: random.nextFloat(0.25, 0.4) };
    const tokens = provider === "anthropic" ? { input_tpm: this.tpm, output_tpm: this.tpm / 4 } : { tpm: this.tpm };
    const limits = { rpm, ...tokens, concurrency: Math.max(12, Math.ceil(rpm / 4)) };
    this.pool = { provider, model: MODELS[provider], limits, burst_seconds: 10, faults: [], ceilings: [] };

    const labels = { workload: "chat", route: "/chat" };
    const app = this.createApp({ ...baseline, ...this.load, labels, tenants: TENANTS, retry: BASELINE_RETRY });
    this.apps = [
      { ...app, queue: { name: "chat", workers: Math.ceil(limits.concurrency * 0.75), stalls: this.stalls } },
    ];
  }

  /** Adds traffic to the pool. */
  addSurge(surge: TrafficSurge & TimeRange): void {
    this.apps.push(this.createApp({ labels: { workload: "backfill", route: "/jobs" }, tenants: TENANTS, ...surge }));
  }

  /** Returns the baseline traffic's tokens per minute at `time`. */
  getBaselineTpm(time: number): number {
    return this.tpm * this.load.tokens * (this.baseline.shape?.(time) ?? 1);
  }

  /** One of the smaller tenants. */
  pickSmallTenant(): string {
    return this.random.pickElement(TENANTS.slice(3));
  }

  private createApp({ requests, tokens, retry = RETRY_POLICIES.sdk, ...rest }: TrafficSurge & TimeRange): AppSpec {
    const per_minute = requests * this.rpm;
    const reserved = this.pool.provider === "azure" ? MAX_TOKENS : 0;
    const input_tokens = Math.max(50, (tokens * this.tpm) / per_minute - reserved);
    const traffic = { per_minute, input_tokens, output_tokens: OUTPUT_TOKENS, max_tokens: MAX_TOKENS, ...rest };
    return { pool: this.pool, retry, arrivals: createPoissonArrivals(traffic, this.random.nextInteger(0, 2 ** 31)) };
  }
}
