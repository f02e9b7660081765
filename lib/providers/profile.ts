import type { LimitKind, ThrottleClass } from "#lib/model/index.ts";

/** A pattern that identifies a throttle class. All of its conditions must match. */
export interface ThrottleSignal {
  /** `null` marks a response that resembles throttling but is not. */
  throttleClass: ThrottleClass | null;
  status?: number;
  /** Tested on the error's codes, types and quota ids: lower case, one a line. */
  code?: RegExp;
  /** Tested on the headers that name a limit (`x-ratelimit-type`, `policy-id`, `rate_limit_type`), likewise. */
  header?: RegExp;
  /** Tested on the error's messages, in lower case, with links removed. */
  text?: RegExp;
  /** The minimum retry-after delay. */
  waitMs?: number;
  /** Matches only a response already identified as a rate limit; "tokens" in a 400 has another meaning. */
  requiresRateLimit?: true;
  /** A profile's signal that is tested before the provider-independent codes, because it gives one another meaning. */
  takesPrecedence?: true;
}

/** How a call's tokens count against the provider's limits. */
export interface CountingRules {
  /**
   * What is reserved when a call arrives: the `prompt` alone, the `sum` of the prompt and the output cap, or the
   * `larger` of the two.
   */
  reserves: "prompt" | "sum" | "larger";
  /** The reservation is replaced by the actual usage. */
  settles: boolean;
  /** Failed and throttled calls are charged in full. */
  chargesFailures: boolean;
  freeCacheReads: boolean;
  /** How many quota tokens an output token costs. */
  outputWeight: number;
}

/** Counting rules for the calls that match all of `model`, `account` and `tier`. */
export interface CountingException {
  model?: RegExp;
  account?: RegExp;
  tier?: string;
  rules: Partial<CountingRules>;
}

/** The price of a service tier as a multiple of the standard price, for models whose list price has no such tier. */
export interface TierMultiplier {
  tier: string;
  model?: RegExp;
  /** `null` if the tier has a different price that is unknown, or is not billed by the token. */
  multiplier: number | null;
}

/** A surcharge on list prices for inference in a region. */
export interface RegionalPremium {
  region: RegExp;
  model: RegExp;
  multiplier: number;
  /** When it took effect, in epoch milliseconds. */
  from?: number;
}

/** Models that draw on one quota. */
export interface QuotaFamily {
  name: string;
  model: RegExp;
  /** The regions in which they do, where `""` is no region. Default: all. */
  region?: RegExp;
}

/** All provider-specific data. */
export interface ProviderProfile {
  id: string;
  name: string;
  /** Other names for it, compared without case or punctuation. */
  aliases: readonly string[];
  /** Its API hostnames. The named groups `region`, `resource` (Azure's) and `endpoint` become labels. */
  hosts: readonly RegExp[];
  /** It relays other providers' errors, which are classified by the upstream provider's profile. */
  isGateway: boolean;
  /** Its OpenAI-compatible usage counts reasoning tokens only in `total_tokens`. */
  omitsReasoningTokens: boolean;
  /** Whether the client adds `stream_options`; `false` if streams report usage by default or the option is rejected. */
  requestsStreamUsage: boolean;
  /** The limit that the plain `x-ratelimit-*-requests` headers describe. */
  requestsHeader: Extract<LimitKind, "rpm" | "rpd">;
  /** Its `x-ratelimit-limit`, `-remaining` and `-reset` headers describe requests a second. */
  hasPerSecondHeaders: boolean;
  requestIdHeaders: readonly RequestIdHeader[];
  /** Tested in order, after the provider-independent codes and before the common message patterns. */
  signals: readonly ThrottleSignal[];
  counting: CountingRules;
  /** Applied in order, on top of `counting`. */
  countingExceptions: readonly CountingException[];
  /** Daily limits reset at midnight in `zone`, or refill continuously; `null` when unknown. */
  day: { zone: string } | "refills" | null;
  /** Per-minute limits are a token bucket rather than a fixed window. */
  refills: boolean;
  families: readonly QuotaFamily[];
  /** The tier `fast` has a quota, and so a pool, of its own. */
  hasFastQuota: boolean;
  /** The first match applies. Without one, `batch` and `provisioned` are unpriced and other tiers cost the standard price. */
  tierMultipliers: readonly TierMultiplier[];
  /** The provider whose list has this one's tier prices. */
  tierPriceProvider: string | null;
  regionalPremiums: readonly RegionalPremium[];
}

export const HALF_PRICE_BATCH: TierMultiplier = { tier: "batch", multiplier: 0.5 };
export const HALF_PRICE_FLEX: TierMultiplier = { tier: "flex", multiplier: 0.5 };

export const REQUEST_ID_HEADERS = [
  "x-request-id",
  "request-id",
  "apim-request-id",
  "x-amzn-requestid",
  "x-litellm-call-id",
] as const;
export type RequestIdHeader = (typeof REQUEST_ID_HEADERS)[number];

export const DEFAULT_PROFILE: ProviderProfile = {
  id: "default",
  name: "Any other",
  aliases: [],
  hosts: [],
  isGateway: false,
  omitsReasoningTokens: false,
  requestsStreamUsage: true,
  requestsHeader: "rpm",
  hasPerSecondHeaders: false,
  requestIdHeaders: ["apim-request-id", "x-amzn-requestid", "request-id", "x-request-id"],
  signals: [],
  counting: {
    reserves: "prompt",
    settles: true,
    chargesFailures: false,
    freeCacheReads: false,
    outputWeight: 1,
  },
  countingExceptions: [],
  day: null,
  refills: false,
  families: [],
  hasFastQuota: false,
  tierMultipliers: [],
  tierPriceProvider: null,
  regionalPremiums: [],
};

type ProfileDeclaration = Pick<ProviderProfile, "id" | "name"> &
  Partial<Omit<ProviderProfile, "counting"> & { counting: Partial<CountingRules> }>;

/** A profile states only where its provider differs from the default. */
export const defineProfile = (declaration: ProfileDeclaration): ProviderProfile => ({
  ...DEFAULT_PROFILE,
  ...declaration,
  counting: { ...DEFAULT_PROFILE.counting, ...declaration.counting },
});
