import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useDashboard } from "#components/dashboard/use-dashboard.ts";
import { fetchJson, REFRESH_TIMEOUT_MS } from "#components/data/api.ts";
import type { AttemptOutcome, LoggedAttempt, SearchInput, SearchResponse } from "#lib/storage/index.ts";
import { formatIsoTime, SECOND } from "#lib/util/pure.ts";

const PAGE_SIZE = 50;
const TAIL_INTERVAL_MS = 2 * SECOND;

const searchRecords = (body: SearchInput, signal: AbortSignal, timeoutMs?: number) =>
  fetchJson<SearchResponse>("/api/v1/records", { body, signal, timeoutMs });

/** Unlike `useApi`, does not keep the previous response, which would belong to another id. */
export const useRecords = (body: SearchInput) =>
  useQuery({ queryKey: ["records", body], queryFn: ({ signal }) => searchRecords(body, signal) });

/** The attempt at `cursor` and the other attempts of its request; empty if the record no longer exists. */
export function useRequestByCursor(cursor: string) {
  return useQuery({
    queryKey: ["request", cursor],
    async queryFn({ signal }): Promise<LoggedAttempt[]> {
      // A search returns records before its cursor, so increment the serial to include this one.
      const nextCursor = cursor.replace(/\d+$/, (serial) => `${Number(serial) + 1}`);
      const [record] = (await searchRecords({ cursor: nextCursor, limit: 1 }, signal)).records;
      if (record?.cursor !== cursor) return [];
      if (record.request_id === null) return [record];
      return (await searchRecords({ q: record.request_id }, signal)).records;
    },
  });
}

/** Pages through the newest attempts in the page's range and filter. Changing `generation` drops older pages. */
export function useAttempts(outcome: AttemptOutcome | null, tailing: boolean, generation: number) {
  const { range, last, filter } = useDashboard();
  const timeRange = { from: formatIsoTime(range.from), to: last ? undefined : formatIsoTime(range.to) };
  return useInfiniteQuery({
    // A range that follows the clock keeps its key, so that a paused list stays as it is.
    queryKey: ["attempts", last ?? timeRange, filter, outcome, generation],
    queryFn: ({ signal, pageParam: cursor }) =>
      searchRecords(
        { ...timeRange, filter, outcome: outcome ?? undefined, limit: PAGE_SIZE, cursor },
        signal,
        tailing ? REFRESH_TIMEOUT_MS : undefined,
      ),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ next }) => next,
    select: ({ pages }) => pages.flatMap(({ records }) => records),
    placeholderData: keepPreviousData,
    refetchInterval: tailing && TAIL_INTERVAL_MS,
    refetchOnWindowFocus: tailing,
  });
}
