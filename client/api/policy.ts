/** Milliseconds, or text such as `500ms`, `30s` or `2m`. */
export type Duration = number | string;

export const CAPABILITIES = ["tools", "structured_output", "attachments"] as const;
export type Capability = (typeof CAPABILITIES)[number];

/** Where a pool's calls may go when it cannot serve them. The body is not translated; only its model is changed. */
export interface Fallback {
  model: string;
  /** Its context length. A call needs its prompt and its output cap to fit. */
  context_tokens: number;
  /** A call that needs anything else never goes here. Default: plain text only. */
  supports?: Capability[];
  /** Another server's base URL, such as `https://api.groq.com/openai/v1`. Default: where the call was going. */
  url?: string;
  /** The environment variable with that server's key. The caller's own key never goes there. */
  api_key_env?: string;
  /** The wire format that `url` speaks. Default `chat`. */
  api?: "chat" | "responses" | "messages";
  provider?: string;
  account?: string;
  /** Also take calls that would wait longer than this. Default: only calls that would fail. */
  after?: Duration;
}

/** Limits are learned from headers. Where one is also given here, the lower holds. */
export interface PoolPolicy {
  rpm?: number;
  tpm?: number;
  input_tpm?: number;
  output_tpm?: number;
  concurrency?: number;
  /** How much unused capacity may be spent at once. Default: 1 s of requests, and the safety margin of tokens. */
  burst?: Duration;
  /** Other pools that draw on this quota. */
  includes?: string[];
  fallbacks?: Fallback[];
}

export interface GroupPolicy {
  /** The most of a pool that it may use, from 0 to 1. */
  max_share?: number;
  /** Its own limits, over all pools and governors. */
  rpm?: number;
  tpm?: number;
  priority?: number;
  deadline?: Duration;
}

export interface Policy {
  /** Share each quota with the other governors through Loadline, and enforce its overrides. Default true. */
  shared?: boolean;
  /** The share of each limit to use. Default 0.9. */
  safety_factor?: number;
  /** A pool that was idle starts at `from` of its pace (0.5) and reaches all of it `over` this long (5s). */
  ramp?: { from?: number; over?: Duration };
  queue?: {
    /** For each pool. Default 10,000. */
    max_depth?: number;
    /** Which call of the lowest priority's largest tenant a full queue drops. Default `newest`. */
    drop?: "newest" | "oldest";
    /** For calls with no deadline of their own. Default 5m. */
    deadline?: Duration;
  };
  retry?: {
    /** Includes the first attempt and fallbacks. Default 4. */
    max_attempts?: number;
    /** No retry starts later than this after the first attempt. Default 2m. */
    max_elapsed?: Duration;
    /** Without retry-after, the delay is random up to `base_delay` (500ms), which doubles up to `max_delay` (20s). */
    base_delay?: Duration;
    max_delay?: Duration;
    /** Retries as a share of first attempts, over all pools. Default 0.2. */
    budget?: number;
  };
  /** By pool name, such as `openai/default/gpt-4o`. */
  pools?: Record<string, PoolPolicy>;
  /** By name, with `*` for the rest. Tenants that compete get capacity in proportion to `weight` (1). */
  tenants?: Record<string, GroupPolicy & { weight?: number }>;
  workloads?: Record<string, GroupPolicy>;
}
