"use client";

import type { ReactNode } from "react";
import { Badge, Notice } from "#components/ui/badge.tsx";
import { Code } from "#components/ui/code-block.tsx";
import { Command } from "#components/ui/command.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import { OVERFLOW_LABEL } from "#lib/model/index.ts";
import { METRICS } from "#lib/query/pure.ts";
import type { SourceSummary } from "#lib/sources/index.ts";
import { isUsingRevokedKey } from "#lib/sources/pure.ts";
import { formatCount, formatValue } from "#lib/util/pure.ts";

function SourceStat({ label, children }: { label: string; children: ReactNode }) {
  return (
    <div className="w-20">
      <dt className="text-muted text-xs">{label}</dt>
      <dd className="tabular-nums">{children}</dd>
    </div>
  );
}

function TitledList({ title, children }: { title: string; children: ReactNode[] }) {
  if (children.length === 0) return null;
  return (
    <div className="min-w-0">
      <h4 className="mb-1 font-medium text-xs">{title}</h4>
      <ul className="wrap-anywhere grid gap-1 text-muted text-xs">{children}</ul>
    </div>
  );
}

export function SourceRow({ source, formatTitle }: { source: SourceSummary; formatTitle: string }) {
  const formatInteger = (value: number) => value.toLocaleString("en-US");
  return (
    <li className="grid gap-3 border-t px-4 py-3">
      <div className="flex flex-wrap items-center justify-between gap-x-6 gap-y-2">
        <div className="flex min-w-0 flex-wrap items-center gap-2">
          <h3 className="wrap-anywhere font-medium">{source.name}</h3>
          <Badge>{formatTitle}</Badge>
          {isUsingRevokedKey(source, Date.now()) ? (
            <Badge tone="danger">Revoked, still in use</Badge>
          ) : (
            source.revoked && <Badge>Revoked</Badge>
          )}
          {source.rejected > 0 && <Badge tone="warn">Some rejected</Badge>}
        </div>
        <dl className="flex flex-wrap gap-x-4 gap-y-1">
          <SourceStat label="Last seen">
            <RelativeTime value={source.last_seen} />
          </SourceStat>
          <SourceStat label="Delay">{formatValue("ms", source.delay_ms)}</SourceStat>
          <SourceStat label="Accepted">{formatInteger(source.accepted)}</SourceStat>
          <SourceStat label="Duplicates">{formatInteger(source.duplicates)}</SourceStat>
          <SourceStat label="Rejected">{formatInteger(source.rejected)}</SourceStat>
        </dl>
      </div>
      {source.overflows.map(({ label, records }) => (
        <Notice key={label} tone="warn">
          This sender reports too many values of <Code>{label}</Code>, so {formatCount(records, "record")} went under{" "}
          {OVERFLOW_LABEL}. Totals, other labels and filters on a single value are still exact.
        </Notice>
      ))}
      {source.ignored_fields.length > 0 && (
        <Notice>
          These top-level fields were ignored: <Code>{source.ignored_fields.join(", ")}</Code>. To filter and group by
          one, move it under <Code>labels</Code>.
        </Notice>
      )}
      {source.clock_skew_ms !== 0 && (
        <Notice tone="warn">
          Its timestamps are {formatValue("ms", Math.abs(source.clock_skew_ms))}{" "}
          {source.clock_skew_ms > 0 ? "ahead" : "behind"}, so its calls are charted at the wrong time. Check its clock
          and time zone.
        </Notice>
      )}
      {source.hides_retries && (
        <Notice>
          It hides some retries, so attempts and throttling are lower bounds. Put <Command>proxy</Command> between it
          and the provider to see every attempt.
        </Notice>
      )}
      {source.unlinked && (
        <Notice>
          Some of its failures cannot be linked to their retries, so failed requests are an upper bound. Send a request
          id with each call.
        </Notice>
      )}
      <div className="grid gap-x-8 gap-y-3 empty:hidden lg:grid-cols-2">
        <TitledList title="Missing fields, and what needs them">
          {source.missing.map(({ fields, metrics, note }) => (
            <li key={fields}>
              <Code>{fields}</Code>{" "}
              {[metrics.map((metric) => METRICS[metric].label).join(", "), note].filter(Boolean).join(". ")}.
            </li>
          ))}
        </TitledList>
        <TitledList title="Recent rejections">
          {source.rejections.map(({ at, message }) => (
            <li key={message}>
              <span className="text-ink">{message}</span> · <RelativeTime value={at} />
            </li>
          ))}
        </TitledList>
      </div>
    </li>
  );
}
