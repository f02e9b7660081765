import type { TokenCounts } from "#lib/model/index.ts";

/** Token counts as a sender reports them, before it is known what `input` and `output` include. */
export interface ReportedCounts {
  input: number | null;
  output: number | null;
  cacheRead: number | null;
  cacheWrite: number | null;
  reasoning?: number | null;
  total?: number | null;
  /** The sender is known to exclude the cache counts from `input`. */
  excludesCache?: boolean;
  /** The provider is known to count reasoning in `total` alone. */
  omitsReasoning?: boolean;
}

/**
 * Converts `counts` so that input includes both cache counts and output includes reasoning, each once. Senders
 * disagree on that, and the difference between `total` and the sum of `input` and `output` shows what they did.
 */
export function reconcileCounts(counts: ReportedCounts): TokenCounts {
  const { cacheRead, cacheWrite, total = null } = counts;
  let { input, output } = counts;
  const cached = (cacheRead ?? 0) + (cacheWrite ?? 0);
  const reasoning = counts.reasoning ?? 0;
  let surplus = input !== null && output !== null && total !== null ? total - input - output : 0;

  const isCacheInSurplus = surplus !== reasoning && (surplus === cached || surplus === cached + reasoning);
  if (input === null) input = output === null ? (total ?? (counts.excludesCache && cached > 0 ? cached : null)) : null;
  else if (counts.excludesCache || input < cached || isCacheInSurplus) {
    input += cached;
    surplus = Math.max(0, surplus - cached);
  } else if (surplus === -cached && surplus !== -reasoning && input >= 2 * cached) input -= cached;

  if (output !== null) {
    if (surplus > 0 && counts.omitsReasoning) output += Math.min(surplus, reasoning || surplus);
    else if (surplus === reasoning || reasoning > output) output += reasoning;
    else if (surplus === -reasoning && output >= 2 * reasoning) output -= reasoning;
  }
  return { input_tokens: input, output_tokens: output, cache_read_tokens: cacheRead, cache_write_tokens: cacheWrite };
}
