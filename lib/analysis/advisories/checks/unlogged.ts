import type { LimitKind } from "#lib/model/index.ts";
import { getPoolProvider, getProviderProfile } from "#lib/providers/index.ts";
import { LIMIT_NAMES, type PoolHistory } from "#lib/query/index.ts";
import {
  DAY,
  formatCount,
  formatIsoTime,
  formatNumber,
  formatPercent,
  MINUTE,
  SECOND,
  type TimeRange,
} from "#lib/util/index.ts";
import { calculateTrailingSums, getChargesBySecond } from "../peaks.ts";
import { getMinRemainingByMinute } from "../remaining-quota.ts";
import {
  type Advisory,
  DAILY_LIMIT_KINDS,
  DAILY_LIMIT_UNITS,
  type DailyLimitKind,
  MINUTE_LIMIT_UNITS,
  type MinuteLimitKind,
} from "../types.ts";

/** Traffic from this long before the range is read, to initialise the bucket level. */
export const WARM_UP_MS = 10 * MINUTE;
/** Providers estimate tokens differently, so logged traffic may cost up to this multiple of its count. */
const TOKEN_COUNT_TOLERANCE = 1.25;
const UNEXPLAINED_SHARE = 0.2;
const UNEXPLAINED_MINUTES = 3;
const UNEXPLAINED_DAILY_SHARE = 0.02;
/** A difference below this many requests may be due to calls in flight. */
const IN_FLIGHT_TOLERANCE = 5;

const createAdvisory = (
  kind: LimitKind,
  timestamp: number,
  detail: string,
  figures: Advisory["figures"],
): Advisory => ({
  type: "unlogged_consumers",
  severity: "warning",
  title: "Something that sends no logs uses this quota",
  detail,
  advice: `Find what else uses this account and have it send records, or give it its own project or deployment.${
    kind === "rpm" || kind === "rpd" ? "" : " Records without max_tokens or token counts look the same."
  }`,
  at: formatIsoTime(timestamp),
  figures,
});

/** Returns, per second, an upper bound on logged traffic's usage of the per-minute limit `kind`. */
function estimateUsageBySecond(history: PoolHistory, kind: MinuteLimitKind, range: TimeRange): Float64Array {
  const amounts = getChargesBySecond(history, range, MINUTE_LIMIT_UNITS[kind]).map(
    (amount) => amount * TOKEN_COUNT_TOLERANCE,
  );
  const limits = new Map(
    history.getMinutesBetween(range.from, range.to).map((minute) => [minute.start, history.getLimit(kind, minute)]),
  );
  let limit = 0;
  let level = 0;
  const bucket = amounts.map((amount, second) => {
    if (second % 60 === 0) limit = limits.get(range.from + second * SECOND) ?? limit;
    level = Math.min(limit, Math.max(0, level - limit / 60) + amount);
    return level;
  });
  if (getProviderProfile(getPoolProvider(history.pool)).refills) return bucket;
  // Any window of up to a minute, or one of ten seconds whose headers were scaled to a minute.
  const [minute, tenSeconds] = [calculateTrailingSums(amounts, 60), calculateTrailingSums(amounts, 10)];
  return bucket.map((held, index) =>
    Math.max(held, minute[index] ?? 0, kind === "rpm" ? 6 * (tenSeconds[index] ?? 0) : 0),
  );
}

function checkMinuteLimit(history: PoolHistory, kind: MinuteLimitKind, { from, to }: TimeRange): Advisory | null {
  const reported = getMinRemainingByMinute(history.getMinutesBetween(from, to), kind);
  if (reported.length < UNEXPLAINED_MINUTES) return null;
  const origin = from - WARM_UP_MS;
  const held = estimateUsageBySecond(history, kind, { from: origin, to });
  const gaps = reported.flatMap(({ minute, value }) => {
    const limit = history.getLimit(kind, minute);
    const limitChanged = minute.limitSamples.some(
      (sample) => sample.kind === kind && (sample.limit ?? limit) !== limit,
    );
    if (!limit || limitChanged || minute.charged[MINUTE_LIMIT_UNITS[kind]] === 0) return [];
    // Headers may have been written when the call ended, which can be in the next minute.
    const start = (minute.start - origin) / SECOND;
    const gap = limit - value - Math.max(...held.subarray(start, start + 120));
    return gap >= Math.max(IN_FLIGHT_TOLERANCE, limit * UNEXPLAINED_SHARE)
      ? { at: minute.start, share: gap / limit }
      : [];
  });
  if (gaps.length < UNEXPLAINED_MINUTES) return null;
  const { at: timestamp, share } = gaps.reduce((widest, gap) => (gap.share > widest.share ? gap : widest));
  const detail = `In ${formatCount(gaps.length, "minute")}, headers showed less of the ${LIMIT_NAMES[kind]} limit left than logged traffic and the refill explain, by up to ${formatPercent(share)} of the limit.`;
  return createAdvisory(kind, timestamp, detail, { minutes: gaps.length, unexplained_share: share });
}

function checkDailyLimit(history: PoolHistory, kind: DailyLimitKind, { from, to }: TimeRange): Advisory | null {
  const reported = getMinRemainingByMinute(history.getMinutesBetween(from, to), kind);
  const last = reported.at(-1);
  const limit = last && history.getLimit(kind, last.minute);
  if (!limit) return null;
  const refills = getProviderProfile(getPoolProvider(history.pool)).day === "refills";
  let [used, logged] = [0, 0];
  reported.forEach(({ minute, ts, value }, index) => {
    const before = reported[index - 1];
    if (!before || history.getLimit(kind, before.minute) !== history.getLimit(kind, minute)) return;
    const refilled = refills ? Math.min(limit, before.value + ((ts - before.ts) * limit) / DAY) : before.value;
    // A rise in the remaining quota indicates a reset.
    if (value > refilled + IN_FLIGHT_TOLERANCE) return;
    used += refilled - value;
    for (const { charged } of history.getMinutesBetween(before.minute.start + 1, minute.start + 1))
      logged += charged[DAILY_LIMIT_UNITS[kind]];
  });
  const unexplained = used - logged * TOKEN_COUNT_TOLERANCE;
  if (logged === 0 || unexplained < Math.max(IN_FLIGHT_TOLERANCE, limit * UNEXPLAINED_DAILY_SHARE)) return null;
  const detail = `Headers show ${formatNumber(Math.round(used))} ${DAILY_LIMIT_UNITS[kind]} of the daily limit used while logs show ${formatNumber(logged)}.`;
  return createAdvisory(kind, last.minute.start, detail, { used, logged, unexplained_share: unexplained / limit });
}

/** Compares header-reported usage with the upper bound from logged traffic. All records of `range` must have arrived. */
export function checkUnloggedConsumers(history: PoolHistory, range: TimeRange): Advisory | null {
  const { reserves, settles } = getProviderProfile(getPoolProvider(history.pool)).counting;
  // Refunded reservations lower the remaining quota without being charged.
  const countsTokens = reserves === "prompt" || !settles;
  // Where input has a limit of its own, the total is two limits added up, each with its own refill.
  const tokenKind = history.minutes.at(-1)?.reported.input_tpm ? "input_tpm" : "tpm";
  const advisories = [
    checkMinuteLimit(history, "rpm", range),
    countsTokens ? checkMinuteLimit(history, tokenKind, range) : null,
    ...DAILY_LIMIT_KINDS.map((kind) => checkDailyLimit(history, kind, range)),
  ];
  return advisories.find((advisory) => advisory !== null) ?? null;
}
