import type { PoolHistory } from "#lib/query/index.ts";
import { formatIsoTime, formatNumber, formatPercent, MINUTE, type TimeRange } from "#lib/util/index.ts";
import type { InputByMinute } from "../inputs.ts";
import { calculateTrailingSums } from "../peaks.ts";
import type { Advisory } from "../types.ts";

const LARGE_INPUT_TPM = 1_000_000;
const SAFE_GROWTH = 1.5;
const RAMP_MINUTES = 15;
/** Length of the moving average, which filters out single-minute spikes. */
const SMOOTHING_MINUTES = 3;

/** `checkSteepRamp` needs input from this long before the start of its range. */
export const RAMP_LOOKBACK_MS = (2 * RAMP_MINUTES + SMOOTHING_MINUTES) * MINUTE;

/** Reports the steepest rise of over 50% in 15 minutes that ends above `LARGE_INPUT_TPM`. */
export function checkSteepRamp(history: PoolHistory, input: InputByMinute, { from }: TimeRange): Advisory | null {
  const movingAverages = calculateTrailingSums(input.total, SMOOTHING_MINUTES).map((sum) => sum / SMOOTHING_MINUTES);
  // A pool's first records mark the start of logging, not of traffic.
  const earliestRampTime = (history.minutes[0]?.start ?? Infinity) + (RAMP_MINUTES + SMOOTHING_MINUTES) * MINUTE;
  let steepest: { at: number; before: number; after: number } | undefined;
  for (const [index, after] of movingAverages.entries()) {
    const timestamp = input.from + index * MINUTE;
    if (after <= LARGE_INPUT_TPM || timestamp < Math.max(from, earliestRampTime)) continue;
    // The baseline is the maximum of the preceding 15 minutes, so recovery from a short dip is not a ramp.
    const before = Math.max(...movingAverages.subarray(index - 2 * RAMP_MINUTES, index - RAMP_MINUTES + 1));
    const sustained = Math.min(...input.total.subarray(index - SMOOTHING_MINUTES + 1, index + 1)) > before;
    const steeper = !steepest || after - before > steepest.after - steepest.before;
    if (sustained && after > before * SAFE_GROWTH && steeper) steepest = { at: timestamp, before, after };
  }
  if (!steepest) return null;

  const { at: timestamp, before, after } = steepest;
  const growth = before === 0 ? null : after / before - 1;
  return {
    type: "ramp",
    severity: "warning",
    title: "Traffic ramped up steeply",
    detail: `Input went from ${formatNumber(before)} to ${formatNumber(after)} tokens a minute in ${RAMP_MINUTES} minutes${growth === null ? "" : `, a rise of ${formatPercent(growth)}`}. Providers can throttle such a rise even under the limit.`,
    advice: "Past a million input tokens a minute, grow by no more than 50% every 15 minutes.",
    at: formatIsoTime(timestamp),
    figures: { before_tpm: before, after_tpm: after, growth },
  };
}
