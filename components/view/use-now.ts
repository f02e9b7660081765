import { useSyncExternalStore } from "react";
import { floorTo, SECOND } from "#lib/util/pure.ts";

// One timer for all, so that every query of a page moves to the next minute in the same render.
const listeners = new Set<() => void>();
let timer: ReturnType<typeof setInterval> | undefined;

function subscribe(listener: () => void) {
  if (!listeners.size)
    timer = setInterval(() => {
      for (const notify of listeners) notify();
    }, SECOND);
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (!listeners.size) clearInterval(timer);
  };
}

/** The current time, rounded down to `resolutionMs`. The component re-renders whenever it changes. */
export function useNow(resolutionMs = SECOND): number {
  const getSnapshot = () => floorTo(Date.now(), resolutionMs);
  return useSyncExternalStore(subscribe, getSnapshot, getSnapshot);
}
