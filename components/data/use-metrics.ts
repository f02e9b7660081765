import type { PageRange } from "#components/view/range.ts";
import type { MetricName, QueryInput, QueryResponse } from "#lib/query/pure.ts";
import { formatIsoTime } from "#lib/util/pure.ts";
import { fetchJson } from "./api.ts";
import { usePolledQuery } from "./use-polled-query.ts";

export type MetricsQuery = Omit<QueryInput, "metrics" | "from" | "to" | "timezone"> & {
  metrics: readonly MetricName[];
};

/** A response with its `range` and `query`, so that stale data is drawn with its own step during a reload. */
export interface MetricsResult extends QueryResponse {
  range: PageRange;
  query: MetricsQuery;
}

export const serializeRange = (range: PageRange) => ({ from: formatIsoTime(range.from), to: formatIsoTime(range.to) });

export const buildQueryBody = (range: PageRange, query: MetricsQuery) => ({
  ...query,
  ...serializeRange(range),
  timezone: range.timeZone,
});

/** `POST /api/v1/query` over a range, refreshed while the range follows the clock. Pass `step: range.step` for series. */
export function useMetrics(range: PageRange, query: MetricsQuery, enabled = true) {
  const body = buildQueryBody(range, query);
  return usePolledQuery<MetricsResult>(
    ["metrics", body],
    async (options) => ({ ...(await fetchJson<QueryResponse>("/api/v1/query", { body, ...options })), range, query }),
    { refresh: range.refresh, enabled, keepPrevious: enabled },
  );
}
