import { useSyncExternalStore } from "react";

// Outside React's tree, so that moving the pointer redraws each chart's overlay and not its lines.
let time: number | null = null;
const listeners = new Set<() => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function moveCrosshair(newTime: number | null) {
  time = newTime;
  for (const notify of listeners) notify();
}

/** The time under the pointer, on whichever chart it is. */
export const useCrosshair = () => useSyncExternalStore(subscribe, () => time);
