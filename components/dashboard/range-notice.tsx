"use client";

import { notifyManager, useQueryClient } from "@tanstack/react-query";
import { useCallback, useSyncExternalStore } from "react";
import { Notice } from "#components/ui/badge.tsx";
import type { QueryResponse } from "#lib/query/pure.ts";

/** Other events fire on every render of every query. */
const NOTICE_EVENT_TYPES = new Set(["updated", "observerAdded", "observerRemoved"]);

/** Shows the range and filter warnings of the first metrics query on the page that has any. Tables show the others. */
export function RangeNotice() {
  const cache = useQueryClient().getQueryCache();
  const subscribe = useCallback(
    (onChange: () => void) =>
      cache.subscribe(({ type }) => NOTICE_EVENT_TYPES.has(type) && notifyManager.schedule(onChange)),
    [cache],
  );
  const findNotice = () =>
    cache
      .findAll({ queryKey: ["metrics"], type: "active" })
      .map(({ state }) =>
        (state.data as QueryResponse | undefined)?.warnings
          .filter(({ code }) => code !== "overflow_group")
          .map(({ message }) => message)
          .join(" "),
      )
      .find(Boolean);
  const notice = useSyncExternalStore(subscribe, findNotice, () => undefined);
  return notice ? <Notice>{notice}</Notice> : null;
}
