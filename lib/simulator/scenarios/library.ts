import type { Cause } from "#lib/model/index.ts";
import { MINUTE, SECOND, type TimeRange } from "#lib/util/index.ts";
import { RETRY_POLICIES } from "../application/retry.ts";
import type { ScenarioBuilder, SimulatedProvider } from "./scenario-builder.ts";

export interface ScenarioDefinition {
  /** The expected diagnosis; `null` if nothing is throttled during the incident. */
  cause: Cause | null;
  /** Requests fail permanently or queue for minutes, so a page is expected. */
  harmful: boolean;
  /** Default: all three. */
  providers?: readonly SimulatedProvider[];
  /** Adds the incident to `builder`, and returns the responsible tenant, if any. */
  apply(builder: ScenarioBuilder, range: TimeRange): string | undefined;
}

/** Exceeds the prorated 10 s request limit within 2 s, while staying under the per-minute limit. */
function addBurst(builder: ScenarioBuilder, from: number): undefined {
  const share = builder.random.nextFloat(0.3, 0.45);
  const retry = { ...RETRY_POLICIES.patient, base_delay_ms: 8 * SECOND, max_attempts: 20 };
  builder.addSurge({ from, to: from + 2 * SECOND, requests: share * 30, tokens: 0, retry });
}

const drawRequestHeavyLoad = ({ random }: ScenarioBuilder) => ({
  requests: random.nextFloat(1.1, 1.7),
  tokens: 0,
  output_tokens: 30,
});
const drawTokenHeavyLoad = ({ random }: ScenarioBuilder) => ({ requests: 0.2, tokens: random.nextFloat(1.1, 1.8) });

function injectFault(
  builder: ScenarioBuilder,
  range: TimeRange,
  fault: "daily" | "billing" | "capacity",
  rate: number,
): undefined {
  builder.pool.faults.push({ ...range, fault, rate });
}

export const SCENARIO_DEFINITIONS = {
  short_burst: {
    cause: "burst",
    harmful: false,
    apply: (builder, { from }) => addBurst(builder, from + builder.random.nextFloat(0, MINUTE)),
  },
  harmless_bursts: {
    cause: "burst",
    harmful: false,
    apply(builder, { from, to }) {
      for (let timestamp = from; timestamp < to; timestamp += builder.random.nextFloat(2, 5) * MINUTE)
        addBurst(builder, timestamp);
    },
  },
  sustained_rpm: {
    cause: "rpm",
    harmful: true,
    apply: (builder, range) => void builder.addSurge({ ...range, ...drawRequestHeavyLoad(builder) }),
  },
  sustained_tpm: {
    cause: "tpm",
    harmful: true,
    apply: (builder, range) => void builder.addSurge({ ...range, ...drawTokenHeavyLoad(builder) }),
  },
  daily_quota: {
    cause: "daily",
    harmful: true,
    providers: ["openai"],
    apply: (builder, range) => injectFault(builder, range, "daily", 1),
  },
  billing: { cause: "billing", harmful: true, apply: (builder, range) => injectFault(builder, range, "billing", 1) },
  acceleration: {
    cause: "acceleration",
    harmful: true,
    providers: ["openai", "anthropic"],
    apply(builder, range) {
      const tokens = builder.random.nextFloat(0.75, 0.85) - builder.load.tokens;
      builder.addSurge({ ...range, requests: 0.3, tokens });
      builder.pool.ceilings.push({ ...range, kind: "ramp", tpm: builder.tpm * tokens * 0.75 });
    },
  },
  provider_capacity: {
    cause: "capacity",
    harmful: true,
    apply: (builder, range) => injectFault(builder, range, "capacity", builder.random.nextFloat(0.65, 0.9)),
  },
  under_quota: {
    cause: "under_quota",
    harmful: true,
    apply(builder, range) {
      const kind = builder.pool.provider === "azure" && builder.random.nextBoolean(0.5) ? "reported" : "hidden";
      const tpm = Math.round(builder.getBaselineTpm(range.from) * builder.random.nextFloat(0.4, 0.6));
      builder.pool.ceilings.push({ ...range, kind, tpm });
    },
  },
  concurrency: {
    cause: "concurrency",
    harmful: true,
    providers: ["anthropic"],
    apply(builder, range) {
      const seconds =
        (builder.random.nextFloat(1.5, 2.2) * 60 * (builder.pool.limits.concurrency ?? 0)) / (0.25 * builder.rpm);
      builder.addSurge({ ...range, requests: 0.25, tokens: 0.1, ms_per_token: (seconds * SECOND) / 150 });
    },
  },
  oversize: {
    cause: "oversize",
    harmful: true,
    providers: ["openai", "azure"],
    apply(builder, range) {
      const tenant = builder.pickSmallTenant();
      const input_tokens = builder.tpm * builder.random.nextFloat(1.3, 2);
      builder.addSurge({ ...range, requests: 0.06, tokens: 0, input_tokens, spread: 0.05, tenants: [tenant] });
      return tenant;
    },
  },
  noisy_tenant: {
    cause: "tpm",
    harmful: true,
    apply(builder, range) {
      const tenant = builder.pickSmallTenant();
      builder.addSurge({ ...range, ...drawTokenHeavyLoad(builder), tenants: [tenant] });
      return tenant;
    },
  },
  retry_storm: {
    cause: "rpm",
    harmful: true,
    apply(builder, range) {
      const retry = { ...RETRY_POLICIES.eager, max_attempts: 3, sdk_attempts: 3 };
      builder.addSurge({
        ...range,
        ...drawRequestHeavyLoad(builder),
        requests: builder.random.nextFloat(0.9, 1.1),
        retry,
      });
    },
  },
  stalled_queue: { cause: null, harmful: true, apply: (builder, range) => void builder.stalls.push(range) },
} as const satisfies Record<string, ScenarioDefinition>;

export type ScenarioName = keyof typeof SCENARIO_DEFINITIONS;
export const SCENARIO_NAMES = Object.keys(SCENARIO_DEFINITIONS) as ScenarioName[];
