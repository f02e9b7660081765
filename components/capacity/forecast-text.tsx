import { Badge } from "#components/ui/badge.tsx";
import type { GrowthStatus, LimitForecast } from "#lib/analysis/index.ts";
import { formatCount, formatPercent, formatTime } from "#lib/util/pure.ts";

const TICKET_DAYS = 14;

const STATUS_TEXTS: Record<GrowthStatus, string> = {
  exceeded: "Already reached",
  growing: "Not within 6 months",
  no_trend: "No trend",
  falling: "Demand is falling",
  insufficient_history: "A trend needs 14 days",
};

const formatDate = (date: string) => formatTime(date, "UTC", "date");

export const formatGrowth = ({ weekly_growth: growth }: LimitForecast) =>
  growth === null ? "–" : `${growth > 0 ? "+" : "−"}${formatPercent(Math.abs(growth))}`;

/** `in 10 days (Jan 15 to Jan 22)` */
export function describeCrossingRange({
  crossing,
  status,
  days_until_crossing: days,
}: LimitForecast): string | undefined {
  if (!crossing || status === "exceeded") return undefined;
  const { earliest, latest } = crossing;
  const range =
    earliest === latest ? "" : ` (${formatDate(earliest)} ${latest ? `to ${formatDate(latest)}` : "or later"})`;
  return `${days ? `in ${formatCount(days, "day")}` : "today"}${range}`;
}

export function describeCrossing({ crossing, status, limit }: LimitForecast): string {
  if (limit === null) return "No known limit";
  return crossing && status !== "exceeded" ? formatDate(crossing.expected) : STATUS_TEXTS[status];
}

export function CrossingBadge({ forecast }: { forecast: LimitForecast }) {
  const { days_until_crossing: days, status } = forecast;
  if (days === null) {
    return (
      <>
        {(forecast.utilisation ?? 0) >= 1 && <Badge tone="warn">A spike reached it</Badge>}
        <span className="text-muted">{describeCrossing(forecast)}</span>
      </>
    );
  }
  const tone = status === "exceeded" ? "danger" : days <= TICKET_DAYS ? "warn" : "neutral";
  return <Badge tone={tone}>{describeCrossing(forecast)}</Badge>;
}
