import { MAX_DURATION_MS, NON_RETRYABLE_CLASSES, type RateLimitSample, type ThrottleClass } from "#lib/model/index.ts";
import { classifyByExhaustedLimit, classifyFailure, type FailureEvidence } from "./classify.ts";
import { parseProviderDuration, parseRetryAfterText } from "./durations.ts";
import type { RawFields } from "./fields.ts";
import {
  getHeaderText,
  type KnownHeaders,
  pickHeaders,
  type ResponseHeaders,
  readHeaderTier,
  readHeaderUsage,
  readRateLimitSamples,
  readRetryAfterHeaders,
} from "./headers.ts";
import { normalizeProvider } from "./names.ts";
import { DEFAULT_PROFILE, type ProviderProfile } from "./profile.ts";
import { getProviderProfile } from "./profiles/registry.ts";
import { buildStoredError } from "./redact.ts";
import { findErrorTier, GATEWAY_CODE, GATEWAY_TEXT, TRANSIENT_ERROR } from "./signals.ts";
import { type UnwrappedError, unwrapError } from "./unwrap.ts";

export interface ProviderResponse {
  status?: number | null;
  /** An error body, its text, or a thrown error. */
  error?: unknown;
  headers?: ResponseHeaders | null;
  /** The tier of the call, if it is known from the request or the body. */
  service_tier?: string | null;
}

export interface ParsedResponse {
  throttle_class: ThrottleClass | null;
  retryable: boolean;
  retry_after_ms: number | null;
  provider_request_id: string | null;
  readings: RateLimitSample[];
  /** Safe to store; `null` only when the response had no error. */
  error: string | null;
  /** The gateway, not the provider, throttled the call. */
  by_gateway: boolean;
  /** The tier that was passed in, or else the one that the headers or the error imply. */
  service_tier: string | null;
  /** A usage object made from the headers. */
  usage: RawFields | null;
}

const USABLE_ID = /^(?!(?:-|none|null|unknown|undefined)$)[!-~]{1,200}$/i;

function readRequestId(profile: ProviderProfile, headers: KnownHeaders, bodyRequestId: string | null): string | null {
  for (const name of profile.requestIdHeaders) {
    const id = getHeaderText(headers, name);
    if (id !== null && USABLE_ID.test(id)) return id;
  }
  // Only the `req_` form is certainly the provider's; a gateway's `request_id` may span several attempts.
  return bodyRequestId?.startsWith("req_") && USABLE_ID.test(bodyRequestId) ? bodyRequestId : null;
}

/** The profile of the provider whose error a gateway passed on, as in LiteLLM's `BedrockException - …`. */
function findUpstreamProfile(unwrapped: UnwrappedError): ProviderProfile | undefined {
  const exceptions = unwrapped.codes.filter((code) => code.endsWith("Exception")).map((code) => code.slice(0, -9));
  return [unwrapped.upstream ?? "", ...exceptions]
    .map((name) => getProviderProfile(normalizeProvider(name)))
    .find((profile) => profile !== DEFAULT_PROFILE);
}

const MAX_EVIDENCE_LENGTH = 4000;

function collectEvidence(status: number | null, unwrapped: UnwrappedError, headers: KnownHeaders): FailureEvidence {
  const joinLines = (values: (string | null)[]) => values.join("\n").slice(0, MAX_EVIDENCE_LENGTH).toLowerCase();
  // Links often lead to billing pages. Only Alibaba's names the limit, in its fragment.
  const text = joinLines(unwrapped.messages).replace(/https?:\/\/(?:\S+?(#token-limit))?\S*/g, "$1");
  const retryAfterMs =
    readRetryAfterHeaders(headers) || parseProviderDuration(unwrapped.retryDelay ?? "") || parseRetryAfterText(text);
  return {
    status: status !== null && status >= 300 ? status : (unwrapped.statuses[0] ?? null),
    code: joinLines([...unwrapped.codes, getHeaderText(headers, "x-amzn-errortype")]),
    header: joinLines(
      (["x-ratelimit-type", "policy-id", "rate-limit-type"] as const).map((name) => getHeaderText(headers, name)),
    ),
    text,
    waitMs: retryAfterMs ? Math.min(MAX_DURATION_MS, Math.max(1, Math.round(retryAfterMs))) : null,
  };
}

function isTransient({ status, code, text }: FailureEvidence, headers: KnownHeaders): boolean {
  const shouldRetry = getHeaderText(headers, "x-should-retry");
  if (shouldRetry === "true" || shouldRetry === "false") return shouldRetry === "true";
  if (status === null) return TRANSIENT_ERROR.test(code) || TRANSIENT_ERROR.test(text);
  return status === 408 || status === 409 || status === 429 || (status >= 500 && status !== 501);
}

function readFailure(
  profile: ProviderProfile,
  response: ProviderResponse,
  hasError: boolean,
  now?: number,
): ParsedResponse {
  const unwrapped = unwrapError(hasError ? response.error : null);
  const headers = pickHeaders(unwrapped.headers ? { ...unwrapped.headers, ...response.headers } : response.headers);
  const evidence = collectEvidence(response.status ?? null, unwrapped, headers);
  const upstream = findUpstreamProfile(unwrapped);
  const matchesGateway =
    upstream === undefined &&
    (getHeaderText(headers, "rate-limit-type") !== null ||
      GATEWAY_CODE.test(evidence.code) ||
      GATEWAY_TEXT.test(evidence.text));
  const mayRelayErrors = profile.isGateway || profile === DEFAULT_PROFILE;
  const sourceProfile = matchesGateway ? DEFAULT_PROFILE : mayRelayErrors ? (upstream ?? profile) : profile;
  const matchedClass = classifyFailure(sourceProfile, evidence);
  const byGateway = matchedClass !== null && (matchesGateway || evidence.status === 412);
  // OpenRouter's headers have no suffix; they describe the request limit that was hit.
  const bareKind =
    profile.id !== "openrouter" ? null : matchedClass === "daily" ? "rpd" : matchedClass === "rpm" ? "rpm" : null;
  const serviceTier = response.service_tier ?? readHeaderTier(headers) ?? findErrorTier(evidence.text);
  const readings = readRateLimitSamples(profile, headers, bareKind, serviceTier, now);
  const throttleClass = matchedClass === "unknown" ? classifyByExhaustedLimit(readings) : matchedClass;
  return {
    throttle_class: throttleClass,
    retryable: throttleClass === null ? isTransient(evidence, headers) : !NON_RETRYABLE_CLASSES.has(throttleClass),
    retry_after_ms: evidence.waitMs,
    provider_request_id: readRequestId(profile, headers, unwrapped.requestId),
    // A gateway's own limits do not describe the provider's quota.
    readings: byGateway && profile.id !== "litellm" ? [] : readings,
    error: hasError ? buildStoredError(unwrapped) : null,
    by_gateway: byGateway,
    service_tier: serviceTier,
    usage: null,
  };
}

/**
 * Parses the throttle class, limits and error of `response`. `provider` is a canonical name. `now` is the receive time,
 * needed only to convert an absolute reset time to a delay when there is no `date` header.
 */
export function readResponse(provider: string, response: ProviderResponse, now?: number): ParsedResponse {
  const profile = getProviderProfile(provider);
  const { status, error } = response;
  const hasError = error !== undefined && error !== null && error !== "" && error !== false;
  if (hasError || (status ?? 0) >= 300) return readFailure(profile, response, hasError, now);
  const headers = pickHeaders(response.headers);
  const serviceTier = response.service_tier ?? readHeaderTier(headers);
  return {
    throttle_class: null,
    retryable: false,
    retry_after_ms: null,
    provider_request_id: readRequestId(profile, headers, null),
    readings: readRateLimitSamples(profile, headers, null, serviceTier, now),
    error: null,
    by_gateway: false,
    service_tier: serviceTier,
    usage: readHeaderUsage(headers),
  };
}
