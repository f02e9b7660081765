"use client";

import { useTimeZone } from "#components/view/preferences.ts";
import { useNow } from "#components/view/use-now.ts";
import { formatAgo, formatTime, type TimeStyle } from "#lib/util/pure.ts";

/** A time in the chosen zone. */
export function Time({ value, format }: { value: number | string; format?: TimeStyle }) {
  const timeZone = useTimeZone();
  return (
    <time title={formatTime(value, timeZone, "full")} className="whitespace-nowrap tabular-nums">
      {formatTime(value, timeZone, format)}
    </time>
  );
}

/** `3 min ago`, kept current. */
export function RelativeTime({ value }: { value: number | string }) {
  return (
    <time title={formatTime(value, useTimeZone(), "full")} className="whitespace-nowrap tabular-nums">
      {formatAgo(new Date(value).getTime(), useNow())}
    </time>
  );
}
