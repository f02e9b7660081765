import type { LimitKind } from "#lib/model/index.ts";
import { formatPercent } from "#lib/util/index.ts";
import { RECOMMENDATION_DAYS, RECOMMENDED_UTILISATION } from "./projection.ts";
import type { LimitForecast } from "./types.ts";

const LIMIT_UNITS: Record<LimitKind, string> = {
  rpm: "requests per minute",
  tpm: "tokens per minute",
  input_tpm: "input tokens per minute",
  output_tpm: "output tokens per minute",
  rpd: "requests per day",
  tpd: "tokens per day",
  concurrency: "concurrent requests",
};

const formatExact = (value: number | null) => Math.round(value ?? 0).toLocaleString("en-US");

function describeIncrease(forecast: LimitForecast): string {
  const { kind, limit, recommended_limit, peak_demand, utilisation, weekly_growth, crossing, status } = forecast;
  const share = utilisation === null ? "" : ` (${formatPercent(utilisation)} of the limit)`;
  return [
    `From ${formatExact(limit)} to ${formatExact(recommended_limit)} ${LIMIT_UNITS[kind]}.`,
    `Our peak demand in the last week, excluding retries, was ${formatExact(peak_demand)}${share}.`,
    weekly_growth !== null && weekly_growth > 0 && `It is growing by ${formatPercent(weekly_growth)} a week.`,
    status === "exceeded"
      ? "It already reaches the limit on several days a week."
      : `We expect it to reach the limit around ${crossing?.expected}, and need the increase before ${crossing?.earliest === crossing?.expected ? "then" : crossing?.earliest}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Builds the justification for a provider's quota increase form, or `null` if no limit needs raising. */
export function buildRequestText(pool: string, limits: readonly LimitForecast[]): string | null {
  const increases = limits.filter(({ recommended_limit }) => recommended_limit !== null);
  if (increases.length === 0) return null;
  const [, account, ...modelParts] = pool.split("/");
  const model = modelParts.join("/").replace(/@([^@:]+)/, " in $1");
  return [
    `Please raise our quota for ${model}${account === "default" ? "" : ` (account ${account})`}:`,
    ...increases.map(describeIncrease),
    `This keeps our expected peak demand within ${formatPercent(RECOMMENDED_UTILISATION)} of the quota for the next ${RECOMMENDATION_DAYS} days.`,
  ].join("\n\n");
}
