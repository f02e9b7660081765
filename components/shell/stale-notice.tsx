"use client";

import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { Notice } from "#components/ui/badge.tsx";
import { RelativeTime } from "#components/ui/time.tsx";

/** Shows the error and the age of the displayed data when a refresh fails. */
export function StaleNotice() {
  const client = useQueryClient();
  const [stale, setStale] = useState<{ message: string; since: number } | null>(null);

  useEffect(() => {
    const cache = client.getQueryCache();
    return cache.subscribe((event) => {
      if (event.type !== "updated" || (event.action.type !== "error" && event.action.type !== "success")) return;
      const failed = cache
        .findAll({ type: "active" })
        .find(({ state }) => state.error && state.data !== undefined)?.state;
      setStale(failed?.error ? { message: failed.error.message, since: failed.dataUpdatedAt } : null);
    });
  }, [client]);

  if (!stale) return null;
  return (
    <div role="alert" className="sticky top-14 z-20 mx-auto mb-4 max-w-400 lg:top-2">
      <Notice tone="danger">
        <span className="font-semibold">
          This page was last updated <RelativeTime value={stale.since} />.
        </span>{" "}
        {stale.message} Retrying automatically.
      </Notice>
    </div>
  );
}
