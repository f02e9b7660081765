import { MICROS_PER_MS, type NormalizedAttempt } from "#lib/model/index.ts";
import { getBinIndex, getBinValue } from "../rollups/bins.ts";

/** A call's pace is its latency per output token, in microseconds. The time to the first token counts as this many. */
const OVERHEAD_TOKENS = 50;
/** Pace bins are this many percentile bins wide, about 17%, which keeps the histograms small. */
const BIN_STRIDE = 4;
const PACE_BIN_COUNT = 256;

export const getPaceBin = (durationMs: number, { output_tokens }: NormalizedAttempt) =>
  Math.round(getBinIndex((durationMs * MICROS_PER_MS) / ((output_tokens ?? 0) + OVERHEAD_TOKENS) + 1) / BIN_STRIDE);

export const getPaceValue = (bin: number) => getBinValue(bin * BIN_STRIDE);

/** Packs a call's pace, and the pace that it would have had if `maxWaitMs` of its latency were waiting. */
export const encodeSlowCall = (attempt: NormalizedAttempt, latencyMs: number, maxWaitMs: number) =>
  getPaceBin(latencyMs, attempt) * PACE_BIN_COUNT + getPaceBin(latencyMs - maxWaitMs, attempt);

export const decodeSlowCall = (value: number) => ({
  pace: getPaceValue(Math.floor(value / PACE_BIN_COUNT)),
  paceWithoutWait: getPaceValue(value % PACE_BIN_COUNT),
});
