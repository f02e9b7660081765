import { MINUTE } from "#lib/util/index.ts";
import { RATE_LIMIT_KINDS, type RateLimitKind, type RateLimits, type RequestSize, type SafeRate } from "./types.ts";

/** Removes floating-point error, which `Math.ceil` would turn from 20 workers into 21. */
const roundFloatError = (value: number) => Number(value.toPrecision(12));

/** The rate that stays within `safety` of every limit, and the workers that it keeps busy. */
export function calculateSafeRate(
  limits: RateLimits,
  size: RequestSize,
  latencyMs: number | null,
  safety: number,
): SafeRate {
  const minutesInFlight = latencyMs && latencyMs / MINUTE;
  const perRequest: Record<RateLimitKind, number | null> = {
    rpm: 1,
    tpm: size.tokens,
    input_tpm: size.input,
    output_tpm: size.output,
    concurrency: minutesInFlight,
  };
  const bounds = RATE_LIMIT_KINDS.flatMap((limit) => {
    const [value, cost] = [limits[limit], perRequest[limit]];
    if (value === undefined || cost === 0) return [];
    return { limit, value, safe_rpm: cost === null ? null : roundFloatError((value * safety) / cost) };
  });

  // An unknown bound may be the tightest, so it makes the result unknown.
  const allBoundsKnown = bounds.every(({ safe_rpm }) => safe_rpm !== null);
  const [tightest] = allBoundsKnown ? bounds.toSorted((a, b) => (a.safe_rpm ?? 0) - (b.safe_rpm ?? 0)) : [];
  const safe_rpm = tightest?.safe_rpm ?? null;
  const workers = safe_rpm && minutesInFlight ? Math.ceil(roundFloatError(safe_rpm * minutesInFlight)) : null;
  return { safe_rpm, bound_by: tightest?.limit ?? null, workers, bounds };
}
