"use client";

import clsx from "clsx";
import { useHasAllTenantAccess } from "#components/access/use-current-user.ts";
import { useApi } from "#components/data/use-api.ts";
import { type MetricsResult, useMetrics } from "#components/data/use-metrics.ts";
import { Command } from "#components/ui/command.tsx";
import { omitFilter } from "#components/view/dimensions.ts";
import type { Filter } from "#lib/model/index.ts";
import type { SourceSummary } from "#lib/sources/index.ts";

const MAX_NAMED_SENDERS = 5;

function formatSenders(names: string[]): string {
  const otherCount = names.length - MAX_NAMED_SENDERS;
  const shownNames = [...names.slice(0, MAX_NAMED_SENDERS), ...(otherCount > 0 ? [`${otherCount} more`] : [])];
  return names.length > 0 ? new Intl.ListFormat("en").format(shownNames) : "a sender";
}

function BoundCauses({ response: { bounds, range, query } }: { response: MetricsResult }) {
  const kinds = new Set(Object.values(bounds));
  const hasAllTenantAccess = useHasAllTenantAccess();
  const { rows = [], bounded_groups } =
    useMetrics(
      { ...range, refresh: false },
      { metrics: ["attempts"], group_by: ["sender"], filter: omitFilter((query.filter ?? {}) as Filter, "queue") },
      hasAllTenantAccess,
    ).data ?? {};
  const { sources = [] } =
    useApi<{ sources: SourceSummary[] }>("/api/v1/sources", { enabled: hasAllTenantAccess && kinds.has("upper") })
      .data ?? {};
  const hidingSenders = (bounded_groups?.lower ?? []).flatMap((index) => rows[index]?.sender ?? []);
  const unlinkedSenders = rows.flatMap(({ sender }) =>
    sender && sources.some(({ name, unlinked }) => unlinked && name === sender) ? sender : [],
  );
  return (
    <>
      {kinds.has("lower") && `≥ marks a lower bound: retries are hidden by ${formatSenders(hidingSenders)}. `}
      {kinds.has("upper") &&
        `≤ marks an upper bound: failures from ${formatSenders(unlinkedSenders)} are not linked to their retries. `}
    </>
  );
}

/** Explains the bounds in `response`, and names the senders that cause them. */
export function BoundsNote({ response, className }: { response?: MetricsResult; className?: string }) {
  if (!response || Object.keys(response.bounds).length === 0) return null;
  return (
    <p className={clsx("wrap-anywhere text-muted text-xs", className)}>
      <BoundCauses response={response} />
      To see every attempt, send the calls through <Command>proxy</Command>.
    </p>
  );
}
