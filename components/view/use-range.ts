import { useSearchParams } from "next/navigation";
import { createContext, useContext, useMemo } from "react";
import { type PageView, TIME_ZONE_PARAM } from "#lib/model/index.ts";
import { isRelativeRange, MAX_RANGE_DAYS } from "#lib/query/pure.ts";
import { ceilTo, DAY, floorTo, formatIsoTime, formatTimeRange, MINUTE } from "#lib/util/pure.ts";
import { useTimeZone } from "./preferences.ts";
import { createFixedRange, createRelativeRange, describeRelativeRange } from "./range.ts";
import { useExplicitTimeZone } from "./time-zone.ts";
import { updateUrl } from "./update-url.ts";
import { useNow } from "./use-now.ts";

/** Replaces the range and the time zone in the URL. */
function pushRange(range: Record<string, string>, timeZone: string): void {
  updateUrl((params) => {
    for (const name of ["range", "from", "to", TIME_ZONE_PARAM]) params.delete(name);
    for (const [name, value] of Object.entries({ ...range, [TIME_ZONE_PARAM]: timeZone })) params.set(name, value);
  });
}

/** The page's own range, fixed or relative, used while the URL has none. */
export const DefaultRangeContext = createContext<{ from: number; to: number } | string | null>(null);

/**
 * The range in the URL: `?range=6h`, `?range=yesterday`, or `?from=…&to=…`. Each change is a history entry, so Back
 * undoes it, and also writes the time zone, so that a shared link shows the same days.
 */
export function useRange(fallback = "1h") {
  const params = useSearchParams();
  const requested = params.get("range");
  const readTime = (name: string) => Date.parse(params.get(name) ?? "") || null;
  const urlRange = { from: readTime("from"), to: readTime("to") };
  const defaultRange = useContext(DefaultRangeContext);
  const usesFixedDefault = defaultRange && typeof defaultRange === "object" && !requested && urlRange.from === null;
  const { from, to } = usesFixedDefault ? defaultRange : urlRange;
  const selected = [requested, defaultRange].find((range) => typeof range === "string" && isRelativeRange(range)) as
    | string
    | undefined;
  const [timeZone, explicitZone] = [useTimeZone(), useExplicitTimeZone()];
  const now = useNow(MINUTE);

  return useMemo(() => {
    const isFixed = from !== null && to !== null && from < to && to - from <= MAX_RANGE_DAYS * DAY;
    const relative = selected ?? fallback;
    const range = isFixed ? createFixedRange(from, to, now, timeZone) : createRelativeRange(relative, now, timeZone);
    const view: PageView = { ...(isFixed ? { from, to } : { range: selected }), timeZone: explicitZone };

    return {
      range,
      /** The duration or calendar range; `null` for a fixed one. */
      relative: isFixed ? null : relative,
      /** The same, but also `null` for a calendar range that has ended. */
      last: isFixed || range.to <= now ? null : relative,
      label: isFixed ? formatTimeRange(range.from, range.to, timeZone) : describeRelativeRange(relative),
      /** For the link builders, so that the next page shows the same range. */
      view,
      showLast: (duration: string) => pushRange({ range: duration }, timeZone),
      zoom: (start: number, end: number) =>
        pushRange({ from: formatIsoTime(floorTo(start, MINUTE)), to: formatIsoTime(ceilTo(end, MINUTE)) }, timeZone),
    };
  }, [selected, from, to, fallback, now, timeZone, explicitZone]);
}
