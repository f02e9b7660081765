import { startTransition, useCallback, useState } from "react";

/** Delays rendering charts below the viewport, so that visible charts render first. */
const OFFSCREEN_RENDER_DELAY_MS = 250;

/** A chart's width, 0 until it is due to be drawn, and the ref that measures it. */
export function usePlotSize() {
  const [width, setWidth] = useState(0);
  const observeWidth = useCallback((element: HTMLDivElement) => {
    const observer = new ResizeObserver(() => startTransition(() => setWidth(element.clientWidth)));
    const inView = element.getBoundingClientRect().top < innerHeight;
    if (inView) setWidth(element.clientWidth);
    const timer = setTimeout(() => observer.observe(element), OFFSCREEN_RENDER_DELAY_MS);
    return () => {
      clearTimeout(timer);
      observer.disconnect();
    };
  }, []);
  return [width, observeWidth] as const;
}
