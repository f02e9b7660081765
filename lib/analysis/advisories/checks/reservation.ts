import { isSuccessful } from "#lib/model/index.ts";
import { calculateReservation, getModelCounting, getPoolProvider, getProviderProfile } from "#lib/providers/index.ts";
import type { PoolHistory } from "#lib/query/index.ts";
import type { AttemptRow } from "#lib/storage/index.ts";
import {
  formatCount,
  formatHeadroom,
  formatIsoTime,
  formatNumber,
  formatPercent,
  MINUTE,
  type TimeRange,
} from "#lib/util/index.ts";
import type { Advisory } from "../types.ts";

/** Minimum sample size for a usable 99th percentile. */
const MIN_RESPONSE_COUNT = 100;
const MIN_UNUSED_SHARE = 0.2;
/** Refunded reservations are reported only if they hold at least this share of the limit. */
const MIN_HELD_SHARE = 0.05;

export const reservesOutput = (pool: string) =>
  getProviderProfile(getPoolProvider(pool)).counting.reserves !== "prompt";

/** Reports quota that `max_tokens` reserves but outputs do not use, estimated from `sample`. */
export function checkUnusedReservation(
  history: PoolHistory,
  sample: readonly AttemptRow[],
  { from, to }: TimeRange,
): Advisory | null {
  const outputs = sample
    .flatMap(({ record }) => (isSuccessful(record) ? (record.output_tokens ?? []) : []))
    .sort((a, b) => a - b);
  const [firstMinute, ...minutes] = history.getMinutesBetween(from, to);
  if (outputs.length < MIN_RESPONSE_COUNT || !firstMinute) return null;
  const cap = Math.max(1, outputs[Math.ceil(outputs.length * 0.99) - 1] ?? 0);

  const provider = getPoolProvider(history.pool);
  let [reserved, saved, savedMs, charged] = [0, 0, 0, 0];
  for (const { record, charge } of sample) {
    if (charge.tokens === 0) continue;
    const prompt = record.input_tokens ?? record.estimated_tokens ?? 0;
    const calculateReservedTokens = (maxTokens: number | null) =>
      calculateReservation(getModelCounting(provider, record.labels.model), prompt, maxTokens).tokens;
    const saving =
      calculateReservedTokens(record.max_tokens) -
      calculateReservedTokens(record.max_tokens && Math.min(cap, record.max_tokens));
    reserved += Math.max(calculateReservedTokens(record.max_tokens), charge.tokens);
    charged += charge.tokens;
    saved += saving;
    savedMs += saving * (record.latency_ms ?? 0);
  }
  if (saved === 0 || saved / reserved < MIN_UNUSED_SHARE) return null;

  // A non-refunded reservation costs its full size; a refunded one (`settles`) only while the call is in flight.
  const { settles } = getProviderProfile(provider).counting;
  const peakMinute = minutes.reduce(
    (peak, minute) => (minute.charged.tokens > peak.charged.tokens ? minute : peak),
    firstMinute,
  );
  const { limit, computed } = history.getGauge("tpm", peakMinute);
  const freedTokens = ((settles ? savedMs / MINUTE : saved) / charged) * peakMinute.charged.tokens;
  const headroomGain = limit && freedTokens / limit.value;
  if (settles && (headroomGain ?? 0) < MIN_HELD_SHARE) return null;

  const gainDescription =
    headroomGain === null || computed === null
      ? `about ${formatNumber(freedTokens)} tokens in the busiest minute`
      : settles
        ? `about ${formatPercent(headroomGain)} of the TPM limit, which calls in flight hold in the busiest minute`
        : `TPM headroom: about ${formatHeadroom(computed + headroomGain)} instead of ${formatHeadroom(computed)} in the busiest minute`;
  return {
    type: "unused_reservation",
    severity: "note",
    title: "max_tokens reserves quota that is never used",
    detail: `Of ${formatCount(outputs.length, "response")} examined, 99% had at most ${formatCount(cap, "output token")}. Reservations above that were ${formatPercent(saved / reserved)} of the quota requested.`,
    advice: `Cap max_tokens at ${cap} to recover ${gainDescription}. About 1% of responses may be truncated.`,
    at: formatIsoTime(peakMinute.start),
    figures: {
      cap,
      answers: outputs.length,
      unused_share: saved / reserved,
      freed_tpm: freedTokens,
      headroom_won: headroomGain,
    },
  };
}
