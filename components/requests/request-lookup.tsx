"use client";

import { ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import type { LoggedAttempt } from "#lib/storage/index.ts";
import { formatCount, formatUsd } from "#lib/util/pure.ts";
import { RequestSummary, RequestView } from "./request-view.tsx";
import { buildTraces, type RequestTrace } from "./trace.ts";
import { useRecords } from "./use-records.ts";

const PAGE_SIZE = 50;
/** The maximum number of attempts that the API returns for one id. */
const MAX_LOOKUP_ATTEMPTS = 1000;

function CollapsibleRequest({ trace, id, startsOpen }: { trace: RequestTrace; id: string; startsOpen: boolean }) {
  const [open, setOpen] = useState(startsOpen);
  const { tenant, model } = trace.first;
  const matchedAttempt = trace.attempts.find(({ record }) => record.provider_request_id === id);
  return (
    <li className="border-t">
      <button
        type="button"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
        className="group flex w-full items-center gap-2 px-4 py-2.5 text-left -outline-offset-2 hover:bg-subtle/60"
      >
        <ChevronRight className="size-3.5 shrink-0 text-muted group-aria-expanded:rotate-90" />
        <RequestSummary trace={trace} />
        <span className="ml-auto truncate text-muted max-sm:hidden">{[tenant, model].filter(Boolean).join(" · ")}</span>
      </button>
      {open && (
        <div className="px-4 pb-4">
          <RequestView trace={trace} focus={matchedAttempt?.record.cursor} />
        </div>
      )}
    </li>
  );
}

function LookupResults({ id, records }: { id: string; records: LoggedAttempt[] }) {
  const traces = useMemo(() => buildTraces(records), [records]);
  const [visibleCount, setVisibleCount] = useState(PAGE_SIZE);
  const costs = records.flatMap(({ cost_usd }) => cost_usd ?? []);
  const totals = [
    `${records.length >= MAX_LOOKUP_ATTEMPTS ? "The newest " : ""}${formatCount(records.length, "attempt")}`,
    costs.length > 0 && formatUsd(costs.reduce((sum, cost) => sum + cost)),
  ];
  const firstOpen = traces.find(({ outcome }) => outcome !== "succeeded") ?? traces[0];
  return (
    <Card title={formatCount(traces.length, "request")} description={totals.filter(Boolean).join(" · ")} flush>
      <ul aria-label="Requests">
        {traces.slice(0, visibleCount).map((trace) => (
          <CollapsibleRequest key={trace.first.cursor} trace={trace} id={id} startsOpen={trace === firstOpen} />
        ))}
      </ul>
      {traces.length > visibleCount && (
        <div className="border-t p-2 text-center">
          <Button variant="ghost" onClick={() => setVisibleCount(visibleCount + PAGE_SIZE)}>
            Show more
          </Button>
        </div>
      )}
    </Card>
  );
}

/** The requests that match `id`, ignoring the page's range and filter. */
export function RequestLookup({ id, onClear }: { id: string; onClear: () => void }) {
  const query = useRecords({ q: id });
  const actions = (
    <>
      <Button onClick={() => query.refetch()}>Look again</Button>
      <Button onClick={onClear}>Show all requests</Button>
    </>
  );
  return (
    <QueryBoundary query={query} height={320}>
      {({ records }) =>
        records.length > 0 ? (
          <LookupResults id={id} records={records} />
        ) : (
          <Card>
            <EmptyState title={`Nothing has the id ${id}`} action={actions}>
              An id must match in full, case included. A call is found once its record has arrived, and for as long as
              raw records are kept.
            </EmptyState>
          </Card>
        )
      }
    </QueryBoundary>
  );
}
