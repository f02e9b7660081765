"use client";

import { useState } from "react";
import { LabelPairs } from "#components/labels/label-pairs.tsx";
import { Badge } from "#components/ui/badge.tsx";
import { CopyButton } from "#components/ui/copy-button.tsx";
import { Link } from "#components/ui/link.tsx";
import { Time } from "#components/ui/time.tsx";
import { buildPoolLink, buildTenantLink } from "#lib/model/index.ts";
import { floorTo, formatCount, formatDuration, formatUsd, MINUTE } from "#lib/util/pure.ts";
import { DescriptionList, IdLink } from "./description-list.tsx";
import { buildSupportTexts, describeRateLimitSample, describeTokens } from "./support-text.ts";
import type { RequestTrace, TraceAttempt } from "./trace.ts";
import { Waterfall } from "./waterfall.tsx";

const OUTCOMES = {
  succeeded: <Badge tone="ok">Succeeded</Badge>,
  failed: <Badge tone="danger">Failed</Badge>,
  open: <Badge tone="warn">No final attempt logged</Badge>,
};

/** The range for links from a request: 30 minutes on either side of `ts`. */
function getSurroundingRange(ts: string) {
  const minute = floorTo(Date.parse(ts), MINUTE);
  return { from: minute - 30 * MINUTE, to: minute + 30 * MINUTE };
}

export function RequestSummary({ trace }: { trace: RequestTrace }) {
  const { first, attempts, attemptCount, outcome, ms, untimed } = trace;
  return (
    <span className="flex flex-wrap items-center gap-x-3 gap-y-1">
      {OUTCOMES[outcome]}
      <span className="font-medium">
        {formatCount(attemptCount, "attempt")}
        {ms > 0 && ` in ${untimed ? "at least " : ""}${formatDuration(ms)}`}
      </span>
      {attemptCount > attempts.length && <span className="text-muted">{attempts.length} logged</span>}
      <span className="text-muted">
        <Time value={first.ts} format="second" />
      </span>
    </span>
  );
}

function AttemptDetails({ attempt: { record, number, earlyMs, futile } }: { attempt: TraceAttempt }) {
  const { provider_request_id, pool, error, retry_after_ms, readings, quota_tokens, cost_usd } = record;
  const entries = {
    "Provider request id": provider_request_id ? (
      <IdLink id={provider_request_id} />
    ) : (
      <span className="text-muted">Not logged</span>
    ),
    Sent: <Time value={record.ts} format="full" />,
    Pool: pool && (
      <Link href={buildPoolLink(pool, getSurroundingRange(record.ts))} className="link">
        {pool}
      </Link>
    ),
    Error: error && <span className="font-mono text-xs">{error}</span>,
    "Retry-after": retry_after_ms !== null && formatDuration(retry_after_ms),
    Retry: futile
      ? "Retries a non-retryable error."
      : earlyMs !== null && `Sent ${formatDuration(earlyMs)} before the previous attempt's retry-after elapsed.`,
    Tokens: describeTokens(record),
    "Charged to quota": quota_tokens > 0 && formatCount(quota_tokens, "token"),
    Cost: cost_usd !== null && formatUsd(cost_usd),
    Headers:
      readings.length > 0 && readings.map((sample) => <div key={sample.kind}>{describeRateLimitSample(sample)}</div>),
  };
  return (
    <section className="min-w-0">
      <h3 className="mb-1 font-medium">Attempt {number}</h3>
      <DescriptionList entries={entries} />
    </section>
  );
}

function RequestDetails({ trace: { first } }: { trace: RequestTrace }) {
  const { request_id, task_id, tenant, workload, route, project } = first;
  const entries = {
    "Request id": request_id ? (
      <IdLink id={request_id} />
    ) : (
      <span className="text-muted">None, so no retry is linked to it</span>
    ),
    "Task id": task_id && <IdLink id={task_id} />,
    Tenant: tenant && (
      <Link href={buildTenantLink(tenant, getSurroundingRange(first.ts))} className="link">
        {tenant}
      </Link>
    ),
    Workload: workload,
    Route: route,
    Project: project,
    Labels: Object.keys(first.labels).length > 0 && <LabelPairs labels={first.labels} />,
  };
  return (
    <section className="min-w-0">
      <h3 className="mb-1 font-medium">Request</h3>
      <DescriptionList entries={entries} />
    </section>
  );
}

/** One request. `focus` is the cursor of the initially selected attempt; the default is the first unsuccessful one. */
export function RequestView({ trace, focus }: { trace: RequestTrace; focus?: string }) {
  const [cursor, setCursor] = useState(focus);
  const { attempts } = trace;
  const selectedAttempt =
    attempts.find(({ record }) => record.cursor === cursor) ??
    attempts.find(({ record }) => record.outcome !== "succeeded") ??
    attempts[0];
  if (!selectedAttempt) return null;
  const texts = buildSupportTexts(attempts.map(({ record }) => record));
  return (
    <div className="@container grid grid-cols-1 gap-4">
      <Waterfall trace={trace} selected={selectedAttempt} onSelect={({ record }) => setCursor(record.cursor)} />
      <div className="grid @4xl:grid-cols-[3fr_2fr] gap-x-10 gap-y-4 border-t pt-4">
        <AttemptDetails attempt={selectedAttempt} />
        <RequestDetails trace={trace} />
      </div>
      <div className="flex flex-wrap gap-2">
        {texts.map(({ provider, text }) => (
          <CopyButton
            key={provider}
            text={text}
            size="md"
            label={texts.length === 1 ? "Copy for support" : `Copy for ${provider} support`}
          />
        ))}
      </div>
    </div>
  );
}
