"use client";

import clsx from "clsx";
import { useApi } from "#components/data/use-api.ts";
import { useLivePools } from "#components/data/use-live-pools.ts";
import { Badge } from "#components/ui/badge.tsx";
import { Term } from "#components/ui/hint.tsx";
import { RelativeTime } from "#components/ui/time.tsx";
import { pickFilter, TRAFFIC_DIMENSIONS } from "#components/view/dimensions.ts";
import { useNow } from "#components/view/use-now.ts";
import type { SearchResponse } from "#lib/storage/index.ts";
import { formatDuration, MINUTE, SECOND } from "#lib/util/pure.ts";
import { useDashboard } from "./use-dashboard.ts";
import { usePoolScope } from "./use-incidents.ts";

const PROVISIONAL_TOOLTIP =
  "Records of the newest minutes are still arriving. Charts hatch that part and draw it dashed.";

/** The age of the newest record that matches the page's filter, and the ingest lag of its pools. */
export function FreshnessIndicator() {
  const hasPool = usePoolScope();
  const now = useNow(MINUTE);
  const pools = useLivePools().data?.pools.filter(({ pool }) => hasPool(pool)) ?? [];
  const filter = pickFilter(useDashboard().filter, TRAFFIC_DIMENSIONS);
  // A pool's `last_seen` covers all of its tenants.
  const isNarrowerThanPools = Object.keys(filter).some((dimension) => dimension !== "pool" && dimension !== "provider");
  const search = useApi<SearchResponse>("/api/v1/records", {
    body: { filter, limit: 1 },
    refresh: 15 * SECOND,
    enabled: isNarrowerThanPools,
  });
  const times = isNarrowerThanPools
    ? (search.data?.records.map(({ ts }) => ts) ?? [])
    : pools.map(({ last_seen }) => last_seen);
  const newest = Math.max(...times.map((time) => (time ? Date.parse(time) : -Infinity)));
  const lag = Math.max(...pools.map(({ lag_ms }) => lag_ms));
  if (newest === -Infinity) return null;
  return (
    <span className="ml-1 flex flex-wrap items-center gap-x-2 pt-0.5 text-muted text-xs">
      <Term meaning={PROVISIONAL_TOOLTIP}>
        <span
          className={clsx(
            "mr-1.5 inline-block size-1.5 rounded-full align-middle",
            newest > now - lag - 2 * MINUTE ? "bg-ok" : "bg-line-strong",
          )}
        />
        Newest record <RelativeTime value={newest} />
      </Term>
      {lag >= MINUTE && <Badge tone="warn">Provisional: records arrive up to {formatDuration(lag)} late</Badge>}
    </span>
  );
}
