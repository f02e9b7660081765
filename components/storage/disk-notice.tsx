"use client";

import { useApi } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import type { DiskStatus } from "#lib/storage/index.ts";
import { SECOND } from "#lib/util/pure.ts";

/** Explains the empty charts while ingest is rejected because the disk is full. */
export function DiskNotice() {
  const { data } = useApi<DiskStatus>("/api/v1/storage/status", { refresh: 15 * SECOND });
  if (!data?.disk_full) return null;
  return (
    <div role="alert" className="mx-auto mb-4 max-w-400">
      <Notice tone="danger">
        <span className="font-semibold">The database's disk is full, so new records are refused.</span> Senders are told
        to retry. Free some space, or shorten retention under Settings.
      </Notice>
    </div>
  );
}
