"use client";

import { Dialog } from "#components/ui/dialog.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { RequestSummary, RequestView } from "./request-view.tsx";
import { buildTraces } from "./trace.ts";
import { useRequestByCursor } from "./use-records.ts";

/** The request of one attempt, beside the list. */
export function RequestPanel({ cursor, onClose }: { cursor: string; onClose: () => void }) {
  return (
    <Dialog title="Request" placement="side" open onOpenChange={onClose}>
      <QueryBoundary query={useRequestByCursor(cursor)} height={320}>
        {(records) => {
          const trace = buildTraces(records).find(({ attempts }) =>
            attempts.some(({ record }) => record.cursor === cursor),
          );
          return trace ? (
            <div className="grid grid-cols-1 gap-4">
              <RequestSummary trace={trace} />
              <RequestView trace={trace} focus={cursor} />
            </div>
          ) : (
            <EmptyState title="This record is no longer here">
              It has expired, or was merged with another record of the same call. Look it up by one of its ids.
            </EmptyState>
          );
        }}
      </QueryBoundary>
    </Dialog>
  );
}
