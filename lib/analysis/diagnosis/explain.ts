import type { LimitKind } from "#lib/model/index.ts";
import {
  formatCount,
  formatDuration,
  formatIsoTime,
  formatNumber,
  formatPercent,
  MINUTE,
  sumBy,
  type TimeRange,
} from "#lib/util/index.ts";
import type { CauseFinding, ThrottleCause } from "./classify-cause.ts";
import type { EpisodeFeatures, LimitPressure } from "./features.ts";
import type { EpisodeEvidence } from "./types.ts";

const UNITS: Partial<Record<LimitKind, string>> = {
  rpm: "requests a minute",
  tpm: "tokens a minute",
  input_tpm: "input tokens a minute",
  output_tpm: "output tokens a minute",
  concurrency: "calls in flight",
};

const formatLoadAndLimit = ({ load, kind }: LimitPressure, limit: number) =>
  `${formatNumber(load)} ${UNITS[kind]} against a limit of ${formatNumber(limit)}`;

function describeSustainedLoad({ pressure, cause, unlogged }: CauseFinding): string {
  if (!pressure) return `The provider's errors name its ${cause.toUpperCase()} limit, whose size is not known`;
  const load = formatLoadAndLimit(pressure, pressure.limit);
  return unlogged
    ? `The provider reports the limit exhausted, but the logs show only ${load}, so consumers that send no logs share the pool`
    : `Load without retries was ${load}`;
}

const CAUSE_DESCRIBERS: Record<ThrottleCause, (finding: CauseFinding, features: EpisodeFeatures) => string> = {
  rpm: describeSustainedLoad,
  tpm: describeSustainedLoad,
  burst({ pressure }, { peakRequests: busiest }) {
    if (pressure && pressure.kind !== "rpm")
      return `Load briefly reached ${formatLoadAndLimit(pressure, pressure.limit)}`;
    const [count, seconds] =
      pressure && busiest.tenSeconds <= pressure.limit / 6 ? [busiest.second, 1] : [busiest.tenSeconds, 10];
    const share = pressure ? `, where the limit allows ${formatNumber((pressure.limit * seconds) / 60)}` : "";
    return `${formatNumber(count)} requests were sent within ${seconds} s${share}`;
  },
  daily: (_, { retryAfterMs }) =>
    `The day's quota ran out${retryAfterMs ? `, and the provider asked for a wait of ${formatDuration(retryAfterMs)}` : ""}`,
  billing: (_, { run }) =>
    run.classes.billing
      ? "The provider rejected calls for lack of credit or because of a spend cap"
      : "Every call was rejected with headroom under the limits and no retry-after, as happens when credit runs out",
  acceleration: (_, { demand, demandBefore }) =>
    `Traffic rose ${demandBefore ? `from ${formatNumber(demandBefore.tpm)} ` : ""}to ${formatNumber(demand.tpm)} tokens a minute faster than the provider allows`,
  capacity: (_, { run }) =>
    run.classes.capacity
      ? "The provider was short of capacity, whatever the quota"
      : "Calls were rejected with headroom under the limits and no retry-after, as happens when a provider is overloaded",
  under_quota({ pressure }) {
    if (!pressure) return "The provider kept rejecting calls under the quota";
    return pressure.approved > pressure.limit
      ? `The provider lowered the limit from ${formatNumber(pressure.approved)} to ${formatNumber(pressure.limit)} ${UNITS[pressure.kind]}`
      : `The provider kept rejecting calls although load was only ${formatLoadAndLimit(pressure, pressure.limit)}`;
  },
  concurrency: ({ pressure }) =>
    pressure ? `There were ${formatLoadAndLimit(pressure, pressure.limit)}` : "Too many calls were in flight at once",
  oversize: ({ pressure }, { rejectedTokens }) =>
    `Single requests${rejectedTokens ? ` of ${formatNumber(rejectedTokens)} tokens` : ""} were too large for ${pressure ? `the limit of ${formatNumber(pressure.limit)} a minute` : "the limit"}`,
  governor: ({ pressure }) =>
    `The governor refused calls that it could not send in time${pressure ? `, at ${formatLoadAndLimit(pressure, pressure.limit)}` : ""}`,
  unknown: () => "Neither the errors nor the known limits identify a cause",
};

/** The time range of an episode's figures, as in `in the 12 minutes from 09:41 UTC`. */
export const describeSpan = ({ from, to }: TimeRange) =>
  `in the ${to - from > MINUTE ? formatCount((to - from) / MINUTE, "minute") : "minute"} from ${formatIsoTime(from).slice(11, 16)} UTC`;

export function summariseFinding(finding: CauseFinding, features: EpisodeFeatures): string {
  const { throttled, attempts } = features.run;
  return `${CAUSE_DESCRIBERS[finding.cause](finding, features)}; ${formatPercent(throttled / attempts)} of attempts were throttled ${describeSpan(features.run)}.`;
}

function buildLoadEvidence({ kind, load, limit }: LimitPressure): EpisodeEvidence {
  const name = UNITS[kind] ?? kind;
  const unit = kind === "concurrency" ? "count" : kind === "rpm" ? "per_minute" : "tokens_per_minute";
  return { label: name.charAt(0).toUpperCase() + name.slice(1), value: load, unit, limit };
}

/** Lists the limit concerned first, then the figures that rule out other causes. */
export function buildEvidence({ cause, pressure }: CauseFinding, features: EpisodeFeatures): EpisodeEvidence[] {
  const { pressures, demand, demandBefore, peakRequests: busiest, retryAfterMs, rejectedTokens, run } = features;
  const rpm = pressures.find(({ kind }) => kind === "rpm")?.limit;
  const buildPeakEvidence = (label: string, value: number, seconds: number): EpisodeEvidence => ({
    label,
    value,
    unit: "count",
    limit: rpm && (rpm * seconds) / 60,
  });
  const byRequests = pressure?.kind === "rpm" || demand.tpm === 0;
  const growth = demandBefore && (byRequests ? demand.rpm / demandBefore.rpm : demand.tpm / demandBefore.tpm);

  const evidence: EpisodeEvidence[] = [];
  if (cause === "burst") {
    evidence.push(
      buildPeakEvidence("Requests in the busiest 10 s", busiest.tenSeconds, 10),
      buildPeakEvidence("In the busiest second", busiest.second, 1),
    );
  }
  if (cause === "oversize" && rejectedTokens) {
    evidence.push({
      label: "Tokens of a rejected request",
      value: rejectedTokens,
      unit: "tokens",
      limit: pressure?.limit,
    });
  }
  evidence.push(
    ...pressures.toSorted((a, b) => Number(b === pressure) - Number(a === pressure)).map(buildLoadEvidence),
  );
  if (pressure && pressure.approved > pressure.limit) {
    evidence.push({
      ...buildLoadEvidence(pressure),
      label: "Approved limit",
      value: pressure.approved,
      limit: undefined,
    });
  }
  if (growth && Number.isFinite(growth))
    evidence.push({ label: "Demand ÷ the 15 minutes before", value: growth, unit: "factor" });
  if (retryAfterMs !== null) evidence.push({ label: "Median retry-after", value: retryAfterMs, unit: "ms" });
  const refused = sumBy(run.minutes, (minute) => minute.refused);
  if (refused > 0) evidence.push({ label: "Refused by the governor", value: refused, unit: "count" });
  evidence.push({ label: "Throttled attempts", value: run.throttled, unit: "count" });
  return evidence;
}
