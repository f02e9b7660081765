"use client";

import { Link } from "#components/ui/link.tsx";
import { Time } from "#components/ui/time.tsx";
import { buildPoolLink } from "#lib/model/index.ts";
import { floorTo, MINUTE, type TimeStyle } from "#lib/util/pure.ts";

const RANGE_PADDING_MS = 20 * MINUTE;

/** A timestamp that links to the page of `pool`, with `RANGE_PADDING_MS` on either side. */
export function MinuteLink({ pool, at, format }: { pool: string; at: string; format?: TimeStyle }) {
  const time = floorTo(Date.parse(at), MINUTE);
  return (
    <Link
      href={buildPoolLink(pool, { from: time - RANGE_PADDING_MS, to: time + RANGE_PADDING_MS })}
      className="quiet-link text-muted text-xs leading-6"
    >
      <Time value={at} format={format} />
    </Link>
  );
}
