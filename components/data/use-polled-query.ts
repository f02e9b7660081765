import { keepPreviousData, type QueryKey, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { SECOND } from "#lib/util/pure.ts";
import { DEFAULT_TIMEOUT_MS, REFRESH_TIMEOUT_MS } from "./api.ts";

export const STALE_TIME_MS = 2 * SECOND;
const FIRST_LOAD_TIMEOUT_MS = 30 * SECOND;
const TIMESTAMP_PATTERN = /\d{4}-\d\d-\d\dT[\d:%A.]+Z/g;

/** Whether `key` differs from `previousKey` only in its timestamps, and ends later. */
function isAdvancedKey(previousKey: QueryKey, key: QueryKey): boolean {
  const [previous, current] = [JSON.stringify(previousKey), JSON.stringify(key)];
  const getLatestTime = (text: string) => text.match(TIMESTAMP_PATTERN)?.sort().at(-1) ?? "";
  return (
    getLatestTime(current) > getLatestTime(previous) &&
    current.replace(TIMESTAMP_PATTERN, "") === previous.replace(TIMESTAMP_PATTERN, "")
  );
}

/**
 * A query that refetches every `refresh` ms. A range that follows the clock changes `queryKey` every minute; the new
 * key starts with the data of the previous one, so that the data outlasts a failed refresh.
 */
export function usePolledQuery<Data>(
  queryKey: QueryKey,
  fetchData: (options: { signal: AbortSignal; timeoutMs: number }) => Promise<Data>,
  {
    refresh,
    enabled = true,
    keepPrevious = true,
  }: { refresh?: number | false; enabled?: boolean; keepPrevious?: boolean },
) {
  const client = useQueryClient();
  const previousKey = useRef(queryKey);
  const previousDurationMs = useRef(0);
  useEffect(() => {
    previousKey.current = queryKey;
  });
  const getInheritedState = () =>
    refresh && enabled && isAdvancedKey(previousKey.current, queryKey)
      ? client.getQueryState<Data>(previousKey.current)
      : undefined;

  return useQuery<Data>({
    queryKey,
    async queryFn({ signal }) {
      // The timeout grows with the previous duration, so that a slow read is not mistaken for a hung connection.
      const minTimeoutMs = client.getQueryData(queryKey) === undefined ? FIRST_LOAD_TIMEOUT_MS : REFRESH_TIMEOUT_MS;
      const adaptiveTimeoutMs = Math.max(minTimeoutMs, Math.ceil(4 * previousDurationMs.current));
      const startedAt = performance.now();
      try {
        return await fetchData({
          signal,
          timeoutMs: Math.min(refresh ? adaptiveTimeoutMs : Infinity, DEFAULT_TIMEOUT_MS),
        });
      } finally {
        previousDurationMs.current = performance.now() - startedAt;
      }
    },
    initialData: () => getInheritedState()?.data,
    initialDataUpdatedAt: () => Math.min(getInheritedState()?.dataUpdatedAt ?? 0, Date.now() - STALE_TIME_MS),
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    refetchInterval: refresh,
    enabled,
  });
}
