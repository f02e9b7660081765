import { Notice, type Tone } from "#components/ui/badge.tsx";
import { Stat, Stats } from "#components/ui/card.tsx";
import { Time } from "#components/ui/time.tsx";
import type { IncidentDetail, IncidentTrend } from "#lib/alerts/index.ts";
import { formatDuration, formatLabel, formatNumber, formatValue } from "#lib/util/pure.ts";

const TREND_SUMMARIES: Record<IncidentTrend["state"], { tone: Tone; text: string }> = {
  recovered: { tone: "ok", text: "Requests are succeeding again." },
  improving: { tone: "warn", text: "It is improving." },
  unchanged: { tone: "danger", text: "It is not improving." },
  worsening: { tone: "danger", text: "It is getting worse." },
  no_traffic: { tone: "warn", text: "No request has finished in the last 2 minutes, so recovery cannot be confirmed." },
};

/** Says whether the fix is working. Renders nothing for a resolved incident, or one that has impacted no request. */
export function TrendNotice({ incident: { state, trend } }: { incident: IncidentDetail }) {
  if (state === "resolved" || !trend?.peak_rate) return null;
  const { tone, text } = TREND_SUMMARIES[trend.state];
  return (
    <Notice tone={tone}>
      <span className="font-semibold">{text}</span>{" "}
      {trend.current_rate !== null &&
        `${formatValue("ratio", trend.current_rate)} of requests failed or were delayed in the last 2 minutes. `}
      The peak was {formatValue("ratio", trend.peak_rate)}.
    </Notice>
  );
}

export function ImpactStats({
  incident: { impact, impacted_requests, started_at, filter },
}: {
  incident: IncidentDetail;
}) {
  const topTenants = impact.top_tenants
    .filter(({ tenant }) => tenant !== null)
    .slice(0, 3)
    .map((entry) => `${formatLabel(entry.tenant)} ${formatNumber(entry.impacted_requests)}`);
  return (
    <Stats>
      {filter && (
        <>
          <Stat
            label="Impacted requests"
            value={formatValue("count", impacted_requests)}
            note={`of ${formatValue("count", impact.requests)}; ${formatValue("count", impact.failed_requests)} failed`}
          />
          <Stat
            label="Impacted tenants"
            value={formatValue("count", impact.tenant_count)}
            note={<span className="wrap-anywhere">{topTenants.join(", ")}</span>}
          />
        </>
      )}
      <Stat
        label="Duration"
        value={formatDuration(impact.duration_ms)}
        note={
          <>
            from <Time value={started_at} />
          </>
        }
      />
    </Stats>
  );
}
