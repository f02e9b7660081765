import { useQueryClient } from "@tanstack/react-query";
import { startTransition, useEffect, useState } from "react";

const POLL_INTERVAL_MS = 150;
const MAX_DELAY_MS = 1500;

/**
 * Whether the queries that began with the calling component have finished, or `MAX_DELAY_MS` has passed. Secondary
 * content waits for it, so that it does not compete with the first screen for the browser's six connections.
 */
export function useIsInitialLoadDone(): boolean {
  const client = useQueryClient();
  const [isDone, setDone] = useState(false);
  useEffect(() => {
    if (isDone) return;
    const deadline = performance.now() + MAX_DELAY_MS;
    const timer = setInterval(() => {
      if (client.isFetching() === 0 || performance.now() > deadline) startTransition(() => setDone(true));
    }, POLL_INTERVAL_MS);
    return () => clearInterval(timer);
  }, [client, isDone]);
  return isDone;
}
