import type { PoolHistory } from "#lib/query/index.ts";
import { formatHeadroom, formatIsoTime, formatPercent, MINUTE, type TimeRange } from "#lib/util/index.ts";
import type { InputByMinute } from "../inputs.ts";
import type { Advisory } from "../types.ts";

const MIN_CACHED_SHARE = 0.05;

/** Reports the headroom that the pool would have if its free cache reads counted against the limit. */
export function checkCachingEffect(
  history: PoolHistory,
  input: InputByMinute,
  { from, to }: TimeRange,
): Advisory | null {
  let [inputTokens, freeCacheTokens] = [0, 0];
  let worst: { at: number; headroom: number; uncached: number } | undefined;
  for (const minute of history.getMinutesBetween(from, to)) {
    const index = (minute.start - input.from) / MINUTE;
    const cacheReadTokens = input.freeCacheReads[index] ?? 0;
    inputTokens += input.total[index] ?? 0;
    freeCacheTokens += cacheReadTokens;
    for (const [kind, charged] of [
      ["input_tpm", minute.charged.input],
      ["tpm", minute.charged.tokens],
    ] as const) {
      const limit = history.getLimit(kind, minute);
      if (!limit) continue;
      const uncached = 1 - (charged + cacheReadTokens) / limit;
      if (!worst || uncached < worst.uncached) worst = { at: minute.start, headroom: 1 - charged / limit, uncached };
    }
  }
  if (freeCacheTokens === 0 || freeCacheTokens < inputTokens * MIN_CACHED_SHARE) return null;

  const share = Math.min(1, freeCacheTokens / inputTokens);
  const dependsOnCache = worst !== undefined && worst.uncached < 0 && worst.headroom >= 0;
  const effect = worst
    ? ` Without them, token headroom in the busiest minute would have been ${formatHeadroom(worst.uncached)} instead of ${formatHeadroom(worst.headroom)}.`
    : "";
  return {
    type: "caching",
    severity: "note",
    title: dependsOnCache ? "Prompt caching keeps this pool under its limit" : "Prompt caching is saving quota",
    detail: `Cache reads were ${formatPercent(share)} of input and count against no limit here.${effect}`,
    advice: "A change to the start of a prompt empties its cache, so roll such changes out gradually.",
    at: worst ? formatIsoTime(worst.at) : null,
    figures: { cached_share: share, headroom: worst?.headroom ?? null, headroom_uncached: worst?.uncached ?? null },
  };
}
