import { useSearchParams } from "next/navigation";
import { createContext, useContext } from "react";
import { TIME_ZONE_PARAM } from "#lib/model/index.ts";

/** Overrides the zone of the URL and of the browser, for a display link. */
export const TimeZoneContext = createContext<string | null>(null);

const validityCache = new Map<string, boolean>();

function isTimeZone(timeZone: string): boolean {
  if (!validityCache.has(timeZone)) {
    try {
      validityCache.set(timeZone, Boolean(new Intl.DateTimeFormat("en", { timeZone })));
    } catch {
      validityCache.set(timeZone, false);
    }
  }
  return validityCache.get(timeZone) === true;
}

/** The zone that the page or its URL specifies, or `null` if neither has a valid one. */
export function useExplicitTimeZone(): string | null {
  const urlZone = useSearchParams().get(TIME_ZONE_PARAM);
  return useContext(TimeZoneContext) ?? (urlZone && isTimeZone(urlZone) ? urlZone : null);
}

/** Pushes a history entry with `timeZone`. The current entry records `previousZone`, so that Back restores it. */
export function pushTimeZone(previousZone: string, timeZone: string): void {
  const url = new URL(location.href);
  url.searchParams.set(TIME_ZONE_PARAM, previousZone);
  history.replaceState(null, "", url);
  url.searchParams.set(TIME_ZONE_PARAM, timeZone);
  history.pushState(null, "", url);
}
