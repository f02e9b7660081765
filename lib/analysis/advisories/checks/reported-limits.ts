import { LIMIT_KINDS, type LimitKind } from "#lib/model/index.ts";
import { LIMIT_NAMES, type PoolHistory, type PoolMinute } from "#lib/query/index.ts";
import { formatCount, formatIsoTime, formatNumber, formatPercent, HOUR, type TimeRange } from "#lib/util/index.ts";
import type { Advisory } from "../types.ts";

/** An increase never reverts and a dip reverts once. This many reversions to an earlier limit imply two quotas. */
const MIN_REVERSIONS = 4;
const REVERSION_WINDOW_MS = 6 * HOUR;

function checkFlippingLimit(minutes: readonly PoolMinute[], kind: LimitKind): Advisory | null {
  const seenLimits = new Set<number>();
  const alternatingLimits = new Set<number>();
  const reversionTimes: number[] = [];
  let previous: number | null = null;
  for (const { start, limitSamples: readings } of minutes) {
    for (const { limit } of readings.filter((sample) => sample.kind === kind).sort((a, b) => a.ts - b.ts)) {
      if (limit === null || limit === previous) continue;
      if (seenLimits.has(limit)) {
        alternatingLimits.add(limit).add(previous ?? limit);
        if (reversionTimes.at(-1) !== start) reversionTimes.push(start);
      }
      seenLimits.add(limit);
      previous = limit;
    }
  }
  const detectionTime = reversionTimes.findLast(
    (time, index) => time - (reversionTimes[index - MIN_REVERSIONS + 1] ?? -Infinity) <= REVERSION_WINDOW_MS,
  );
  if (detectionTime === undefined) return null;
  const values = [...alternatingLimits].sort((a, b) => a - b);
  const [lowest = 0, highest = 0] = [values[0], values.at(-1)];
  return {
    type: "flipping_limit",
    severity: "warning",
    title: `The ${LIMIT_NAMES[kind]} limit keeps flipping`,
    detail: `Responses went back and forth between limits of ${formatNumber(lowest)} and ${formatNumber(highest)} in ${formatCount(reversionTimes.length, "minute")}. Two quotas share this pool, so its headroom is right for neither.`,
    advice: "Give each organisation, project or deployment its own account label, or undo the merge that joined them.",
    at: formatIsoTime(detectionTime),
    figures: { lowest, highest, values: values.length, minutes: reversionTimes.length },
  };
}

/** A limit scaled from a shorter window can be off by rounding. */
const ROUNDING_TOLERANCE = 0.01;

function checkLoweredLimit(history: PoolHistory, minutes: readonly PoolMinute[], kind: LimitKind): Advisory | null {
  const configured = history.configured[kind]?.value;
  if (configured === undefined) return null;
  const getReportedLimit = (minute?: PoolMinute) => minute?.reported[kind]?.limit ?? Infinity;
  const loweredMinutes = minutes.filter((minute) => getReportedLimit(minute) < configured * (1 - ROUNDING_TOLERANCE));
  const [first] = loweredMinutes;
  if (!first) return null;
  const ongoing = loweredMinutes.at(-1) === minutes.at(-1);
  const reported = ongoing
    ? getReportedLimit(loweredMinutes.at(-1))
    : loweredMinutes.reduce((least, minute) => Math.min(least, getReportedLimit(minute)), Infinity);
  return {
    type: "lowered_limit",
    severity: ongoing ? "warning" : "note",
    title: `The reported ${LIMIT_NAMES[kind]} limit ${ongoing ? "is" : "was"} below the configured one`,
    detail: `Responses reported ${formatNumber(reported)}, which is ${formatPercent(reported / configured)} of the ${formatNumber(configured)} configured. It was lower in ${formatCount(loweredMinutes.length, "minute")} with traffic${ongoing ? "" : ", and has recovered"}.`,
    advice:
      "Check the deployment's allocation. If it is right, send the provider's support some request ids from that time.",
    at: formatIsoTime(first.start),
    figures: { reported, configured, minutes: loweredMinutes.length },
  };
}

/** A flipping limit suppresses the lowered-limit advisory of the same kind, which would be a false positive. */
export function checkReportedLimits(history: PoolHistory, { from, to }: TimeRange): Advisory[] {
  const minutes = history.getMinutesBetween(from, to);
  const reported = LIMIT_KINDS.filter((kind) => minutes.at(-1)?.reported[kind]);
  const flipping = reported.map((kind) => checkFlippingLimit(minutes, kind));
  const lowered = reported.flatMap((kind, index) =>
    flipping[index] ? [] : (checkLoweredLimit(history, minutes, kind) ?? []),
  );
  return [...flipping.filter((advisory) => advisory !== null).slice(0, 1), ...lowered];
}
