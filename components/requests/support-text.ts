import type { RateLimitSample } from "#lib/model/index.ts";
import { LIMIT_NAMES } from "#lib/query/pure.ts";
import type { LoggedAttempt } from "#lib/storage/index.ts";

const formatCounts = (parts: [name: string, value: number | null][]) =>
  parts.flatMap(([name, value]) => (value === null ? [] : `${value.toLocaleString("en-US")} ${name}`)).join(", ");

export const describeTokens = (record: LoggedAttempt) =>
  formatCounts([
    ["input", record.input_tokens],
    ["read from cache", record.cache_read_tokens || null],
    ["written to cache", record.cache_write_tokens || null],
    ["output", record.output_tokens],
    ["estimated", record.estimated_tokens],
    ["max_tokens", record.max_tokens],
  ]);

export const describeRateLimitSample = ({ kind, limit, remaining }: RateLimitSample) =>
  `${LIMIT_NAMES[kind]}: ${formatCounts([
    ["limit", limit],
    ["remaining", remaining],
  ])}`;

function describeAttempt(record: LoggedAttempt): string {
  const formatMs = (ms: number | null) => ms !== null && `${Math.round(ms)} ms`;
  const entries = {
    "Request id": record.provider_request_id ?? "not logged",
    "Sent (UTC)": record.ts,
    Model: record.model,
    Account: record.account,
    Region: record.region,
    "Service tier": record.service_tier,
    "HTTP status": record.status,
    Error: record.error ?? (record.partial && "the stream broke off"),
    "Retry after": formatMs(record.retry_after_ms),
    Latency: formatMs(record.latency_ms),
    Tokens: describeTokens(record),
    "Rate-limit headers": record.readings.map(describeRateLimitSample).join("; "),
  };
  return Object.entries(entries)
    .flatMap(([name, value]) => (value ? `${name}: ${value}` : []))
    .join("\n");
}

/**
 * Builds one support-ticket text per provider from the attempts that reached it. The text is sent to a third party,
 * so it omits tenants, routes and other providers.
 */
export function buildSupportTexts(records: readonly LoggedAttempt[]): { provider: string; text: string }[] {
  const providerAttempts = records.filter(({ throttled_by, cache_hit }) => throttled_by !== "gateway" && !cache_hit);
  return [...Map.groupBy(providerAttempts, ({ provider }) => provider ?? "")].map(([provider, attempts]) => ({
    provider,
    text: `${attempts.map(describeAttempt).join("\n\n")}\n`,
  }));
}
