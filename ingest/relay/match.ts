import { isSuccessful, type NormalizedAttempt } from "#lib/model/index.ts";
import { MINUTE, SECOND } from "#lib/util/index.ts";

/** Clocks on one machine differ by rounding alone. */
const SAME_CLOCK_MS = 5;
const CLOCK_SKEW_MS = 2 * SECOND;
/** The clock skew allowed when the token counts are equal. */
export const MAX_SKEW_MS = MINUTE;

export const getEndTime = (record: NormalizedAttempt) => record.ts + (record.latency_ms ?? 0);

/** Lower is a better match; `null` if they cannot be one call. The `gateway` call encloses the `proxy` call. */
function calculateDistance(gateway: NormalizedAttempt, proxy: NormalizedAttempt): number | null {
  const ok = isSuccessful(gateway);
  const skewMs = Math.max(0, gateway.ts - proxy.ts, proxy.ts - getEndTime(gateway));
  const sameOutcome = ok === isSuccessful(proxy);
  const sameTokens = ok && gateway.input_tokens === proxy.input_tokens && gateway.output_tokens === proxy.output_tokens;
  // LiteLLM logs a request's first failure, so a later attempt matches only when the times agree.
  const strict = !ok && (proxy.attempt ?? 1) > 1;
  if (skewMs > (strict ? SAME_CLOCK_MS : sameTokens ? MAX_SKEW_MS : CLOCK_SKEW_MS)) return null;
  // The outcomes differ for an interrupted stream, for which the provider had returned 200.
  if (!sameOutcome && (proxy.status !== 200 || skewMs > SAME_CLOCK_MS)) return null;
  const differences = [
    !sameOutcome,
    ok && !sameTokens,
    gateway.status !== proxy.status,
    gateway.labels.model !== proxy.labels.model,
    gateway.max_tokens !== proxy.max_tokens,
    skewMs > SAME_CLOCK_MS,
  ];
  return differences.filter(Boolean).length * 2 * MAX_SKEW_MS + Math.abs(getEndTime(gateway) - getEndTime(proxy));
}

/** Pairs each gateway record with at most one proxy record, best matches first. */
export function matchCalls<Candidate extends { report: NormalizedAttempt }>(
  gateways: readonly Candidate[],
  proxies: readonly Candidate[],
): { gateway: Candidate; proxy: Candidate }[] {
  const candidates = gateways.flatMap((gateway) => {
    const matches: { gateway: Candidate; proxy: Candidate; distance: number }[] = [];
    for (const proxy of proxies) {
      const distance = calculateDistance(gateway.report, proxy.report);
      if (distance !== null) matches.push({ gateway, proxy, distance });
    }
    return matches;
  });
  const matched = new Set<Candidate>();
  return candidates
    .sort((a, b) => a.distance - b.distance)
    .filter(({ gateway, proxy }) => !matched.has(gateway) && !matched.has(proxy) && matched.add(gateway).add(proxy));
}
