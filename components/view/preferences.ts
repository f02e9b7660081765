import { useSyncExternalStore } from "react";
import { useExplicitTimeZone } from "./time-zone.ts";

function subscribe(notify: () => void) {
  addEventListener("storage", notify);
  return () => removeEventListener("storage", notify);
}

/** A preference stored in `localStorage` under `key`. */
function usePreference(key: string, fallback: string) {
  const value = useSyncExternalStore(
    subscribe,
    () => localStorage.getItem(key) ?? fallback,
    () => fallback,
  );
  const setValue = (next: string) => {
    localStorage.setItem(key, next);
    // The browser fires `storage` only in other tabs.
    dispatchEvent(new StorageEvent("storage"));
  };
  return [value, setValue] as const;
}

export const BROWSER_TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const useTimeZonePreference = () => usePreference("timezone", BROWSER_TIME_ZONE);

/** The zone of the page or its URL, or else the browser's preference. */
export function useTimeZone(): string {
  const [preferredZone] = useTimeZonePreference();
  return useExplicitTimeZone() ?? preferredZone;
}

export const useThemePreference = () => usePreference("theme", "system");
