import type { Cause, ImpactCause, ThrottleClass } from "#lib/model/index.ts";
import { MINUTE, maxBy, sumBy } from "#lib/util/index.ts";
import { type EpisodeFeatures, type LimitPressure, SATURATION_THRESHOLD, TOKEN_LIMIT_KINDS } from "./features.ts";

export type ThrottleCause = Exclude<Cause, ImpactCause>;

export interface CauseFinding {
  cause: ThrottleCause;
  /** The limit concerned. */
  pressure?: LimitPressure;
  /** Headers report the limit exhausted although logged traffic is well under it. */
  unlogged?: true;
}

type CauseRule = (features: EpisodeFeatures, errorClass: ThrottleClass) => CauseFinding | false | undefined;

/** Throttle classes that map directly to a cause. The others need traffic data. */
const DIRECT_CAUSES = ["billing", "daily", "oversize", "acceleration", "capacity", "concurrency"] as const;
/** Throttling in fewer minutes than this is short. */
const MIN_PERSISTENT_MINUTES = 3;
/** A longer retry-after cannot come from a per-minute limit. */
const MAX_MINUTE_RETRY_AFTER_MS = 2 * MINUTE;
const MAJORITY_SHARE = 0.5;
/** The providers that are known to limit how fast traffic grows. */
const RAMP_LIMITING_PROVIDERS = new Set(["openai", "anthropic"]);

const getLimitCause = ({ kind }: LimitPressure) => (kind === "rpm" || kind === "concurrency" ? kind : "tpm");
const isPersistent = (features: EpisodeFeatures) => features.throttledMinutes >= MIN_PERSISTENT_MINUTES;
const findInputPressure = ({ pressures }: EpisodeFeatures) =>
  pressures.find(({ kind }) => kind === "tpm" || kind === "input_tpm");

/** A class inferred only from headers is inconclusive: retries may have exhausted the limit. */
const isUnexplained = (features: EpisodeFeatures, errorClass: ThrottleClass) =>
  errorClass === "unknown" || features.errorTextShare < MAJORITY_SHARE;

const hasHeadroomWithoutRetryAfter = (features: EpisodeFeatures) =>
  features.noRetryAfterShare >= MAJORITY_SHARE &&
  isPersistent(features) &&
  features.pressures.every(
    ({ load, limit, exhaustedShare }) => load < SATURATION_THRESHOLD * limit && exhaustedShare < 0.9,
  );

/** The limit of a kind that the errors name, else the one under most pressure. */
const selectPressure = (pressures: readonly LimitPressure[], errorClass: ThrottleClass) =>
  pressures.find((pressure) => getLimitCause(pressure) === errorClass) ?? pressures[0];

/** Evaluated in order; the first match determines the cause. */
const RULES: readonly CauseRule[] = [
  function matchErrorClass(features, errorClass) {
    const cause = DIRECT_CAUSES.find((name) => name === errorClass);
    const pressure =
      cause === "oversize" ? findInputPressure(features) : features.pressures.find(({ kind }) => kind === cause);
    return cause && { cause, pressure };
  },

  function matchOversize(features) {
    const pressure = findInputPressure(features);
    return pressure && (features.rejectedTokens ?? 0) > pressure.limit && { cause: "oversize", pressure };
  },

  function matchOutage(features, errorClass) {
    if (!isUnexplained(features, errorClass)) return false;
    if (errorClass === "unknown" && (features.retryAfterMs ?? 0) > MAX_MINUTE_RETRY_AFTER_MS) return { cause: "daily" };
    return hasHeadroomWithoutRetryAfter(features) && features.outageShare >= MAJORITY_SHARE && { cause: "billing" };
  },

  function matchSustainedLoad({ pressures }, errorClass) {
    const pressure = selectPressure(
      pressures.filter(({ sustained }) => sustained),
      errorClass,
    );
    if (!pressure) return false;
    const lowered = pressure.approved > pressure.limit && pressure.load < SATURATION_THRESHOLD * pressure.approved;
    return { cause: lowered ? "under_quota" : getLimitCause(pressure), pressure };
  },

  function matchGovernor({ run, pressures: [pressure] }) {
    if (
      sumBy(run.minutes, ({ refused }) => refused) <=
      MAJORITY_SHARE * sumBy(run.minutes, ({ throttled }) => throttled)
    )
      return false;
    return { cause: pressure && pressure.load >= pressure.limit ? getLimitCause(pressure) : "governor", pressure };
  },

  // A rate limiter sends retry-after; an overloaded provider does not.
  function matchProviderCapacity(features, errorClass) {
    return isUnexplained(features, errorClass) && hasHeadroomWithoutRetryAfter(features) && { cause: "capacity" };
  },

  function matchRamp(features, errorClass) {
    const steadyRise =
      features.raisedDemandShare >= 0.75 &&
      features.run.minutes.length > MIN_PERSISTENT_MINUTES &&
      features.throttledMinutes > MIN_PERSISTENT_MINUTES;
    return (
      isUnexplained(features, errorClass) &&
      RAMP_LIMITING_PROVIDERS.has(features.provider) &&
      steadyRise && { cause: "acceleration" }
    );
  },

  function matchBurst(features, errorClass) {
    const { pressures, peakRequests, burstShare } = features;
    const requests = pressures.find(({ kind }) => kind === "rpm");
    if (errorClass === "burst" || (errorClass !== "tpm" && burstShare >= MAJORITY_SHARE))
      return { cause: "burst", pressure: requests };
    const exceedsPerSecondLimit =
      requests && peakRequests.second > Math.max(1, requests.limit / 60) && requests.exhaustedShare < MAJORITY_SHARE;
    if (errorClass === "rpm" && exceedsPerSecondLimit) return { cause: "burst", pressure: requests };

    const pressure = selectPressure(pressures, errorClass);
    // A page can be sent seconds into an episode, when it is not yet known to be brief.
    if (features.run.ongoing && !isPersistent(features) && (errorClass === "tpm" || errorClass === "rpm"))
      return { cause: errorClass, pressure: pressures.find((candidate) => getLimitCause(candidate) === errorClass) };
    const brief = !isPersistent(features) && errorClass !== "unknown";
    const saturated =
      pressure && pressure.load >= SATURATION_THRESHOLD * pressure.limit && pressure.approved === pressure.limit;
    return (
      (brief || saturated) && {
        cause: saturated && pressure.kind === "concurrency" ? "concurrency" : "burst",
        pressure,
      }
    );
  },

  function matchExhaustedQuota({ pressures, provider, peakRequests }, errorClass) {
    const pressure = selectPressure(
      pressures.filter(({ exhaustedShare }) => exhaustedShare >= MAJORITY_SHARE),
      errorClass,
    );
    if (!pressure) return false;
    if (pressure.approved > pressure.limit) return { cause: "under_quota", pressure };
    // Azure's remaining requests are those of 10 seconds.
    if (provider === "azure" && pressure.kind === "rpm" && peakRequests.tenSeconds > pressure.limit / 6) {
      return { cause: "burst", pressure };
    }
    const explained = pressure.load >= MAJORITY_SHARE * pressure.limit && TOKEN_LIMIT_KINDS.includes(pressure.kind);
    return { cause: getLimitCause(pressure), pressure, ...(!explained && { unlogged: true }) };
  },

  function matchUnderQuota(features, errorClass) {
    const pressure = selectPressure(features.pressures, errorClass);
    const hasKnownLimit = (cause: string) => features.pressures.some((candidate) => getLimitCause(candidate) === cause);
    // Only a known limit can be ruled out.
    const ruledOut =
      errorClass === "unknown" ? hasKnownLimit("rpm") && hasKnownLimit("tpm") : hasKnownLimit(errorClass);
    return isPersistent(features) && ruledOut && { cause: "under_quota", pressure };
  },

  function matchNamedLimit(_, errorClass) {
    return (errorClass === "rpm" || errorClass === "tpm") && { cause: errorClass };
  },
];

/** Returns the most frequent throttle class, weighting `unknown` by 1/4. */
export function getDominantClass({ run }: EpisodeFeatures): ThrottleClass {
  const classes = Object.entries(run.classes) as [ThrottleClass, number][];
  return maxBy(classes, ([name, count]) => (name === "unknown" ? count / 4 : count))?.[0] ?? "unknown";
}

export function classifyCause(features: EpisodeFeatures): CauseFinding {
  const errorClass = getDominantClass(features);
  for (const rule of RULES) {
    const finding = rule(features, errorClass);
    if (finding) return finding;
  }
  return { cause: "unknown" };
}
