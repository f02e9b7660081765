import { LIMIT_KINDS, type LimitKind } from "#lib/model/index.ts";
import { LOW_HEADROOM, type PoolCharges, type PoolHistory, type PoolMinute } from "#lib/query/index.ts";
import { floorTo, formatIsoTime, MINUTE, SECOND, type TimeRange } from "#lib/util/index.ts";
import { type LimitSummary, MINUTE_LIMIT_KINDS, MINUTE_LIMIT_UNITS, type PeakBurst } from "./types.ts";

/** Returns the charge in `unit` for each second of a minute-aligned range. */
export function getChargesBySecond(
  history: PoolHistory,
  { from, to }: TimeRange,
  unit: keyof PoolCharges,
): Float64Array {
  const amounts = new Float64Array((to - from) / SECOND);
  for (const { start, seconds } of history.getMinutesBetween(from, to)) {
    seconds.forEach((charged, second) => {
      amounts[(start - from) / SECOND + second] = charged[unit];
    });
  }
  return amounts;
}

/** For each second, the total of the `length` seconds that end with it. */
export function calculateTrailingSums(amounts: Float64Array, length: number): Float64Array {
  let sum = 0;
  return amounts.map((amount, index) => {
    sum += amount - (index >= length ? (amounts[index - length] ?? 0) : 0);
    return sum;
  });
}

const BURST_SECONDS = [1, 10];

export function findPeakBursts(history: PoolHistory, range: TimeRange): PeakBurst[] {
  return MINUTE_LIMIT_KINDS.flatMap((kind) => {
    const amounts = getChargesBySecond(history, range, MINUTE_LIMIT_UNITS[kind]);
    return BURST_SECONDS.flatMap((seconds) => {
      const sums = calculateTrailingSums(amounts, seconds);
      const charged = sums.reduce((highest, sum) => Math.max(highest, sum), 0);
      const end = range.from + sums.indexOf(charged) * SECOND;
      const [minute] = history.getMinutesBetween(floorTo(end, MINUTE), end + 1);
      if (charged === 0 || !minute) return [];
      const { limit } = history.getGauge(kind, minute);
      if (limit === null && kind !== "rpm" && kind !== "tpm") return [];
      const allowance = limit && (limit.value * seconds * SECOND) / MINUTE;
      return { kind, seconds, at: formatIsoTime(end - (seconds - 1) * SECOND), charged, allowance };
    });
  });
}

function summariseLimit(history: PoolHistory, kind: LimitKind, { from, to }: TimeRange): LimitSummary | null {
  let worst: { minute: PoolMinute; headroom: number } | undefined;
  let nearLimitMinutes = 0;
  let unknownMinutes = 0;
  for (const minute of history.getMinutesBetween(from, to)) {
    const headroom = history.getMinuteHeadroom(kind, minute);
    if (headroom === null) unknownMinutes++;
    else {
      if (headroom < LOW_HEADROOM - Number.EPSILON) nearLimitMinutes++;
      if (!worst || headroom <= worst.headroom) worst = { minute, headroom };
    }
  }
  if (!worst) return null;
  const minutes = (to - Math.max(from, history.minutes[0]?.start ?? from)) / MINUTE - unknownMinutes;
  return {
    kind,
    worst: history.getGauge(kind, worst.minute),
    worst_at: formatIsoTime(worst.minute.start),
    minutes,
    minutes_near_limit: nearLimitMinutes,
    share_near_limit: nearLimitMinutes / minutes,
  };
}

/** Returns each known limit's worst minute and the share of `range` spent near it. Excludes daily limits. */
export const summariseLimits = (history: PoolHistory, range: TimeRange) =>
  LIMIT_KINDS.filter((kind) => kind !== "rpd" && kind !== "tpd").flatMap(
    (kind) => summariseLimit(history, kind, range) ?? [],
  );
