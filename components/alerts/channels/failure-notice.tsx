"use client";

import { Notice } from "#components/ui/badge.tsx";
import { Link } from "#components/ui/link.tsx";
import { isChannelFailing, REFRESH_INTERVAL_MS, useChannels } from "../use-alerting.ts";

/** Warns on every page while a channel cannot deliver. */
export function ChannelFailureNotice() {
  const channels = useChannels(3 * REFRESH_INTERVAL_MS).data?.channels.filter(isChannelFailing) ?? [];
  if (channels.length === 0) return null;
  const names = channels.map(({ name, enabled }) =>
    enabled ? name : `${name}, which was turned off because its address returned HTTP 410`,
  );
  return (
    <div className="mx-auto mb-4 max-w-400">
      <Notice tone="danger">
        Notifications cannot be delivered to {names.join("; ")}.{" "}
        <Link href="/alerts/channels" className="link">
          See why
        </Link>
      </Notice>
    </div>
  );
}
