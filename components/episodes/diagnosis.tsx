"use client";

import type { ReactNode } from "react";
import { useLabelValue } from "#components/dashboard/label-value.tsx";
import { CopyButton } from "#components/ui/copy-button.tsx";
import { Link } from "#components/ui/link.tsx";
import type { Episode } from "#lib/analysis/index.ts";
import { buildPoolLink, buildRequestLink, CAUSES, isThrottlingCause } from "#lib/model/index.ts";
import { formatNumber, formatPercent, formatValue } from "#lib/util/pure.ts";

function DiagnosisSection({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="min-w-0">
      <h3 className="mb-1 font-medium text-muted text-xs">{title}</h3>
      {children}
    </div>
  );
}

/** The advice, evidence, failures, top contributors and provider request ids of `episode`. */
export function EpisodeDiagnosis({ episode }: { episode: Episode }) {
  const {
    cause,
    evidence,
    contributors,
    pool_with_room: alternativePool,
    provider_request_ids: ids,
    retry_findings,
  } = episode;
  const renderLabelValue = useLabelValue();
  return (
    <div className="grid gap-x-10 gap-y-4 md:grid-cols-2 xl:grid-cols-3">
      <div className="grid min-w-0 content-start gap-3">
        <DiagnosisSection title="What to do">
          <p className="font-medium">
            {CAUSES[cause].advice}{" "}
            <Link className="link font-normal" href={episode.runbook}>
              Runbook
            </Link>
          </p>
          {alternativePool && (
            <p className="wrap-anywhere mt-1">
              <Link
                className="link"
                href={buildPoolLink(alternativePool.pool, {
                  from: Date.parse(episode.from),
                  to: Date.parse(episode.to),
                })}
              >
                {alternativePool.pool}
              </Link>{" "}
              had {formatPercent(alternativePool.headroom)} headroom.
            </p>
          )}
          {retry_findings.map((finding) => (
            <p key={finding.fault} className="mt-2 text-muted">
              <span className="text-ink">
                {finding.title} ({finding.at_least && "≥ "}
                {formatNumber(finding.count)}).
              </span>{" "}
              {finding.advice}
            </p>
          ))}
        </DiagnosisSection>
        {(contributors.length > 0 || isThrottlingCause(cause)) && (
          <DiagnosisSection title="Who added the load">
            {contributors.length === 0 && (
              <p className="text-muted">Nobody's demand grew measurably from the 15 minutes before.</p>
            )}
            <ul>
              {contributors.map(({ label, value, excess_share }) => (
                <li key={`${label} ${value}`} className="group/row flex items-center gap-2">
                  <span className="w-16 shrink-0 text-muted">{label}</span>
                  <span className="min-w-0 grow font-medium">{renderLabelValue(label, value)}</span>
                  <span className="whitespace-nowrap font-medium tabular-nums">{formatPercent(excess_share)}</span>
                </li>
              ))}
            </ul>
          </DiagnosisSection>
        )}
      </div>

      <DiagnosisSection title={episode.basis === "errors" ? "Evidence" : "Evidence, inferred from traffic and headers"}>
        <dl>
          {evidence.map(({ label, value, unit, limit }) => (
            <div key={label} className="flex justify-between gap-4 py-0.5">
              <dt>{label}</dt>
              <dd className="whitespace-nowrap font-medium tabular-nums">
                {formatValue(unit, value)}
                {limit !== undefined && <span className="font-normal text-muted"> of {formatValue(unit, limit)}</span>}
              </dd>
            </div>
          ))}
        </dl>
      </DiagnosisSection>

      <div className="grid min-w-0 content-start gap-3">
        {episode.failures.length > 0 && (
          <DiagnosisSection title="Failed attempts, by status and error">
            <ul className="grid gap-1">
              {episode.failures.map(({ status, error, count }) => (
                <li key={`${status} ${error}`} className="flex items-baseline gap-2">
                  <span className="w-9 shrink-0 font-medium tabular-nums">{status ?? "None"}</span>
                  <span title={error ?? undefined} className="wrap-anywhere line-clamp-2 min-w-0 grow text-muted">
                    {error ?? "No error text was sent"}
                  </span>
                  <span className="font-medium tabular-nums">{formatNumber(count)}</span>
                </li>
              ))}
            </ul>
          </DiagnosisSection>
        )}
        {ids.length > 0 && (
          <DiagnosisSection title="Provider request ids">
            <ul>
              {ids.slice(0, 3).map((id) => (
                <li key={id} className="flex items-center justify-between gap-2">
                  <Link href={buildRequestLink(id)} className="quiet-link truncate font-mono text-xs leading-6">
                    {id}
                  </Link>
                  <CopyButton text={id} label={`Copy ${id}`} iconOnly />
                </li>
              ))}
            </ul>
          </DiagnosisSection>
        )}
      </div>
    </div>
  );
}
