import { type LimitKind, MAX_DURATION_MS, MAX_RATE_LIMIT_VALUE, type RateLimitSample } from "#lib/model/index.ts";
import { memoizeByKey, SECOND } from "#lib/util/pure.ts";
import { parseProviderDuration } from "./durations.ts";
import type { RawFields } from "./fields.ts";
import { type ProviderProfile, REQUEST_ID_HEADERS } from "./profile.ts";
import { parseServiceTier } from "./service-tier.ts";

export type ResponseHeaders = Readonly<Record<string, unknown>>;

/** The headers that describe one limit. The `requests` and `bare` kinds do not specify their window. */
interface HeaderFamily {
  kind: LimitKind | "requests" | "bare";
  pattern: string;
  /** The window that the headers describe, if it is shorter than a minute. */
  periodSeconds?: number;
  /** The headers describe only the quota of this tier: Anthropic sends both sets with a fast response. */
  tier?: "standard" | "fast";
}

const FAMILIES: readonly HeaderFamily[] = [
  { kind: "requests", pattern: "x-ratelimit-*-requests" },
  { kind: "tpm", pattern: "x-ratelimit-*-tokens" },
  { kind: "tpm", pattern: "x-ratelimit-*-project-tokens" },
  { kind: "rpm", pattern: "anthropic-ratelimit-requests-*" },
  { kind: "tpm", pattern: "anthropic-ratelimit-tokens-*", tier: "standard" },
  { kind: "input_tpm", pattern: "anthropic-ratelimit-input-tokens-*", tier: "standard" },
  { kind: "output_tpm", pattern: "anthropic-ratelimit-output-tokens-*", tier: "standard" },
  { kind: "rpm", pattern: "x-ratelimit-*-req-minute" },
  { kind: "rpm", pattern: "x-ratelimit-*-requests-minute" },
  { kind: "tpm", pattern: "x-ratelimit-*-tokens-minute" },
  { kind: "rpd", pattern: "x-ratelimit-*-requests-day" },
  { kind: "tpd", pattern: "x-ratelimit-*-tokens-day" },
  { kind: "input_tpm", pattern: "anthropic-fast-input-tokens-*", tier: "fast" },
  { kind: "output_tpm", pattern: "anthropic-fast-output-tokens-*", tier: "fast" },
  { kind: "rpm", pattern: "x-ratelimit-*-project-requests" },
  { kind: "input_tpm", pattern: "x-ratelimit-*-tokens-prompt" },
  { kind: "output_tpm", pattern: "x-ratelimit-*-tokens-generated" },
  { kind: "input_tpm", pattern: "x-ratelimit-*-input-tokens" },
  { kind: "output_tpm", pattern: "x-ratelimit-*-output-tokens" },
  { kind: "tpm", pattern: "x-ratelimitbysize-*-minute" },
  { kind: "tpm", pattern: "ratelimitbysize-*" },
  { kind: "rpm", pattern: "x-ratelimit-*-req-10-second", periodSeconds: 10 },
  { kind: "tpm", pattern: "x-tokenlimit-*", periodSeconds: 1 },
  { kind: "rpm", pattern: "x-trial-endpoint-call-*" },
  { kind: "bare", pattern: "x-ratelimit-*" },
];
const PARTS = ["limit", "remaining", "reset", "renewalperiod"];

const STANDALONE_HEADERS = [
  ...REQUEST_ID_HEADERS,
  "retry-after-ms",
  "x-ms-retry-after-ms",
  "retry-after",
  "x-should-retry",
  "date",
  "x-amzn-errortype",
  "x-ratelimit-type",
  "policy-id",
  "rate-limit-type",
  "azure-openai-deployment-utilization",
  "x-amzn-bedrock-service-tier",
  "x-gemini-service-tier",
  "x-amzn-bedrock-input-token-count",
  "x-amzn-bedrock-output-token-count",
  "x-amzn-bedrock-cache-read-input-token-count",
  "x-amzn-bedrock-cache-write-input-token-count",
] as const;
type StandaloneHeader = (typeof STANDALONE_HEADERS)[number];

/** No other header is read. A header's slot is its index in this list. */
const ALLOWED_HEADERS = [
  ...FAMILIES.flatMap(({ pattern }) => PARTS.map((part) => pattern.replace("*", part))),
  ...STANDALONE_HEADERS,
];
const SLOTS = new Map(ALLOWED_HEADERS.map((name, slot) => [name, slot]));
const NO_SLOT = -1;
const FAMILY_SLOTS = FAMILIES.length * PARTS.length;

const FAST_FAMILIES = FAMILIES.reduce((mask, { tier }, index) => (tier === "fast" ? mask | (1 << index) : mask), 0);

/** LiteLLM forwards the provider's headers under this prefix; unprefixed headers may then hold its own limits. */
const UPSTREAM_PREFIX = "llm-provider-";

const findHeaderSlot = memoizeByKey((headerName) => {
  const name = headerName.toLowerCase().replaceAll("_", "-");
  const upstream = name.startsWith(UPSTREAM_PREFIX);
  const slot = SLOTS.get(upstream ? name.slice(UPSTREAM_PREFIX.length) : name);
  if (slot === undefined) return null;
  return { slot, upstream, family: slot < FAMILY_SLOTS ? 1 << Math.floor(slot / PARTS.length) : 0 };
});

/** Whether Loadline reads this header, so that senders can leave out the rest. */
export const isKnownHeader = (name: string) => findHeaderSlot(name) !== null;

type HeaderValue = string | number | undefined;

export interface KnownHeaders {
  /** The slots that are present, and their values by the same index. */
  slots: number[];
  values: HeaderValue[];
  /** A bit for each family that is present. */
  families: number;
}

const MAX_VALUE_LENGTH = 200;

function toScalar(input: unknown): HeaderValue {
  const value: unknown = Array.isArray(input) ? input[0] : input;
  if (typeof value === "string") return value === "" || value.length > MAX_VALUE_LENGTH ? undefined : value;
  return typeof value === "number" ? value : undefined;
}

export function pickHeaders(headers: ResponseHeaders | null | undefined): KnownHeaders {
  const known: KnownHeaders = { slots: [], values: [], families: 0 };
  if (!headers) return known;
  let sawUpstream = false;
  for (const name of Object.keys(headers)) {
    const location = findHeaderSlot(name);
    const value = location === null ? undefined : toScalar(headers[name]);
    if (location === null || value === undefined) continue;
    const { slot, upstream, family } = location;
    if (family !== 0 && upstream !== sawUpstream) {
      if (sawUpstream) continue;
      sawUpstream = true;
      known.families = 0;
      known.slots = known.slots.map((other) => (other < FAMILY_SLOTS ? NO_SLOT : other));
    }
    const index = known.slots.indexOf(slot);
    if (index < 0) {
      known.slots.push(slot);
      known.values.push(value);
    } else if (upstream) known.values[index] = value;
    known.families |= family;
  }
  return known;
}

function getSlotValue({ slots, values }: KnownHeaders, slot: number): HeaderValue {
  const index = slots.indexOf(slot);
  return index < 0 ? undefined : values[index];
}

export function getHeaderText(headers: KnownHeaders, name: StandaloneHeader): string | null {
  const value = getSlotValue(headers, SLOTS.get(name) as number);
  return value === undefined ? null : String(value).trim();
}

/** Returns the service tier that `headers` imply, or `null`. */
export function readHeaderTier(headers: KnownHeaders): string | null {
  if (headers.families & FAST_FAMILIES) return "fast";
  if (getHeaderText(headers, "azure-openai-deployment-utilization") !== null) return "provisioned";
  return parseServiceTier(
    getHeaderText(headers, "x-amzn-bedrock-service-tier") ?? getHeaderText(headers, "x-gemini-service-tier"),
  );
}

/** Returns the usage that Bedrock's InvokeModel reports in `headers`, in the shape of Converse's, or `null`. */
export function readHeaderUsage(headers: KnownHeaders): RawFields | null {
  const inputTokens = getHeaderText(headers, "x-amzn-bedrock-input-token-count");
  if (inputTokens === null) return null;
  return {
    inputTokens,
    outputTokens: getHeaderText(headers, "x-amzn-bedrock-output-token-count"),
    cacheReadInputTokens: getHeaderText(headers, "x-amzn-bedrock-cache-read-input-token-count"),
    cacheWriteInputTokens: getHeaderText(headers, "x-amzn-bedrock-cache-write-input-token-count"),
  };
}

function toNumber(value: HeaderValue): number {
  if (typeof value !== "string") return value ?? Number.NaN;
  const number = +value;
  // A header that was sent twice arrives joined by a comma; a blank one would read as 0.
  if (Number.isNaN(number)) return Number(/^\s*(\d+), /.exec(value)?.[1]);
  return number === 0 && value.trim() === "" ? Number.NaN : number;
}

/** Returns the retry-after delay in milliseconds, or `null`. HTTP dates and reset times are ignored. */
export function readRetryAfterHeaders(headers: KnownHeaders): number | null {
  const readNumber = (name: StandaloneHeader) => toNumber(getHeaderText(headers, name) ?? undefined);
  const delays = [readNumber("retry-after-ms"), readNumber("x-ms-retry-after-ms"), readNumber("retry-after") * SECOND];
  return delays.find((delayMs) => delayMs > 0) ?? null;
}

/** Numbers from here up are epoch seconds, and from a thousand times this, epoch milliseconds. */
const EPOCH_SECONDS = 1e9;
const parseCachedDuration = memoizeByKey(parseProviderDuration);
const parseCachedDate = memoizeByKey(Date.parse);

function parseResetMs(value: HeaderValue, headers: KnownHeaders, now: number | undefined): number | null {
  if (value === undefined) return null;
  let delayMs: number;
  const number = typeof value === "string" && value.endsWith("s") ? Number.NaN : +value;
  if (number < EPOCH_SECONDS) delayMs = number * SECOND;
  else if (typeof value === "string" && Number.isNaN(number) && !value.includes(":"))
    delayMs = parseCachedDuration(value) ?? -1;
  else {
    const resetAt = Number.isNaN(number)
      ? parseCachedDate(String(value))
      : number * (number < EPOCH_SECONDS * SECOND ? SECOND : 1);
    const dateHeader = getHeaderText(headers, "date");
    delayMs = Math.max(0, resetAt - (dateHeader === null ? (now ?? Number.NaN) : parseCachedDate(dateHeader)));
  }
  return delayMs >= 0 && delayMs <= MAX_DURATION_MS ? Math.round(delayMs) : null;
}

/**
 * Merges two limits of one kind, such as an organisation's and a project's. The result always has the lower `limit`, so
 * that the pool's limit is stable, and the lower ratio of `remaining` to `limit`, so that headroom is the minimum.
 */
function mergeSamples(a: RateLimitSample, b: RateLimitSample): RateLimitSample {
  if (a.limit === null || b.limit === null) return b.limit === null ? a : b;
  const [lower, higher, scale] = b.limit < a.limit ? [b, a, b.limit / a.limit] : [a, b, a.limit / b.limit];
  if (higher.remaining === null) return lower;
  const remaining = Math.round(higher.remaining * scale);
  return remaining < (lower.remaining ?? Infinity) ? { ...lower, remaining, reset_ms: higher.reset_ms } : lower;
}

/** `bareKind` is the limit that headers with no suffix describe. `now` converts an absolute reset time to a delay. */
export function readRateLimitSamples(
  profile: ProviderProfile,
  headers: KnownHeaders,
  bareKind: LimitKind | null,
  serviceTier: string | null,
  now?: number,
) {
  const samples: RateLimitSample[] = [];
  for (let index = 0, rest = headers.families; rest !== 0; index++, rest >>= 1) {
    const family = rest & 1 ? FAMILIES[index] : undefined;
    if (!family || (family.tier && (family.tier === "fast") !== (serviceTier === "fast"))) continue;
    const isPerSecond = family.kind === "bare" && profile.hasPerSecondHeaders;
    const suffixlessKind = isPerSecond ? "rpm" : bareKind;
    const kind =
      family.kind === "requests" ? profile.requestsHeader : family.kind === "bare" ? suffixlessKind : family.kind;
    if (!kind) continue;
    const slot = index * PARTS.length;
    const period = isPerSecond ? 1 : (family.periodSeconds ?? toNumber(getSlotValue(headers, slot + 3)));
    const scale = period > 0 && period < 60 ? 60 / period : 1;
    const limit = Math.round(toNumber(getSlotValue(headers, slot)) * scale);
    const reportedRemaining = toNumber(getSlotValue(headers, slot + 1));
    const remaining = reportedRemaining === -1 ? Number.NaN : Math.max(0, Math.round(reportedRemaining * scale));
    const sample: RateLimitSample = {
      kind,
      limit: limit > 0 && limit <= MAX_RATE_LIMIT_VALUE ? limit : null,
      remaining: remaining <= MAX_RATE_LIMIT_VALUE ? remaining : null,
      reset_ms: parseResetMs(getSlotValue(headers, slot + 2), headers, now),
    };
    if (sample.limit === null && sample.remaining === null) continue;
    const duplicateIndex = samples.findIndex((other) => other.kind === kind);
    const other = duplicateIndex < 0 ? undefined : samples[duplicateIndex];
    if (other) samples[duplicateIndex] = mergeSamples(other, sample);
    else samples.push(sample);
  }
  return samples;
}
