"use client";

import { type ComponentProps, useState } from "react";
import { Button } from "#components/ui/button.tsx";
import { Table } from "#components/ui/table.tsx";
import { formatNumber } from "#lib/util/pure.ts";

/** A table that shows its first rows, and more on request. */
export function PagedTable<Row>({
  rows,
  first = 25,
  ...props
}: ComponentProps<typeof Table<Row>> & { first?: number }) {
  const [visibleCount, setVisibleCount] = useState(first);
  return (
    <>
      <Table {...props} rows={rows.slice(0, visibleCount)} />
      {rows.length > visibleCount && (
        <div className="flex items-center justify-between border-t py-1.5 pr-2.5 pl-4 text-muted text-xs">
          {formatNumber(visibleCount)} of {formatNumber(rows.length)}
          <Button variant="ghost" size="sm" onClick={() => setVisibleCount(visibleCount + 100)}>
            Show more
          </Button>
        </div>
      )}
    </>
  );
}
