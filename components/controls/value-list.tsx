"use client";

import { type ReactNode, useState } from "react";
import { useMetrics } from "#components/data/use-metrics.ts";
import { Input } from "#components/ui/field.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { formatDimension } from "#components/view/dimensions.ts";
import type { PageRange } from "#components/view/range.ts";
import { type Dimension, type Filter, isCustomDimension } from "#lib/model/index.ts";
import { formatCount, formatLabel } from "#lib/util/pure.ts";

const MAX_VISIBLE_VALUES = 50;

/** The values of a label in a range that contain `search`, busiest first. */
export function useDimensionValues(
  range: PageRange,
  dimension: Dimension,
  filter: Filter,
  search: string,
  enabled = true,
) {
  const onlyQueues = dimension === "queue" || "queue" in filter;
  // The queue metric adds the values that have only queue samples.
  const metrics = onlyQueues ? (["oldest_queue_age_ms"] as const) : (["attempts", "oldest_queue_age_ms"] as const);
  const query = useMetrics(
    { ...range, refresh: false },
    { metrics, group_by: [dimension], filter, order_by: `-${metrics[0]}` },
    enabled,
  );
  const searchTerm = search.trim().toLowerCase();
  const current = query.data?.query.group_by?.[0] === dimension ? query.data.rows : [];
  const values = current.map((row) => row[dimension] ?? null);
  return { query, values: values.filter((value) => formatLabel(value).toLowerCase().includes(searchTerm)) };
}

interface ValueListProps {
  range: PageRange;
  dimension: Dimension;
  filter: Filter;
  /** Draws one value. */
  children: (value: string | null) => ReactNode;
}

export function ValueList({ range, dimension, filter, children }: ValueListProps) {
  const [search, setSearch] = useState("");
  const { query, values } = useDimensionValues(range, dimension, filter, search);
  const name = isCustomDimension(dimension) ? "value" : formatDimension(dimension).toLowerCase();
  const typedValue = search.trim();
  const mayBeOverflowed =
    typedValue !== "" &&
    !values.includes(typedValue) &&
    Boolean(query.data?.warnings.some(({ code }) => code === "overflow_group"));
  return (
    <div className="flex w-72 min-w-0 flex-col gap-1 p-1">
      <Input
        type="search"
        aria-label={`Find a ${name}`}
        placeholder={`Find a ${name}`}
        value={search}
        onChange={(event) => setSearch(event.target.value)}
      />
      <QueryBoundary query={query} height={200}>
        {() => (
          <ul className="max-h-72 overflow-y-auto">
            {values.slice(0, MAX_VISIBLE_VALUES).map((value) => (
              <li key={value} className="flex items-center">
                {children(value)}
              </li>
            ))}
            {mayBeOverflowed && <li className="flex items-center">{children(typedValue)}</li>}
            {values.length === 0 && !mayBeOverflowed && !query.isFetching && (
              <li className="p-2 text-muted">None in this range.</li>
            )}
            {values.length > MAX_VISIBLE_VALUES && (
              <li className="p-2 text-muted text-xs">
                Type to find {formatCount(values.length - MAX_VISIBLE_VALUES, "other")}.
              </li>
            )}
          </ul>
        )}
      </QueryBoundary>
    </div>
  );
}
