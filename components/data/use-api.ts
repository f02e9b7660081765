import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useRef } from "react";
import { fetchJson } from "./api.ts";
import { usePolledQuery } from "./use-polled-query.ts";

export interface ApiQueryOptions {
  /** Sent by POST, for reads that take a body. */
  body?: unknown;
  /** Milliseconds between refreshes. */
  refresh?: number | false;
  enabled?: boolean;
}

/** Queries `path`. The previous response stays available while the next one loads. */
export function useApi<ResponseBody>(path: string, { body, refresh, enabled }: ApiQueryOptions = {}) {
  return usePolledQuery([path, body], (options) => fetchJson<ResponseBody>(path, { body, ...options }), {
    refresh,
    enabled,
  });
}

/** A mutation that invalidates every cached query on success. `mutate` is ignored while a call is in flight. */
export function useAction<Input = void, ResponseBody = unknown>(mutationFn: (input: Input) => Promise<ResponseBody>) {
  const client = useQueryClient();
  // `isPending` is only set by a later render, which the second click of a double click can precede.
  const isInFlight = useRef(false);
  const mutation = useMutation({
    mutationFn,
    onSuccess: () => void client.invalidateQueries(),
    onSettled: () => {
      isInFlight.current = false;
    },
  });
  const mutate: typeof mutation.mutate = (...args) => {
    if (isInFlight.current) return;
    isInFlight.current = true;
    mutation.mutate(...args);
  };
  return { ...mutation, mutate };
}
