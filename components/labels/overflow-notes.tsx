import type { QueryResponse } from "#lib/query/pure.ts";

/** Explains, below a table, how `(other)` affects its figures. */
export function OverflowNotes({ warnings = [] }: Partial<Pick<QueryResponse, "warnings">>) {
  return warnings
    .filter(({ code }) => code === "overflow_group")
    .map(({ message }) => (
      <p key={message} className="border-t px-4 py-2 text-muted text-xs">
        {message}
      </p>
    ));
}
