"use client";

import { Badge, Notice } from "#components/ui/badge.tsx";
import { Card } from "#components/ui/card.tsx";
import { Time } from "#components/ui/time.tsx";
import type { DailyForecast } from "#lib/analysis/index.ts";
import { LIMIT_NAMES } from "#lib/query/pure.ts";
import { formatNumber } from "#lib/util/pure.ts";
import { MinuteLink } from "./minute-link.tsx";
import { usePoolReport } from "./use-advisories.ts";

function DailyQuotaNotice({ forecast }: { forecast: DailyForecast }) {
  const { kind, limit, remaining, per_hour, refills, resets_at, exhausted_at } = forecast;
  return (
    <Notice tone={remaining === 0 ? "danger" : exhausted_at ? "warn" : "neutral"}>
      <span className="font-semibold">
        {LIMIT_NAMES[kind]}{" "}
        {remaining === 0 ? (
          "have run out."
        ) : exhausted_at ? (
          <>
            will run out at about <Time value={exhausted_at} />.
          </>
        ) : (
          "will last."
        )}
      </span>{" "}
      {formatNumber(remaining)} of {formatNumber(limit.value)} are left, going at {formatNumber(per_hour)} an hour.{" "}
      {refills ? "The quota refills steadily; with no traffic it would be full at" : "The quota resets at"}{" "}
      <Time value={resets_at} />.
    </Notice>
  );
}

/** The daily quota forecasts of `pool` and its advisories for the page's range. Renders nothing if there are none. */
export function AdvisoryList({ pool }: { pool: string }) {
  const { daily = [], advisories = [] } = usePoolReport(pool).data ?? {};
  return (
    <>
      {daily.map((forecast) => (
        <DailyQuotaNotice key={forecast.kind} forecast={forecast} />
      ))}
      {advisories.length > 0 && (
        <Card title="Advisories" flush>
          <ul>
            {advisories.map(({ title, severity, detail, advice, at }) => (
              <li key={title} className="grid gap-0.5 border-t px-4 py-3">
                <div className="flex flex-wrap items-center gap-x-2">
                  <h3 className="font-medium">{title}</h3>
                  {severity === "warning" && <Badge tone="warn">Warning</Badge>}
                  {at && <MinuteLink pool={pool} at={at} />}
                </div>
                <p className="max-w-4xl text-muted">{detail}</p>
                <p className="max-w-4xl">{advice}</p>
              </li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}
